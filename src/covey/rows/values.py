"""Stand-ins for a row's numbers. What is done with them is recorded, to be run as a program."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from covey._kernel import Layer, Op

Function = Callable[[np.ndarray], np.ndarray]
"""Maps (rows, inputs) to (rows, outputs), each row on its own."""

FLOAT = np.dtype(np.float64)


class NotCompiledError(Exception):
    """A part of a model can only work on a batch."""


@dataclass(eq=False, slots=True)
class Value:
    """A number that will be in a ``register`` once a ``stage`` of the program has run.

    The registers of constants are negative, and so count from the end. ``dtype`` is the one that
    a batch would have.
    """

    recorder: "Recorder"
    register: int
    stage: int = 0
    dtype: np.dtype = FLOAT

    def combine(self, op: Op, other: "Value | float") -> "Value":
        """Return the result of an instruction on this and another number."""
        return self.recorder.instruction(op, self, self.recorder.value_of(other))

    def convert(self, op: Op) -> "Value":
        """Return the result of an instruction on this number alone."""
        return self.recorder.instruction(op, self, self)

    def __add__(self, other: "Value | float") -> "Value":
        return self.combine(Op.ADD, other)

    def __sub__(self, other: "Value | float") -> "Value":
        return self.combine(Op.SUBTRACT, other)

    def __mul__(self, other: "Value | float") -> "Value":
        return self.combine(Op.MULTIPLY, other)

    def __truediv__(self, other: "Value | float") -> "Value":
        return self.combine(Op.DIVIDE, other)

    def float32(self) -> "Value":
        """Return the number rounded to single precision, and held in double."""
        return self.convert(Op.FLOAT32)


@dataclass
class Call:
    """A Python function on some groups of ``width`` registers, which it gets as its rows."""

    function: Function
    width: int
    dtype: np.dtype
    inputs: list[int] = field(default_factory=list)
    targets: list[int] = field(default_factory=list)


@dataclass
class Stage:
    """Instructions for the kernel, and then the calls that need their results."""

    instructions: list[tuple[Op, int, int, int]] = field(default_factory=list)
    calls: dict[Any, Call] = field(default_factory=dict)


class Recorder:
    """Notes down instructions, each in the earliest stage that has its inputs.

    So the members of an ensemble come to their links together, and equal links take one call.
    """

    def __init__(self) -> None:
        self.n_registers = 0
        self.constants: list[float] = []
        self.layers: list[Layer] = []
        self.lists: list[int] = []
        self.stages: dict[int, Stage] = defaultdict(Stage)
        self._known: dict[Any, Value] = {}

    def new_values(self, count: int, stage: int = 0, dtype: np.dtype = FLOAT) -> list[Value]:
        """Set aside some adjacent registers."""
        first = self.n_registers
        self.n_registers += count
        return [Value(self, register, stage, dtype) for register in range(first, self.n_registers)]

    def value_of(self, number: Value | float) -> Value:
        """Return a value as it is, and a plain number as a constant."""
        if isinstance(number, Value):
            return number
        key = float(number).hex()  # which tells -0 from 0
        if key not in self._known:
            self.constants.append(float(number))
            self._known[key] = Value(self, -len(self.constants))
        return self._known[key]

    def instruction(self, op: Op, first: Value, second: Value) -> Value:
        """Return the result of an instruction, which is run once however often it is asked for."""
        key = op, first.register, second.register
        if key not in self._known:
            if np.float32 in (first.dtype.type, second.dtype.type):
                raise NotCompiledError  # a batch would work in single precision
            [result] = self.new_values(1, max(first.stage, second.stage))
            self.stages[result.stage].instructions.append((op, result.register, *key[1:]))
            self._known[key] = result
        return self._known[key]

    def layer(self, layer: Layer, inputs: Sequence[Value]) -> list[Value]:
        """Return the outputs of one of the kernel's layers."""
        if len(inputs) != layer.n_inputs:
            raise NotCompiledError
        stage = max((value.stage for value in inputs), default=0)
        instruction = Op.LAYER, self.n_registers, len(self.layers), len(self.lists)
        self.stages[stage].instructions.append(instruction)
        self.layers.append(layer)
        self.lists += [value.register for value in inputs]
        return self.new_values(layer.n_outputs, stage)

    def call(self, function: Function, inputs: Sequence[Value], key: Any = None) -> list[Value]:
        """Return the outputs of a Python function. Those with equal ``key`` do the same."""
        stage = max(value.stage for value in inputs)
        new = Call(function, len(inputs), inputs[0].dtype)
        call = self.stages[stage].calls.setdefault((key or function, new.width, new.dtype), new)
        sample = function(np.empty((0, call.width), call.dtype))
        results = self.new_values(sample.shape[1], stage + 1, sample.dtype)
        call.inputs += [value.register for value in inputs]
        call.targets += [value.register for value in results]
        return results
