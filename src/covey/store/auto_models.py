"""The automatic stacks, and the members that only they have."""

from typing import Any

import numpy as np

from covey.auto.additive import AdditiveModel
from covey.auto.estimators import AutoClassifier, AutoRegressor
from covey.ensembles.leaderboard import Leaderboard
from covey.store.auto_reports import describe_reports, restore_reports
from covey.store.estimator import estimator_kinds, optional, restore_optional
from covey.store.kind import Fields, floats, record, require, require_estimators, typed
from covey.store.summaries import CALIBRATION
from covey.store.tree_models import n_classes

_ADDITIVE_ARRAYS = ("intercept", "columns", "starts", "knots", "effects", "missing_effects")


def _describe(auto: Any) -> Fields:
    learnt = ("member_names", "weights", "members", "params", "leaderboard")
    return optional(auto, *learnt, "calibration", "pos_label") | describe_reports(auto)


def _restore(auto: Any, fields: Fields) -> None:
    names = auto.member_names_ = typed(fields, "member_names", tuple)
    auto.weights_ = floats(fields, "weights", len(names))
    auto.members_ = typed(fields, "members", dict)
    weighted = [names[index] for index in np.flatnonzero(auto.weights_)]
    require(weighted and list(auto.members_) == weighted, "the weights do not fit the members")
    for models in auto.members_.values():
        require(isinstance(models, tuple) and models, "a member has no models")
        for model in models:
            _check_member(auto, model)
    auto.params_ = typed(fields, "params", dict)
    auto.leaderboard_ = typed(fields, "leaderboard", Leaderboard)
    auto.cv_score_ = auto.leaderboard_.stack
    restore_optional(auto, fields, calibration=CALIBRATION, pos_label=object)
    restore_reports(auto, fields)


def _check_member(auto: Any, model: Any) -> None:
    if isinstance(model, AdditiveModel):
        has_columns = (model.columns < auto.schema_.n_columns).all()
        has_outputs = len(model.intercept) == (n_classes(auto) or 1)
        require(has_columns and has_outputs, "an additive model has other columns or outputs")
    else:
        require_estimators([model])


KINDS = [
    record("AdditiveModel", AdditiveModel, dict.fromkeys(_ADDITIVE_ARRAYS, np.ndarray)),
    *estimator_kinds((AutoClassifier, AutoRegressor), _describe, _restore),
]
