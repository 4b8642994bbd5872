"""From a score and a margin to an interval that holds only values which the metric can take."""

import math
from collections.abc import Iterable

import numpy as np
from scipy.special import expit, logit

from covey.inference.metrics import Metric

Ends = tuple[float, float]


def hull(intervals: Iterable[Ends]) -> Ends:
    """Return the shortest interval that holds all of these."""
    lows, highs = zip(*intervals, strict=True)
    return float(min(lows)), float(max(highs))


def possible(ends: np.ndarray, metric: Metric) -> Ends:
    """Cut an interval to the values that the metric can take."""
    if metric.reads != "anything":
        ends = ends.clip(metric.least, 1 if metric.greater_is_better else np.inf)
    return float(ends[0]), float(ends[1])


def loss_of(scores: float | np.ndarray, metric: Metric) -> np.ndarray:
    """Return the distance of scores from perfection; NaN where that is not known."""
    scores = np.asarray(scores, np.float64)
    if metric.greater_is_better is False:
        return np.where(scores >= 0, scores, np.nan)
    return np.full_like(scores, np.nan) if metric.reads == "anything" else 1 - scores


def around(estimate: float, margin: float, metric: Metric) -> Ends:
    """Return the estimate ± a margin, bent so that a wide one does not promise perfection.

    Losses vary by factors: one that may be three times as large may be a third as large, and not
    zero. A share has two bounds, and varies by its odds.
    """
    loss = float(loss_of(estimate, metric))
    if not (loss > 0 and margin > 0):
        return possible(estimate + np.array([-margin, margin]), metric)
    if metric.classify and metric.greater_is_better and metric.least == 0 < estimate:
        reach = margin / (estimate * loss)
        return float(expit(logit(estimate) - reach)), float(expit(logit(estimate) + reach))
    gain = loss * (margin / (loss + margin))
    steps = [-margin, gain] if metric.greater_is_better else [-gain, margin]
    return possible(estimate + np.array(steps), metric)


def least_gap(losses: np.ndarray, of_ratio: float, of_sum: float) -> float:
    """Return the least gap between two losses, given margins for the logs of their ratio and sum.

    The gap is their sum times tanh(log ratio / 2). Where a hard group is hard for both models, the
    ratio is far steadier than the gap itself. The result is negative if their order is in doubt.
    """
    log_ratio = abs(math.log(losses[0]) - math.log(losses[1]))
    return float(losses.sum()) * math.exp(-of_sum) * math.tanh((log_ratio - of_ratio) / 2)
