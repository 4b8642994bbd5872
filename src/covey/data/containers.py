"""Rows, columns and names of whatever holds a table, without changing what kind of thing it is."""

import difflib
import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import narwhals as nw
import numpy as np
from narwhals.dependencies import (
    is_into_dataframe,
    is_into_series,
    is_pandas_dataframe,
    is_pandas_series,
    is_polars_lazyframe,
)
from scipy import sparse

from covey.data.display import repr_listing
from covey.data.features import Features

_NO_DICTS = "Dicts are only for predictions, explanations and drift. Make a data frame of them."


def as_container(X: Any) -> Any:
    """Return ``X`` as something whose rows can be counted and taken, table or not.

    Frames, series and arrays stay as they are, sparse input becomes CSR, rows of equal length
    become an array, and any other list (of texts, say) stays a list.
    """
    if isinstance(X, np.ndarray) and X.ndim:
        return np.asarray(X) if isinstance(X, np.matrix) else X
    if sparse.issparse(X):
        return X.tocsr()
    if isinstance(X, nw.DataFrame | nw.Series):
        return X.to_native()
    if isinstance(X, Features) or is_into_dataframe(X) or is_into_series(X):
        return X
    if isinstance(X, list | tuple):
        return _from_rows(X)
    if hasattr(X, "__array__") and np.asarray(X).ndim:
        return np.asarray(X)
    if isinstance(X, Mapping):
        raise TypeError(f"X is a dict. {_NO_DICTS}")
    remedy = "call its collect() first" if is_polars_lazyframe(X) else "pass one of those"
    if isinstance(X, str | os.PathLike):
        remedy = "if it names a file, read that with covey.read_table"
    raise TypeError(
        f"Expected an array, a data frame, a sparse matrix or a list of rows, "
        f"not {type(X).__name__}; {remedy}."
    )


def _from_rows(rows: Sequence[Any]) -> Any:
    is_row = [isinstance(row, list | tuple | np.ndarray) for row in rows]
    if not all(is_row) or len(set(map(len, rows))) != 1:
        return list(rows)
    try:
        array = np.asarray(rows)
    except ValueError:  # cells that are themselves lists
        return np.array(rows, dtype=object)
    # NumPy would turn numbers beside text into text, and round large integers beside floats.
    is_exact = array.dtype.kind in "biuc" or (
        array.dtype.kind == "f" and not (np.abs(array) >= 2.0**53).any()
    )
    return array if is_exact or isinstance(rows[0], np.ndarray) else np.array(rows, dtype=object)


def as_table(X: Any) -> Any:
    """Return ``X`` as a container with two dimensions and at least one column, or raise."""
    table = as_container(X)
    if isinstance(table, list) and table and isinstance(table[0], Mapping):
        raise ValueError(f"X is a list of dicts. {_NO_DICTS}")
    shape = shape_of(table)
    if len(shape) != 2:
        raise ValueError(
            f"Expected a 2D table with rows of equal length, but X has shape {shape}. Reshape "
            f"your data with {_ways_to_reshape(table)}."
        )
    if shape[1] == 0:
        raise ValueError(f"X has 0 feature(s) (shape={shape}) while a minimum of 1 is required.")
    return table


def _ways_to_reshape(container: Any) -> str:
    if is_pandas_series(container):
        return "X.to_frame() if it is one column, or X.to_dict() if it is one row to predict"
    if isinstance(container, list):
        return "[[value] for value in X] if it is one column, or [X] if one row"
    array = "X" if isinstance(container, np.ndarray) else "np.asarray(X)"
    return f"{array}.reshape(-1, 1) if it is one column, or {array}.reshape(1, -1) if one row"


def shape_of(container: Any) -> tuple[int, ...]:
    """Return the shape of a container. A list has one dimension."""
    return tuple(container.shape) if hasattr(container, "shape") else (len(container),)


