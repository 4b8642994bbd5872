"""The table of metrics. Each is defined once, as a statistic that can be resampled.

All work on clean arrays. For regression, ``y`` and the predictions are floats of the same shape.
For classification, ``y`` holds class codes and the predictions have one column a class; metrics
that read only labels take predicted codes as well.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy import sparse

from covey.data.parameters import BOOLEAN, CALLABLE, NONE, one_of
from covey.inference.callables import OfFunction, name_of
from covey.inference.curves import AveragePrecision, RocAuc
from covey.inference.statistic import (
    Combination,
    OfSparseSums,
    OfSums,
    Statistic,
    centred,
    squared_deviations,
    unit_of,
)

Reads = Literal["numbers", "labels", "probabilities", "ranks", "anything"]

_INSIDE_RANGE = 1e-6  # of its width: a Poisson deviance takes a target of 0, but no such prediction


class MetricInput(NamedTuple):
    """What a metric is computed from."""

    y: np.ndarray
    predictions: np.ndarray
    weights: np.ndarray
    positive: int | None


@dataclass(frozen=True)
class Metric:
    """A measure of predictions, with its direction and the kind of predictions that it reads.

    ``positive`` is the code of the class that precision, recall, F1 and the ranking metrics are
    about. Without it they average over the classes.
    """

    name: str
    greater_is_better: bool | None
    reads: Reads
    build: Callable[[MetricInput], Statistic]
    has_positive: bool = False
    positive: int | None = None
    classify: bool = True

    def statistic(
        self, y: np.ndarray, predictions: np.ndarray, weights: np.ndarray | None = None
    ) -> Statistic:
        """Return the metric of these predictions in the form that can be resampled."""
        return self.build(self.rows(y, predictions, weights))

    def rows(
        self, y: np.ndarray, predictions: np.ndarray, weights: np.ndarray | None
    ) -> MetricInput:
        """Return what the metric is computed from. For labels, that is the likeliest class."""
        if self.reads == "labels" and predictions.ndim == 2:
            predictions = predictions.argmax(axis=1)
        weights = np.ones(len(y)) if weights is None else np.asarray(weights, np.float64)
        return MetricInput(y, predictions, weights, self.positive)

    def score(
        self, y: np.ndarray, predictions: np.ndarray, weights: np.ndarray | None = None
    ) -> float:
        """Return the metric's value. A ranking metric is NaN if ``y`` lacks a class it needs."""
        return float(self.statistic(y, predictions, weights).estimate)

    def trivial(
        self, y: np.ndarray, like: np.ndarray, weights: np.ndarray | None = None
    ) -> np.ndarray:
        """Return the best prediction that is the same for all rows, in the shape of ``like``."""
        constant: Any
        if self.name == "mae":
            constant = np.quantile(y, 0.5, axis=0, weights=weights, method="inverted_cdf")
        elif not self.classify:
            constant = np.average(y, axis=0, weights=weights)
        else:
            totals = np.bincount(y, weights, like.shape[1] if like.ndim == 2 else 0)
            if self.reads == "labels" and self.has_positive and self.positive is not None:
                totals = np.bincount([self.positive], minlength=len(totals))
            constant = totals / totals.sum() if like.ndim == 2 else totals.argmax()
        return np.broadcast_to(constant, like.shape)

    def baseline(self, y: np.ndarray, like: np.ndarray, weights: np.ndarray | None = None) -> float:
        """Return the score of the `trivial` prediction."""
        return self.score(y, self.trivial(y, like, weights), weights)


def _mean_of(members: list[Statistic]) -> Statistic:
    return Combination(members, lambda values: values.mean(axis=-1))


def _weighted_mean(
    values: np.ndarray, weights: np.ndarray, then: Callable[[np.ndarray], np.ndarray] = np.positive
) -> Statistic:
    if weights.min() == weights.max():
        return OfSums([values], lambda sums: then(sums[1] / sums[0]))
    return OfSums([values * weights, weights], lambda sums: then(sums[1] / sums[2]))


