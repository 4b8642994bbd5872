"""The figures of contributions: the steps of one row, or the dots of all."""

from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from scipy.stats import rankdata

from covey.data.columns import to_floats
from covey.data.parameters import NONE, integer
from covey.explain.contributions import Contributions, explained_rows
from covey.explain.text import cell_text
from covey.inference.scores import number_format
from covey.plot.axes import add_legend
from covey.plot.explanations import find_output, named_rows, require_result
from covey.plot.lettering import short
from covey.resampling.schemes import sample_of

_MOST_DOTS = 1000
_UP = "#d1603d"
_DOWN = "#3274a1"


def contributions(
    result: Contributions,
    row: int | None = None,
    *,
    label: Any = None,
    max_columns: int = 12,
    ax: Axes | None = None,
) -> Axes:
    """Draw one row's steps from the base to its output, or a dot for each row in each column.

    Parameters
    ----------
    result : Contributions
        From `covey.contributions`.
    row : int, optional
        The position of the row to show. By default all, up to 1,000.
    label : optional
        The class, or the number of the output, to show. By default the row's greatest, or that
        with the largest contributions.
    max_columns : int, default=12
        How many of the largest columns to show.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    require_result(result, Contributions, "contributions")
    n_rows = len(result.values)
    (integer(-n_rows, n_rows - 1) | NONE).check("row", row)
    integer(1).check("max_columns", max_columns)
    row = 0 if n_rows == 1 else row
    values = result.values.reshape(n_rows, len(result.columns), -1)
    keys = list(range(values.shape[2])) if result.classes is None else result.classes.tolist()
    sizes = np.abs(values).sum(axis=(0, 1)) if row is None else result.output[row]
    output = int(np.argmax(sizes)) if label is None else find_output(keys, label)
    what = result.scale
    if result.classes is not None or len(keys) > 1:
        what += f" of {'output ' * (result.classes is None)}{short(str(keys[output]))}"
    what += "" if result.standard_error is None else " (estimated by sampling)"
    if row is None:
        return _draw_dots(ax, result, values[..., output], max_columns, f"contribution to {what}")
    base = np.ravel(result.base)[output]
    row = row % n_rows
    return _draw_steps(ax, result, row, base, values[row, :, output], max_columns, what)


def _draw_steps(
    ax: Axes | None,
    result: Contributions,
    row: int,
    base: float,
    values: np.ndarray,
    most: int,
    what: str,
) -> Axes:
    order = np.argsort(-np.abs(values), kind="stable").tolist()
    shown = order if len(order) <= most + 1 else order[:most]
    names = [result.columns[j] for j in shown]
    steps = values[shown]
    cells = [f" = {short(cell_text(explained_rows(result), row, j), 20)}" for j in shown]
    if n_others := len(order) - len(shown):
        names = [*names, f"{n_others:,} other columns"]
        cells = [*cells, ""]
        steps = np.append(steps, values[order[most:]].sum())
    ends = base + np.cumsum(steps)
    ax, places = named_rows(ax, ["base", *names, "this row"], what, ["", *cells, ""])
    ax.barh(places[1:-1], steps, 0.65, ends - steps, color=np.where(steps > 0, _UP, _DOWN))
    stops = np.append(base, ends)
    ax.vlines(stops, places[:-1], places[1:], "0.4", linewidth=0.8)
    ax.plot(stops[[0, -1]], places[[0, -1]], "o", color="0.15")
    shown_as = number_format(0, float(np.ptp(stops)))
    totals = [f"{stop:{shown_as}}" for stop in stops[[0, -1]]]
    texts = [totals[0], *(f"{step:+{shown_as}}" for step in steps), totals[1]]
    rights = [base, *np.maximum(stops[:-1], stops[1:]), ends[-1]]
    for text, right, place in zip(texts, rights, places, strict=True):
        ax.annotate(text, (right, place), (6, 0), textcoords="offset points", va="center")
    room = float(np.ptp(stops)) or abs(base) or 1.0
    ax.set_xlim(stops.min() - 0.05 * room, stops.max() + 0.25 * room)
    return ax


def _draw_dots(
    ax: Axes | None, result: Contributions, values: np.ndarray, most: int, what: str
) -> Axes:
    shown = np.argsort(-np.abs(values).mean(axis=0), kind="stable")[:most].tolist()
    rows = sample_of(len(values), _MOST_DOTS, seed=0)
    features = explained_rows(result).take(rows)
    colours = mpl.colormaps["coolwarm"]
    ax, places = named_rows(ax, [result.columns[j] for j in shown], what)
    ax.axvline(0, color="0.8", linewidth=0.8, zorder=0)
    width = float(np.ptp(values[rows][:, shown])) / 100 or 1.0
    for place, j in zip(places, shown, strict=True):
        cells = to_floats(features.column(j))
        ranks = (rankdata(cells, nan_policy="omit") - 0.5) / max(np.sum(cells == cells), 1)
        is_ordered = ~np.isnan(cells) & (features.schema.n_categories[j] == 0)
        shades = np.where(is_ordered[:, None], colours(ranks), mpl.colors.to_rgba("0.35"))
        ax.scatter(values[rows, j], place + _swarm(values[rows, j] / width), 9, shades, lw=0)
    keys = {"low value": colours(0.05), "high value": colours(0.95), "other": "0.35"}
    dots = [ax.scatter([], [], 20, color=colour) for colour in keys.values()]
    add_legend(ax, dots, list(keys), above=True)
    return ax


def _swarm(positions: np.ndarray) -> np.ndarray:
    """Return offsets that spread dots apart where they crowd, alternately up and down."""
    cells = np.floor(positions)
    layers = rankdata(cells, "ordinal") - rankdata(cells, "min")
    return (layers + 1) // 2 * (-1.0) ** layers * min(0.06, 0.8 / (layers.max() + 1))
