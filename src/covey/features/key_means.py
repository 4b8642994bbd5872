"""Target statistics and counts by key: a category, a number with few values, or a cross."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from covey._deadline import is_overdue
from covey._kernel import Layer
from covey._parallel import raise_if_stopped
from covey.data.features import Features, float_columns
from covey.features.screen import agreement, best_first
from covey.features.step import Appending, Learnt
from covey.features.study import Study, as_float32
from covey.features.target_statistics import FEWEST_LEVELS
from covey.resampling.splits import Blocks
from covey.rows.row import Row
from covey.rows.values import Value

_N_BLOCKS = 10
_PRIOR_ROWS = 5.0
_MOST_CANDIDATES = 64
_MOST_CROSSED = 16
_MOST_SINGLES = 32
_PAIRS_TO_EXTEND = 8
_FEW_VALUES = 32
_ROWS_A_VALUE = 20  # a number with more rows for each of its values is a key too
_FEWEST_TO_COUNT = 30
_MOST_LEVELS = 1_000_000  # so that the keys of three columns fit in 64 bits
_KEY_BITS = 62
_CLEAR_AGREEMENT = 4.0
_ROWS_TO_SCREEN = 30_000
_MOST_KEYS = 400_000  # over all of a step's crosses, which bounds the size of a model

Cross = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class KeyMeans(Appending):
    """Looks up some statistics for each row's key. One that training did not have gives zeros.

    Attributes
    ----------
    positions : ndarray of shape (columns,)
        The columns that keys are made of.
    levels : tuple of ndarray
        For each of them, its ascending values. A value's code is its place there, a missing one's
        is their number, and any other's is one more.
    crosses : tuple of ndarray
        For each table, the places in ``positions`` of its columns. Their codes are the digits of
        its key, the first the highest.
    keys : tuple of ndarray
        Each table's ascending keys.
    statistics : tuple of ndarray
        Each table's values, as (keys, statistics).
    """

    positions: np.ndarray
    levels: tuple[np.ndarray, ...]
    crosses: tuple[np.ndarray, ...]
    keys: tuple[np.ndarray, ...]
    statistics: tuple[np.ndarray, ...]

    @property
    def n_columns(self) -> int:
        """The number of columns that it adds."""
        return sum(statistics.shape[1] for statistics in self.statistics)

    def reads(self) -> np.ndarray:
        """Return the positions of the columns that it reads."""
        return self.positions

    def columns(self, table: Features) -> list[np.ndarray]:
        """Return each table's statistics."""
        codes = list(map(_codes, float_columns(table, self.positions), self.levels))
        columns: list[np.ndarray] = []
        for cross, known, statistics in zip(self.crosses, self.keys, self.statistics, strict=True):
            keys = _keys(cross, codes, self.levels)
            places = np.minimum(np.searchsorted(known, keys), len(known) - 1)
            columns += list(np.where(known[places] == keys, statistics[places].T, np.float32(0)))
        return columns

    def compile_columns(self, row: Row) -> list[Value]:
        """Record the look-up in each table."""
        layer = Layer.key_tables(self.levels, self.crosses, self.keys, self.statistics)
        return row.recorder.layer(layer, row.numbers(self.positions))


def learn_key_means(
    study: Study, n_pairs: int = 0, n_triples: int = 0, of_numbers: bool = False
) -> list[Learnt]:
    """Learn the statistics of single columns, and of the crosses that best explain the residuals.

    Numbers with many values are keys only if ``of_numbers``.
    """
    positions, levels, codes = _key_columns(study, of_numbers)
    is_category = study.features.schema.n_categories[positions] > 0
    singles = [
        (at,)
        for at, own in enumerate(levels)
        if len(own) >= FEWEST_LEVELS and (of_numbers or is_category[at])
    ]
    crosses = singles[:_MOST_SINGLES] + _best_crosses(study, codes, levels, n_pairs, n_triples)
    blocks = study.blocks(_N_BLOCKS)
    tables: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []
    columns: list[np.ndarray] = []
    n_keys = 0
    for cross in crosses:
        raise_if_stopped()
        if len(columns) >= study.affordable_columns or (tables and is_overdue()):
            break
        known, of_row = _distinct(_keys(cross, codes, levels))
        if len(cross) > 1 and n_keys + len(known) > _MOST_KEYS:
            continue
        n_keys += len(known)
        means = means_by_key(of_row, study.targets, study.data.row_weights, blocks, _PRIOR_ROWS)
        statistics = means.by_key
        columns += list(means.by_row.T)
        if len(cross) == 1 and len(known) >= _FEWEST_TO_COUNT:
            statistics = np.column_stack([statistics, means.key_counts])
            # Rows that are each on their own are counted against all others, like a new row.
            others = means.key_counts[of_row] - study.data.row_weights
            is_related = study.data.groups is not None or study.data.time is not None
            columns.append(means.row_counts if is_related else others)
        tables.append((np.array(cross), known, statistics.astype(np.float32)))
    if not tables:
        return []
    step = KeyMeans(positions, tuple(levels), *zip(*tables, strict=True))
    return [Learnt(step, list(map(as_float32, columns)))]


