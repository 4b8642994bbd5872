"""Running what was recorded, on records or on encoded rows."""

from collections.abc import Sequence
from struct import Struct
from typing import Any, NamedTuple

import numpy as np

from covey import _kernel
from covey.data.columns import FLOAT_KINDS
from covey.data.features import Features, NewRows
from covey.data.record_reader import RecordReader
from covey.data.records import given_columns
from covey.rows.row import Source
from covey.rows.texts import TextInput
from covey.rows.values import Call, Function, NotCompiledError, Recorder, Stage, Value


class Program:
    """Works out some ``outputs`` for a few rows. It never changes, so threads may share it.

    A method returns None for rows that call for a warning or an error, which a batch then gives.
    """

    def __init__(self, source: Source, outputs: Sequence[Value]) -> None:
        if (schema := source.schema) is None:
            raise NotCompiledError
        recorder = source.recorder
        self._size = size = recorder.n_registers + len(recorder.constants)
        self._parts: list[_kernel.Program | _Call] = []
        for _, stage in sorted(recorder.stages.items()):
            if stage.instructions:
                self._parts.append(_kernel_program(recorder, stage, size))
            self._parts += [_Call.of(call, size) for call in stage.calls.values()]
        if not any(isinstance(part, _kernel.Program) for part in self._parts):
            raise NotCompiledError
        self._outputs = np.array([value.register for value in outputs], np.intp)
        self._dtype = outputs[0].dtype
        self._reader = RecordReader(schema.columns, schema.incomplete, schema.empty, source.limits)
        formats = ("d" if column.kind in FLOAT_KINDS else "q" for column in schema.columns)
        self._packing = Struct("".join(formats))
        self._needs_cells = bool(source.texts)
        self._texts = [
            TextInput(position, schema.column(position), reading)
            for position, reading in source.texts.items()
            if reading.scorers
        ]

    def of_records(self, records: Sequence[Any]) -> np.ndarray | None:
        """Return the outputs for some dicts."""
        registers = np.empty((len(records), self._size))
        for number, record in enumerate(records):
            if (values := self._reader.read(record)) is None:
                return None
            self._packing.pack_into(registers.data, number * self._size * 8, *values)
        for text in self._texts:
            if not text.look_up(registers, may_be_unseen=False):
                text.read(registers, np.array([record[text.name] for record in records], object))
        return self._run(registers)

    def of_features(self, features: Features) -> np.ndarray | None:
        """Return the outputs for some dense rows under the program's schema."""
        registers = np.empty((features.n_rows, self._size))
        if isinstance(features.values, tuple):
            as_kind = {"f": registers.T, "i": registers.T.view(np.int64)}
            for position, column in enumerate(features.values):
                as_kind[column.dtype.kind][position] = column
        else:
            registers[:, : features.schema.n_columns] = features.values
        if self._needs_cells:
            if not isinstance(features, NewRows) or isinstance(features.table, Features):
                return None
            for text in self._texts:
                if not text.look_up(registers, may_be_unseen=True):
                    text.read(registers, *given_columns(features, [text.position]))
        return self._run(registers)

    def _run(self, registers: np.ndarray) -> np.ndarray | None:
        for part in self._parts:
            if not part.run(registers):
                return None
        return registers.take(self._outputs, axis=1).astype(self._dtype, copy=False)


class _Call(NamedTuple):
    function: Function
    width: int
    dtype: np.dtype
    inputs: np.ndarray
    targets: np.ndarray

    @classmethod
    def of(cls, call: Call, size: int) -> "_Call":
        inputs = np.array(call.inputs, np.intp) % size
        return cls(call.function, call.width, call.dtype, inputs, np.array(call.targets, np.intp))

    def run(self, registers: np.ndarray) -> bool:
        values = registers.take(self.inputs, axis=1).reshape(-1, self.width)
        results = self.function(values.astype(self.dtype, copy=False))
        registers[:, self.targets] = results.reshape(len(registers), -1)
        return True


def _kernel_program(recorder: Recorder, stage: Stage, size: int) -> _kernel.Program:
    code = np.array(stage.instructions, np.int64)
    code[code < 0] += size
    lists = np.array(recorder.lists, np.int64) % size
    constants = np.array(recorder.constants[::-1], np.float64)
    layers = recorder.layers
    return _kernel.Program(size, constants, code.astype(np.uint32), layers, lists.astype(np.uint32))
