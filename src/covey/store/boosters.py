"""Gradient boosting: its trees, its loss, and its statistics of categories."""

from typing import Any

from covey.ensembles.boosting.base import record_terms
from covey.ensembles.boosting.estimators import (
    GradientBoostingClassifier,
    GradientBoostingRegressor,
)
from covey.ensembles.boosting.ranker import GradientBoostingRanker
from covey.features.target_statistics import TargetStatistics
from covey.model.tree_set import TreeSet
from covey.objectives import losses
from covey.objectives.custom_loss import Custom
from covey.objectives.offsets import Offsets
from covey.objectives.ranking import LambdaRank
from covey.store.estimator import estimator_kinds, optional
from covey.store.kind import NUMBER, Fields, Kind, floats, record, require, typed
from covey.store.tree_models import n_classes, restore_dates


def booster_fields(booster: Any) -> Fields:
    """Return what any fitted booster stores."""
    model = ("trees", "start", "loss", "statistics", "dated_columns")
    history = ("seed", "params", "train_score", "validation_score")
    return optional(booster, *model, *history) | offset_fields(booster)


def offset_fields(model: Any) -> Fields:
    """Return the positions of a model's exposure and offset, as far as it has them."""
    columns = model.offsets_.exposure, model.offsets_.offset
    return {column.role: column.position for column in columns if column}


def restore_offsets(model: Any, fields: Fields) -> Offsets:
    """Undo `offset_fields`, once the model has its columns and its loss."""
    positions = [fields.get(role) for role in ("exposure", "offset")]
    n_columns = model.n_features_in_
    are_columns = (at is None or (type(at) is int and 0 <= at < n_columns) for at in positions)
    require(all(are_columns), "the exposure or the offset is in no column")
    exposure, offset = (None if at is None else model.schema_.labels[at] for at in positions)
    return Offsets.find(model.schema_, exposure, offset, model.loss_)


def restore_booster(booster: Any, fields: Fields) -> None:
    """Undo `booster_fields`."""
    trees = booster.trees_ = typed(fields, "trees", TreeSet)
    booster.start_ = floats(fields, "start", trees.n_outputs)
    booster.loss_ = typed(fields, "loss", losses.Loss)
    booster.statistics_ = typed(fields, "statistics", TargetStatistics | None)
    n_columns = restore_dates(booster, fields) + _n_further_statistics(booster)
    require(trees.binning.n_columns == n_columns, "the trees have other columns")
    if (n_labels := n_classes(booster)) is not None:
        require(
            trees.n_outputs == (1 if n_labels == 2 else n_labels), "the trees have other outputs"
        )
    booster.seed_ = typed(fields, "seed", int)
    booster.params_ = typed(fields, "params", dict)
    booster.train_score_ = floats(fields, "train_score", None)
    booster.validation_score_ = floats(fields, "validation_score", None)
    booster.offsets_ = restore_offsets(booster, fields)
    record_terms(booster)


def _n_further_statistics(booster: Any) -> int:
    schema = booster.schema_
    statistics = booster.statistics_
    if statistics is None:
        return 0
    for column, means in zip(statistics.columns, statistics.means, strict=True):
        is_category = column in schema.typed and schema.typed[column].kind == "category"
        require(is_category, "a column with target statistics has no categories")
        n_levels = len(schema.typed[column].categories) + 1
        require(len(floats({"means": means}, "means", None, n_levels)), "a statistic is empty")
    return sum(len(means) - 1 for means in statistics.means)


def _plain_loss(name: str, cls: type) -> Kind:
    return Kind(name, cls, lambda _: {}, lambda _: cls())


KINDS = [
    _plain_loss("SquaredError", losses.SquaredError),
    _plain_loss("AbsoluteError", losses.AbsoluteError),
    record("Pinball", losses.Pinball, {"levels": tuple, "as_columns": bool}),
    record("Huber", losses.Huber, {"level": NUMBER, "delta": NUMBER}),
    record("Tweedie", losses.Tweedie, {"power": NUMBER, "unit": NUMBER}),
    record("LogLoss", losses.LogLoss, {"n_classes": int}),
    record("Exponential", losses.Exponential, {"n_classes": int}),
    record("LambdaRank", LambdaRank, {"top": int}, lambda loss: loss.top > 0),
    record("CustomLoss", Custom, {"function": object, "link": losses.Loss}),
    record("TargetStatistics", TargetStatistics, {"columns": tuple, "means": tuple}),
    *estimator_kinds(
        (GradientBoostingClassifier, GradientBoostingRegressor, GradientBoostingRanker),
        booster_fields,
        restore_booster,
    ),
]
