"""What `bootstrap` returns."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from covey.data.warnings import warn
from covey.inference.distribution import METHOD_NAMES, Distribution, Request
from covey.inference.intervals import spread
from covey.inference.scores import interval_name, number_format

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class ConfidenceInterval(NamedTuple):
    """Two limits: floats, or arrays in the shape of the statistic."""

    low: Any
    high: Any


class ClassicalMean(NamedTuple):
    """What Student's interval for a mean needs besides the estimate."""

    standard_error: float
    degrees_of_freedom: int


@dataclass(frozen=True, eq=False, repr=False)
class BootstrapResult:
    """A statistic, its bootstrap replicates, and a confidence interval.

    For a statistic that returns an array, each number below is an array of that shape.

    Attributes
    ----------
    statistic : str
        The statistic's name.
    estimate : float
        Its value on the data.
    bias : float
        The mean of the replicates minus the estimate.
    standard_error : float
        The standard deviation of the replicates.
    replicates : ndarray of shape (n_resamples, ...)
        Its value on each resample.
    confidence_interval : tuple
        The limits, also available as ``.low`` and ``.high`` of the tuple.
    method : str
        The method that gave the interval: "percentile" if the one asked for was undefined.
    confidence_level : float
        The interval's nominal coverage.
    alternative : str
        Which limits are finite.
    notes : tuple of str
        Any reasons to doubt the interval. Each was also issued as a warning.
    """

    statistic: str
    estimate: Any
    bias: Any
    standard_error: Any
    replicates: np.ndarray
    confidence_interval: ConfidenceInterval
    method: str
    confidence_level: float
    alternative: str
    notes: tuple[str, ...]
    _distribution: Distribution = field(kw_only=True)
    _classical: ClassicalMean | None = field(kw_only=True)

    def interval(
        self,
        method: str | None = None,
        confidence_level: float | None = None,
        alternative: str | None = None,
    ) -> ConfidenceInterval:
        """Return another interval from the same replicates.

        Parameters
        ----------
        method, confidence_level, alternative : optional
            As in `bootstrap`. Each defaults to that of this result.

        Returns
        -------
        tuple
            ``(low, high)``.
        """
        request = Request.checked(
            self.method if method in (None, "auto") else method,
            self.confidence_level if confidence_level is None else confidence_level,
            self.alternative if alternative is None else alternative,
        )
        limits = self._distribution.limits(request)
        warn_of(limits.notes)
        return ConfidenceInterval(limits.low, limits.high)

    def plot(self, ax: "Axes | None" = None, *, component: Any = None) -> "Axes":
        """Draw the histogram of the replicates, with the estimate and the interval.

        For the mean of independent values, Student's t interval is drawn beside it.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.
        component : int or tuple of int, optional
            Which number to show, if the statistic returns several.

        Returns
        -------
        matplotlib.axes.Axes
        """
        from covey.plot.bootstrap import draw_replicates  # matplotlib is slow to import

        if component is None and np.size(self.estimate) > 1:
            raise ValueError("The statistic has several numbers; choose one with component=.")
        shape = np.shape(self.estimate)
        index = 0 if component is None else np.arange(np.prod(shape)).reshape(shape)[component]
        estimate, low, high = (
            np.ravel(x)[index] for x in (self.estimate, *self.confidence_interval)
        )
        intervals = {self._label(METHOD_NAMES[self.method]): (low, high)}
        if self._classical is not None:
            intervals[self._label("classical t")] = self._classical_interval(self._classical)
        name = self.statistic if component is None else f"{self.statistic}[{component}]"
        return draw_replicates(self._distribution.columns()[index], estimate, intervals, name, ax)

    def to_dict(self) -> dict[str, Any]:
        """Return everything but the replicates, as plain numbers, lists and text."""
        numbers = {
            "estimate": self.estimate,
            **self.confidence_interval._asdict(),
            "bias": self.bias,
            "standard_error": self.standard_error,
        }
        return {
            "statistic": self.statistic,
            **{name: np.asarray(value).tolist() for name, value in numbers.items()},
            "method": self.method,
            "confidence_level": self.confidence_level,
            "alternative": self.alternative,
            "n_resamples": len(self.replicates),
            "notes": list(self.notes),
        }

    def __repr__(self) -> str:
        shown = self._format
        low, high = self.confidence_interval
        rows = {
            "estimate": shown(self.estimate),
            self._label(METHOD_NAMES[self.method]): f"{shown(low)} to {shown(high)}",
            "standard error": _text(self.standard_error, ".3g"),
            "bias": _text(self.bias, ".2g"),
        }
        width = max(map(len, rows))
        lines = [f"{name:<{width}}  {value}" for name, value in rows.items()]
        title = f"Bootstrap of the {self.statistic}, {len(self.replicates):,} resamples"
        return "\n  ".join([title, *lines, *self.notes])

    def _format(self, value: Any) -> str:
        if np.ndim(value):
            return _text(value, ".6g")
        reach = 2 * self.standard_error
        return _text(value, number_format(self.estimate - reach, self.estimate + reach))

    def _label(self, method: str) -> str:
        return interval_name(self.confidence_level, method)

    def _classical_interval(self, mean: ClassicalMean) -> tuple[float, float]:
        request = Request(self.method, self.confidence_level, self.alternative)
        steps = stdtrit(mean.degrees_of_freedom, request.levels)
        return request.limits_from(self.estimate + steps * mean.standard_error)


def summarise(
    name: str, distribution: Distribution, request: Request, classical: ClassicalMean | None = None
) -> BootstrapResult:
    """Return the result for a set of replicates."""
    defined = [column[np.isfinite(column)] for column in distribution.columns()]
    if min(map(len, defined)) < 2:
        raise ValueError(
            f"The {name} is NaN or infinite on nearly every resample. A resample repeats some "
            "rows and lacks others; the statistic must allow that."
        )
    limits = distribution.limits(request)
    estimates = np.ravel(distribution.estimate)
    biases = [np.mean(column - one) for column, one in zip(defined, estimates, strict=True)]
    distribution.replicates.flags.writeable = False  # Later intervals are read from them.
    return BootstrapResult(
        name,
        distribution.shaped(estimates.copy()),
        distribution.shaped(biases),
        distribution.shaped([spread(column) for column in defined]),
        distribution.replicates,
        ConfidenceInterval(limits.low, limits.high),
        limits.method,
        request.confidence_level,
        request.alternative,
        limits.notes,
        _distribution=distribution,
        _classical=classical,
    )


def warn_of(notes: tuple[str, ...]) -> None:
    """Issue each note as a warning."""
    for note in notes:
        warn(note)


def _text(value: Any, form: str) -> str:
    flat = np.ravel(value) if np.ndim(value) else np.asarray(value)
    return np.array2string(flat, 10_000, formatter={"all": lambda x: format(x, form)}, threshold=8)
