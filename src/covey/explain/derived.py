"""How the columns that a derived one is made of move it, so that they can share its credit."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from covey.data.columns import is_missing
from covey.data.features import Features, float_columns
from covey.explain.shares import proportions
from covey.features.arithmetic import Arithmetic
from covey.features.group_offsets import GroupOffsets
from covey.features.key_means import KeyMeans
from covey.features.neighbours import Neighbours
from covey.features.pairs import Pairs
from covey.features.rotation import Rotation
from covey.features.step import Appending, Step

_N_SWEEPS = 3
_PRIOR_ENTRIES = 1.0
_N_INTERVALS = 16
_MOST_ENTRIES = 4096


class Origin(NamedTuple):
    """The ``positions`` of the columns behind a derived one, and how far each moves it.

    ``moves`` has the shape (positions, rows), in any unit.
    """

    positions: np.ndarray
    moves: np.ndarray

    def divide(self, credit: np.ndarray, n_reference: int) -> np.ndarray:
        """Share out a credit of shape (rows, outputs), as (positions, rows, outputs).

        As far as the credit follows the derived column in a straight line over the table's first
        rows, each column gets its own move along that line. The rest goes by the moves' sizes.
        """
        sizes = np.abs(self.moves).sum(axis=0)
        widest = sizes[:n_reference].max() or 1.0
        moves = self.moves / np.maximum(sizes, widest)  # The line is not followed further.
        totals = moves.sum(axis=0)
        centred = totals[:n_reference] - totals[:n_reference].mean()
        slopes = centred @ credit[:n_reference] / (centred @ centred + 1e-6)
        rest = credit - totals[:, None] * slopes
        return moves[..., None] * slopes + proportions(moves)[..., None] * rest


def origins(
    step: Appending | Pairs, table: Features, wider: Features, n_reference: int
) -> list[Origin]:
    """Return the origin of each column that a step added to a ``table``, to make it ``wider``."""
    derived = float_columns(wider, np.arange(table.shape[1], wider.shape[1]))
    if isinstance(step, KeyMeans):
        return list(_of_keys(step, table, derived))
    if isinstance(step, Neighbours):
        return list(_of_neighbours(step, table, derived))
    if isinstance(step, Appending) and len(step.reads()) == 1:
        return [Origin(step.reads(), np.ones((1, table.n_rows)))] * step.n_columns
    return [
        Origin(positions, moves)
        for positions, piece in _pieces(step)
        for moves in _switching(piece, table.take_columns(positions), n_reference)
    ]


def _pieces(step: Step) -> Iterator[tuple[np.ndarray, Step]]:
    """Cut a step into some that each read all of a table of the given columns."""
    match step:
        case Arithmetic():
            for formula in step.formulas:
                places = formula[::2]
                own = formula.copy()
                own[::2] = np.arange(len(places))
                yield step.positions[places], Arithmetic(own[::2], step.units[places], (own,))
        case Pairs():
            for pair in map(list, combinations(range(len(step.columns)), 2)):
                yield step.columns[pair], Pairs(np.arange(2), step.units[pair])
        case GroupOffsets():
            first, second = np.arange(2)[:, None]
            for at, means in enumerate(step.means):
                both = np.array([step.categories[at], step.numbers[at]])
                yield both, GroupOffsets(first, second, step.units[[at]], (means,))
        case Rotation():
            yield step.positions, replace(step, positions=np.arange(len(step.positions)))
        case _:
            raise NotImplementedError(f"The columns of a {type(step).__name__} have no origins.")


def _switching(step: Step, table: Features, n_reference: int) -> np.ndarray:
    """Switch each column from its median to its value, first and last, and average the two moves.

    Return (derived columns, columns, rows). A formula is moved in rank, as ratios have no bounds.
    """
    n_columns = table.shape[1]
    own = [table.column(at) for at in range(n_columns)]
    usual = [np.full(table.n_rows, _median(column[:n_reference])) for column in own]

    def derived(is_own: np.ndarray) -> np.ndarray:
        cells = tuple(own[at] if is_own[at] else usual[at] for at in range(n_columns))
        wider = step.apply(Features(table.schema, cells))
        return np.array(list(float_columns(wider, np.arange(n_columns, wider.shape[1]))))

    alone = np.eye(n_columns, dtype=bool)
    whole = derived(np.ones(n_columns, bool))
    if isinstance(step, Rotation):  # which adds up, so the order does not matter
        start = derived(np.zeros(n_columns, bool))
        return np.stack([derived(one) - start for one in alone], axis=1)
    scales = np.sort(np.nan_to_num(whole[:, :n_reference]))

    def ranks(values: np.ndarray) -> np.ndarray:
        found = np.array(list(map(np.searchsorted, scales, values))) / n_reference
        return np.where(np.isnan(values), -1, found)

    span = ranks(whole) - ranks(derived(np.zeros(n_columns, bool))[:, :1])
    first = [ranks(derived(one)) for one in alone]
    without = first[::-1] if n_columns == 2 else [ranks(derived(~one)) for one in alone]
    return (np.stack(first, axis=1) - np.stack(without, axis=1) + span[:, None]) / 2


def _median(values: np.ndarray) -> np.generic:
    present = np.sort(values[~is_missing(values)])
    return present[len(present) // 2] if len(present) else values[0]


def _of_keys(step: KeyMeans, table: Features, derived: Iterator[np.ndarray]) -> Iterator[Origin]:
    codes = list(map(_codes, float_columns(table, step.positions), step.levels))
    for cross, keys, statistics in zip(step.crosses, step.keys, step.statistics, strict=True):
        sizes = [len(step.levels[at]) + 2 for at in cross]
        some = slice(None, None, 1 + len(keys) // _MOST_ENTRIES)
        digits = np.array(np.unravel_index(keys[some], sizes))
        own = [codes[at] for at in cross]
        for statistic in statistics[some].T:
            moves = _main_effects(digits, statistic, sizes, own, next(derived))
            yield Origin(step.positions[cross], moves)


def _codes(values: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Number the values as `KeyMeans` does."""
    places = np.searchsorted(levels, values).clip(max=len(levels) - 1)
    return np.select(
        [levels[places] == values, np.isnan(values)], [places, len(levels)], len(levels) + 1
    )


