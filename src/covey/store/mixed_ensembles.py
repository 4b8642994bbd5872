"""Ensembles whose members may be any estimators, and the wrappers around such members."""

from typing import Any

import numpy as np
from joblib import Memory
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
from covey.store.settings import SETTINGS, restore_settings, settings_of
from covey.store.summaries import CALIBRATION


def _member_fields(vote: Any) -> Fields:
    named = vote.named_estimators_.items()
    return {"members": {name: one for name, one in named if not isinstance(one, str)}}


def _restore_members(vote: Any, fields: Fields) -> None:
    members = typed(fields, "members", dict)
    require_estimators(members.values())
    keep_members(vote, members)


def _vote_fields(vote: Any) -> Fields:
    return _member_fields(vote) | optional(vote, "cv_score", "calibration", "pos_label")


def _restore_vote(vote: Any, fields: Fields) -> None:
    _restore_members(vote, fields)
    restore_optional(vote, fields, cv_score=Score, calibration=CALIBRATION, pos_label=object)


def _stack_fields(stack: Any) -> Fields:
    kept = optional(stack, "weights", "final_estimator", "leaderboard", "calibration")
    return _member_fields(stack) | kept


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


def _dummy_fields(dummy: DummyClassifier) -> Fields:
    learnt = optional(dummy, "classes", "class_prior")
    return {"parameters": dummy.get_params(), **learnt, **settings_of(dummy)}


def _build_dummy(fields: Fields) -> DummyClassifier:
    dummy = DummyClassifier(**fields["parameters"])
    restore_settings(dummy, fields)
    if "classes" in fields:
        classes = typed(fields, "classes", np.ndarray)
        dummy.fit(np.empty((len(classes), 0)), classes)
        dummy.class_prior_ = floats(fields, "class_prior", len(classes))
    return dummy


def _pipeline_fields(pipeline: Pipeline) -> Fields:
    fields = pipeline.get_params(deep=False) | {"steps": list(pipeline.steps)}
    if isinstance(memory := pipeline.memory, Memory):
        # A pipeline makes a Memory of a folder when it is fitted. Loading must make no folder.
        fields["memory"] = memory.location and str(memory.location)
    return fields | settings_of(pipeline)


def _build_pipeline(fields: Fields) -> Pipeline:
    typed(fields, "steps", list)
    pipeline = Pipeline(**{name: fields[name] for name in fields.keys() - SETTINGS})
    restore_settings(pipeline, fields)
    return pipeline


KINDS = [
    *estimator_kinds((VotingClassifier, VotingRegressor), _vote_fields, _restore_vote),
    *estimator_kinds((StackingClassifier, StackingRegressor), _stack_fields, _restore_stack),
    Kind(
        "Recoded",
        Recoded,
        lambda r: {"estimator": r.estimator, "classes": r.classes_, "member": r.estimator_},
        _build_recoded,
    ),
    # A bag uses it for a draw of one class, which must not make the file need skops.
    Kind("DummyClassifier", DummyClassifier, _dummy_fields, _build_dummy),
    # Taken apart, so that a covey step is stored as itself.
    Kind("Pipeline", Pipeline, _pipeline_fields, _build_pipeline),
]