def column_names(container: Any) -> tuple[str, ...] | None:
    """Return a frame's column names as text, or None for a container that has none."""
    if is_pandas_dataframe(container):
        return tuple(map(str, container.columns.tolist()))
    if isinstance(container, Features):
        return container.schema.names
    if is_into_dataframe(container):
        return tuple(getattr(container, "column_names", None) or container.columns)
    return None


def are_positions(names: Sequence[str]) -> bool:
    """Tell whether names are just 0, 1, 2, ..., as in a pandas frame made from an array."""
    return all(name == str(position) for position, name in enumerate(names))


def require_distinct(names: Sequence[str]) -> None:
    """Raise if a column name occurs twice, since columns are matched by name."""
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise ValueError(
            f"Several columns are named {repr_listing(repeated)}; rename or drop them."
        )


def iter_columns(table: Any) -> Iterator[Any]:
    """Yield the columns of a dense table, each in its library's own type."""
    if isinstance(table, np.ndarray):
        return iter(table.T)
    if is_pandas_dataframe(table):
        return (series for _, series in table.items())
    return (series.to_native() for series in nw.from_native(table, eager_only=True).iter_columns())


def take_rows(container: Any, rows: np.ndarray) -> Any:
    """Return the rows with the given numbers, in the same kind of container."""
    if isinstance(container, np.ndarray) or sparse.issparse(container):
        return container[rows]
    if isinstance(container, list):
        return [container[row] for row in rows]
    if isinstance(container, Features) or _is_pandas(container):
        return container.take(rows)
    return nw.from_native(container, eager_only=True, allow_series=True)[rows].to_native()


def take_optional(values: np.ndarray | None, rows: np.ndarray) -> np.ndarray | None:
    """Return some rows of an array that may be absent."""
    return None if values is None else values[rows]


def take_columns(table: Any, indices: Sequence[int] | np.ndarray) -> Any:
    """Return the columns at the given positions, in the same kind of container.

    Only pandas lets names repeat, so in other frames a repeated column gets a numbered name.
    """
    if isinstance(table, np.ndarray) or sparse.issparse(table):
        return table[:, indices]
    if isinstance(table, Features):
        return table.take_columns(indices)
    if is_pandas_dataframe(table):
        return table.iloc[:, list(indices)]
    frame = nw.from_native(table, eager_only=True)
    names = frame.columns
    seen = Counter[str]()
    columns = []
    for name in (names[index] for index in indices):
        columns.append(frame[name].alias(f"{name}.{seen[name]}" if seen[name] else name))
        seen[name] += 1
    return frame.select(columns).to_native()


def align_columns(table: Any, names: Sequence[str] | None, n_columns: int, owner: str) -> Any:
    """Return a table's columns as they were in training: by name if both have names.

    Other columns are left out. Without names, the number of columns must agree. ``owner`` is what
    an error calls the model.
    """
    given = column_names(table)
    if names is None or given is None or (are_positions(given) and not set(names) & set(given)):
        if table.shape[1] != n_columns:
            raise ValueError(
                f"X has {table.shape[1]} features, but {owner} is expecting {n_columns} features "
                "as input. Pass the training columns, in their order."
            )
        return table
    if given == tuple(names):
        return table
    wanted = set(names)
    require_distinct([name for name in given if name in wanted])
    require_columns(given, names, "The table", "add what is missing.")
    position = {name: index for index, name in enumerate(given)}
    return take_columns(table, [position[name] for name in names])


def require_columns(given: Sequence[str], names: Sequence[str], subject: str, remedy: str) -> None:
    """Raise unless all the training ``names`` are given, and point out a likely misspelling."""
    present = set(given)
    if absent := [name for name in names if name not in present]:
        near = difflib.get_close_matches(absent[0], present.difference(names), n=1)
        hint = f"is {near[0]!r} meant to be {absent[0]!r}?" if near else remedy
        raise ValueError(
            f"{subject} lacks {len(absent)} of the training columns: {repr_listing(absent)}; {hint}"
        )


def _is_pandas(container: Any) -> bool:
    return is_pandas_dataframe(container) or is_pandas_series(container)
