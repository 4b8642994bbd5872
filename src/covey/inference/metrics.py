"""The table of metrics. Each is defined once, as a statistic that can be resampled.

All work on clean arrays. For regression, ``y`` and the predictions are floats of the same shape.
For classification, ``y`` holds class codes and the predictions have one column a class; metrics
that read only labels take predicted codes as well.
"""

import difflib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np

from covey.data.display import counted
from covey.data.parameters import BOOLEAN, CALLABLE, NONE, instance_of
from covey.inference import class_metrics as of_classes
from covey.inference import number_metrics as of_numbers
from covey.inference.callables import OfFunction, name_of
from covey.inference.curves import AveragePrecision, RocAuc
from covey.inference.metric_input import MetricInput, weighted_mean
from covey.inference.statistic import Statistic

Reads = Literal["numbers", "labels", "probabilities", "ranks", "anything"]

USUAL_POWER = 1.5
_INSIDE_RANGE = 1e-6  # of its width: a Poisson deviance takes a target of 0, but no such prediction


@dataclass(frozen=True)
class Metric:
    """A measure of predictions, with its direction and the kind of predictions that it reads.

    ``positive`` is the code of the class that precision, recall, F1 and the ranking metrics are
    about. Without it they average over the classes. With a ``threshold``, a metric of labels
    flags that class where its probability is so high. ``least`` is the metric's lowest value.
    The loss of a ``quantile`` has its level, and a deviance its ``power``.
    """

    name: str
    greater_is_better: bool | None
    reads: Reads
    build: Callable[[MetricInput], Statistic]
    has_positive: bool = False
    positive: int | None = None
    classify: bool = True
    threshold: float | None = None
    least: float = 0.0
    quantile: float | None = None
    power: float | None = None

    @property
    def is_ordinal(self) -> bool:
        """Whether it depends only on the order of the predictions."""
        return self.reads == "ranks" or self._is("gini")

    @property
    def is_of_queries(self) -> bool:
        """Whether it judges the order within groups of rows, and so needs `Queries`."""
        return self._is("ndcg")

    def _is(self, name: str) -> bool:
        return self.name == name and self.reads != "anything"

    def shaped(self, quantile: float | None, power: float | None) -> "Metric":
        """Return the pinball loss at a level, or the Tweedie deviance of a power. Others stay."""
        if self._is("pinball") and quantile is not None:
            return pinball_metric(quantile)
        if self._is("tweedie_deviance") and power is not None:
            return deviance_metric(power, self.name)
        return self

    def require_target(self, y: np.ndarray, column: str | None = None) -> None:
        """Raise if the metric is undefined for some true values, of a ``column`` if it is known."""
        name = "y" if column is None else repr(column)
        if self.power == 2:
            self._refuse(y <= 0, f"{name} to be positive")
        elif self.power is not None or self._is("rmsle") or self.is_of_queries:
            self._refuse(y < 0, f"{name} to be 0 or more")

    def require_predictions(self, y: np.ndarray, predictions: np.ndarray, name: str) -> None:
        """Raise if it is undefined for some of these predictions."""
        if self.power is not None:
            is_impossible = (predictions < 0) | ((predictions == 0) & (y > 0))
            self._refuse(is_impossible, f"{name} to be positive")
        elif self._is("rmsle"):
            self._refuse(predictions <= -1, f"{name} to be above -1")

    def _refuse(self, is_faulty: np.ndarray, needed: str) -> None:
        if n_rows := np.count_nonzero(is_faulty):
            raise ValueError(
                f"{self.name} needs {needed}, and that is not so in {counted(n_rows, 'row')}."
            )

    def forgiving(self) -> "Metric":
        """Return the metric for a model's members, which may predict a little below zero."""
        if self.power is None and not self._is("rmsle"):
            return self
        return replace(self, build=partial(_above_zero, self.build))

    def statistic(
        self, y: np.ndarray, predictions: np.ndarray, weights: np.ndarray | None = None
    ) -> Statistic:
        """Return the metric of these predictions in the form that can be resampled."""
        return self.build(self.rows(y, predictions, weights))

    def rows(
        self, y: np.ndarray, predictions: np.ndarray, weights: np.ndarray | None
    ) -> MetricInput:
        """Return what the metric is computed from."""
        if self.reads == "labels" and predictions.ndim == 2:
            predictions = self.labels(predictions)
        weights = np.ones(len(y)) if weights is None else np.asarray(weights, np.float64)
        return MetricInput(y, predictions, weights, self.positive)

    def labels(self, probabilities: np.ndarray) -> np.ndarray:
        """Return the code of each row's predicted class: by default, the likeliest."""
        if self.threshold is None or self.positive is None:
            return probabilities.argmax(axis=1)
        is_flagged = probabilities[:, self.positive] >= self.threshold
        return np.where(is_flagged, self.positive, 1 - self.positive)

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
        if self.quantile is not None:
            constant = np.quantile(y, self.quantile, axis=0, weights=weights, method="inverted_cdf")
        elif self._is("rmsle"):
            constant = np.expm1(np.average(np.log1p(y), axis=0, weights=weights))
        elif not self.classify:
            constant = np.average(y, axis=0, weights=weights)
        else:
            totals = np.bincount(y, weights, like.shape[1] if like.ndim == 2 else 0)
            if self.reads == "labels" and self.has_positive and self.positive is not None:
                totals = np.bincount([self.positive], minlength=len(totals))
            constant = totals / totals.sum() if like.ndim == 2 else totals.argmax()
            if self.reads == "labels" and like.ndim == 2:  # which no threshold overrules
                constant = np.eye(len(totals))[totals.argmax()]
        return np.broadcast_to(constant, like.shape)