def _each_output(build: Callable[[MetricInput], Statistic], rows: MetricInput) -> Statistic:
    columns = (array.reshape(len(array), -1).T for array in (rows.y, rows.predictions))
    outputs = zip(*columns, strict=True)
    return _mean_of([build(rows._replace(y=y, predictions=guess)) for y, guess in outputs])


def _rmse(rows: MetricInput) -> Statistic:
    errors = rows.y - rows.predictions
    unit = unit_of(errors)
    return _weighted_mean((errors / unit) ** 2, rows.weights, lambda mean: unit * np.sqrt(mean))


def _mae(rows: MetricInput) -> Statistic:
    return _weighted_mean(np.abs(rows.y - rows.predictions), rows.weights)


def _r2(rows: MetricInput) -> Statistic:
    y, _, unit = centred(rows.y)
    squares = ((rows.y - rows.predictions) / unit) ** 2
    weights = rows.weights
    if not y.any():  # A constant target leaves nothing to explain: 1 if it is met, else 0.
        return OfSums([squares], lambda sums: 1.0 * (sums[1] == 0))
    columns = [weights, weights * y, weights * y * y, weights * squares]
    return OfSums(columns, lambda sums: 1 - sums[4] / squared_deviations(*sums[1:4]))


def _log_loss(rows: MetricInput) -> Statistic:
    tiny = np.finfo(np.float64).eps
    of_truth = rows.predictions[np.arange(len(rows.y)), rows.y].astype(np.float64)
    return _weighted_mean(-np.log(of_truth.clip(tiny, 1 - tiny)), rows.weights)


def _brier(rows: MetricInput) -> Statistic:
    errors = np.array(rows.predictions, np.float64)
    errors[np.arange(len(errors)), rows.y] -= 1
    # With two classes, both columns hold the same error, and by custom it counts once.
    squares = np.square(errors).sum(axis=1) / (2 if errors.shape[1] == 2 else 1)
    return _weighted_mean(squares, rows.weights)


def _accuracy(rows: MetricInput) -> Statistic:
    return _weighted_mean(rows.y == rows.predictions, rows.weights)


def _of_tallies(formula: Callable[..., np.ndarray], rows: MetricInput) -> Statistic:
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


def _balanced_accuracy(rows: MetricInput) -> Statistic:
    every_class = rows._replace(positive=None)
    return _of_tallies(lambda hits, true, _: _mean_share(hits, true, true), every_class)


def _precision(hits: np.ndarray, true: np.ndarray, flagged: np.ndarray) -> np.ndarray:
    return _mean_share(hits, flagged, true + flagged)


def _recall(hits: np.ndarray, true: np.ndarray, flagged: np.ndarray) -> np.ndarray:
    return _mean_share(hits, true, true + flagged)


def _f1(hits: np.ndarray, true: np.ndarray, flagged: np.ndarray) -> np.ndarray:
    return _mean_share(2 * hits, true + flagged, true + flagged)


def _of_ranks(area: Callable[..., Statistic], rows: MetricInput) -> Statistic:
    labels = np.unique(rows.y).tolist() if rows.positive is None else [rows.positive]
    areas = [area(rows.y == label, rows.predictions[:, label], rows.weights) for label in labels]
    return Combination(areas, _mean_of_defined)


def _mean_of_defined(values: np.ndarray) -> np.ndarray:
    # Among many classes, most resamples miss some rare one.
    with np.errstate(invalid="ignore"):
        return np.nansum(values, axis=-1) / np.count_nonzero(~np.isnan(values), axis=-1)


METRICS = {
    metric.name: metric
    for metric in (
        Metric("accuracy", True, "labels", _accuracy),
        Metric("balanced_accuracy", True, "labels", _balanced_accuracy),
        Metric("precision", True, "labels", partial(_of_tallies, _precision), has_positive=True),
        Metric("recall", True, "labels", partial(_of_tallies, _recall), has_positive=True),
        Metric("f1", True, "labels", partial(_of_tallies, _f1), has_positive=True),
        Metric("roc_auc", True, "ranks", partial(_of_ranks, RocAuc), has_positive=True),
        Metric(
            "average_precision",
            True,
            "ranks",
            partial(_of_ranks, AveragePrecision),
            has_positive=True,
        ),
        Metric("log_loss", False, "probabilities", _log_loss),
        Metric("brier", False, "probabilities", _brier),
        Metric("rmse", False, "numbers", partial(_each_output, _rmse), classify=False),
        Metric("mae", False, "numbers", partial(_each_output, _mae), classify=False),
        Metric("r2", True, "numbers", partial(_each_output, _r2), classify=False),
    )
}


