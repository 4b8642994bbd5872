"""The automatic stacks, and the members that only they have."""

from typing import Any

import numpy as np

from covey.auto.base import complete_old_fit
from covey.auto.estimators import AutoClassifier, AutoRegressor
from covey.auto.learners.base import PlainModel
from covey.auto.learners.derived import DerivedModel
from covey.auto.learners.guided import Guide, GuidedModel, ResidualModel
from covey.auto.learners.smooth import SmoothModel
from covey.ensembles.boosting.base import GradientBoosting
from covey.ensembles.boosting.estimators import GradientBoostingRegressor
from covey.ensembles.stacking.leaderboard import Leaderboard
from covey.features.date_parts import date_sources
from covey.features.step import Appending
from covey.features.text_scores import TextScores
from covey.held_out.temperature import POWERS
from covey.model.additive import AdditiveModel
from covey.model.heads import DeepHead, Head, KernelHead, NetworkHead
from covey.model.operations import Affine
from covey.objectives.links import Link
from covey.objectives.losses import Loss
from covey.store.auto_reports import report_fields, restore_reports
from covey.store.boosters import offset_fields, restore_offsets
from covey.store.estimator import estimator_kinds, optional, restore_optional
from covey.store.kind import NUMBER, Fields, floats, record, require, require_estimators, typed
from covey.store.summaries import CALIBRATION, are_bounds
from covey.store.tree_models import n_classes

_MOST_PAIRED = 32  # the derived columns grow with its square
_ADDITIVE_ARRAYS = ("intercept", "columns", "starts", "knots", "effects", "missing_effects")
_KERNEL_ARRAYS = ("landmarks", "coefficients", "intercept")
_NETWORK_ARRAYS = ("hidden", "hidden_bias", "output", "output_bias")


def _fields_of(auto: Any) -> Fields:
    learnt = ("member_names", "weights", "members", "params", "leaderboard")
    sometimes = ("calibration", "pos_label", "sharpness", "text_positions")
    terms = optional(auto, "loss", "threshold", "correction", "target_bounds") | offset_fields(auto)
    return optional(auto, *learnt, *sometimes) | terms | report_fields(auto)


def _restore_terms(auto: Any, fields: Fields) -> None:
    complete_old_fit(auto)
    is_for_classes = auto.loss_.metric.classify
    restore_optional(auto, fields, loss=Loss)
    require(auto.loss_.metric.classify == is_for_classes, "the loss is that of another task")
    auto.offsets_ = restore_offsets(auto, fields)
    if is_for_classes:
        restore_optional(auto, fields, threshold=NUMBER | None)
    else:
        restore_optional(auto, fields, correction=Affine, target_bounds=tuple)
        require(are_bounds(auto.target_bounds_), "the bounds are no pair of numbers")


def _restore(auto: Any, fields: Fields) -> None:
    names = auto.member_names_ = typed(fields, "member_names", tuple)
    auto.weights_ = floats(fields, "weights", len(names))
    auto.members_ = typed(fields, "members", dict)
    restore_optional(auto, fields, text_positions=tuple)
    are_columns = (type(at) is int and 0 <= at < auto.n_features_in_ for at in auto.text_positions_)
    require(all(are_columns), "a text is in no column")
    weighted = [names[index] for index in np.flatnonzero(auto.weights_)]
    require(weighted and list(auto.members_) == weighted, "the weights do not fit the members")
    for models in auto.members_.values():
        require(isinstance(models, tuple) and models, "a member has no models")
        for model in models:
            _check_member(auto, model, len(date_sources(auto.schema_)))
    auto.params_ = typed(fields, "params", dict)
    auto.leaderboard_ = typed(fields, "leaderboard", Leaderboard)
    auto.cv_score_ = auto.leaderboard_.stack
    restore_optional(auto, fields, calibration=CALIBRATION, pos_label=object)
    if n_classes(auto):
        auto.sharpness_ = typed(fields, "sharpness", float)
        require(POWERS[0] <= auto.sharpness_ <= POWERS[1], "the sharpness is out of range")
    _restore_terms(auto, fields)
    restore_reports(auto, fields)


def _check_member(auto: Any, model: Any, n_columns: int) -> None:
    if not isinstance(model, PlainModel):
        require_estimators([model])
        return
    if isinstance(model, DerivedModel):
        require(all(_can_read(step, auto, n_columns) for step in model.steps), "a column is lost")
        _check_member(auto, model.model, n_columns + sum(step.n_columns for step in model.steps))
        return
    n_outputs = n_classes(auto) or 1
    if isinstance(model, GuidedModel):
        read = [model.guide.paired, *(curves.columns for curves in model.guide.sums)]
        own_outputs = n_classes(model.booster) or 1
    else:
        smooth = model.base if isinstance(model, ResidualModel) else model
        assert isinstance(smooth, SmoothModel)
        read = [smooth.curves.columns]
        own_outputs = smooth.n_outputs
    has_columns = all(((columns >= 0) & (columns < n_columns)).all() for columns in read)
    require(has_columns and own_outputs == n_outputs, "a member has other columns or outputs")


def _can_read(step: Any, auto: Any, n_columns: int) -> bool:
    if isinstance(step, TextScores):
        return step.position in auto.text_positions_
    return isinstance(step, Appending) and {*step.reads().tolist()} <= {*range(n_columns)}


def _is_network(head: DeepHead) -> bool:
    return all(array.dtype.kind == "f" for array in head.matrices + head.biases)


def _is_guide(guide: Guide) -> bool:
    are_paired = guide.paired.shape == guide.units.shape == (guide.paired.size,)
    kinds = guide.paired.dtype.kind, guide.units.dtype.kind, {*map(type, guide.sums)}
    return are_paired and guide.paired.size <= _MOST_PAIRED and kinds == ("i", "f", {AdditiveModel})


KINDS = [
    record("Affine", Affine, {"scale": float, "shift": float}),
    record("AdditiveModel", AdditiveModel, dict.fromkeys(_ADDITIVE_ARRAYS, np.ndarray)),
    record("KernelHead", KernelHead, dict.fromkeys(_KERNEL_ARRAYS, np.ndarray)),
    record("NetworkHead", NetworkHead, dict.fromkeys(_NETWORK_ARRAYS, np.ndarray)),
    record("DeepHead", DeepHead, {"matrices": tuple, "biases": tuple}, _is_network),
    record(
        "Link",
        Link,
        {"name": str, "centre": float, "scale": float, "ceiling": float, "power": float},
        later=("power",),
    ),
    record(
        "SmoothModel",
        SmoothModel,
        {"curves": AdditiveModel, "head": Head | None, "link": Link},
    ),
    record(
        "ResidualModel",
        ResidualModel,
        {"base": SmoothModel, "booster": GradientBoostingRegressor},
        lambda model: model.base.n_outputs == 1,
    ),
    record("Guide", Guide, {"sums": tuple, "paired": np.ndarray, "units": np.ndarray}, _is_guide),
    record("GuidedModel", GuidedModel, {"guide": Guide, "booster": GradientBoosting}),
    record("DerivedModel", DerivedModel, {"steps": tuple, "model": object}),
    *estimator_kinds((AutoClassifier, AutoRegressor), _fields_of, _restore),
]
