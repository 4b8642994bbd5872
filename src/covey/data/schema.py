"""The columns that a model was trained on, and the encoding of any table in their terms."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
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
from covey.data.limits import MAX_COLUMNS, MAX_LEVELS
from covey.data.matrices import as_matrix, count_nan, has_nan
from covey.data.warnings import repr_listing, warn, warn_of_counts

_FLOAT_TYPES = (np.dtype(np.float64), np.dtype(np.float32))
_NEW_GAPS = "Values are missing in columns that were complete in training"
_NO_SPARSE_CATEGORIES = "A sparse matrix can hold only numbers; pass an array or a data frame."


@dataclass(frozen=True, repr=False)
class Schema:
    """The columns of a training table.

    Only what differs from a complete column of numbers is stored, so that a million sparse
    columns cost nothing.

    Attributes
    ----------
    n_columns : int
        The number of columns.
    names : tuple of str or None
        Their names, if the table had any.
    typed : dict
        The columns whose kind is not "number", by position.
    incomplete, empty : frozenset of int
        The positions of the columns in which some, and all, training values were missing.
    """

    n_columns: int
    names: tuple[str, ...] | None
    typed: dict[int, Column]
    incomplete: frozenset[int]
    empty: frozenset[int]

    def __repr__(self) -> str:
        shown = map(self.column, range(min(self.n_columns, 8)))
        described = ", ".join(f"{column.name}: {column.kind}" for column in shown)
        return f"Schema({described}{', ...' if self.n_columns > 8 else ''})"

    @staticmethod
    def infer(X: Any, categorical_features: Any = "from_dtype") -> "Schema":
        """Describe a training table. `infer_features` also gives its values, in the same pass."""
        return infer_features(X, categorical_features).schema

    def column(self, index: int) -> Column:
        """Return the column at a position."""
        return self.typed.get(index) or Column(_name(self.names, index))

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        """Every column. For very wide tables, prefer `typed` and `n_categories`."""
        return tuple(map(self.column, range(self.n_columns)))

    @cached_property
    def n_categories(self) -> np.ndarray:
        """The number of levels in each column; 0 where its values are ordered."""
        counts = np.zeros(self.n_columns, np.int64)
        for index, column in self.typed.items():
            counts[index] = len(column.categories)
        return counts

    @cached_property
    def _takes_matrix(self) -> bool:
        return all(column.kind in ("number", "boolean") for column in self.typed.values())

    @cached_property
    def _complete(self) -> np.ndarray:
        return np.setdiff1d(np.arange(self.n_columns), list(self.incomplete), assume_unique=True)

    def take_columns(self, indices: Sequence[int] | np.ndarray) -> "Schema":
        """Return the schema of the columns at the given positions."""
        old = np.asarray(indices).tolist()
        names = self.names and tuple(self.names[index] for index in old)
        typed = {
            new: replace(self.typed[index], name=_name(names, new))
            for new, index in enumerate(old)
            if index in self.typed
        }
        incomplete = frozenset(new for new, index in enumerate(old) if index in self.incomplete)
        empty = frozenset(new for new in incomplete if old[new] in self.empty)
        return Schema(len(old), names, typed, incomplete, empty)

    def widened(self, n_more: int) -> "Schema":
        """Return the schema with further columns of numbers, and so without names."""
        unnamed = {i: replace(column, name=_name(None, i)) for i, column in self.typed.items()}
        return replace(self, n_columns=self.n_columns + n_more, names=None, typed=unnamed)

    def encode(self, X: Any, owner: str = "the model") -> Features:
        """Put a table in this schema's terms, and warn of values that training never showed.

        ``owner`` is what an error calls the model.
        """
        if (
            type(X) is np.ndarray
            and X.dtype in _FLOAT_TYPES
            and X.shape[1:] == (self.n_columns,)
            and self._takes_matrix
            and X.flags.aligned
        ):
            if has_nan(X):
                self._warn_of_gaps(X)
            return Features(self, X)
        if isinstance(X, Features):
            if X.schema is not self and X.schema != self:
                raise ValueError(f"These features were encoded for other columns than {owner}'s.")
            return X
        table = align_columns(as_table(X), self.names, self.n_columns, owner)
        if self._takes_matrix and (matrix := as_matrix(table)) is not None:
            if has_nan(matrix.data if sparse.issparse(matrix) else matrix):
                self._warn_of_gaps(matrix)
            return Features(self, matrix)
        if sparse.issparse(table):
            raise ValueError(f"Training had categories or dates. {_NO_SPARSE_CATEGORIES}")
        return self._encode_columns(table)

    def _encode_columns(self, table: Any) -> Features:
        values, unseen, gaps = [], {}, {}
        for index, (column, raw) in enumerate(zip(self.columns, iter_columns(table), strict=True)):
            with _blaming(column.name):
                cells = read_cells(raw)
                if index in self.empty and cells.kind != "number":
                    cells = Cells("number", np.full(len(cells.values), np.nan))
                values.append(column.encode(cells))
            if column.kind in FLOAT_KINDS and not has_nan(values[-1]):
                continue
            n_missing = np.count_nonzero(cells.missing())
            if column.kind == "category":
                unseen[index] = np.count_nonzero(is_missing(values[-1])) - n_missing
            if index not in self.incomplete:
                gaps[index] = n_missing
        self._warn("Categories not seen in training are treated as missing", unseen)
        self._warn(_NEW_GAPS, gaps)
        return Features(self, tuple(values))

    def _warn_of_gaps(self, matrix: Any) -> None:
        if len(self._complete):
            counts = count_nan(matrix)
            gaps = self._complete[counts[self._complete] > 0]
            self._warn(_NEW_GAPS, {index: counts[index] for index in gaps.tolist()})

    def _warn(self, what: str, counts: dict[int, Any]) -> None:
        warn_of_counts(what, {_name(self.names, index): n for index, n in counts.items()})

    def to_dict(self) -> dict[str, Any]:
        """Return the schema as plain JSON values."""
        return {
            "n_columns": self.n_columns,
            "names": self.names and list(self.names),
            "typed": [
                {"index": index, "kind": c.kind, "categories": list(c.categories), "unit": c.unit}
                for index, c in self.typed.items()
            ],
            "incomplete": sorted(self.incomplete),
            "empty": sorted(self.empty),
        }

    @classmethod
    def from_dict(cls, plain: dict[str, Any]) -> "Schema":
        """Rebuild a schema from `to_dict`'s values. Raise ValueError if they contradict."""
        n_columns, names = plain["n_columns"], plain["names"] and tuple(plain["names"])
        positions = [c["index"] for c in plain["typed"]] + plain["incomplete"] + plain["empty"]
        if not (
            type(n_columns) is int
            and 0 < n_columns <= MAX_COLUMNS
            and (names is None or list(map(type, names)).count(str) == len(names) == n_columns)
            and all(type(index) is int and 0 <= index < n_columns for index in positions)
        ):
            raise ValueError("The schema's names or positions do not fit its number of columns.")
        typed = {
            c["index"]: Column(
                _name(names, c["index"]), c["kind"], tuple(c["categories"]), c["unit"]
            )
            for c in plain["typed"]
        }
        return cls(
            n_columns, names, typed, frozenset(plain["incomplete"]), frozenset(plain["empty"])
        )


