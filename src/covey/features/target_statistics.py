"""Categories as numbers: the mean target of each level, with no row's own target in its number."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from covey.data.features import Features
from covey.data.schema import Schema
from covey.data.training import TrainingData
from covey.features.step import Step
from covey.resampling.schemes import permutation
from covey.rows.row import Row

FEWEST_LEVELS = 5  # A tree searches the subsets of fewer levels well enough by itself.
_MOST_CLASSES = 8
# In so common a level one row hardly moves the mean, and a mean that drifts from row to row would
# only blur which level it is.
_COMMON_LEVEL = 50


@dataclass(frozen=True, eq=False)
class TargetStatistics(Step):
    """The smoothed mean targets of some categorical columns' levels.

    Attributes
    ----------
    columns : tuple of int
        The columns that are encoded.
    means : tuple of ndarray
        For each of them, an array of shape (targets, levels + 1). The last level stands for
        missing and unseen values.
    """

    columns: tuple[int, ...]
    means: tuple[np.ndarray, ...]

    @cached_property
    def _extra_sources(self) -> list[int]:
        pairs = zip(self.columns, self.means, strict=True)
        return [column for column, means in pairs for _ in means[1:]]

    def sources(self, given: np.ndarray) -> np.ndarray:
        """Credit each statistic to its column."""
        return np.append(given, given[self._extra_sources])

    def apply(self, table: Features) -> Features:
        """Put each column's first statistic in its place, and its others after the last column."""
        pairs = zip(self.columns, self.means, strict=True)
        return self._replace(table, [means[:, level_codes(table, c)] for c, means in pairs])

    def compile(self, row: Row) -> Row:
        """Record the look-ups."""
        pairs = zip(self.columns, self.means, strict=True)
        statistics = [row.look_up(column, means.T) for column, means in pairs]
        return Row(row.source, *self._placed(row.schema, list(row.values), statistics))

    def _replace(self, features: Features, statistics: list[np.ndarray]) -> Features:
        values = [features.column(index) for index in range(features.schema.n_columns)]
        return Features(*self._placed(features.schema, values, statistics))

    def _placed(
        self, schema: Schema, values: list[Any], statistics: list[Any]
    ) -> tuple[Schema, tuple[Any, ...]]:
        for column, of_column in zip(self.columns, statistics, strict=True):
            values[column] = of_column[0]
            values.extend(of_column[1:])
        typed = {index: kind for index, kind in schema.typed.items() if index not in self.columns}
        return Schema(len(values), None, typed, frozenset(), frozenset()), tuple(values)


def learn_statistics(
    data: TrainingData, rows: np.ndarray, smoothing: float, seed: int
) -> tuple[TargetStatistics | None, Features]:
    """Learn from ``rows``, and encode the whole table for training.

    Each of ``rows`` is encoded from the rows before it in a random order, as if it were new
    (Prokhorenkova et al., 2018). Whole groups count as simultaneous. Other rows, and the rows of
    common levels, get their level's mean.
    """
    features = data.features
    n_levels = features.schema.n_categories
    columns = tuple(np.flatnonzero(n_levels >= FEWEST_LEVELS).tolist())
    if not columns:
        return None, features
    units = rows if data.groups is None else data.groups[rows]
    turns = permutation(data.n_rows, seed, 0)[units]
    weights = np.ones(len(rows)) if data.weights is None else data.weights[rows]
    targets = _targets(data, rows)
    deviations = (targets - np.average(targets, axis=1, weights=weights)[:, None]) * weights
    prior = max(smoothing, 1e-3)
    means = []
    encoded = []
    for column in columns:
        levels = level_codes(features, column)
        own = levels[rows]
        size = n_levels[column] + 1
        sums = np.array([np.bincount(own, deviation, size) for deviation in deviations])
        means.append(sums / (np.bincount(own, weights, size) + prior))
        encoded.append(means[-1][:, levels])
        n_units = _count_units(own, size, None if data.groups is None else units)
        if (rare := n_units[own] < _COMMON_LEVEL).any():
            earlier = _sums_before(
                np.vstack([weights, deviations])[:, rare], own[rare], turns[rare]
            )
            encoded[-1][:, rows[rare]] = earlier[1:] / (earlier[0] + prior)
    statistics = TargetStatistics(columns, tuple(means))
    return statistics, statistics._replace(features, encoded)


def are_equal(a: TargetStatistics | None, b: TargetStatistics | None) -> bool:
    """Tell whether both encode every table alike."""
    if a is None or b is None:
        return a is b
    return a.columns == b.columns and all(map(np.array_equal, a.means, b.means))


def _count_units(levels: np.ndarray, n_levels: int, groups: np.ndarray | None) -> np.ndarray:
    """Count each level's rows, or its groups."""
    if groups is not None:
        levels = np.unique(groups.astype(np.int64) * n_levels + levels) % n_levels
    return np.bincount(levels, minlength=n_levels)


def level_codes(features: Features, column: int) -> np.ndarray:
    """Return a category's codes, with one past its last level for missing."""
    codes = features.column(column)
    return np.where(codes < 0, features.schema.n_categories[column], codes)


def _targets(data: TrainingData, rows: np.ndarray) -> np.ndarray:
    """Return the target, or the indicators of the most frequent classes, as rows."""
    y = data.y[rows]
    if data.classes is None:
        return y[None]
    if len(data.classes) == 2:
        return y[None].astype(np.float64)
    frequent = np.argsort(-np.bincount(y), kind="stable")[:_MOST_CLASSES]
    return (y == frequent[:, None]).astype(np.float64)


def _sums_before(values: np.ndarray, levels: np.ndarray, turns: np.ndarray) -> np.ndarray:
    """Sum, for each row, the values of the rows of its level whose turn came earlier."""
    keys = levels * (int(turns.max()) + 1) + turns
    order = np.argsort(keys, kind="stable")
    running = np.zeros((len(values), len(keys) + 1))
    np.cumsum(values[:, order], axis=1, out=running[:, 1:])
    turn_start, level_start = (np.searchsorted(by[order], by[order]) for by in (keys, levels))
    sums = np.empty_like(values)
    sums[:, order] = running[:, turn_start] - running[:, level_start]
    return sums
