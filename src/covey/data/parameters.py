"""Rules that parameters must meet, written as ``integer(1) | one_of("auto", None)``."""

import math
import numbers
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

_LONGEST_SHOWN = 200


@dataclass(frozen=True)
class Rule:
    """A set of allowed values, with the words that describe it. ``a | b`` allows both sets."""

    description: str
    allows: Callable[[Any], bool]

    def __or__(self, other: "Rule") -> "Rule":
        return Rule(
            f"{self.description} or {other.description}",
            lambda value: self.allows(value) or other.allows(value),
        )

    def check(self, name: str, value: Any) -> None:
        """Raise a ValueError that names the parameter, unless its value is allowed."""
        if not self.allows(value):
            raise ValueError(f"{name} must be {self.description}, not {_shown(value)}.")


def _shown(value: Any) -> str:
    """Spell a value, or only its type if it would fill lines, as a table does."""
    text = repr(value)
    is_long = "\n" in text or len(text) > _LONGEST_SHOWN
    return f"this {type(value).__name__}" if is_long else text


def integer(low: int, high: float = math.inf) -> Rule:
    """Allow the integers from ``low`` to ``high``, both included."""
    bounds = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
    return Rule(
        f"an integer {bounds}",
        lambda value: _is_a(value, numbers.Integral) and low <= value <= high,
    )


def real(
    low: float = -math.inf,
    high: float = math.inf,
    closed: Literal["both", "left", "right", "neither"] = "both",
) -> Rule:
    """Allow the finite numbers between ``low`` and ``high``, and the ends that are ``closed``."""
    has_low = closed in ("both", "left") and math.isfinite(low)
    has_high = closed in ("both", "right") and math.isfinite(high)
    return Rule(
        f"a number in {'[' if has_low else '('}{low:g}, {high:g}{']' if has_high else ')'}",
        lambda value: (
            _is_a(value, numbers.Real)
            and (low < value < high or (has_low and value == low) or (has_high and value == high))
        ),
    )


def one_of(*options: str | None) -> Rule:
    """Allow the given strings, and None if it is among them."""
    return Rule(
        " or ".join(map(repr, options)),
        lambda value: (value is None or isinstance(value, str)) and value in options,
    )


def instance_of(description: str, *types: type) -> Rule:
    """Allow instances of the given types."""
    return Rule(description, lambda value: isinstance(value, types))


def _is_a(value: Any, number_type: type) -> bool:
    return isinstance(value, number_type) and not isinstance(value, bool)


NONE = one_of(None)
BOOLEAN = instance_of("True or False", bool, np.bool_)
CALLABLE = Rule("a callable", callable)
VERBOSE = BOOLEAN | integer(0)
CLASS_WEIGHT = instance_of("a dict from label to weight", dict) | one_of("balanced", None)
N_JOBS = NONE | Rule(
    "an integer other than 0", lambda value: _is_a(value, numbers.Integral) and value != 0
)
RANDOM_STATE = (
    NONE | integer(0) | instance_of("a NumPy generator", np.random.RandomState, np.random.Generator)
)
