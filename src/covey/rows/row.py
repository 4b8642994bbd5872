"""A stand-in for a row of a table, on which steps and nodes record what they would do."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from covey._kernel import Layer, Op
from covey.data.columns import FLOAT_KINDS
from covey.data.schema import Schema
from covey.rows.texts import TextReading
from covey.rows.values import NotCompiledError, Recorder, Value

_MOST_COLUMNS = 5000  # beyond, compiling takes long and a batch's overhead matters little


class Source:
    """What a program reads: a row under one ``schema``, whose values come first in the registers.

    Attributes
    ----------
    schema : Schema or None
        None until a step encodes the row.
    limits : ndarray of shape (2, columns)
        Beyond these, a step would warn of a column's value.
    texts : dict
        What is read from the texts of some columns, by their positions.
    """

    def __init__(self) -> None:
        self.recorder = Recorder()
        self.schema: Schema | None = None
        self.limits = np.empty((2, 0))
        self.texts: dict[int, TextReading] = {}
        self._values: list[Value] = []
        self._expected: set[tuple[tuple[str, ...] | None, int | None]] = set()

    def expect(self, names: Iterable[str] | None, n_columns: int | None) -> None:
        """Note that a step will take just these columns from the row, before it is encoded."""
        self._expected.add((None if names is None else tuple(names), n_columns))

    def encoded(self, schema: Schema) -> "Row":
        """Return the row as a schema has it."""
        if self.schema is None and schema.n_columns <= _MOST_COLUMNS:
            self.schema = schema
            self.limits = np.repeat([[-np.inf], [np.inf]], schema.n_columns, axis=1)
            self._values = self.recorder.new_values(schema.n_columns)
        if schema != self.schema or self._expected - {(schema.names, schema.n_columns)}:
            raise NotCompiledError
        return Row(self, schema, self._values)

    def score_text(
        self, position: int, score: Callable[[Any], np.ndarray], n_scores: int
    ) -> list[Value]:
        """Return some scores of a text, which an earlier step has put among the ``texts``."""
        reading = self.texts[position]
        scores = self.recorder.new_values(n_scores)
        reading.scorers.append(score)
        reading.targets += [value.register for value in scores]
        return scores

    def limit(self, low: np.ndarray, high: np.ndarray) -> None:
        """Leave the rows with a value beyond these to the step that warns of them."""
        self.limits = np.array([np.maximum(self.limits[0], low), np.minimum(self.limits[1], high)])


@dataclass(frozen=True, eq=False)
class Row:
    """A row as `Features` would hold it. With no ``encoding``, it is still as the user gave it."""

    source: Source
    encoding: Schema | None = None
    values: Sequence[Value] = ()

    @property
    def recorder(self) -> Recorder:
        """Where its instructions go."""
        return self.source.recorder

    @property
    def is_encoded(self) -> bool:
        """Whether it has a schema and values."""
        return self.encoding is not None

    @property
    def schema(self) -> Schema:
        """What its columns are."""
        if self.encoding is None:
            raise NotCompiledError
        return self.encoding

    def number(self, position: int) -> Value:
        """Return a column as `float_columns` does."""
        value = self.values[position]
        column = self.schema.typed.get(position)
        is_float = column is None or column.kind in FLOAT_KINDS
        return value if is_float else value.convert(Op.FROM_INT64)

    def numbers(self, positions: np.ndarray) -> list[Value]:
        """Return several such."""
        return list(map(self.number, positions.tolist()))

    def amounts(self, positions: np.ndarray) -> list[Value]:
        """Return some columns as `float_matrix` does."""
        return [value.convert(Op.FINITE) for value in self.numbers(positions)]

    def look_up(self, position: int, table: np.ndarray) -> list[Value]:
        """Return the row of (levels + 1, values) for a category's level; if missing, the last."""
        return self.recorder.layer(Layer.table(table), [self.values[position]])

    def take_columns(self, positions: np.ndarray) -> "Row":
        """Return the given columns."""
        schema = self.schema.take_columns(positions)
        return Row(self.source, schema, [self.values[at] for at in positions])

    def with_columns(self, more: Sequence[Value]) -> "Row":
        """Return the row with further columns of floats after its last."""
        if not more:
            return self
        widened = (replace(value, dtype=np.dtype(np.float64)) for value in more)
        return Row(self.source, self.schema.widened(len(more)), [*self.values, *widened])