def _of_neighbours(
    step: Neighbours, table: Features, derived: Iterator[np.ndarray]
) -> Iterator[Origin]:
    space = step.space
    n_columns = len(space.positions)
    some = slice(None, None, 1 + len(step.landmarks) // _MOST_ENTRIES)
    marks = (step.landmarks[some] @ np.linalg.pinv(space.matrix)).T
    points = space.keeping(range(n_columns)).points(table).T
    cuts = np.quantile(marks, np.arange(1, _N_INTERVALS) / _N_INTERVALS, axis=1).T
    digits = np.array(list(map(np.searchsorted, cuts, marks)))
    codes = [np.searchsorted(own, values) for own, values in zip(cuts, points, strict=True)]
    targets = step.targets[some].T
    for number in range(step.n_columns - 1):
        target = targets[number % len(targets)]
        moves = _main_effects(digits, target, [_N_INTERVALS] * n_columns, codes, next(derived))
        yield Origin(space.positions, moves)
    # The distance to the nearest landmark grows with that from their centre.
    yield Origin(space.positions, np.square(points - marks.mean(axis=1)[:, None]))


def _main_effects(
    digits: np.ndarray,
    entries: np.ndarray,
    sizes: list[int],
    codes: list[np.ndarray],
    derived: np.ndarray,
) -> np.ndarray:
    """Fit a look-up table's ``entries`` by a sum of effects of their ``digits``; give the rows'.

    What the rows' ``derived`` values have beyond the sum is shared by the effects' spreads.
    """
    mean = entries.mean(dtype=float)
    left = entries - mean
    effects = [np.zeros(size) for size in sizes]
    for _ in range(_N_SWEEPS if len(sizes) > 1 else 0):
        for effect, own in zip(effects, digits, strict=True):
            left += effect[own]
            counts = np.bincount(own, minlength=len(effect))
            effect[:] = np.bincount(own, left, len(effect)) / (counts + _PRIOR_ENTRIES)
            left -= effect[own]
    spreads = np.array([effect[own].std() for effect, own in zip(effects, digits, strict=True)])
    moves = np.array([effect[own] for effect, own in zip(effects, codes, strict=True)])
    return moves + proportions(spreads)[:, None] * (derived - mean - moves.sum(axis=0))
