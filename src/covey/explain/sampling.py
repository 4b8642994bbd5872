"""Shapley values of any function of a row, estimated along random orders of its columns."""

from collections.abc import Callable
from functools import partial
from typing import Any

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
    for sample, output in enumerate(at_start):
        n_done, turn = divmod(sample, n_turns)
        rows = np.flatnonzero(turns == turn)
        start = probe.n_rows + sample
        differs = np.column_stack([differ(c[rows], c[start]) for c in cells])
        order = permutation(n_columns, derive_seed(seed, _ORDERS), sample).astype(np.intp)
        walk = partial(_walk, function, both, rows, start, output, differs)
        deviation = (walk(order) + walk(order[::-1])) / 2 + offsets[sample] - mean[rows]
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


def _walk(
    function: Function,
    both: Probe,
    explained: np.ndarray,
    start: int,
    at_start: np.ndarray,
    differs: np.ndarray,
    order: np.ndarray,
) -> np.ndarray:
    """Return the change that each column brings to each row. Equal cells are not asked about."""
    changes = np.zeros((*differs.shape, len(at_start)))
    rows, steps = np.nonzero(differs[:, order])
    if len(rows):
        starts = np.full_like(rows, start)
        tables = both.variations(starts, explained[rows], np.argsort(order), steps)
        after = np.concatenate([function(table) for _, table in tables])
        before = np.roll(after, 1, axis=0)
        before[np.diff(rows, prepend=-1) > 0] = at_start
        changes[rows, order[steps]] = after - before
    return changes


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
