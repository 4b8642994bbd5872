"""Matplotlib figures as SVG for the page.

Text stays text, in the page's font. No name from the table is drawn: names stand in the HTML
around a figure, where any script is shown and long ones wrap.
"""

import io
import re
from collections.abc import Callable

import matplotlib.style
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from covey.report.wording import tick

COLOURS = ("#1f6f8b", "#d1701c", "#7a5aa6")
GREY = "#8a939b"

_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "covey",
    "font.size": 9,
    "text.color": "#4d5760",
    "axes.labelcolor": "#4d5760",
    "axes.edgecolor": "#b9c0c6",
    "axes.prop_cycle": f"cycler(color={list(COLOURS)})",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#eceff1",
    "lines.linewidth": 1.8,
    **{f"{axis}tick.color": "#b9c0c6" for axis in "xy"},
    **{f"{axis}tick.labelcolor": "#4d5760" for axis in "xy"},
}
_WIDTH = 3.9  # inches, at which text of 9 points is still legible across a phone


def draw(paint: Callable[[Axes], object], x_label: str, y_label: str, height: float = 3) -> Markup:
    """Return what ``paint`` draws, whatever matplotlib's settings are, and leave them so."""
    with matplotlib.style.context(["default", _STYLE]):
        figure = Figure((_WIDTH, height), layout="constrained")
        ax = figure.add_subplot(xlabel=x_label, ylabel=y_label)
        ax.locator_params(nbins=5)
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_major_formatter(tick)
        paint(ax)
        text = io.StringIO()
        figure.savefig(text, format="svg")
    return Markup(_inline(text.getvalue()))


def percent_tick(share: float, _: object = None) -> str:
    """Return a share for an axis."""
    return f"{100 * share:z.6g}%"


def _inline(svg: str) -> str:
    """Keep the drawing and its view box, and drop what only a file of its own needs."""
    box = re.findall(r'viewBox="[^"]*"', svg)[0]
    body = re.sub(r"(?s)<style.*?</style>", "", svg.partition("</metadata>")[2])
    body = re.sub(r'<g id="[^"]*"', "<g", body).replace("xlink:href", "href")
    body = re.sub(r'(?<=[ "(])(-?\d+\.\d\d)\d+(?=[ ")\n])', r"\1", body)
    return f'<svg {box} aria-hidden="true">' + re.sub(r"\s+", " ", body).replace("> <", "><")


def with_own_ids(svg: Markup, number: int) -> Markup:
    """Make a drawing's ids differ from those of the others on the page."""
    return Markup(re.sub(r'( id="| href="#|"url\(#)', rf"\g<1>f{number}", str(svg)))
