"""The way of a few rows through a model: one compiled program, in place of a call for each node."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from covey.data.features import Features
from covey.data.records import as_records
from covey.features.step import Step, compile_steps, read_through
from covey.rows.program import Program
from covey.rows.row import Row, Source
from covey.rows.values import NotCompiledError, Value

FEW_ROWS = 16
"""Up to here, taking the rows one by one is quicker than a batch."""


class _Node(Protocol):
    def outputs(self, table: Any) -> np.ndarray: ...
    def compile(self, row: Row) -> list[Value]: ...


class Shortcut:
    """Gives the outputs of a ``child`` under some ``steps``, of which the first checks the rows.

    The program is made when a few rows first come, and gives the same bits as the nodes do.
    """

    def __init__(self, steps: Sequence[Step], child: _Node) -> None:
        self._reader, *self._derivations = steps
        self._child = child

    def outputs(self, table: Any) -> np.ndarray:
        """Return what the `Input` of these steps and this child does."""
        records = as_records(table)
        if records is not None and len(records) <= FEW_ROWS:
            program, _ = self._compiled
            if program and (values := program.of_records(records)) is not None:
                return values
        table = self._reader.apply(table)
        if isinstance(table, Features) and 0 < table.n_rows <= FEW_ROWS and not table.is_sparse:
            program, is_checked = self._compiled
            if program and is_checked and (values := program.of_features(table)) is not None:
                return values
        return self._child.outputs(read_through(self._derivations, table))

    @cached_property
    def _compiled(self) -> tuple[Program | None, bool]:
        """The program, if there can be one, and whether the first step does all the checking."""
        source = Source()
        try:
            row = self._reader.compile(Row(source))
            outputs = self._child.compile(compile_steps(self._derivations, row))
            return Program(source, outputs), row.is_encoded
        except NotCompiledError:
            return None, False
