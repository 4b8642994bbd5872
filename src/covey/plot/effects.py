"""The figure of partial dependence."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from covey.explain.dependence import Dependence
from covey.explain.text import in_fitting_unit, value_texts
from covey.plot.axes import add_legend, date_ticks, labelled_axes
from covey.plot.explanations import find_output, named_rows, require_result
from covey.plot.lettering import plain, short

_MOST_CURVES = 6


def dependence(result: Dependence, *, label: Any = None, ax: Axes | None = None) -> Axes:
    """Draw the mean prediction against a column: a curve, or a dot for each category.

    Parameters
    ----------
    result : Dependence
        From `covey.partial_dependence`.
    label : optional
        The class, or the number of the output, to show. By default the second of two classes, or
        the six that move most.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    require_result(result, Dependence, "partial_dependence")
    curves = result.average.reshape(len(result.values), -1).T
    keys = list(range(len(curves))) if result.classes is None else result.classes.tolist()
    shown = np.sort(np.argsort(-np.ptp(curves, axis=1), kind="stable")[:_MOST_CURVES]).tolist()
    if label is not None or (result.classes is not None and len(keys) == 2):
        shown = [find_output(keys, keys[1] if label is None else label)]
    what = "mean prediction" if result.classes is None else "mean probability"
    what += f" of {short(str(keys[shown[0]]))}" if len(shown) == 1 < len(keys) else ""
    blanks = None if result.missing is None else np.ravel(result.missing)[shown]
    draw = _draw_levels if result.kind in ("category", "boolean") else _draw_curves
    ax, drawn = draw(ax, result, curves[shown], blanks, what)
    legend = [(line, short(str(keys[k]), 20)) for line, k in zip(drawn, shown, strict=True)]
    legend *= len(shown) > 1
    if blanks is not None and draw is _draw_curves:
        legend.append((ax.plot([], [], ":", color="0.3")[0], "if missing"))
    if legend:
        handles, labels = zip(*legend, strict=True)
        add_legend(ax, handles, labels, above=True)
    return ax


def _draw_levels(
    ax: Axes | None, result: Dependence, curves: np.ndarray, blanks: Any, what: str
) -> tuple[Axes, list[Any]]:
    order = np.argsort(-curves[0], kind="stable")
    texts = value_texts(result.values[order])
    shares = result.shares[order].tolist()
    curves = curves[:, order]
    if blanks is not None:
        texts = [*texts, "(missing)"]
        shares = [*shares, result.missing_share]
        curves = np.column_stack([curves, blanks])
    ax, places = named_rows(ax, texts, what, [f" ({share:.0%})" for share in shares])
    ax.set_ylabel(short(result.column), **plain([result.column]))
    ax.grid(axis="y", color="0.9")
    return ax, [ax.plot(curve, places, "o", color=f"C{k}")[0] for k, curve in enumerate(curves)]


def _draw_curves(
    ax: Axes | None, result: Dependence, curves: np.ndarray, blanks: Any, what: str
) -> tuple[Axes, list[Any]]:
    order = np.argsort(result.values)
    name = short(result.column)
    across = result.values[order]
    if result.kind == "duration":
        across, unit = in_fitting_unit(across)
        name += f" ({unit})"
    ax = labelled_axes(ax, name, what)
    lines = []
    for k, curve in enumerate(curves):
        lines += ax.plot(across, curve[order], ".-", color=f"C{k}")
        if blanks is not None:
            ax.axhline(blanks[k], linestyle=":", color=f"C{k}")
    if result.kind == "datetime":
        date_ticks(ax)
    return ax, lines
