"""For numbers: predicted against actual, and the errors."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullLocator

from covey.report.blocks import Block, Figure, Grid, Text
from covey.report.drawing import COLOURS, GREY, draw
from covey.report.evidence import Evidence
from covey.report.sections.bands import bands_of, mean_by
from covey.report.wording import amount, percent, tick
from covey.resampling.schemes import sample_of

_MOST_POINTS = 1200
_N_BANDS = 10


def regression_blocks(evidence: Evidence) -> list[Block]:
    """Return the two figures, unless single rows are nearly all chance."""
    if evidence.is_mostly_zero:
        reason = "Most values are zero, so single rows say little. The next section pools them."
        return [Text(reason, "note")]
    aim = evidence.loss.quantile
    y = evidence.data.y
    predicted = evidence.predictions
    weights = evidence.data.row_weights
    errors = y - predicted
    shown = sample_of(len(y), _MOST_POINTS, evidence.seed)
    bands = bands_of(predicted, _N_BANDS)
    size, alpha = (4, 0.55) if len(shown) < 500 else (3, 0.35)

    is_log = evidence.is_long_tailed and min(y.min(), predicted.min()) > 0

    def dots(ax: Axes, heights: np.ndarray) -> None:
        ax.plot(predicted[shown], heights[shown], "o", markersize=size, alpha=alpha, mew=0)

    def against_actual(ax: Axes) -> None:
        ends = [pick(pick(y[shown]), pick(predicted[shown])) for pick in (min, max)]
        ax.plot(ends, ends, color=GREY, linewidth=1)
        dots(ax, y)
        if is_log:
            _logarithmic(ax)

    def residuals(ax: Axes) -> None:
        ax.axhline(int(is_log), color=GREY, linewidth=1)
        misses = y / predicted if is_log else errors
        dots(ax, misses)
        x, actual = (mean_by(bands, values, weights) for values in (predicted, y))
        line = actual / x if is_log else actual - x
        if aim is not None:
            each = (bands == band for band in range(len(x)))
            line = np.array([_quantile(misses[rows], aim, weights[rows]) for rows in each])
        ax.plot(x, line, color=COLOURS[1])
        if is_log:
            _logarithmic(ax)

    sample = f" {len(shown):,} of the {len(y):,} rows are drawn." if len(shown) < len(y) else ""
    half, most = (_quantile(np.abs(errors), share, weights) for share in (0.5, 0.9))
    ideal = "A perfect model would put them all on the line."
    if evidence.quantile is not None:
        ideal = f"The aim is that {percent(evidence.quantile)} of them lie on or below the line."
    middle = "average" if aim is None else "median" if aim == 0.5 else f"quantile {aim:g}"
    figures = [
        Figure(
            "Predicted against actual",
            draw(against_actual, "predicted", "actual"),
            f"Each dot is a row. {ideal}{sample}" + " The scales are logarithmic." * bool(is_log),
        ),
        Figure(
            "Residuals",
            draw(residuals, "predicted", f"actual {'÷' if is_log else '−'} predicted"),
            f"Half of the errors are within {amount(half)}, and nine in ten within {amount(most)}. "
            f"The orange line is the {middle}, which should stay near the grey one.",
        ),
    ]
    return [Grid(figures)]


def _quantile(values: np.ndarray, level: float, weights: np.ndarray) -> float:
    return float(np.quantile(values, level, weights=weights, method="inverted_cdf"))


def _logarithmic(ax: Axes) -> None:
    ax.set(xscale="log", yscale="log")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(LogLocator(numticks=5))
        axis.set_minor_locator(NullLocator())
        axis.set_major_formatter(tick)
