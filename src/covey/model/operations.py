"""What an `Output` node can do to a row's values: links, labels, and the aligning of classes."""

from dataclasses import dataclass

import numpy as np

from covey import _kernel
from covey.rows.values import Value

_EPSILON = float(np.finfo(float).eps)


class Operation:
    """A function of one row's values, applied to an array of shape (rows, values)."""

    __slots__ = ()

    def apply(self, values: np.ndarray) -> np.ndarray:
        """Return the results, as (rows, outputs). The given array is not changed."""
        raise NotImplementedError

    def compile(self, values: list[Value]) -> list[Value]:
        """Record it for one row. By default the program calls `apply`, at a few microseconds."""
        return values[0].recorder.call(self.apply, values)

    def pull_back(self, readout: np.ndarray) -> tuple[np.ndarray, np.ndarray | float] | None:
        """Return M and c with ``apply(x) @ readout == x @ M + c``; None unless it is affine."""
        return None


@dataclass(frozen=True, slots=True)
class Affine(Operation):
    """Multiplies by ``scale``, then adds ``shift``."""

    scale: float
    shift: float = 0.0

    def apply(self, values: np.ndarray) -> np.ndarray:
        return values * self.scale + self.shift

    def compile(self, values: list[Value]) -> list[Value]:
        return [value * self.scale + self.shift for value in values]

    def pull_back(self, readout: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.scale * readout, self.shift * readout.sum(axis=0)


@dataclass(frozen=True, slots=True)
class Clip(Operation):
    """Keeps values from ``low`` to ``high``, which may be infinite."""

    low: float
    high: float = np.inf

    def apply(self, values: np.ndarray) -> np.ndarray:
        return values.clip(self.low, self.high)


@dataclass(frozen=True, eq=False, slots=True)
class AlignProbabilities(Operation):
    """Moves a member's probabilities to their ``positions`` among ``n_classes``; the rest are 0."""

    positions: np.ndarray
    n_classes: int

    def apply(self, values: np.ndarray) -> np.ndarray:
        aligned = np.zeros((len(values), self.n_classes))
        aligned[:, self.positions] = values
        return aligned

    def pull_back(self, readout: np.ndarray) -> tuple[np.ndarray, float]:
        return readout[self.positions], 0.0


@dataclass(frozen=True, eq=False, slots=True)
class AlignMargins(Operation):
    """Does the same to margins. One stands for two classes, and the rest get the row's least."""

    positions: np.ndarray
    n_classes: int

    def apply(self, values: np.ndarray) -> np.ndarray:
        known = np.hstack([-values, values]) if len(self.positions) > values.shape[1] else values
        aligned = np.repeat(known.min(axis=1, keepdims=True), self.n_classes, axis=1)
        aligned[:, self.positions] = known
        return aligned


@dataclass(frozen=True, eq=False, slots=True)
class AlignLabels(Operation):
    """Turns the number of a member's class into that class's entry in ``positions``."""

    positions: np.ndarray

    def apply(self, values: np.ndarray) -> np.ndarray:
        return self.positions[values]


class Second(Operation):
    """Keeps the second of two classes' values."""

    def apply(self, values: np.ndarray) -> np.ndarray:
        return values[:, 1:]


class Lead(Operation):
    """Takes the first of two classes' scores from the second."""

    def apply(self, values: np.ndarray) -> np.ndarray:
        return values[:, 1:] - values[:, :1]

    def pull_back(self, readout: np.ndarray) -> tuple[np.ndarray, float]:
        return np.vstack([-readout, readout]), 0.0


@dataclass(frozen=True, slots=True)
class Exp(Operation):
    """The exponential, of no more than ``ceiling``."""

    ceiling: float | None = None

    def apply(self, values: np.ndarray) -> np.ndarray:
        return np.exp(values if self.ceiling is None else np.minimum(values, self.ceiling))

    def compile(self, values: list[Value]) -> list[Value]:
        if self.ceiling is not None:  # which would keep the members from sharing one call
            values = [value.combine(_kernel.Op.AT_MOST, self.ceiling) for value in values]
        return values[0].recorder.call(np.exp, values)


class Log(Operation):
    """The logarithm. Zero counts as the least normal number, so that sums stay finite."""

    def apply(self, values: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(values, np.finfo(float).tiny))


@dataclass(frozen=True, slots=True)
class Logistic(Operation):
    """Two classes' probabilities, where ``scale`` times the value is the second's log odds."""

    scale: float = 1.0

    def apply(self, values: np.ndarray) -> np.ndarray:
        return _kernel.logistic_pairs(values if self.scale == 1 else self.scale * values)

    def compile(self, values: list[Value]) -> list[Value]:
        scaled = [value * self.scale for value in values]
        return values[0].recorder.layer(_kernel.Layer.logistic(), scaled)


@dataclass(frozen=True, slots=True)
class Softmax(Operation):
    """Probabilities in proportion to the exponentials of the values over ``divisor``."""

    divisor: float = 1.0

    def apply(self, values: np.ndarray) -> np.ndarray:
        scores = values if self.divisor == 1 else values / self.divisor
        # SciPy's function does the same, and takes three times as long over one row.
        odds = scores - scores.max(axis=1, keepdims=True)
        np.exp(odds, out=odds)
        odds /= odds.sum(axis=1, keepdims=True)
        return odds

    def compile(self, values: list[Value]) -> list[Value]:
        return values[0].recorder.call(self.apply, values, key=self)


@dataclass(frozen=True, slots=True)
class Power(Operation):
    """Raises to a power."""

    power: float

    def apply(self, values: np.ndarray) -> np.ndarray:
        return values**self.power


@dataclass(frozen=True, slots=True)
class Temperature(Operation):
    """Raises probabilities to a power, and makes them sum to one again."""

    power: float

    def apply(self, values: np.ndarray) -> np.ndarray:
        raised = values**self.power
        return raised / raised.sum(axis=1, keepdims=True)


class CentredLog(Operation):
    """The logarithms of probabilities, less their mean."""

    def apply(self, values: np.ndarray) -> np.ndarray:
        logs = np.log(np.maximum(values, _EPSILON))
        return logs - logs.mean(axis=1, keepdims=True)


@dataclass(frozen=True, slots=True)
class SortQuantiles(Operation):
    """Puts values in the order of their ``levels``, which never raises their total pinball loss."""

    levels: tuple[float, ...]

    def apply(self, values: np.ndarray) -> np.ndarray:
        return np.sort(values, axis=1)[:, np.argsort(np.argsort(self.levels))]


@dataclass(frozen=True, slots=True)
class Float32(Operation):
    """Rounds to single precision."""

    def apply(self, values: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            return values.astype(np.float32)


@dataclass(frozen=True, slots=True)
class Argmax(Operation):
    """The number of the first class whose value is within ``tolerance`` of the greatest."""

    tolerance: float = 0.0

    def apply(self, values: np.ndarray) -> np.ndarray:
        if self.tolerance:
            values = values >= values.max(axis=1, keepdims=True) - self.tolerance
        return values.argmax(axis=1)[:, None]


@dataclass(frozen=True, slots=True)
class Threshold(Operation):
    """Of two classes, the ``positive`` one if its probability is ``least`` or more."""

    positive: int
    least: float

    def apply(self, values: np.ndarray) -> np.ndarray:
        is_flagged = values[:, [self.positive]] >= self.least
        return np.where(is_flagged, self.positive, 1 - self.positive)


class IsPositive(Operation):
    """The number of the class that a single margin favours."""

    def apply(self, values: np.ndarray) -> np.ndarray:
        return (values > 0).view(np.uint8)


@dataclass(frozen=True, slots=True)
class OneHot(Operation):
    """Turns the number of a class into a vote: ``chosen`` for it, and ``other`` for the rest."""

    n_classes: int
    chosen: float = 1.0
    other: float = 0.0

    def apply(self, values: np.ndarray) -> np.ndarray:
        return np.where(values == np.arange(self.n_classes), self.chosen, self.other)