def _of_numbers(
    name: str, greater_is_better: bool, build: Callable[[MetricInput], Statistic], **traits: Any
) -> Metric:
    build = partial(of_numbers.each_output, build)
    return Metric(name, greater_is_better, "numbers", build, classify=False, **traits)


def _of_positive(name: str, reads: Reads, build: Callable[[MetricInput], Statistic]) -> Metric:
    return Metric(name, True, reads, build, has_positive=True)


def pinball_metric(level: float) -> Metric:
    """Return the loss of the quantile at ``level``."""
    return _of_numbers("pinball", False, partial(of_numbers.pinball, level), quantile=level)


def deviance_metric(power: float, name: str | None = None) -> Metric:
    """Return the deviance where the variance is the mean to a ``power``, from 1 to 2."""
    name = name or {1.0: "poisson_deviance", 2.0: "gamma_deviance"}.get(power, "tweedie_deviance")
    return _of_numbers(name, False, partial(of_numbers.deviance, power), power=power)


def _mean_prediction(rows: MetricInput) -> Statistic:
    return weighted_mean(rows.predictions, rows.weights)


METRICS = {
    metric.name: metric
    for metric in (
        Metric("accuracy", True, "labels", of_classes.accuracy),
        Metric("balanced_accuracy", True, "labels", of_classes.balanced_accuracy),
        _of_positive("precision", "labels", partial(of_classes.of_tallies, of_classes.precision)),
        _of_positive("recall", "labels", partial(of_classes.of_tallies, of_classes.recall)),
        _of_positive("f1", "labels", partial(of_classes.of_tallies, of_classes.f1)),
        Metric("mcc", True, "labels", of_classes.mcc, least=-1),
        _of_positive("roc_auc", "ranks", partial(of_classes.of_ranks, RocAuc)),
        _of_positive("average_precision", "ranks", partial(of_classes.of_ranks, AveragePrecision)),
        Metric("log_loss", False, "probabilities", of_classes.log_loss),
        Metric("brier", False, "probabilities", of_classes.brier),
        _of_numbers("rmse", False, of_numbers.rmse),
        _of_numbers("mae", False, of_numbers.mae, quantile=0.5),
        _of_numbers("r2", True, of_numbers.r2, least=-np.inf),
        _of_numbers("rmsle", False, of_numbers.rmsle),
        deviance_metric(1.0),
        deviance_metric(2.0),
        deviance_metric(USUAL_POWER),
        pinball_metric(0.5),
        _of_numbers("gini", True, of_numbers.gini, least=-1),
        # Its rows are whole queries, whose values come from `Queries`.
        _of_numbers("ndcg", True, _mean_prediction),
    )
}
# The mean of any value for each row, given as its prediction.
MEAN = Metric("mean", None, "numbers", _mean_prediction, classify=False, least=-np.inf)
GINI_OF_CLASSES = replace(_of_positive("gini", "ranks", of_classes.gini), least=-1)


