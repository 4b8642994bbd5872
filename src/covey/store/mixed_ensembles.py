"""Ensembles whose members may be any estimators, and the wrappers around such members."""

from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import Pipeline

from covey.ensembles.named import keep_members
from covey.ensembles.stacking.estimators import StackingClassifier, StackingRegressor
from covey.ensembles.stacking.leaderboard import Leaderboard
from covey.ensembles.voting import VotingClassifier, VotingRegressor
from covey.inference.scores import Score
from covey.members.fitting import Recoded
from covey.store.estimator import estimator_kinds, optional, restore_optional
from covey.store.kind import Fields, Kind, floats, require, require_estimators, typed
from covey.store.summaries import CALIBRATION


def _describe_members(vote: Any) -> Fields:
    return {
        "members": {
            name: one for name, one in vote.named_estimators_.items() if not isinstance(one, str)
        }
    }


def _restore_members(vote: Any, fields: Fields) -> None:
    members = typed(fields, "members", dict)
    require_estimators(members.values())
    keep_members(vote, members)


def _describe_vote(vote: Any) -> Fields:
    return _describe_members(vote) | optional(vote, "cv_score", "calibration", "pos_label")


def _restore_vote(vote: Any, fields: Fields) -> None:
    _restore_members(vote, fields)
    restore_optional(vote, fields, cv_score=Score, calibration=CALIBRATION, pos_label=object)


def _describe_stack(stack: Any) -> Fields:
    kept = optional(stack, "weights", "final_estimator", "leaderboard", "calibration")
    return _describe_members(stack) | kept


def _restore_stack(stack: Any, fields: Fields) -> None:
    _restore_members(stack, fields)
    if "final_estimator" in fields:
        [stack.final_estimator_] = require_estimators([fields["final_estimator"]])
    else:
        stack.weights_ = floats(fields, "weights", None)
        n_weighted = np.count_nonzero(stack.weights_ > 0)
        require(n_weighted == len(stack.estimators_), "a stack's weights do not fit its members")
    stack.leaderboard_ = typed(fields, "leaderboard", Leaderboard)
    stack.cv_score_ = stack.leaderboard_.stack
    restore_optional(stack, fields, calibration=CALIBRATION)


def _build_recoded(fields: Fields) -> Recoded:
    recoded = Recoded(fields["estimator"])
    recoded.classes_ = typed(fields, "classes", np.ndarray)
    [recoded.estimator_] = require_estimators([fields["member"]])
    return recoded


def _describe_dummy(dummy: DummyClassifier) -> Fields:
    return {"parameters": dummy.get_params(), **optional(dummy, "classes", "class_prior")}


def _build_dummy(fields: Fields) -> DummyClassifier:
    dummy = DummyClassifier(**fields["parameters"])
    if "classes" in fields:
        classes = typed(fields, "classes", np.ndarray)
        dummy.fit(np.empty((len(classes), 0)), classes)
        dummy.class_prior_ = floats(fields, "class_prior", len(classes))
    return dummy


KINDS = [
    *estimator_kinds((VotingClassifier, VotingRegressor), _describe_vote, _restore_vote),
    *estimator_kinds((StackingClassifier, StackingRegressor), _describe_stack, _restore_stack),
    Kind(
        "Recoded",
        Recoded,
        lambda r: {"estimator": r.estimator, "classes": r.classes_, "member": r.estimator_},
        _build_recoded,
    ),
    # A bag uses it for a draw of one class, which must not make the file need skops.
    Kind("DummyClassifier", DummyClassifier, _describe_dummy, _build_dummy),
    # Taken apart, so that a covey step is stored as itself.
    Kind(
        "Pipeline",
        Pipeline,
        lambda pipeline: {"steps": list(pipeline.steps), "verbose": pipeline.verbose},
        lambda fields: Pipeline(typed(fields, "steps", list), verbose=fields["verbose"]),
    ),
]
