"""How to judge a fitted model on its own terms: by which metric, and against which baseline."""

from dataclasses import replace
from typing import Any

import numpy as np

from covey.data.encode import encode_features
from covey.data.training import TrainingData
from covey.data.warnings import counts_ignored
from covey.inference.metrics import METRICS, Metric, resolve_metric
from covey.model.description import describe, members_of
from covey.model.record import FitRecord
from covey.objectives.offsets import offset_baseline
from covey.objectives.ranking import LambdaRank


def usual_metric(model: Any) -> str | None:
    """Return the name of the metric that a model was given, or of a regressor's loss if any."""
    record = FitRecord.of(model)
    given = record.params.get("metric", record.parameters.get("metric"))
    if isinstance(given, str) and given in METRICS:
        return given
    loss = terms_of(model).loss
    return None if loss is None or loss.metric.classify else loss.metric.name


def loss_metric(model: Any) -> str:
    """Return the name of the metric that measures a model's own loss, or else a squared error."""
    record = terms_of(model)
    if record.classes is not None and not describe(model).has_probabilities:
        return "accuracy"
    if record.loss is not None:
        return record.loss.metric.name
    if record.classes is not None:
        return "brier"
    return "poisson_deviance" if record.parameters.get("criterion") == "poisson" else "rmse"


def unlearnt_columns(model: Any) -> tuple[int, ...]:
    """Return the positions of a model's exposure and offset, which are given and not learnt."""
    offsets = terms_of(model).offsets
    return () if offsets is None else offsets.positions


def ranking_top(model: Any) -> int | None:
    """Return the ``k`` of a fitted ranker, whose scores mean only an order; None for any other."""
    loss = terms_of(model).loss
    return loss.top if isinstance(loss, LambdaRank) else None


def model_metric(
    model: Any, metric: Any, classes: np.ndarray | None, positive: int | None = None
) -> Metric:
    """Do as `resolve_metric` does, with the model's own quantile, power and threshold."""
    record = terms_of(model)
    own = METRICS["rmse"] if record.loss is None else record.loss.metric
    found = resolve_metric(metric, classes, positive, quantile=own.quantile, power=own.power)
    threshold = FitRecord.of(model).threshold
    if threshold in (None, 0.5) or classes is None or found.positive is None:
        return found
    is_same_class = classes.tolist()[found.positive] == record.pos_label
    return replace(found, threshold=threshold if is_same_class else 1 - threshold)


def baseline_of(model: Any, data: TrainingData) -> np.ndarray | None:
    """Return what a model's exposure and offset alone predict of some rows; None if it has none."""
    record = terms_of(model)
    if record.offsets is None or not record.offsets.positions:
        return None
    assert record.schema is not None
    with counts_ignored():
        offset = record.offsets.values(encode_features(record.schema, data.X))
    return offset_baseline(replace(data, offset=offset), record.loss)


def terms_of(model: Any) -> FitRecord:
    """Return the record that has a model's loss and offsets: its own, or that of like members."""
    record = FitRecord.of(model)
    if record.loss is not None:
        return record
    records = [FitRecord.of(member.model) for member in members_of(model)]
    if not records or any(one.loss is None for one in records):
        return record
    metrics = [one.loss.metric for one in records]
    losses = {(metric.name, metric.quantile, metric.power) for metric in metrics}
    columns = {(one.offsets, tuple(one.names), one.n_features_in) for one in records}
    is_alike = len(losses) == len(columns) == 1 and records[0].n_features_in == record.n_features_in
    return records[0] if is_alike else record
