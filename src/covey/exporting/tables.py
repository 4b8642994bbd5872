"""Which columns a node reads, as the steps above it choose, order and add them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, Self, TypeVar

from covey.checks.new_rows import AsGiven, CheckRows
from covey.data.columns import Column
from covey.data.schema import Schema, column_name
from covey.features.step import Step
from covey.features.tokens import Tokenize
from covey.model.layout import Layout
from covey.model.record import FitRecord
from covey.model.steps import Align, Encode, TakeColumns, TakeNamed

T = TypeVar("T")


@dataclass(frozen=True)
class Table(Generic[T]):
    """Stands for a table, with anything in place of each column's cells.

    Attributes
    ----------
    columns : tuple
    names : tuple of str or None
        What members find the columns by.
    given : Table or None
        The table that it was encoded from; None if it is not encoded.
    """

    columns: tuple[T, ...]
    names: tuple[str, ...] | None = None
    given: "Table[T] | None" = None

    def after(self, step: Step, encode: Callable[[T, Column], T]) -> "Table[T] | None":
        """Follow a step that only encodes or arranges columns. For any other, return None."""
        match step:
            case Encode():
                return self.encoded(step.schema, encode)
            case CheckRows():
                return self.encoded(step.encode.schema, encode)
            case AsGiven():
                return self.given
            case Align():
                return self._aligned(step.names)
            case TakeNamed():
                return self._aligned(step.member.names)
            case TakeColumns():
                return self._taken(step.columns.tolist())
            case Tokenize():
                return self
        return None

    def encoded(self, schema: Schema, encode: Callable[[T, Column], T]) -> "Table[T]":
        """Return the table in a schema's terms."""
        if self.given is not None:
            return self
        given = self._aligned(schema.names)
        pairs = zip(given.columns, schema.columns, strict=True)
        return Table(tuple(encode(*pair) for pair in pairs), given.names, given)

    def widened(self, more: Iterable[T]) -> Self:
        """Return the table with further columns after its last."""
        return replace(self, columns=(*self.columns, *more), names=None)

    def replacing(self, positions: Sequence[int], each: Sequence[Sequence[T]]) -> Self:
        """Put the first of ``each`` at its position, and the others after the last column."""
        columns = list(self.columns)
        for position, own in zip(positions, each, strict=True):
            columns[position] = own[0]
            columns += own[1:]
        return replace(self, columns=tuple(columns), names=None)

    def fed(self, layout: Layout, outputs: Sequence[Sequence[T]]) -> "Table[T]":
        """Return what `Layout.table` makes of some members' outputs."""
        fed = tuple(column for own in outputs for column in own[layout.drops_first :])
        if layout.place == "after":
            return self.widened(fed)
        return Table(fed if layout.place == "alone" else (*fed, *self.columns))

    def _aligned(self, wanted: Sequence[str] | None) -> Self:
        if wanted is None or self.names is None or not set(wanted) <= set(self.names):
            return self
        positions = {name: position for position, name in enumerate(self.names)}
        return self._taken([positions[name] for name in wanted])

    def _taken(self, positions: list[int]) -> Self:
        names = self.names and tuple(self.names[at] for at in positions)
        return replace(self, columns=tuple(self.columns[at] for at in positions), names=names)


def input_names(model: Any) -> tuple[str, ...]:
    """Return the names of a model's columns: ``x0``, ``x1``, ... if it knows none."""
    record = FitRecord.of(model)
    names = tuple(record.names) or (record.schema.names if record.schema else None)
    return tuple(column_name(names, index) for index in range(record.n_features_in or 0))
