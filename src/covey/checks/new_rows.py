"""Rows to predict, and whether their values are like those of training."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from covey.checks.strays import find_strays
from covey.data.columns import to_floats
from covey.data.features import Features, NewRows
from covey.data.records import as_records, records_table
from covey.data.warnings import warn_of_counts
from covey.features.step import Step
from covey.model.steps import Align, Encode
from covey.rows.row import Row

_FAR = "Values are far outside the training range, where predictions cannot be trusted"
_BLOCK_VALUES = 1 << 20
_MANY_VALUES = 5
_MOST_STRAYS = 0.02  # more are a part of the data, and would be warned of in every batch


@dataclass(frozen=True, eq=False)
class Ranges:
    """For each column, the limits beyond which a value is far from the bulk of training."""

    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of(cls, features: Features) -> Self | None:
        """Measure a training table; None if it is sparse, as its rare values give no range."""
        if features.is_sparse:
            return None
        limits = [
            (-np.inf, np.inf)
            if column.kind in ("category", "text")
            else _limits(to_floats(features.column(index)))
            for index, column in enumerate(features.schema.columns)
        ]
        return cls(*np.array(limits).T.copy())

    def warn_of_outliers(self, features: Features) -> None:
        """Count each column's values that are beyond its limits, in one warning."""
        counts = self._count(features)
        found = {features.schema.column(i).name: counts[i] for i in np.flatnonzero(counts).tolist()}
        warn_of_counts(_FAR, found)

    def _count(self, features: Features) -> np.ndarray:
        counts = np.zeros(len(self.low), np.int64)
        step = max(1, _BLOCK_VALUES // len(counts))
        for start in range(0, features.n_rows, step):
            block = _as_floats(features.take(slice(start, start + step)))
            counts += ((block < self.low) | (block > self.high)).sum(axis=0)
        return counts


@dataclass(frozen=True, eq=False)
class CheckRows(Step):
    """Encodes new rows and warns of their odd values, once however often they are read.

    With an ``align`` step, it also keeps the rows in their own container, for `AsGiven`.
    """

    encode: Encode
    ranges: Ranges | None
    align: Align | None

    def apply(self, table: Any) -> NewRows:
        """Return the encoded rows."""
        if isinstance(table, NewRows) and table.schema is self.encode.schema:
            return table
        features = self.encode.apply(table)
        if self.ranges is not None:
            self.ranges.warn_of_outliers(features)
        if (records := as_records(table)) is not None:  # a frame of them takes milliseconds
            return NewRows(features, records)
        return NewRows(features, self.align and self.align.apply(table))

    def compile(self, row: Row) -> Row:
        """Encode the row, which must then be within the ranges."""
        if self.ranges is None:
            return self.encode.compile(row)
        if row.is_encoded:  # by a step that knows nothing of the ranges
            return super().compile(row)
        row = self.encode.compile(row)
        row.source.limit(self.ranges.low, self.ranges.high)
        return row

    def sources(self, given: np.ndarray) -> np.ndarray:
        """Keep the sources."""
        return self.encode.sources(given)


class AsGiven(Step):
    """Goes back from the rows of `CheckRows` to the user's own container."""

    def apply(self, table: NewRows) -> Any:
        """Return the table that was kept. Dicts become a frame."""
        if (records := as_records(table.table)) is not None:
            return records_table(records, table.schema.names, table.schema.n_columns)
        return table.table


def _as_floats(features: Features) -> np.ndarray:
    if isinstance(features.values, tuple):
        return np.array([to_floats(column) for column in features.values]).T
    return features.values.toarray() if features.is_sparse else features.values


def _limits(values: np.ndarray) -> tuple[float, float]:
    """Widen the range by half on each side, or by two mean steps if it has only a few values."""
    values = np.ascontiguousarray(values)  # read several times
    finite = values[np.isfinite(values)]
    finite = np.delete(finite, find_strays(finite, _MOST_STRAYS))
    if (n_distinct := len(np.unique(finite[:100]))) < _MANY_VALUES:
        n_distinct = len(np.unique(finite))
    if n_distinct < 2:
        return -np.inf, np.inf
    low = float(finite.min())
    high = float(finite.max())
    margin = (high - low) * 2 / (min(n_distinct, _MANY_VALUES) - 1)
    return (
        -np.inf if np.isneginf(values).any() else low - margin,
        np.inf if np.isposinf(values).any() else high + margin,
    )