def find_metric(metric: Any, greater_is_better: bool | None = None) -> Metric:
    """Return the metric with a given name, or the one that calls ``metric(y, predictions)``."""
    (one_of(*METRICS) | CALLABLE).check("metric", metric)
    (BOOLEAN | NONE).check("greater_is_better", greater_is_better)
    if callable(metric):
        if greater_is_better is None:
            greater_is_better = getattr(metric, "greater_is_better", None)
        build = partial(_of_function, metric)
        return Metric(name_of(metric), greater_is_better, "anything", build)
    if greater_is_better not in (None, METRICS[metric].greater_is_better):
        raise ValueError(f"greater_is_better={greater_is_better} is untrue of {metric}; omit it.")
    return METRICS[metric]


def resolve_metric(metric: Any, classes: np.ndarray | None, positive: int | None = None) -> Metric:
    """Return a model's metric. ``classes`` is None for regression.

    Of two classes the second is ``positive``, unless that is given. A callable needs the attribute
    ``greater_is_better``. For a classifier it gets the labels and the probabilities: with a
    positive class, only its column. For a regressor it gets predictions `_within_domain`.
    """
    found = find_metric(metric)
    classify = classes is not None
    if positive is None and classes is not None and len(classes) == 2:
        positive = 1
    if callable(metric):
        if found.greater_is_better is None:
            raise ValueError(f"Set {found.name}.greater_is_better to True or False.")
        build = partial(_within_domain, found.build)
        if classes is not None:
            build = partial(_of_labels, found.build, classes)
        return replace(found, build=build, positive=positive, classify=classify)
    if found.classify != classify:
        task = "classification" if classify else "regression"
        fitting = ", ".join(name for name, one in METRICS.items() if one.classify == classify)
        raise ValueError(f"{metric} is not a metric for {task}; choose from {fitting}.")
    return replace(found, positive=positive)


def _of_function(function: Callable[..., float], rows: MetricInput) -> Statistic:
    def call(y: np.ndarray, predictions: np.ndarray, *weights: np.ndarray) -> float:
        keywords = {"sample_weight": weights[0]} if weights else {}
        value = function(y, predictions, **keywords)
        if np.ndim(value):
            raise ValueError(f"A metric must return one number, not shape {np.shape(value)}.")
        return value

    is_weighted = rows.weights.min() < rows.weights.max()
    return OfFunction(call, [rows[: 3 if is_weighted else 2]], name="metric")


def _within_domain(build: Callable[[MetricInput], Statistic], rows: MetricInput) -> Statistic:
    """Build a metric, on predictions that are cut to the target's range if it fails on others.

    A model may predict a little below a target that is never negative, where RMSLE or a deviance
    is undefined. The least cut that helps is taken, and all resamples share it.
    """
    for predictions in _ever_narrower(rows.predictions, rows.y):
        with suppress(ValueError, ArithmeticError), np.errstate(all="ignore"):
            statistic = build(rows._replace(predictions=predictions))
            if np.isfinite(statistic.estimate):
                return statistic
    return build(rows)  # The range is not at fault, so its own error or value stands.


def _ever_narrower(predictions: np.ndarray, y: np.ndarray) -> Iterator[np.ndarray]:
    yield predictions
    low = y.min()
    high = y.max()
    for margin in (0, _INSIDE_RANGE * (high - low)):
        yield predictions.clip(low + margin, None)
        yield predictions.clip(low + margin, high - margin)


def _of_labels(
    build: Callable[[MetricInput], Statistic], classes: np.ndarray, rows: MetricInput
) -> Statistic:
    predictions = rows.predictions if rows.positive is None else rows.predictions[:, rows.positive]
    return build(rows._replace(y=classes[rows.y], predictions=predictions))
