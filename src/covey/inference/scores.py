"""A score with its interval, the paired difference of two scores, and how both are printed."""

import math
from dataclasses import asdict, dataclass
from typing import Any, Literal

Verdict = Literal["a", "b", "no_evidence"]


@dataclass(frozen=True)
class Score:
    """A model's score, with a confidence interval.

    Attributes
    ----------
    metric : str
        The metric's name.
    estimate : float
        Its value on the scored rows.
    low, high : float
        The interval for its value on the population that the rows came from.
    baseline : float or None
        The score of the best constant prediction; None if that is not known.
    confidence_level : float
        The interval's nominal coverage.
    greater_is_better : bool or None
        The metric's direction, if it is known.
    notes : tuple of str
        Any reasons to doubt the interval.
    """

    metric: str
    estimate: float
    low: float
    high: float
    baseline: float | None = None
    confidence_level: float = 0.95
    greater_is_better: bool | None = None
    notes: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """Return the attributes by name."""
        return asdict(self)

    def __str__(self) -> str:
        shown = number_format(self.low, self.high)
        text = f"{self.metric} {self.estimate:{shown}} ({_interval_text(self)})"
        return text if self.baseline is None else f"{text}, baseline {self.baseline:{shown}}"


@dataclass(frozen=True)
class Comparison:
    """The difference between two models' scores on the same rows. ``str()`` puts it in words.

    Attributes
    ----------
    metric : str
        The metric's name.
    estimate : float
        The score of a minus the score of b.
    low, high : float
        The interval for that difference.
    verdict : {"a", "b", "no_evidence"}
        The better model, or "no_evidence" if the interval includes zero.
    score_a, score_b : float
        The two scores.
    confidence_level : float
        The interval's nominal coverage.
    notes : tuple of str
        Any reasons to doubt the interval.
    """

    metric: str
    estimate: float
    low: float
    high: float
    verdict: Verdict
    score_a: float
    score_b: float
    confidence_level: float = 0.95
    notes: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """Return the attributes by name."""
        return asdict(self)

    def describe(self, name_a: str = "A", name_b: str = "B") -> str:
        """Return the verdict and its figures in words, with the given names for the models."""
        verdict = {
            "a": f"{name_a} is better than {name_b}",
            "b": f"{name_b} is better than {name_a}",
            "no_evidence": f"There is no evidence of a difference between {name_a} and {name_b}",
        }[self.verdict]
        shown = number_format(self.low, self.high)
        return (
            f"{verdict}: {self.metric} is {self.score_a:{shown}} for {name_a} and "
            f"{self.score_b:{shown}} for {name_b}, a difference of {self.estimate:{shown}} "
            f"({_interval_text(self)})."
        )

    def __str__(self) -> str:
        return self.describe()


def number_format(low: float, high: float) -> str:
    """Return a format that shows numbers as finely as an interval's width deserves."""
    width = high - low
    size = max(abs(low), abs(high))
    if not 0 < width < math.inf:
        return ".6g"
    decimals = 2 - math.floor(math.log10(width))
    if 1e-4 <= size < 1e15:
        return f"z.{max(decimals, 0)}f"
    return f".{decimals + math.floor(math.log10(size)) + 1}g"


def figures(estimate: float, low: float, high: float, shown: str) -> list[str]:
    """Return an estimate and its interval as two cells of a table, in the format ``shown``."""
    return [f"{estimate:{shown}}", f"{low:{shown}} to {high:{shown}}"]


def interval_name(confidence_level: float, kind: str = "") -> str:
    """Return "95% interval", or "95% BCa interval"."""
    return " ".join(filter(None, [f"{100 * confidence_level:g}%", kind, "interval"]))


def _interval_text(result: Score | Comparison) -> str:
    shown = number_format(result.low, result.high)
    if result.low == result.high:
        return "the same on every resample, so its uncertainty is unknown"
    return f"{interval_name(result.confidence_level)} {result.low:{shown}} to {result.high:{shown}}"
