"""One set of replicates, and the way from it to any interval that is always finite."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from covey.data.parameters import one_of, real
from covey.inference import intervals
from covey.inference.jackknife import influence, is_constant
from covey.inference.statistic import Resamples, Statistic

Value = TypeVar("Value")

METHOD_NAMES = {
    "bca": "BCa",
    "percentile": "percentile",
    "basic": "basic",
    "normal": "normal",
    "studentized": "studentized",
}

# With fewer independent parts than this, a 95% interval for a normal mean covers under 90%.
FEW_UNITS = 10

_FEW = (
    f"There are fewer than {FEW_UNITS} independent rows, groups or blocks to draw from, so the "
    "interval is probably too narrow."
)
_EXTREME = (
    "The resamples reach the estimate but never pass it, as for a maximum or a minimum. The true "
    "value may well lie beyond the interval."
)
_NO_WIDTH = (
    "the interval has no width. That does not show that the true value is certain: the data may "
    "be too few or too alike, or the statistic an extreme, for which the bootstrap fails."
)


class Deferred(Generic[Value]):
    """A value that is computed when first needed or pickled, and then lets go of its data."""

    def __init__(self, compute: Callable[[], Value]) -> None:
        self._compute: Callable[[], Value] | None = compute

    def get(self) -> Value:
        """Return the value."""
        if self._compute is not None:
            self._value = self._compute()
            self._compute = None
        return self._value

    def __getstate__(self) -> dict[str, Any]:
        return {"_value": self.get(), "_compute": None}


@dataclass(frozen=True)
class Request:
    """The interval that is wanted."""

    method: str
    confidence_level: float
    alternative: str = "two-sided"

    @classmethod
    def checked(
        cls, method: str, confidence_level: float, alternative: str, *, in_blocks: bool = False
    ) -> "Request":
        """Build a request from a caller's arguments."""
        method = method.lower() if isinstance(method, str) else method
        one_of("auto", *METHOD_NAMES).check("method", method)
        real(0, 1, "neither").check("confidence_level", confidence_level)
        one_of("two-sided", "less", "greater").check("alternative", alternative)
        if method == "auto":
            method = "percentile" if in_blocks else "bca"
        return cls(method, float(confidence_level), alternative)

    @property
    def levels(self) -> np.ndarray:
        """The probability below each finite limit."""
        miss = 1 - self.confidence_level
        sides = {"two-sided": [miss / 2, 1 - miss / 2], "less": [1 - miss], "greater": [miss]}
        return np.array(sides[self.alternative])

    def limits_from(self, ends: np.ndarray) -> tuple[float, float]:
        """Return both limits, given the finite ones."""
        low = -np.inf if self.alternative == "less" else ends[0]
        return low, np.inf if self.alternative == "greater" else ends[-1]

    def require_errors(self, are_known: bool) -> None:
        """Raise if the interval is studentized but the standard errors are not known."""
        if self.method == "studentized" and not are_known:
            raise ValueError(
                "A studentized interval needs each resample's standard error, which is known only "
                "for the mean. Pass standard_error=, a function of the data, or use method='bca'."
            )