def infer_features(X: Any, categorical_features: Any = "from_dtype") -> Features:
    """Infer the schema of a training table, and encode the table with it."""
    table = as_table(X)
    names, (n_rows, n_columns) = column_names(table), table.shape
    if n_columns > MAX_COLUMNS:
        raise ValueError(
            f"X has {n_columns:,} columns, and the limit is {MAX_COLUMNS:,}. Select or hash them "
            "into fewer."
        )
    chosen = _chosen_categories(categorical_features, names, n_columns)
    if isinstance(table, Features):
        if chosen and not table.schema.n_categories[list(chosen - table.schema.empty)].all():
            raise ValueError("categorical_features cannot change a table that is already encoded.")
        return table
    require_distinct(names or ())
    typed: dict[int, Column] = {}
    if not chosen and (values := as_matrix(table)) is not None:
        n_missing = count_nan(values)
        if table.dtype == bool and not sparse.issparse(table):
            typed = {index: Column(_name(None, index), "boolean") for index in range(n_columns)}
    elif sparse.issparse(table):
        raise ValueError(f"categorical_features is set. {_NO_SPARSE_CATEGORIES}")
    else:
        columns, values = zip(*_infer_columns(table, names, chosen), strict=True)
        typed = {index: column for index, column in enumerate(columns) if column.kind != "number"}
        n_missing = np.array([np.count_nonzero(is_missing(column)) for column in values])
    incomplete = frozenset(np.flatnonzero(n_missing).tolist())
    empty = frozenset(np.flatnonzero(n_missing == n_rows).tolist())
    return Features(Schema(n_columns, names, typed, incomplete, empty), values)


def _infer_columns(
    table: Any, names: tuple[str, ...] | None, chosen: set[int] | None
) -> Iterator[tuple[Column, np.ndarray]]:
    for index, raw in enumerate(iter_columns(table)):
        name = _name(names, index)
        with _blaming(name):
            cells = read_cells(raw)
            if chosen is not None:
                cells = as_categories(cells) if index in chosen else without_categories(cells)
            if cells.kind != "number" and cells.missing().all():
                cells = Cells("number", np.full(len(cells.values), np.nan))
            column = Column.infer(name, cells)
            values = column.encode(cells)
        if len(column.categories) > MAX_LEVELS:
            warn(
                f"Column {name!r} has {len(column.categories):,} categories. Trees tell the "
                f"{MAX_LEVELS:,} most frequent apart, and treat the others as missing. If it is an "
                "identifier, drop it."
            )
        yield column, values


def _chosen_categories(
    choice: Any, names: tuple[str, ...] | None, n_columns: int
) -> set[int] | None:
    """Return the positions that ``categorical_features`` names, or None to go by the types."""
    if isinstance(choice, str) and choice == "from_dtype":
        return None
    items = np.asarray([] if choice is None else choice)
    if items.ndim == 1:
        if items.size == 0:
            return set()
        if items.dtype == bool and len(items) == n_columns:
            return set(np.flatnonzero(items).tolist())
        if items.dtype.kind in "iu" and items.min() >= 0 and items.max() < n_columns:
            return set(items.tolist())
        if names and set(items.tolist()) <= set(names):
            return {names.index(name) for name in items.tolist()}
    known = f"names among {repr_listing(names)}" if names else "names (X has none)"
    raise ValueError(
        f"categorical_features must be 'from_dtype', None, a mask of {n_columns} booleans, a list "
        f"of positions below {n_columns} or a list of column {known}, not {choice!r}."
    )


def _name(names: tuple[str, ...] | None, index: int) -> str:
    return names[index] if names else f"x{index}"


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    """Put the column's name in the errors that reading it raises."""
    try:
        yield
    except (TypeError, ValueError, OverflowError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"Cannot use column {name!r}: {error}.") from None
