"""Sums, differences, products and ratios of two and of three columns."""

import operator
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from covey._deadline import is_overdue
from covey._parallel import raise_if_stopped
from covey.data.features import Features
from covey.features.screen import best_first, screen_terms, split_gains
from covey.features.step import Appending, Learnt
from covey.features.study import Study, as_float32, float_matrix, robust_ranges
from covey.rows.row import Row
from covey.rows.values import Value

OPERATIONS = (np.divide, np.multiply, np.subtract, np.add)
_OPERATORS = (operator.truediv, operator.mul, operator.sub, operator.add)  # the same, of any type

_MOST_COLUMNS = 64
_PAIRS_A_COLUMN = 6
_PAIRS_TO_EXTEND = 10
_SCREENED_VALUES = 6_000_000  # in the first pass over all candidates
_FEWEST_ROWS = 1000
_MOST_ROWS = 10_000
_CANDIDATES_AT_ONCE = 64

Formula = tuple[int, ...]
"""A column, and then an operation and a column in turn, to be worked out from left to right."""


@dataclass(frozen=True, eq=False)
class Arithmetic(Appending):
    """Works out ``formulas`` of some columns, each of which is first divided by its unit.

    Attributes
    ----------
    positions, units : ndarray of shape (columns,)
    formulas : tuple of ndarray
        A place in ``positions``, and then in turn one in `OPERATIONS` and one in ``positions``.
    """

    positions: np.ndarray
    units: np.ndarray
    formulas: tuple[np.ndarray, ...]

    @property
    def n_columns(self) -> int:
        """The number of columns that it adds."""
        return len(self.formulas)

    def reads(self) -> np.ndarray:
        """Return the positions of the columns that it reads."""
        return self.positions

    def columns(self, table: Features) -> list[np.ndarray]:
        """Return each formula's values."""
        with np.errstate(all="ignore"):
            values = float_matrix(table, self.positions) / self.units[:, None]
            return [as_float32(_work_out(formula, values)) for formula in self.formulas]

    def compile_columns(self, row: Row) -> list[Value]:
        """Record each formula."""
        values = list(map(operator.truediv, row.amounts(self.positions), self.units))
        return [_work_out(formula.tolist(), values).float32() for formula in self.formulas]


def learn_arithmetic(study: Study, n_pairs: int, n_triples: int) -> list[Learnt]:
    """Screen all pairs of the strongest columns, then the triples that extend the best of them."""
    positions, values = study.amounts(_MOST_COLUMNS, fewest_values=5)
    if len(positions) < 2:
        return []
    # In units of their own spread, so that a sum does not depend on those that they came in.
    units = robust_ranges(values, 0.1)[1]
    sampled = as_float32(values.take(study.sample(_MOST_ROWS), axis=1) / units[:, None])
    columns = range(len(positions))
    operations = range(len(OPERATIONS))
    most = min(_PAIRS_A_COLUMN * len(columns), study.affordable_columns * 2 // 3)
    candidates: list[Formula] = [
        (a, op, b) for a, b in combinations(columns, 2) for op in operations
    ]
    pairs = _best(candidates, min(n_pairs, most), sampled, study)
    candidates = [
        (*pair, op, third)
        for pair in pairs[:_PAIRS_TO_EXTEND]
        for third in columns
        for op in operations
        if third not in pair[::2]
    ]
    formulas = pairs + _best(candidates, min(n_triples, most // 2), sampled, study)
    step = Arithmetic(positions, units, tuple(map(np.array, formulas)))
    return [Learnt(step, step.columns(study.features))]


def _best(candidates: list[Formula], most: int, sampled: np.ndarray, study: Study) -> list[Formula]:
    """Rank many candidates on few rows, and then the best tenth of them on more."""
    n_rows = int(np.clip(_SCREENED_VALUES // max(1, len(candidates)), _FEWEST_ROWS, _MOST_ROWS))
    if n_rows < sampled.shape[1]:
        n_kept = max(4 * most, len(candidates) // 10)
        candidates = _ranked(candidates, n_kept, sampled[:, :n_rows], study)
    return _ranked(candidates, most, sampled, study)


def _ranked(
    candidates: list[Formula], most: int, sampled: np.ndarray, study: Study
) -> list[Formula]:
    terms = screen_terms(study, study.sample(sampled.shape[1]))
    gains: list[float] = []
    for start in range(0, len(candidates), _CANDIDATES_AT_ONCE):
        raise_if_stopped()
        if gains and is_overdue():
            break
        with np.errstate(all="ignore"):
            some = [
                _work_out(one, sampled) for one in candidates[start : start + _CANDIDATES_AT_ONCE]
            ]
        gains += split_gains(np.array(some), terms).tolist()
    return [candidates[at] for at in best_first(gains, most)]


def _work_out(formula: Any, values: Any) -> Any:
    result = values[formula[0]]
    for operation, column in zip(formula[1::2], formula[2::2], strict=True):
        result = _OPERATORS[operation](result, values[column])
    return result