class Limits(NamedTuple):
    """An interval, the method that really gave it, and what its reader should be told."""

    low: Any
    high: Any
    method: str
    notes: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Distribution:
    """A statistic's estimate and replicates, and what BCa and studentized limits need besides."""

    estimate: Any
    replicates: np.ndarray
    influence: Deferred[np.ndarray]
    # The standard error of the estimate, and that of each replicate.
    errors: Deferred[tuple[Any, np.ndarray]] | None
    # The independent parts of the smallest sample.
    n_parts: int

    @classmethod
    def of(
        cls, statistic: Statistic, draws: Resamples, error: Callable[[], Statistic] | None = None
    ) -> "Distribution":
        """Resample a statistic. ``error`` makes the statistic that is its standard error."""

        def errors() -> tuple[Any, np.ndarray]:
            assert error is not None
            made = error()
            return made.estimate, made.replicates(draws)

        return cls(
            statistic.estimate,
            statistic.replicates(draws),
            Deferred(lambda: influence(statistic, draws.schemes, draws.seeds[0])),
            None if error is None else Deferred(errors),
            min(scheme.n_parts for scheme in draws.schemes),
        )

    def minus(self, other: "Distribution") -> "Distribution":
        """Return the distribution of this statistic minus that of an independent sample."""

        def errors() -> tuple[Any, np.ndarray]:
            first, second = (one.errors.get() for one in (self, other) if one.errors)
            return np.hypot(first[0], second[0]), np.hypot(first[1], second[1])

        return Distribution(
            self.estimate - other.estimate,
            self.replicates - other.replicates,
            Deferred(lambda: np.concatenate([self.influence.get(), -other.influence.get()])),
            None if self.errors is None else Deferred(errors),
            min(self.n_parts, other.n_parts),
        )

    def columns(self) -> np.ndarray:
        """Return the replicates with one row for each component of the statistic."""
        return self.replicates.reshape(len(self.replicates), -1).T

    def shaped(self, components: Any) -> Any:
        """Return one value for each component as a float, or in the shape of the statistic."""
        array = np.reshape(components, np.shape(self.estimate))
        return array if array.ndim else float(array)

    def limits(self, request: Request) -> Limits:
        """Return the interval of each component."""
        request.require_errors(self.errors is not None)
        found = [self._limits_of(index, request) for index in range(np.size(self.estimate))]
        lows, highs, methods, notes = zip(*found, strict=True)
        method = request.method if request.method in methods else methods[0]
        distinct_notes = tuple(dict.fromkeys(note for some in notes for note in some))
        return Limits(self.shaped(lows), self.shaped(highs), method, distinct_notes)

    def _limits_of(self, component: int, request: Request) -> Limits:
        values = self.columns()[component]
        finite = np.isfinite(values)
        method = request.method
        notes = _undefined_notes(finite)
        if finite.sum() < 2:
            ends = np.array([-np.inf, np.inf])
            notes = [*notes, "The interval has no limits."]
        elif is_constant(values[finite]):
            ends = values[finite][:1]
            notes.append(f"Every resample gave the same value, so {_NO_WIDTH}")
        else:
            try:
                ends, levels = self._ends(method, component, finite, request.levels)
            except intervals.UndefinedLimitsError as reason:
                notes.append(
                    f"The {METHOD_NAMES[method]} interval is undefined, because {reason}. "
                    "This is the percentile interval instead."
                )
                method = "percentile"
                ends, levels = self._ends(method, component, finite, request.levels)
            if _is_extreme(np.ravel(self.estimate)[component], values[finite]):
                notes.append(_EXTREME)
            else:
                notes += _too_few_notes(int(finite.sum()), levels)
            if self.n_parts < FEW_UNITS:
                notes.append(_FEW)
            if len(ends) == 2 and is_constant(ends):
                notes.append(f"Many resamples gave the same value, so {_NO_WIDTH}")
        return Limits(*request.limits_from(ends), method, tuple(notes))

    def _ends(
        self, method: str, component: int, finite: np.ndarray, levels: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return one component's limits, and the levels at which they read the replicates."""
        estimate = np.ravel(self.estimate)[component]
        values = self.columns()[component, finite]
        if method == "normal":
            return intervals.normal(estimate, values, levels), levels
        if method == "basic":
            return intervals.basic(estimate, values, levels), levels
        if method == "studentized":
            assert self.errors is not None
            error, errors = self.errors.get()
            error = np.ravel(error)[component]
            errors = errors.reshape(len(errors), -1)[finite, component]
            return intervals.studentized(estimate, error, values, errors, levels), levels
        if method == "bca":
            influences = self.influence.get()[:, component]
            levels = intervals.bca_levels(estimate, values, influences, levels)
        return intervals.percentile(values, levels), levels


def _is_extreme(estimate: float, replicates: np.ndarray) -> bool:
    # Among a few values, such as the medians of ratings, being the last is no sign of it.
    return estimate in (replicates.min(), replicates.max()) and len(np.unique(replicates)) > 4


def _undefined_notes(finite: np.ndarray) -> list[str]:
    if finite.all():
        return []
    return [
        f"The statistic is NaN or infinite on {np.sum(~finite):,} of {len(finite):,} resamples, "
        "which are left out."
    ]


def _too_few_notes(n_resamples: int, levels: np.ndarray) -> list[str]:
    tail = min(levels.min(), 1 - levels.max())
    if (n_resamples + 1) * tail > 1 - 1e-9:
        return []
    return [
        f"{n_resamples:,} resamples are too few for this confidence level, so the interval may be "
        "too narrow. Use a larger n_resamples."
    ]
