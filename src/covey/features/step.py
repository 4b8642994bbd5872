"""What every way from one table to another has in common."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from covey.data.features import Features
from covey.rows.row import Row
from covey.rows.values import NotCompiledError, Value

NO_SOURCE = -1
"""Marks a column that is made of several of the user's, or of none."""


class Step:
    """Turns the table that a model is given into the one that a part of it reads."""

    __slots__ = ()

    def apply(self, table: Any) -> Any:
        """Return the new table. The given one is not changed."""
        raise NotImplementedError

    def compile(self, row: Row) -> Row:
        """Record for one row what `apply` does, to the last bit, or raise `NotCompiledError`."""
        raise NotCompiledError

    def sources(self, given: np.ndarray) -> np.ndarray:
        """Return the user's column behind each new column, from those behind the ``given`` ones."""
        return given


def read_through(steps: Iterable[Step], table: Any) -> Any:
    """Return a table as some steps leave it."""
    for step in steps:
        table = step.apply(table)
    return table


def compile_steps(steps: Iterable[Step], row: Row) -> Row:
    """Record the same for one row."""
    for step in steps:
        row = step.compile(row)
    return row


class Appending(Step):
    """A step that leaves an encoded table's columns in place, and adds derived ones after them."""

    @property
    def n_columns(self) -> int:
        """The number of columns that it adds."""
        raise NotImplementedError

    def columns(self, table: Features) -> list[np.ndarray]:
        """Return the derived columns, as float32."""
        raise NotImplementedError

    def apply(self, table: Features) -> Features:
        """Return the table with the derived columns after its last."""
        return table.with_columns(self.columns(table))

    def compile_columns(self, row: Row) -> list[Value]:
        """Record for one row what `columns` does."""
        raise NotCompiledError

    def compile(self, row: Row) -> Row:
        """Return the row with the derived columns after its last."""
        return row.with_columns(self.compile_columns(row))

    def reads(self) -> np.ndarray:
        """Return the positions of the columns that it reads."""
        raise NotImplementedError


class Learnt(NamedTuple):
    """A step for new rows, and its columns for the training rows, each as if that row were new."""

    step: Appending
    columns: list[np.ndarray]
