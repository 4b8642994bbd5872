"""The steps by which a model reads the user's table, and hands parts of it to its members."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from narwhals.dependencies import is_pandas_dataframe

from covey.data.containers import align_columns, as_container, as_table, column_names, take_columns
from covey.data.encode import encode_features
from covey.data.features import Features
from covey.data.records import as_records, records_table
from covey.data.schema import Schema
from covey.features.step import NO_SOURCE, Step
from covey.rows.row import Row
from covey.rows.values import NotCompiledError


@dataclass(frozen=True, eq=False, slots=True)
class Encode(Step):
    """Puts any table in the terms of a ``schema``. Errors call the model ``owner``."""

    schema: Schema
    owner: str

    def apply(self, table: Any) -> Features:
        """Return the encoded table, and warn of values that training never showed."""
        return encode_features(self.schema, table, self.owner)

    def compile(self, row: Row) -> Row:
        """Return the encoded row."""
        if row.is_encoded and row.schema != self.schema:
            raise NotCompiledError
        return row if row.is_encoded else row.source.encoded(self.schema)

    def sources(self, given: np.ndarray) -> np.ndarray:
        """Keep the sources."""
        return _padded(given, self.schema.n_columns)


@dataclass(frozen=True, eq=False, slots=True)
class Align(Step):
    """Puts the training columns in their order, and leaves the table in its kind of container.

    ``n_columns`` is None if the model was not fitted on a table, but on texts, say.
    """

    names: Any
    n_columns: int | None
    owner: str

    @classmethod
    def of(cls, model: Any) -> Self:
        """Return the step for any library's fitted estimator."""
        names = getattr(model, "feature_names_in_", None)
        return cls(names, getattr(model, "n_features_in_", None), type(model).__name__)

    def apply(self, table: Any) -> Any:
        """Return the model's columns: by name if both have names."""
        if (records := as_records(table)) is not None:
            if self.n_columns is None:  # the members were fitted on dicts
                return list(records)
            return records_table(records, self.names, self.n_columns)
        if isinstance(table, Features) or self.n_columns is None:
            return as_container(table)
        return align_columns(as_table(table), self.names, self.n_columns, self.owner)

    def compile(self, row: Row) -> Row:
        """Pass the row on, if the members read all these columns."""
        if not row.is_encoded:
            row.source.expect(self.names, self.n_columns)
        return row

    def sources(self, given: np.ndarray) -> np.ndarray:
        """Keep the sources."""
        return _padded(given, self.n_columns or 0)


@dataclass(frozen=True, eq=False, slots=True)
class TakeColumns(Step):
    """Takes the ascending ``columns`` that a bag's member drew, which may repeat."""

    columns: np.ndarray

    def apply(self, table: Any) -> Any:
        """Return the columns, with the same names in any kind of frame."""
        own = take_columns(table, self.columns)
        repeats = np.arange(len(self.columns)) - np.searchsorted(self.columns, self.columns)
        if not (is_pandas_dataframe(own) and repeats.any()):
            return own
        # Members would refuse equal names.
        names = [f"{name}.{n}" if n else str(name) for name, n in zip(own, repeats, strict=True)]
        return own.set_axis(names, axis=1)

    def compile(self, row: Row) -> Row:
        """Return the columns of an encoded row."""
        return row.take_columns(self.columns)

    def sources(self, given: np.ndarray) -> np.ndarray:
        """Take the sources alike."""
        return given[self.columns]


@dataclass(frozen=True, eq=False, slots=True)
class TakeNamed(Step):
    """Takes the columns that a ``member`` was fitted on elsewhere, from among those ``known``."""

    member: Align
    known: Any

    def apply(self, table: Any) -> Any:
        """Return the member's columns if the table has their names, and else all."""
        if not self._are_among(column_names(table)):
            return table
        names = self.member.names
        return align_columns(table, names, len(names), self.member.owner)

    def compile(self, row: Row) -> Row:
        """Pass the row on, if the member reads all of it."""
        return self.member.compile(row) if not row.is_encoded else Step.compile(self, row)

    def sources(self, given: np.ndarray) -> np.ndarray:
        """Take the sources alike."""
        if not self._are_among(self.known):
            return given
        return given[list(map(list(self.known).index, self.member.names))]

    def _are_among(self, names: Any) -> bool:
        own = self.member.names
        return own is not None and names is not None and set(own) <= set(names)


def _padded(sources: np.ndarray, n_columns: int) -> np.ndarray:
    """Mark the columns that a `Feed` node has added, whose number only its child knows."""
    return np.append(sources, np.full(max(0, n_columns - len(sources)), NO_SOURCE))
