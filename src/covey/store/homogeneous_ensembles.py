"""Ensembles of copies of one estimator: bags, forests and AdaBoost."""

from typing import Any

import numpy as np

from covey.ensembles import adaboost
from covey.ensembles.bagging import estimators as bagging
from covey.ensembles.bagging import forest
from covey.inference.scores import Score
from covey.members.draws import Draws
from covey.store.estimator import estimator_kinds, optional, restore_optional
from covey.store.kind import Fields, floats, indices, record, require, require_estimators, typed
from covey.store.summaries import CALIBRATION
from covey.store.tree_models import n_classes, trees_of

_BAGS = (
    *(bagging.BaggingClassifier, bagging.BaggingRegressor),
    *(forest.RandomForestClassifier, forest.RandomForestRegressor),
    *(forest.ExtraTreesClassifier, forest.ExtraTreesRegressor),
)
_ADABOOSTS = (adaboost.AdaBoostClassifier, adaboost.AdaBoostRegressor)
_OUT_OF_BAG = {
    "oob_score": object,
    "oob_curve": np.ndarray,
    "cv_score": Score,
    "calibration": CALIBRATION,
}


def _member_fields(ensemble: Any) -> Fields:
    return optional(ensemble, "trees", "members", "params", "dated_columns")


def _restore_members(ensemble: Any, fields: Fields, n_outputs: int | None) -> int:
    """Set either the trees or the other members, and return how many there are."""
    restore_optional(ensemble, fields, params=dict)
    if "trees" in fields:
        ensemble.trees_ = trees_of(ensemble, fields, n_outputs)
        return len(ensemble.trees_)
    ensemble.members_ = require_estimators(typed(fields, "members", list))
    return len(ensemble.members_)


def _bag_fields(bag: Any) -> Fields:
    return {
        **_member_fields(bag),
        **optional(bag, "seed", "checksum", "draws", *_OUT_OF_BAG),
        "member_columns": bag.columns_,
        # Which row is in which group is training data, and stays behind.
        "draws_are_rows": hasattr(bag, "row_units_") and bag.row_units_ is None,
    }


def _restore_bag(bag: Any, fields: Fields) -> None:
    n_members = _restore_members(bag, fields, n_classes(bag))
    bag.seed_ = typed(fields, "seed", int)
    bag.checksum_ = typed(fields, "checksum", int)
    bag.draws_ = typed(fields, "draws", Draws | None)
    bag.columns_ = typed(fields, "member_columns", list | None)
    if bag.columns_ is not None:
        require(len(bag.columns_) == n_members, "the members' columns do not fit the members")
        for columns in bag.columns_:
            indices({"member_columns": columns}, "member_columns", bag.n_features_in_, None)
    if fields["draws_are_rows"]:
        bag.row_units_ = None
    restore_optional(bag, fields, **_OUT_OF_BAG)


def _adaboost_fields(model: Any) -> Fields:
    return _member_fields(model) | optional(model, "estimator_weights", "estimator_errors")


def _restore_adaboost(model: Any, fields: Fields) -> None:
    n_members = _restore_members(model, fields, n_classes(model) or 1)
    model.estimator_weights_ = floats(fields, "estimator_weights", n_members)
    model.estimator_errors_ = floats(fields, "estimator_errors", n_members)


def _are_sound(draws: Draws) -> bool:
    most = 2**31 - 1 if draws.replace else draws.n_units
    return 0 <= draws.seed < 2**64 and 0 < draws.n_units < 2**31 and 0 < draws.n_draws <= most


KINDS = [
    record(
        "Draws", Draws, {"seed": int, "n_units": int, "n_draws": int, "replace": bool}, _are_sound
    ),
    *estimator_kinds(_BAGS, _bag_fields, _restore_bag),
    *estimator_kinds(_ADABOOSTS, _adaboost_fields, _restore_adaboost),
]
