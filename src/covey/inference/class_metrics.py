"""The metrics of classes, as statistics that can be resampled."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from covey.inference.curves import RocAuc
from covey.inference.metric_input import MetricInput, weighted_mean
from covey.inference.statistic import Combination, OfSparseSums, OfSums, Statistic


def log_loss(rows: MetricInput) -> Statistic:
    """Build the mean of minus the log probability of the true class."""
    tiny = np.finfo(np.float64).eps
    of_truth = rows.predictions[np.arange(len(rows.y)), rows.y].astype(np.float64)
    return weighted_mean(-np.log(of_truth.clip(tiny, 1 - tiny)), rows.weights)


def brier(rows: MetricInput) -> Statistic:
    """Build the mean squared error of the probabilities."""
    errors = np.array(rows.predictions, np.float64)
    errors[np.arange(len(errors)), rows.y] -= 1
    # With two classes, both columns hold the same error, and by custom it counts once.
    squares = np.square(errors).sum(axis=1) / (2 if errors.shape[1] == 2 else 1)
    return weighted_mean(squares, rows.weights)


def accuracy(rows: MetricInput) -> Statistic:
    """Build the share of the labels that are right."""
    return weighted_mean(rows.y == rows.predictions, rows.weights)


def of_tallies(formula: Callable[..., np.ndarray], rows: MetricInput) -> Statistic:
    """Build a metric from each class's weight of hits, of true rows and of flagged rows."""
    y, guess, weights, positive = rows
    if positive is not None:
        true = y == positive
        flagged = guess == positive
        columns = [weights * (true & flagged), weights * true, weights * flagged]
        return OfSums(columns, lambda sums: formula(*sums[1:, None]))
    n_rows = len(y)
    n_classes = max(y.max(), guess.max()) + 1
    values = np.concatenate([weights * (y == guess), weights, weights])
    places = np.concatenate([y, n_classes + y, 2 * n_classes + guess])
    tallies = sparse.csr_array(
        (values, (places, np.tile(np.arange(n_rows), 3))), (3 * n_classes, n_rows)
    )
    return OfSparseSums(tallies, lambda sums: formula(*sums[1:].reshape(3, n_classes, -1)))


def _mean_share(part: np.ndarray, whole: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """Average ``part / whole`` over the classes that are counted, with 0 / 0 as 0."""
    shares = np.where(whole > 0, part / whole, 0.0)
    return shares.sum(axis=0) / np.maximum(np.count_nonzero(counted > 0, axis=0), 1)


def balanced_accuracy(rows: MetricInput) -> Statistic:
    """Build the mean of the classes' recalls."""
    every_class = rows._replace(positive=None)
    return of_tallies(lambda hits, true, _: _mean_share(hits, true, true), every_class)


def precision(hits: np.ndarray, true: np.ndarray, flagged: np.ndarray) -> np.ndarray:
    """Return the share of the flagged rows that are hits."""
    return _mean_share(hits, flagged, true + flagged)


def recall(hits: np.ndarray, true: np.ndarray, flagged: np.ndarray) -> np.ndarray:
    """Return the share of the true rows that are hits."""
    return _mean_share(hits, true, true + flagged)


def f1(hits: np.ndarray, true: np.ndarray, flagged: np.ndarray) -> np.ndarray:
    """Return the harmonic mean of those two."""
    return _mean_share(2 * hits, true + flagged, true + flagged)


def mcc(rows: MetricInput) -> Statistic:
    """Build Matthews' correlation of the true and the predicted labels; 0 if either is constant."""

    def correlation(hits: np.ndarray, true: np.ndarray, flagged: np.ndarray) -> np.ndarray:
        hits, true, flagged = (tally / true.sum(axis=0) for tally in (hits, true, flagged))
        covariance = (hits - true * flagged).sum(axis=0)
        variances = (1 - np.square(true).sum(axis=0)) * (1 - np.square(flagged).sum(axis=0))
        is_varied = (np.count_nonzero(true, axis=0) > 1) & (np.count_nonzero(flagged, axis=0) > 1)
        return np.where(is_varied & (variances > 0), covariance / np.sqrt(variances), 0.0)

    return of_tallies(correlation, rows._replace(positive=None))


def gini(rows: MetricInput) -> Statistic:
    """Build twice the area under the ROC curve, less one."""
    return Combination([of_ranks(RocAuc, rows)], lambda areas: 2 * areas[..., 0] - 1)


def of_ranks(area: Callable[..., Statistic], rows: MetricInput) -> Statistic:
    """Build an area for the positive class, or its mean over each class against the rest."""
    labels = np.unique(rows.y).tolist() if rows.positive is None else [rows.positive]
    areas = []
    for label in labels:
        positives = rows.weights * (rows.y == label)
        areas.append(area(positives, rows.weights - positives, rows.predictions[:, label]))
    return Combination(areas, _mean_of_defined)


def _mean_of_defined(values: np.ndarray) -> np.ndarray:
    # Among many classes, most resamples miss some rare one.
    with np.errstate(invalid="ignore"):
        return np.nansum(values, axis=-1) / np.count_nonzero(~np.isnan(values), axis=-1)
