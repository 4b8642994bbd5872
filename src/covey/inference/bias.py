"""By how much predictions are too high on average, in the sense that suits their kind."""

from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from covey.inference.margins import Ends
from covey.inference.metrics import Metric

_MANY_EVENTS = 10


class Bias(NamedTuple):
    """Two values a row, whose means should agree, and their difference in words.

    For a share, ``actual`` holds True and False.
    """

    predicted: np.ndarray
    actual: np.ndarray
    meaning: str = ""

    def of_few_events(self, rows: np.ndarray, weights: np.ndarray, level: float) -> Ends | None:
        """Return the limits of some rows' bias, if it rests on a few that are not 0, or False.

        Resamples cannot show events that happened not to occur: with none at all, they would be
        sure that any prediction is too high. The binomial interval of their share can.
        """
        is_share = self.actual.dtype == bool
        if not (is_share or (self.actual.min() >= 0 and np.median(self.actual) == 0)):
            return None
        is_event = self.actual[rows] > 0
        n_events = np.count_nonzero(is_event)
        if min(n_events, len(rows) - n_events if is_share else n_events) >= _MANY_EVENTS:
            return None
        sizes = self.actual[rows][is_event] if n_events else self.actual[self.actual > 0]
        size = float(sizes.mean()) if len(sizes) else 1.0
        n = weights.sum() ** 2 / np.square(weights).sum()
        k = n * np.average(is_event, weights=weights)
        tail = (1 - level) / 2
        least = betaincinv(k, n - k + 1, tail) if is_event.any() else 0
        most = 1 if is_event.all() else betaincinv(k + 1, n - k, 1 - tail)
        predicted = float(np.average(self.predicted[rows], weights=weights))
        return predicted - size * most, predicted - size * least


def bias_of(metric: Metric, y: np.ndarray, predictions: np.ndarray) -> Bias | None:
    """Return the bias of the predictions that a metric reads, if they have one."""
    if metric.is_of_queries:
        return None
    if metric.reads in ("numbers", "anything"):
        return _of_numbers(metric, y, predictions)
    if predictions.ndim == 1:
        if metric.positive is None:
            return None
        meaning = "the positive class's share of the predictions less its true share"
        return Bias(1.0 * (predictions == metric.positive), y == metric.positive, meaning)
    if predictions.min() < 0 or predictions.max() > 1 + 1e-6:  # scores, and no probabilities
        return None
    if metric.positive is None:
        meaning = "the likeliest class's mean probability less how often it is right"
        return Bias(predictions.max(axis=1), predictions.argmax(axis=1) == y, meaning)
    meaning = "the positive class's mean probability less its share"
    return Bias(predictions[:, metric.positive], y == metric.positive, meaning)


def _of_numbers(metric: Metric, y: np.ndarray, predictions: np.ndarray) -> Bias | None:
    if y.shape != predictions.shape or {y.dtype.kind, predictions.dtype.kind} - set("fiub"):
        return None
    if metric.name == "pinball" and metric.quantile is not None:
        meaning = f"the share of values at or below their prediction, less {metric.quantile:g}"
        is_above = y > predictions if y.ndim == 1 else _by_row(y > predictions)
        return Bias(np.full(len(y), 1 - metric.quantile), is_above, meaning)
    return Bias(_by_row(predictions), _by_row(y), "the mean prediction less the mean value")


def _by_row(values: np.ndarray) -> np.ndarray:
    return values.reshape(len(values), -1).mean(axis=1, dtype=np.float64)