class Means(NamedTuple):
    """Smoothed means and total weights: of each key, and as each row may know them of its key."""

    by_key: np.ndarray
    key_counts: np.ndarray
    by_row: np.ndarray
    row_counts: np.ndarray


def means_by_key(
    keys: np.ndarray, values: np.ndarray, weights: np.ndarray, blocks: Blocks, prior_rows: float
) -> Means:
    """Average (rows, columns) of centred values by keys that are numbered from 0."""
    n_blocks = len(blocks.sees)
    cells = keys * n_blocks + blocks.of_row
    size = (int(keys.max()) + 1) * n_blocks

    def totals(terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        sums = np.bincount(cells, terms, size).reshape(-1, n_blocks)
        return sums.sum(axis=1), (sums @ blocks.sees.T.astype(float)).ravel()[cells]

    key_counts, row_counts = totals(weights)
    of_keys, of_rows = zip(*map(totals, values.T * weights), strict=True)
    by_key = np.transpose(of_keys / (key_counts + prior_rows))
    by_row = np.transpose(of_rows / (row_counts + prior_rows))
    # A block sees only a share of the rows, and a new row is counted against them all.
    shares = blocks.sees @ np.bincount(blocks.of_row, weights, n_blocks) / weights.sum()
    return Means(
        by_key, key_counts, by_row, row_counts / np.where(shares, shares, 1)[blocks.of_row]
    )


def _key_columns(
    study: Study, of_numbers: bool
) -> tuple[np.ndarray, list[np.ndarray], list[np.ndarray]]:
    """Return the columns that can be keys, the strongest first, with their levels and codes."""
    features = study.features
    candidates = study.strongest(_MOST_CANDIDATES)
    most_values = max(_FEW_VALUES, features.n_rows // _ROWS_A_VALUE if of_numbers else 0)
    positions = []
    levels = []
    codes = []
    for position, values in zip(candidates, float_columns(features, candidates), strict=True):
        own = np.unique(values[~np.isnan(values)])
        most = _MOST_LEVELS if features.schema.n_categories[position] else most_values
        if len(own) + np.isnan(values).any() > 1 and len(own) <= min(most, _MOST_LEVELS):
            positions.append(position)
            levels.append(own)
            codes.append(_codes(values, own))
    return np.array(positions, np.intp), levels, codes


def _best_crosses(
    study: Study, codes: list[np.ndarray], levels: list[np.ndarray], n_pairs: int, n_triples: int
) -> list[Cross]:
    """Screen all pairs of the strongest keys, the triples that extend the best, and all at once."""
    rows = study.sample(_ROWS_TO_SCREEN)
    sampled = [own[rows] for own in codes[:_MOST_CROSSED]]
    residuals = study.residuals[rows].T * study.data.row_weights[rows]
    curvatures = study.curvatures[rows] * study.data.row_weights[rows]

    def score(cross: Cross) -> float:
        """Guess each row's residual from the other rows of its key."""
        raise_if_stopped()
        keys = _distinct(_keys(cross, sampled, levels))[1]
        sizes = np.bincount(keys, curvatures)[keys] - curvatures + 2 * _PRIOR_ROWS
        guesses = np.array([np.bincount(keys, one)[keys] - one for one in residuals]) / sizes
        return agreement(guesses, residuals)

    def best(crosses: list[Cross], most: int) -> list[Cross]:
        scores = [] if most == 0 or is_overdue() else list(map(score, crosses))
        return [crosses[at] for at in best_first(scores, most) if scores[at] > 0]

    columns = range(len(sampled))
    pairs = best(list(combinations(columns, 2)), n_pairs)
    extended = (sorted({*pair, at}) for pair in pairs[:_PAIRS_TO_EXTEND] for at in columns)
    triples = best(sorted({tuple(one) for one in extended if len(one) == 3}), n_triples)
    # Rows that are equal in all keys may be alike or, if copies were dropped, opposite.
    n_bits = np.cumsum([np.log2(len(own) + 2) for own in levels[:_MOST_CROSSED]])
    whole = tuple(np.flatnonzero(n_bits < _KEY_BITS).tolist())
    is_telling = bool(pairs) and len(whole) > 3 and abs(score(whole)) > _CLEAR_AGREEMENT
    return [whole] * is_telling + pairs + triples


def _codes(values: np.ndarray, levels: np.ndarray) -> np.ndarray:
    places = np.minimum(np.searchsorted(levels, values), len(levels) - 1)
    return np.where(levels[places] == values, places, len(levels) + ~np.isnan(values))


def _keys(
    cross: Iterable[int], codes: list[np.ndarray], levels: Sequence[np.ndarray]
) -> np.ndarray:
    keys = np.zeros(len(codes[0]), np.int64)
    for at in cross:
        keys = keys * (len(levels[at]) + 2) + codes[at]
    return keys


def _distinct(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Do as ``np.unique`` with its inverse does, and without sorting if the keys are small."""
    if keys.max() > 4 * len(keys):
        return np.unique(keys, return_inverse=True)
    is_used = np.bincount(keys) > 0
    return np.flatnonzero(is_used), (np.cumsum(is_used) - 1)[keys]
