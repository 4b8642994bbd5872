"""Any table as `Features`: under the schema that is inferred from it, or under that of a model."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from scipy import sparse

from covey.data.cells import Cells, as_categories, read_cells, without_categories
from covey.data.columns import FLOAT_KINDS, Column, is_missing
from covey.data.containers import (
    align_columns,
    as_table,
    column_names,
    iter_columns,
    require_distinct,
)
from covey.data.features import Features
from covey.data.labels import column_labels, find_columns, numbered_columns
from covey.data.limits import MAX_COLUMNS, MAX_LEVELS
from covey.data.lookalikes import warn_of_lookalike
from covey.data.matrices import as_matrix, count_nan, has_nan
from covey.data.records import Record, as_records, records_array
from covey.data.schema import Schema, column_name
from covey.data.warnings import warn, warn_of_counts

_FLOAT_TYPES = (np.dtype(np.float64), np.dtype(np.float32))
_NEW_GAPS = "Values are missing in columns that were complete in training"
_NO_SPARSE_CATEGORIES = "A sparse matrix can hold only numbers; pass an array or a data frame."


def infer_features(
    X: Any, categorical_features: Any = "from_dtype", free_text: Collection[int] = ()
) -> Features:
    """Infer the schema of a training table, and encode the table with it.

    The columns at the positions ``free_text`` are not given a category for each value.
    """
    table = as_table(X)
    names = column_names(table)
    (n_rows, n_columns) = table.shape
    if n_columns > MAX_COLUMNS:
        raise ValueError(
            f"X has {n_columns:,} columns, and the limit is {MAX_COLUMNS:,}. Select or hash them "
            "into fewer."
        )
    labels = column_labels(table)
    chosen = chosen_categories(categorical_features, labels)
    if isinstance(table, Features):
        if chosen and not table.schema.n_categories[list(chosen - table.schema.empty)].all():
            raise ValueError("categorical_features cannot change a table that is already encoded.")
        return table
    require_distinct(names or ())
    typed: dict[int, Column] = {}
    if not chosen and (values := as_matrix(table)) is not None:
        n_missing = count_nan(values)
        if table.dtype == bool and not sparse.issparse(table):
            typed = {
                index: Column(column_name(None, index), "boolean") for index in range(n_columns)
            }
    elif sparse.issparse(table):
        raise ValueError(f"categorical_features is set. {_NO_SPARSE_CATEGORIES}")
    else:
        columns, values = zip(*_infer_columns(table, names, chosen, free_text), strict=True)
        typed = {index: column for index, column in enumerate(columns) if column.kind != "number"}
        n_missing = np.array([np.count_nonzero(is_missing(column)) for column in values])
    incomplete = frozenset(np.flatnonzero(n_missing).tolist())
    empty = frozenset(np.flatnonzero(n_missing == n_rows).tolist())
    numbered = numbered_columns(labels if names else ())
    return Features(Schema(n_columns, names, typed, incomplete, empty, numbered), values)


def _infer_columns(
    table: Any, names: tuple[str, ...] | None, chosen: set[int] | None, free_text: Collection[int]
) -> Iterator[tuple[Column, np.ndarray]]:
    for index, raw in enumerate(iter_columns(table)):
        name = column_name(names, index)
        with _blaming(name):
            cells = read_cells(raw)
            if chosen is not None:
                cells = as_categories(cells) if index in chosen else without_categories(cells)
            if cells.kind != "number" and cells.missing().all():
                cells = Cells("number", np.full(len(cells.values), np.nan))
            column = Column(name, "text") if index in free_text else Column.infer(name, cells)
            values = column.encode(cells)
        if len(column.categories) > MAX_LEVELS:
            warn(
                f"Column {name!r} has {len(column.categories):,} categories. Trees tell the "
                f"{MAX_LEVELS:,} most frequent apart, and treat the others as missing. If it is an "
                "identifier, drop it."
            )
        if index not in (chosen or ()):
            warn_of_lookalike(column, raw)
        yield column, values


def chosen_categories(choice: Any, labels: Sequence[Any]) -> set[int] | None:
    """Return the positions that ``categorical_features`` names, or None to go by the types."""
    if choice is None:
        return set()
    if isinstance(choice, str) and choice == "from_dtype":
        return None
    if isinstance(choice, str | Mapping) or not np.iterable(choice):
        raise ValueError(
            f"categorical_features must be 'from_dtype', None, a mask of {len(labels)} booleans or "
            f"a list of columns, not {choice!r}."
        )
    items = list(choice)
    if len(items) == len(labels) and all(isinstance(item, bool | np.bool_) for item in items):
        return set(np.flatnonzero(items).tolist())
    return set(find_columns(items, labels, "categorical_features"))


def encode_features(schema: Schema, X: Any, owner: str = "the model") -> Features:
    """Put a table in a schema's terms, and warn of values that training never showed.

    ``owner`` is what an error calls the model.
    """
    if (
        type(X) is np.ndarray
        and X.dtype in _FLOAT_TYPES
        and X.shape[1:] == (schema.n_columns,)
        and schema.takes_matrix
        and X.flags.aligned
    ):
        if has_nan(X):
            _warn_of_gaps(schema, X)
        return Features(schema, X)
    if isinstance(X, Features):
        if X.schema is not schema and X.schema != schema:
            raise ValueError(f"These features were encoded for other columns than {owner}'s.")
        return X
    if (records := as_records(X)) is not None:
        return _encode_records(schema, records)
    table = align_columns(as_table(X), schema.names, schema.n_columns, owner)
    if schema.takes_matrix and (matrix := as_matrix(table)) is not None:
        if has_nan(matrix.data if sparse.issparse(matrix) else matrix):
            _warn_of_gaps(schema, matrix)
        return Features(schema, matrix)
    if sparse.issparse(table):
        raise ValueError(f"Training had categories or dates. {_NO_SPARSE_CATEGORIES}")
    return _encode_columns(schema, table, {})


def _encode_records(schema: Schema, records: Sequence[Record]) -> Features:
    cells = records_array(records, schema.names, schema.n_columns)
    usual = schema.record_reader.read_usual(cells[0].tolist()) if len(records) == 1 else {}
    return _encode_columns(schema, cells, usual)


def _encode_columns(schema: Schema, table: Any, usual: Mapping[int, float]) -> Features:
    """Encode each column, but for those of a single row whose ``usual`` values are known."""
    values = []
    unseen = {}
    gaps = {}
    for index, (column, raw) in enumerate(zip(schema.columns, iter_columns(table), strict=True)):
        if index in usual:
            dtype = np.float64 if column.kind in FLOAT_KINDS else np.int64
            values.append(np.array([usual[index]], dtype))
            continue
        with _blaming(column.name):
            cells = read_cells(raw)
            if index in schema.empty and cells.kind != "number":
                cells = Cells("number", np.full(len(cells.values), np.nan))
            values.append(column.encode(cells))
        if column.kind in FLOAT_KINDS and not has_nan(values[-1]):
            continue
        n_missing = np.count_nonzero(is_missing(values[-1]))  # a text such as "nan" too
        if column.kind == "category":
            unseen[index] = n_missing - np.count_nonzero(cells.missing())
            n_missing -= unseen[index]
        if index not in schema.incomplete:
            gaps[index] = n_missing
    _warn(schema, "Categories not seen in training are treated as missing", unseen)
    _warn(schema, _NEW_GAPS, gaps)
    return Features(schema, tuple(values))


def _warn_of_gaps(schema: Schema, matrix: Any) -> None:
    if len(schema.complete):
        counts = count_nan(matrix)
        gaps = schema.complete[counts[schema.complete] > 0]
        _warn(schema, _NEW_GAPS, {index: counts[index] for index in gaps.tolist()})


def _warn(schema: Schema, what: str, counts: dict[int, Any]) -> None:
    warn_of_counts(what, {column_name(schema.names, index): n for index, n in counts.items()})


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    """Put the column's name in the errors that reading it raises."""
    try:
        yield
    except (TypeError, ValueError, OverflowError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"Cannot use column {name!r}: {error}.") from None
