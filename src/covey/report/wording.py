"""Numbers, names and metrics as a reader wants them."""

import math
from collections.abc import Sequence
from typing import Any, Protocol

from covey.data.display import shortened
from covey.inference.scores import number_format

_LONGEST_NAME = 70
_SURNAMES = {"brier", "poisson_deviance", "tweedie_deviance", "gini"}

# Each metric's everyday name, and what it means.
METRIC_WORDS = {
    "rmse": ("RMSE", "The typical error, in the target's units. Large misses count more."),
    "mae": ("Mean absolute error", "The average size of an error, in the target's units."),
    "r2": ("R²", "The share of the target's variation that is explained: 1 is all, 0 is none."),
    "rmsle": ("RMSLE", "The typical error on a logarithmic scale: 0.1 is about 10% off."),
    "poisson_deviance": ("Poisson deviance", "The error of a predicted count: 0 is perfect."),
    "gamma_deviance": ("Gamma deviance", "The error of an amount, relative to its size."),
    "tweedie_deviance": ("Tweedie deviance", "The error of an amount that is often zero."),
    "pinball": (
        "Pinball loss",
        "The error of a quantile, in the target's units. A miss on the rarer side costs more.",
    ),
    "gini": ("Gini index", "How well the rows are put in order: 1 is perfect, 0 is guessing."),
    "ndcg": ("NDCG", "How near the best order each query's first ten rows are: 1 is perfect."),
    "mcc": ("MCC", "The correlation of predicted and true classes: 1 is perfect, 0 is guessing."),
    "accuracy": ("Accuracy", "The share of rows that get the right class."),
    "balanced_accuracy": ("Balanced accuracy", "The mean recall, so that rare classes count too."),
    "precision": ("Precision", "Of the rows given a class, the share that truly have it."),
    "recall": ("Recall", "Of the rows that truly have a class, the share that are given it."),
    "f1": ("F1", "A mean of precision and recall, which is high only if both are."),
    "roc_auc": (
        "ROC AUC",
        "The chance that a row of the class is ranked above one that is not: 0.5 is guessing.",
    ),
    "average_precision": ("Average precision", "The precision, averaged over all thresholds."),
    "log_loss": (
        "Log loss",
        "The error of the probabilities: 0 is perfect, and being sure but wrong costs most.",
    ),
    "brier": ("Brier score", "The mean squared error of the probabilities: 0 is perfect."),
}


class Estimate(Protocol):
    """A value with an interval."""

    @property
    def low(self) -> float:
        """The lower end."""

    @property
    def high(self) -> float:
        """The upper end."""


def metric_name(name: str) -> str:
    """Return "Log loss" for "log_loss"."""
    return METRIC_WORDS[name][0] if name in METRIC_WORDS else short(name)


def in_sentence(name: str) -> str:
    """Return "log loss" for "log_loss", and "RMSE" for "rmse"."""
    text = metric_name(name)
    return text.lower() if text[1:].islower() and name in METRIC_WORDS.keys() - _SURNAMES else text


def short(name: Any) -> str:
    """Return a name, without its middle if it is very long."""
    return shortened(str(name), _LONGEST_NAME)


def quoted(name: Any) -> str:
    """Return a name for a sentence. One in a right-to-left script does not turn its neighbours."""
    text = short(name)
    return f"“{text}”" if text.isascii() else f"“\u2068{text}\u2069”"


def joined(words: Sequence[str]) -> str:
    """Return "a, b and c"."""
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def amount(value: float) -> str:
    """Return a number to about three digits."""
    if not math.isfinite(value):
        return "–" if math.isnan(value) else _signed(f"{value}".replace("inf", "∞"))
    size, letter = _unit(abs(value))
    scaled = value / size
    return _signed(f"{scaled:,.0f}" if 100 <= abs(scaled) < 1e6 else f"{scaled:z.3g}") + letter


def tick(value: float, _: object = None) -> str:
    """Return a round number for an axis."""
    size, letter = _unit(abs(value))
    return _signed(f"{value / size:z,.10g}") + letter


def _unit(size: float) -> tuple[float, str]:
    """Choose millions or billions, which are shorter than their digits."""
    return (1e6, "M") if 1e6 <= size < 1e9 else (1e9, "B") if 1e9 <= size < 1e13 else (1, "")


def precise(value: float | None, like: Estimate) -> str:
    """Return a number as finely as the width of an interval deserves."""
    if value is None or not math.isfinite(value):
        return amount(math.nan if value is None else value)
    if not 0 < like.high - like.low < math.inf:
        return amount(value)
    size, letter = _unit(max(abs(like.low), abs(like.high)))
    # A page needs one digit fewer than the terminal shows.
    shown = number_format(like.low / size, (like.low + 10 * (like.high - like.low)) / size)
    return _signed(f"{value / size:{shown.replace('z.', 'z,.')}}") + letter


def span(interval: Estimate, like: Estimate | None = None) -> str:
    """Return "12 to 15"."""
    return " to ".join(precise(end, like or interval) for end in (interval.low, interval.high))


def percent(share: float) -> str:
    """Return a share, with decimals only where it would else seem to be none or all."""
    if math.isnan(share):
        return "–"
    edge = min(share, 1 - share)
    decimals = 0 if edge <= 0 or edge >= 0.095 else max(1, -math.floor(math.log10(edge)) - 2)
    return f"{share:.{decimals}%}" if edge > 1e-9 else f"{share:z.0%}"


def _signed(text: str) -> str:
    return "−" + text[1:] if text.startswith("-") else text
