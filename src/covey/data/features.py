"""A table in the form that models read."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from covey.data.columns import to_floats
from covey.data.schema import Schema


class Features:
    """The values of a table, checked and in the order and types of a schema.

    Every covey estimator accepts one in place of ``X``, and does not check it again.

    Attributes
    ----------
    schema : Schema
        What the columns are.
    values : ndarray, tuple of ndarray or scipy.sparse.csr_array
        A 2-D float32 or float64 array of any strides; or one float32, float64 or int64 array for
        each column; or a sparse array of floats with sorted indices and no duplicates. Arrays may
        be the caller's own, and must never be written to.
    """

    __slots__ = ("schema", "values")

    def __init__(self, schema: Schema, values: Any) -> None:
        self.schema = schema
        self.values = values

    @property
    def n_rows(self) -> int:
        """The number of rows."""
        return len(self.values[0]) if isinstance(self.values, tuple) else self.values.shape[0]

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and of columns."""
        return self.n_rows, self.schema.n_columns

    @property
    def is_sparse(self) -> bool:
        """Whether ``values`` is a sparse array."""
        return not isinstance(self.values, tuple | np.ndarray)

    def column(self, index: int) -> np.ndarray:
        """Return one column as a dense 1-D array."""
        if isinstance(self.values, tuple):
            return self.values[index]
        return self.values[:, [index]].toarray()[:, 0] if self.is_sparse else self.values[:, index]

    def count_nonzero(self) -> int:
        """Count the cells that are not zero."""
        if isinstance(self.values, tuple):
            return sum(int(np.count_nonzero(column)) for column in self.values)
        return int(np.count_nonzero(self.values.data if self.is_sparse else self.values))

    def take(self, rows: np.ndarray | slice) -> "Features":
        """Return the given rows, under the same schema."""
        if isinstance(self.values, tuple):
            return Features(self.schema, tuple(column[rows] for column in self.values))
        return Features(self.schema, self.values[rows])

    def take_columns(self, indices: Sequence[int] | np.ndarray) -> "Features":
        """Return the given columns, which may repeat. Dense columns are not copied."""
        schema = self.schema.take_columns(indices)
        if self.is_sparse:
            return Features(schema, self.values[:, indices].sorted_indices())
        return Features(schema, tuple(self.column(index) for index in indices))

    def blanked(self, indices: Collection[int]) -> "Features":
        """Return the table with zeros in some columns, so that nothing is learnt from them."""
        if not indices:
            return self
        if self.is_sparse:
            values = self.values.copy()
            values.data[np.isin(values.indices, list(indices))] = 0
            values.eliminate_zeros()
            return Features(self.schema, values)
        columns = enumerate(map(self.column, range(self.schema.n_columns)))
        values = tuple(np.zeros_like(one) if at in indices else one for at, one in columns)
        return Features(self.schema, values)

    def with_columns(self, more: Sequence[np.ndarray]) -> "Features":
        """Return the table with further columns of floats after its last."""
        schema = self.schema.widened(len(more))
        if self.is_sparse:
            block = sparse.csr_array(np.column_stack(more))
            return Features(schema, sparse.hstack([self.values, block], "csr").sorted_indices())
        return Features(schema, (*map(self.column, range(self.schema.n_columns)), *more))


def float_columns(features: Features, columns: np.ndarray) -> Iterator[np.ndarray]:
    """Yield the given columns one at a time, as float64 with NaN for missing."""
    if not features.is_sparse:
        for column in columns:
            yield np.ascontiguousarray(to_floats(features.column(column)), np.float64)
        return
    stored = features.values[:, columns].tocsc()
    for start, stop in zip(stored.indptr[:-1], stored.indptr[1:], strict=True):
        values = np.zeros(features.n_rows)
        values[stored.indices[start:stop]] = stored.data[start:stop]
        yield values


def float_rows(features: Features, columns: np.ndarray) -> np.ndarray:
    """Return the same side by side, as (rows, columns)."""
    rows = np.empty((features.n_rows, len(columns)))
    for place, values in enumerate(float_columns(features, columns)):
        rows[:, place] = values
    return rows


class NewRows(Features):
    """Rows that were encoded and warned of, and the ``table`` for what is not encoded."""

    __slots__ = ("table",)

    def __init__(self, features: Features, table: Any) -> None:
        super().__init__(features.schema, features.values)
        self.table = table
