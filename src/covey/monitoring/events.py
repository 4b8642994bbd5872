"""A column as some events, such as "below 35", each counted in training and in new rows."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from covey.data.cells import Level, as_categories, read_cells
from covey.data.columns import Column, to_floats
from covey.data.display import shortened
from covey.model.population import FEWEST_ROWS, Bins, Population, Tally, count_words
from covey.monitoring.design import DesignEffects, column_effects

_WIDEST_LEVEL = 24


class Events(NamedTuple):
    """How often each of some events came ``before``, in training, and comes ``now``.

    Attributes
    ----------
    name : callable
        Spells an event, given its position.
    before, now : ndarray
        The counts, out of ``n_before`` and ``n_now`` rows.
    effects : DesignEffects
        By which each sample's counts are divided for the test.
    n_candidates : int
        The number of events from which these were picked, if it was by their counts.
    only_rises : bool
        Whether ``before`` errs upwards, so that a fall says nothing.
    clumping : int
        The factor by which ``before`` may vary more than that allows for.
    """

    name: Callable[[int], str]
    before: np.ndarray
    n_before: int
    now: np.ndarray
    n_now: int
    effects: DesignEffects
    n_candidates: int = 1
    only_rises: bool = False
    clumping: int = 1


def column_events(population: Population, position: int, given: Any) -> list[Events]:
    """Count the events of a column, whose new values are ``given`` as the user had them."""
    column = population.schema.column(position)
    cells = read_cells(given)
    n_rows = len(cells.values)
    n_missing = np.count_nonzero(cells.missing())
    missed = population.n_rows - population.n_present(position)
    before, now = np.array([[missed], [n_missing]])
    of_missing, effects = column_effects(population, position, n_rows)
    found = [Events(lambda _: "missing", before, population.n_rows, now, n_rows, of_missing)]
    if column.kind == "category":
        cells = as_categories(cells)
        levels = Counter[Level]()
        counts = np.bincount(cells.values[cells.values >= 0], minlength=len(cells.levels))
        for level, count in zip(cells.levels, counts.tolist(), strict=True):
            levels[level] += count
        found += _of_levels(population.tallies[position], +levels, effects, "", "values")
    elif len((bins := population.histograms.bins(position)).counts):
        found.append(_of_values(column, bins, to_floats(column.encode(cells)), effects))
    if column.kind == "text" and position in population.tallies:
        words = count_words(given)
        found += _of_levels(population.tallies[position], words, effects, "word ", "words")
    return [one for one in found if one.n_before and one.n_now and len(one.now)]


def _of_values(column: Column, bins: Bins, values: np.ndarray, effects: DesignEffects) -> Events:
    """Count what is below each bin, and what is above it. The gaps between bins count both ways."""
    values = np.sort(values[~np.isnan(values)]).astype(np.float64)
    low, high = bins.edges.T
    up_to = np.cumsum(bins.counts)
    before = np.append(up_to - bins.counts, up_to[-1] - up_to)
    above = len(values) - np.searchsorted(values, high, "right")
    now = np.append(np.searchsorted(values, low), above)

    def name(at: int) -> str:
        is_above, number = divmod(at, len(low))
        limit = _spelt(column, bins.edges[number, is_above], bins.points)
        if column.kind == "boolean":
            return "true" if is_above else "false"
        if column.kind == "text":
            return f"{'longer' if is_above else 'shorter'} than {limit} characters"
        words = ("before", "after") if column.kind == "datetime" else ("below", "above")
        return f"{words[is_above]} {limit}"

    # A fall below an edge is a rise above the one before it.
    return Events(name, before, int(up_to[-1]), now, len(values), effects, only_rises=True)


def _spelt(column: Column, edge: float, points: np.ndarray) -> str:
    """Round an edge to a tenth or so of a usual bin, which hides its margin."""
    points = points[np.isfinite(points)]
    if not (len(points) and np.isfinite(edge)):
        return str(edge)
    step = np.median(np.diff(points)) if len(points) > 1 else abs(edge) / 10
    if column.kind == "datetime":
        day = np.timedelta64(1, "D").astype(f"m8[{column.unit}]").astype(float)
        unit, size = ("D", day) if step >= day else ("s", day / 86_400)
        return str(np.array(round(edge / size), f"M8[{unit}]"))
    if column.kind == "text":
        return str(int(edge))
    rounded = round(float(edge), -int(np.floor(np.log10(step / 5 or 1))))
    return f"{rounded:z.15g}" + " s" * (column.kind == "duration")


def _of_levels(
    tally: Tally, found: Counter[Level], effects: DesignEffects, prefix: str, noun: str
) -> Iterator[Events]:
    """Count each common level, the commonest other one, and all the others together."""
    n_rows = tally.n_rows
    n_now = found.total()
    now = np.array([found[level] for level in tally.levels], np.int64)
    common = set(tally.levels)
    rare = Counter({level: count for level, count in found.items() if level not in common})
    n_levels = tally.n_distinct + len(rare)

    def name(level: Level) -> str:
        return prefix + repr(shortened(level, _WIDEST_LEVEL) if isinstance(level, str) else level)

    each = Events(
        lambda at: name(tally.levels[at]), tally.counts, n_rows, now, n_now, effects, n_levels
    )
    yield each
    if not rare:
        return
    [(commonest, count)] = rare.most_common(1)
    at_most = np.array([min(FEWEST_ROWS - 1, n_rows - tally.counts.sum())])
    yield each._replace(
        name=lambda _: name(commonest), before=at_most, now=np.array([count]), only_rises=True
    )
    # A training row is rare as a new one would be if its level is rare without it (Good, 1953),
    # and without the like rows of its group.
    is_established = tally.counts > FEWEST_ROWS * effects.before
    yield each._replace(
        name=lambda _: f"rare or new {noun}",
        before=np.array([n_rows - tally.counts[is_established].sum()]),
        now=np.array([rare.total()]),
        n_candidates=1,
        only_rises=True,
        clumping=FEWEST_ROWS + 1,
    )
