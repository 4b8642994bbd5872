"""The figure of drift."""

import textwrap

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

from covey.data.parameters import integer
from covey.monitoring.result import Drift
from covey.plot.explanations import named_rows, require_result
from covey.plot.lettering import plain

_MAX_COLUMNS = 20
_DRIFTED = "#d1603d"


def drift(result: Drift, *, max_columns: int = _MAX_COLUMNS, ax: Axes | None = None) -> Axes:
    """Draw each column's distance from training as a bar, with the change if it has drifted.

    Parameters
    ----------
    result : Drift
        From `covey.drift`.
    max_columns : int, default=20
        How many to show: first the drifted ones, then those that the model relies on most.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    require_result(result, Drift, "drift")
    integer(1).check("max_columns", max_columns)
    if ax is None:
        ax = plt.subplots(figsize=figure_size(result, max_columns), layout="constrained")[1]
    shown = result.shown(max_columns)
    names = [result.columns[at] for at in shown]
    distances = result.distance[shown]
    has_drifted = np.isin(names, result.drifted)
    endings = [f" ({share:.0%})" for share in result.reliance[shown]]
    label = "distance from training, grey if within chance\n(in brackets, the model's reliance)"
    ax, places = named_rows(ax, names, label, endings)
    ax.barh(places, distances, 0.65, color=np.where(has_drifted, _DRIFTED, "0.75"))
    for place in places[has_drifted]:
        text = result.changes[shown[place]]
        look = {"textcoords": "offset points", "va": "center", "size": "small", **plain([text])}
        ax.annotate(text, (distances[place], place), (5, 0), **look)
    ax.set_xlim(0, max(0.2, 2 * distances.max()))
    ax.set_xticks([tick for tick in ax.get_xticks() if tick <= min(1, ax.get_xlim()[1])])
    if result.prediction is not None:
        title = textwrap.fill(result.notes[-1], 70)
        ax.set_title(title, loc="left", size="medium", **plain([title]))
    return ax


def figure_size(result: Drift, max_columns: int = _MAX_COLUMNS) -> tuple[float, float]:
    """Return the inches that the figure needs."""
    return 8, max(2.8, 1.5 + 0.3 * len(result.shown(max_columns)))
