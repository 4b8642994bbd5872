"""The expressions that a model is lowered to. Each stands for one number, or truth, in each row.

A missing value spreads through arithmetic, and no comparison with it holds. Equal expressions are
one object, so that what several members derive is worked out once.
"""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Union
from weakref import WeakValueDictionary

import numpy as np

Kind = Literal["float", "integer", "truth", "block"]
"""A block is several floats, which `parts` takes apart."""

Operand = Union["Value", float]


@dataclass(frozen=True, eq=False, repr=False)
class Value:
    """An operator, its operands, and what else it needs to know. `make` makes one."""

    operator: str
    operands: tuple["Value", ...]
    kind: Kind
    data: Any = None

    __array_ufunc__ = None  # or NumPy's numbers would wrap it in an array

    def __add__(self, other: Operand) -> "Value":
        return self._with("add", other)

    def __sub__(self, other: Operand) -> "Value":
        return self._with("subtract", other)

    def __mul__(self, other: Operand) -> "Value":
        return self if other == 1 else self._with("multiply", other)

    def __truediv__(self, other: Operand) -> "Value":
        return self if other == 1 else self._with("divide", other)

    def __mod__(self, divisor: int) -> "Value":
        """Return an integer's remainder, which is never negative."""
        return self._with("remainder", divisor)

    def __floordiv__(self, divisor: int) -> "Value":
        if self.kind == "integer":
            return (self - self % divisor)._with("quotient", divisor)
        return make("floor", [self / divisor])

    def __pow__(self, power: float) -> "Value":
        """Raise a number that is not negative to a positive power."""
        return self if power == 1 else self._with("power", power)

    def __lt__(self, other: Operand) -> "Value":
        return self._with("less", other, "truth")

    def __le__(self, other: Operand) -> "Value":
        return self._with("at_most", other, "truth")

    def __gt__(self, other: Operand) -> "Value":
        return self._alike(other) < self

    def __ge__(self, other: Operand) -> "Value":
        return self._alike(other) <= self

    def equals(self, other: Operand) -> "Value":
        """Compare row by row; ``==`` tells whether two expressions are the same."""
        return self._with("equal", other, "truth")

    def is_missing(self) -> "Value":
        """Tell where there is no number."""
        return make("is_missing", [self], "truth")

    def where(self, condition: "Value", other: Operand) -> "Value":
        """Put ``other`` in its place where a condition holds."""
        return make("choose", [condition, self._alike(other), self], self.kind)

    def filled(self, other: Operand) -> "Value":
        """Put ``other`` in the place of missing values."""
        return self.where(self.is_missing(), other)

    def clipped(self, low: float = -np.inf, high: float = np.inf) -> "Value":
        """Keep it from ``low`` to ``high``."""
        value = self if low == -np.inf else self.where(self < low, low)
        return value if high == np.inf else value.where(self > high, high)

    def as_float(self) -> "Value":
        """Round an integer to a float."""
        return make("to_float", [self]) if self.kind == "integer" else self

    def as_integer(self) -> "Value":
        """Convert a whole float that is not missing."""
        return make("to_integer", [self], "integer")

    def as_float32(self) -> "Value":
        """Round to the nearest float of single precision."""
        return make("round_to_single", [self])

    def _with(self, operator: str, other: Operand, kind: Kind | None = None) -> "Value":
        return make(operator, [self, self._alike(other)], kind or self.kind)

    def _alike(self, other: Operand) -> "Value":
        return other if isinstance(other, Value) else constant(other, self.kind)


class Lookup(NamedTuple):
    """Ascending ``keys`` and a row of ``values`` for each. One more row is for any other key."""

    keys: np.ndarray
    values: np.ndarray


class Stairs(NamedTuple):
    """Each of some ``heights`` holds from one of the ascending ``starts``; the first also below."""

    starts: np.ndarray
    heights: np.ndarray


_made: WeakValueDictionary[Hashable, Value] = WeakValueDictionary()


def make(operator: str, operands: Iterable[Value], kind: Kind = "float", data: Any = None) -> Value:
    """Return an expression: the one that was made before, if it is the same."""
    value = Value(operator, tuple(operands), kind, data)
    known_by = repr(data) if isinstance(data, int | float | str) else id(data)
    return _made.setdefault((operator, tuple(map(id, value.operands)), kind, known_by), value)


def constant(number: float, kind: Kind = "float") -> Value:
    """Return the same number in each row. NaN is missing."""
    return make("constant", (), kind, int(number) if kind == "integer" else float(number))


def parts(operator: str, operands: Iterable[Value], data: Any, width: int) -> list[Value]:
    """Return the results of an operator that has several."""
    block = make(operator, operands, "block", data)
    return [make("part", [block], data=index) for index in range(width)]


def choose(condition: Value, chosen: float, other: float) -> Value:
    """Return one of two numbers."""
    return constant(other).where(condition, chosen)


def total(terms: Sequence[Value]) -> Value:
    """Add floats, from the first to the last."""
    return terms[0] if len(terms) == 1 else make("total", terms)


def greatest(values: Sequence[Value]) -> Value:
    """Return the greatest of some floats."""
    if len(values) == 1:
        return values[0]
    half = len(values) // 2
    one, other = greatest(values[:half]), greatest(values[half:])
    return one.where(other > one, other)


def first(conditions: Iterable[Value]) -> Value:
    """Return the number of the first condition that holds."""
    return make("first", conditions)


def exp(value: Value) -> Value:
    """Return the exponential."""
    return make("exp", [value])


def log(value: Value) -> Value:
    """Return the natural logarithm of a positive number."""
    return make("log", [value])


def absolute(value: Value) -> Value:
    """Drop the sign."""
    return make("absolute", [value])


def look_up(key: Value, keys: np.ndarray, rows: np.ndarray, other: Any) -> list[Value]:
    """Return a key's entry of ``rows``, or ``other`` if it is missing or not among the keys."""
    rows = rows.reshape(len(keys), -1)
    values = np.vstack([rows, np.full(rows.shape[1], other, rows.dtype)])
    keys = keys.astype(np.int64 if key.kind == "integer" else np.float64)
    return parts("look_up", [key], Lookup(keys, values), rows.shape[1])


def in_order(roots: Sequence[Value]) -> list[Value]:
    """Return all that some values are made of, once, and each after its operands."""
    done: dict[Value, None] = {}
    pending = list(reversed(roots))
    while pending:
        waiting = [one for one in pending[-1].operands if one not in done]
        if waiting:
            pending += reversed(waiting)
        else:
            done[pending.pop()] = None
    return list(done)
