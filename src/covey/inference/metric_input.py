"""What a metric is computed from, and the weighted mean that most metrics are."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from covey.inference.statistic import OfSums, Statistic


class MetricInput(NamedTuple):
    """What a metric is computed from."""

    y: np.ndarray
    predictions: np.ndarray
    weights: np.ndarray
    positive: int | None


def weighted_mean(
    values: np.ndarray, weights: np.ndarray, then: Callable[[np.ndarray], np.ndarray] = np.positive
) -> Statistic:
    """Return the mean of a value for each row, or what ``then`` makes of that mean."""
    if weights.min() == weights.max():
        return OfSums([values], lambda sums: then(sums[1] / sums[0]))
    return OfSums([values * weights, weights], lambda sums: then(sums[1] / sums[2]))
