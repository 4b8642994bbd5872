"""Shapley values of any function of a row, estimated along random orders of its columns."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from covey.data.features import Features
from covey.explain.probe import Probe
from covey.explain.tables import differ
from covey.inference.statistic import unit_of
from covey.resampling.schemes import permutation, sample_of
from covey.resampling.seeds import derive_seed

Function = Callable[[Any], np.ndarray]

_BACKGROUND, _ORDERS, _TURNS = range(3)
_MOST_CANDIDATES = 5000
_N_STARTS = 64
_FEWEST_STARTS = 8
_MANY_COLUMNS = 150
_FEWEST_A_ROW = 4
_MOST_PREDICTIONS = 500_000
_CELLS_TOGETHER = 1 << 20


class _Walk(NamedTuple):
    """The way from a ``start`` to the ``explained`` rows, through the columns in some ``order``.

    It stops at the pairs of ``rows`` and ``steps`` where a cell differs from the start's.
    """

    explained: np.ndarray
    start: int
    at_start: np.ndarray
    order: np.ndarray
    rows: np.ndarray
    steps: np.ndarray

    def changes(self, after: np.ndarray) -> np.ndarray:
        """Return the change that each column brings to each row, from the outputs at the stops."""
        before = np.roll(after, 1, axis=0)
        before[np.diff(self.rows, prepend=-1) > 0] = self.at_start
        changes = np.zeros((len(self.explained), len(self.order), len(self.at_start)))
        changes[self.rows, self.order[self.steps]] = after - before
        return changes


def sampled_values(
    function: Function, probe: Probe, background: Probe, n_samples: int | str, seed: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the base, the values as (rows, columns, outputs), and their standard errors.

    A sample starts from a background row and turns it into the explained row, a column at a time:
    once in a random order, and once in its reverse. Each column is credited with the change that it
    brings (Strumbelj and Kononenko, 2014), so the credits add up to the whole change.

    All rows get the same samples, so that no row's values depend on the others; unless that is too
    dear, and they take turns. A start's own values are then added to the credits that lead from it,
    so that they still add up from the common base, and are still exact for an additive function.
    """
    n_starts = usual_starts(probe) if isinstance(n_samples, str) else n_samples
    starts = background.take(_representatives(function, background, n_starts, seed))
    both = probe.followed_by(starts.table)
    at_start = function(starts.table)
    cells = _columns(both.features)
    n_columns = both.features.shape[1]
    n_turns = _n_turns(probe) if isinstance(n_samples, str) else 1
    offsets = np.zeros(len(at_start))
    if n_turns > 1:
        offsets = sampled_values(function, starts, starts, len(at_start), seed)[1]
    turns = permutation(probe.n_rows, derive_seed(seed, _TURNS)) % n_turns
    mean, squares = np.zeros((2, probe.n_rows, n_columns, at_start.shape[1]))
    unit = unit_of(at_start)  # keeps the squares in range

    def walks() -> Iterator[_Walk]:
        for sample, output in enumerate(at_start):
            rows = np.flatnonzero(turns == sample % n_turns)
            start = probe.n_rows + sample
            differs = np.column_stack([differ(c[rows], c[start]) for c in cells])
            order = permutation(n_columns, derive_seed(seed, _ORDERS), sample).astype(np.intp)
            for way in (order, order[::-1]):
                yield _Walk(rows, start, output, way, *np.nonzero(differs[:, way]))

    changes = _changes(function, both, walks(), probe.n_rows)
    for sample in range(len(at_start)):
        n_done, turn = divmod(sample, n_turns)
        rows = np.flatnonzero(turns == turn)
        deviation = (next(changes) + next(changes)) / 2 + offsets[sample] - mean[rows]
        mean[rows] += deviation / (n_done + 1)
        squares[rows] += (deviation / unit) ** 2 * (n_done / (n_done + 1))
    n = np.bincount(np.arange(len(at_start)) % n_turns)[turns, None, None]
    return at_start.mean(axis=0), mean, unit * np.sqrt(squares / (n * (n - 1)))


def usual_starts(probe: Probe) -> int:
    """Take fewer of a wide table, where both the predictions and the cost of each grow."""
    if probe.features.is_sparse:
        return _N_STARTS
    return int(
        np.clip(_N_STARTS * _MANY_COLUMNS // probe.features.shape[1], _FEWEST_STARTS, _N_STARTS)
    )


def _n_turns(probe: Probe) -> int:
    """Return among how many sets of rows the samples are shared out, to bound the work."""
    n_rows, n_columns = probe.features.shape
    if n_rows <= 4 * _N_STARTS:  # too few to be worth explaining the starts as well
        return 1
    n_starts = usual_starts(probe)
    n_predictions = 2 * n_starts * n_rows * n_columns
    return min(-(-n_predictions // _MOST_PREDICTIONS), n_starts // _FEWEST_A_ROW)


def _changes(
    function: Function, both: Probe, walks: Iterator[_Walk], n_rows: int
) -> Iterator[np.ndarray]:
    """Yield each walk's changes. For a few rows, many walks share the fixed cost of a call."""
    size = max(1, _CELLS_TOGETHER // (n_rows * both.features.shape[1] ** 2))
    while some := list(islice(walks, size)):
        lengths = [len(walk.steps) for walk in some]
        starts = np.repeat([walk.start for walk in some], lengths)
        donors = np.concatenate([walk.explained[walk.rows] for walk in some])
        steps = np.concatenate([walk.steps for walk in some])
        turns = np.argsort([walk.order for walk in some]).T
        turns = turns[:, 0] if len(some) == 1 else turns.repeat(lengths, axis=1)
        each = [function(table) for _, table in both.variations(starts, donors, turns, steps)]
        after = np.concatenate([np.empty((0, len(some[0].at_start))), *each])
        yield from map(_Walk.changes, some, np.split(after, np.cumsum(lengths)[:-1]))


def _representatives(function: Function, background: Probe, n: int, seed: int) -> np.ndarray:
    """Choose rows evenly over the range of the outputs; or all rows, each as often as any other."""
    if background.n_rows <= n:
        return np.tile(np.arange(background.n_rows), -(-n // background.n_rows))
    rows = sample_of(background.n_rows, max(_MOST_CANDIDATES, n), derive_seed(seed, _BACKGROUND))
    outputs = function(background.take(rows).table)
    ranked = rows[np.lexsort((outputs.max(axis=1), outputs.argmax(axis=1)))]
    return ranked[(2 * np.arange(n) + 1) * len(rows) // (2 * n)]


def _columns(features: Features) -> Any:
    values = features.values.toarray() if features.is_sparse else features.values
    return values if isinstance(values, tuple) else values.T
