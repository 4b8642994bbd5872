"""Rows that are made of the cells of other rows, in whatever kind of table a model reads."""

from collections.abc import Callable
from typing import Any

import narwhals as nw
import numpy as np
from narwhals.dependencies import is_pandas_dataframe, is_pyarrow_table
from scipy import sparse

from covey.data.columns import is_missing
from covey.data.features import Features


def spliced(
    table: Any, rows: np.ndarray, donors: np.ndarray, turns: np.ndarray, steps: np.ndarray
) -> Any:
    """Return ``rows`` of a table, with some of their cells taken from the rows ``donors``.

    In new row ``i``, column ``j`` is the donor's if ``turns[j] <= steps[i]``. Since no value is
    made up, every column keeps its type. ``turns[j]`` may also have an entry for each new row.
    """
    if isinstance(table, Features):
        return Features(table.schema, spliced(table.values, rows, donors, turns, steps))
    turns = turns.reshape(len(turns), -1)
    if sparse.issparse(table):
        turns = np.broadcast_to(turns, (len(turns), len(rows)))
        own = _some_entries(table[rows], lambda row, column: turns[column, row] > steps[row])
        given = _some_entries(table[donors], lambda row, column: turns[column, row] <= steps[row])
        return own + given
    changed = np.flatnonzero(turns.min(axis=1) <= steps.max())
    sources = [rows] * len(turns)
    for index in changed:
        sources[index] = np.where(turns[index] <= steps, donors, rows)
    if isinstance(table, tuple):
        return tuple(column[source] for column, source in zip(table, sources, strict=True))
    if isinstance(table, np.ndarray):
        result = table[rows]
        for index in changed:
            result[:, index] = table[sources[index], index]
        return result
    if is_pandas_dataframe(table):
        taken = [table.iloc[source, j].reset_index(drop=True) for j, source in enumerate(sources)]
        return type(table)(dict(enumerate(taken))).set_axis(table.columns, axis=1)
    frame = nw.from_native(table, eager_only=True)
    pairs = zip(frame.iter_columns(), sources, strict=True)
    columns = {series.name: series[source] for series, source in pairs}
    return nw.from_dict(columns, backend=frame.implementation).to_native()


def _some_entries(matrix: Any, keeps: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> Any:
    rows = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
    matrix.data[~keeps(rows, matrix.indices)] = 0
    return matrix


def appended(table: Any, more: Any) -> Any:
    """Return the rows of one table followed by those of another, which has the same columns."""
    if isinstance(table, Features):
        if table.is_sparse or more.is_sparse:
            matrices = [_as_sparse(part) for part in (table, more)]
            return Features(table.schema, sparse.vstack(matrices, format="csr"))
        pairs = ((table.column(j), more.column(j)) for j in range(table.shape[1]))
        return Features(table.schema, tuple(map(np.concatenate, pairs)))
    if sparse.issparse(table) or sparse.issparse(more):
        return sparse.vstack([table, more], format="csr")
    if isinstance(table, np.ndarray):
        return np.concatenate([table, np.asarray(more)])
    if type(more) is not type(table):
        raise TypeError(
            f"This model reads a table as it is, so both tables must be of one kind, not a "
            f"{type(table).__module__} and a {type(more).__module__} {type(more).__name__}."
        )
    library = nw.get_native_namespace(nw.from_native(table))
    if is_pandas_dataframe(table):
        both = library.concat([table, more], ignore_index=True)
        return both.astype(dict.fromkeys(table.select_dtypes("category"), "category"))
    if is_pyarrow_table(table):
        return library.concat_tables([table, more], promote_options="permissive")
    return library.concat([table, more], how="vertical_relaxed")


def _as_sparse(features: Features) -> Any:
    values = features.values
    return sparse.csr_array(np.column_stack(values) if isinstance(values, tuple) else values)


def with_column(table: Any, index: int, values: np.ndarray) -> Any:
    """Return a copy of a small table with other values in one column."""
    if isinstance(table, Features):
        if table.is_sparse:
            return Features(table.schema, with_column(table.values, index, values))
        columns = (values if j == index else table.column(j) for j in range(table.shape[1]))
        return Features(table.schema, tuple(columns))
    if sparse.issparse(table):
        return sparse.csr_array(with_column(table.toarray(), index, values))
    if isinstance(table, np.ndarray):
        result = table.astype(np.result_type(table, values))
        result[:, index] = values
        return result
    frame = nw.from_native(table, eager_only=True)
    name = frame.columns[index]
    series = nw.new_series(name, values, backend=frame.implementation)
    if not frame.schema[name].is_numeric() and frame.schema[name] != nw.Categorical:
        series = series.cast(frame.schema[name])
    result = frame.with_columns(series).to_native()
    if is_pandas_dataframe(table) and frame.schema[name] == nw.Categorical:
        return result.astype({name: table.dtypes.iloc[index]})
    return result


def differ(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Tell where encoded values differ. A missing value equals another."""
    return (a != b) & ~(is_missing(a) & is_missing(b))
