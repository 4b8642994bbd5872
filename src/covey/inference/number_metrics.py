"""The metrics of a numeric target, as statistics that can be resampled."""

from collections.abc import Callable

import numpy as np
from scipy.special import xlogy

from covey.inference.curves import RocAuc
from covey.inference.metric_input import MetricInput, weighted_mean
from covey.inference.statistic import (
    Combination,
    OfSums,
    Statistic,
    centred,
    squared_deviations,
    unit_of,
)


def each_output(build: Callable[[MetricInput], Statistic], rows: MetricInput) -> Statistic:
    """Build the mean of a metric over the target's columns."""
    columns = (array.reshape(len(array), -1).T for array in (rows.y, rows.predictions))
    outputs = zip(*columns, strict=True)
    each = [build(rows._replace(y=y, predictions=guess)) for y, guess in outputs]
    return Combination(each, lambda values: values.mean(axis=-1))


def rmse(rows: MetricInput) -> Statistic:
    """Build the root of the mean squared error."""
    errors = rows.y - rows.predictions
    unit = unit_of(errors)
    return weighted_mean((errors / unit) ** 2, rows.weights, lambda mean: unit * np.sqrt(mean))


def mae(rows: MetricInput) -> Statistic:
    """Build the mean absolute error."""
    return weighted_mean(np.abs(rows.y - rows.predictions), rows.weights)


def r2(rows: MetricInput) -> Statistic:
    """Build the share of the target's variance that is explained."""
    y, _, unit = centred(rows.y)
    squares = ((rows.y - rows.predictions) / unit) ** 2
    weights = rows.weights
    if not y.any():  # A constant target leaves nothing to explain: 1 if it is met, else 0.
        return OfSums([squares], lambda sums: 1.0 * (sums[1] == 0))
    columns = [weights, weights * y, weights * y * y, weights * squares]
    return OfSums(columns, lambda sums: 1 - sums[4] / squared_deviations(*sums[1:4]))


def rmsle(rows: MetricInput) -> Statistic:
    """Build the RMSE of log(1 + value)."""
    return rmse(rows._replace(y=np.log1p(rows.y), predictions=np.log1p(rows.predictions)))


def pinball(level: float, rows: MetricInput) -> Statistic:
    """Build the loss that the quantile at ``level`` minimises."""
    return weighted_mean(pinball_losses(rows.y - rows.predictions, level), rows.weights)


def pinball_losses(residuals: np.ndarray, level: float) -> np.ndarray:
    """Return each row's pinball loss, given the target less the prediction."""
    return residuals * (level - (residuals < 0))


def deviance(power: float, rows: MetricInput) -> Statistic:
    """Build the mean Tweedie deviance: Poisson's at a ``power`` of 1, and gamma's at 2."""
    return weighted_mean(deviances(rows.y, rows.predictions, power), rows.weights)


def deviances(y: np.ndarray, means: np.ndarray, power: float) -> np.ndarray:
    """Return each row's deviance. A mean may be zero where the target is."""
    ratios = np.divide(y, means, out=np.zeros(means.shape), where=y > 0)
    if power == 1:
        halves = xlogy(ratios, ratios) - ratios + 1
    elif power == 2:
        halves = ratios - np.log(ratios) - 1
    else:
        halves = (ratios ** (2 - power) - 1) / (2 - power)
        halves = (halves - ratios + 1) / (1 - power)
    return 2 * means ** (2 - power) * np.maximum(halves, 0)


def gini(rows: MetricInput) -> Statistic:
    """Build the normalised Gini coefficient: how well the predictions put the target in order.

    Draw one row in proportion to its target, and another at random. The chance that the first is
    predicted higher is the area under the Lorenz curve, and an area under a ROC curve too. Its lead
    over a half is divided by that of the target's own order.
    """
    amounts = rows.weights * (rows.y - rows.y.min())
    areas = [RocAuc(amounts, rows.weights, order) for order in (rows.predictions, rows.y)]

    def share(pair: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore", divide="ignore"):
            return (pair[..., 0] - 0.5) / (pair[..., 1] - 0.5)

    return Combination(areas, share)
