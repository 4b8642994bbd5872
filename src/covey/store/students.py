"""Distilled boosters: a booster's fields, with its fidelity and its teacher's terms."""

from typing import Any

from covey.distillation.fidelity import Fidelity
from covey.distillation.students import DistilledClassifier, DistilledRegressor
from covey.model.intervals import AdaptiveIntervals
from covey.store.boosters import booster_fields, restore_booster
from covey.store.estimator import estimator_kinds, optional, restore_optional
from covey.store.kind import NUMBER, Fields, record, require
from covey.store.summaries import are_bounds

_FIDELITY = {
    "r2": float,
    "mean_gap": float,
    "largest_gap": float,
    "agreement": float | None,
    "n_held_out": int,
    "n_given": int,
    "n_synthetic": int,
    "unread": tuple,
}


def _fields(student: Any) -> Fields:
    own = ("fidelity", "calibration", "target_bounds", "threshold", "pos_label")
    return booster_fields(student) | optional(student, *own)


def _restore_regressor(student: Any, fields: Fields) -> None:
    restore_booster(student, fields)
    restore_optional(
        student,
        fields,
        fidelity=Fidelity,
        calibration=AdaptiveIntervals,
        target_bounds=tuple | None,
    )
    bounds = student.target_bounds_
    require(bounds is None or are_bounds(bounds), "the bounds are no pair of numbers")


def _restore_classifier(student: Any, fields: Fields) -> None:
    restore_booster(student, fields)
    restore_optional(student, fields, fidelity=Fidelity, threshold=NUMBER | None, pos_label=object)
    labels = [None, *student.classes_.tolist()]
    require(student.pos_label_ in labels, "the positive label is not a class")


KINDS = [
    record("Fidelity", Fidelity, _FIDELITY),
    *estimator_kinds((DistilledRegressor,), _fields, _restore_regressor),
    *estimator_kinds((DistilledClassifier,), _fields, _restore_classifier),
]