def find_metric(metric: Any, greater_is_better: bool | None = None) -> Metric:
    """Return the metric with a given name, or the one that calls ``metric(y, predictions)``."""
    (instance_of("a name such as 'rmse'", str) | CALLABLE).check("metric", metric)
    (BOOLEAN | NONE).check("greater_is_better", greater_is_better)
    if callable(metric):
        if greater_is_better is None:
            greater_is_better = getattr(metric, "greater_is_better", None)
        build = partial(_of_function, metric)
        return Metric(name_of(metric), greater_is_better, "anything", build)
    if metric not in METRICS:
        raise ValueError(f"There is no metric {metric!r}. {_suggestion(metric)}")
    if greater_is_better not in (None, METRICS[metric].greater_is_better):
        raise ValueError(f"greater_is_better={greater_is_better} is untrue of {metric}; omit it.")
    return METRICS[metric]


def _suggestion(unknown: str) -> str:
    close = [name for name in METRICS if unknown and unknown.lower() in name]
    close = close or difflib.get_close_matches(unknown.lower(), METRICS, 1)
    return f"Did you mean {' or '.join(close)}?" if close else f"Choose from {', '.join(METRICS)}."


def resolve_metric(
    metric: Any,
    classes: np.ndarray | None,
    positive: int | None = None,
    *,
    quantile: float | None = None,
    power: float | None = None,
) -> Metric:
    """Return a model's metric. ``classes`` is None for regression.

    Of two classes the second is ``positive``, unless that is given. A callable needs the attribute
    ``greater_is_better``. For a classifier it gets the labels and the probabilities: with a
    positive class, only its column. For a regressor it gets predictions `_within_domain`.
    ``quantile`` and ``power`` are those of the model's loss.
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
    if classify and metric == "gini":
        found = GINI_OF_CLASSES
    if found.classify != classify:
        task = "classification" if classify else "regression"
        fitting = ", ".join(name for name, one in METRICS.items() if one.classify == classify)
        raise ValueError(f"{metric} is not a metric for {task}; choose from {fitting}.")
    return replace(found.shaped(quantile, power).forgiving(), positive=positive)


def _of_function(function: Callable[..., float], rows: MetricInput) -> Statistic:
    def call(y: np.ndarray, predictions: np.ndarray, *weights: np.ndarray) -> float:
        keywords = {"sample_weight": weights[0]} if weights else {}
        value = function(y, predictions, **keywords)
        if np.ndim(value):
            raise ValueError(f"A metric must return one number, not shape {np.shape(value)}.")
        return value

    is_weighted = rows.weights.min() < rows.weights.max()
    return OfFunction(call, [rows[: 3 if is_weighted else 2]], name="metric")


def _above_zero(build: Callable[[MetricInput], Statistic], rows: MetricInput) -> Statistic:
    floor = _INSIDE_RANGE * rows.y.mean()
    raised = np.where(rows.predictions > 0, rows.predictions, floor * (rows.y > 0))
    return build(rows._replace(predictions=raised))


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
