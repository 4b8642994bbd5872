"""What a distilled booster has beside its trees: its fidelity, and its teacher's terms."""

from typing import Any

from covey.distillation.fidelity import Fidelity
from covey.inference.conformal import SetCalibration
from covey.model.intervals import AdaptiveIntervals
from covey.store.estimator import optional, restore_optional
from covey.store.kind import NUMBER, Fields, record, require
from covey.store.summaries import are_bounds
from covey.store.tree_models import n_classes


def student_fields(booster: Any) -> Fields:
    """Return the fields that only a distilled booster has."""
    return optional(booster, "fidelity", "calibration", "target_bounds", "threshold", "pos_label")


def restore_student(booster: Any, fields: Fields) -> None:
    """Undo `student_fields`."""
    restore_optional(booster, fields, fidelity=Fidelity)
    if n_classes(booster):
        restore_optional(
            booster, fields, calibration=SetCalibration, threshold=NUMBER | None, pos_label=object
        )
        labels = [None, *booster.classes_.tolist()]
        require(fields.get("pos_label") in labels, "the positive label is not a class")
        return
    restore_optional(booster, fields, calibration=AdaptiveIntervals, target_bounds=tuple | None)
    bounds = fields.get("target_bounds")
    require(bounds is None or are_bounds(bounds), "the bounds are no pair of numbers")


KINDS = [
    record(
        "Fidelity",
        Fidelity,
        {
            "r2": float,
            "mean_gap": float,
            "largest_gap": float,
            "agreement": float | None,
            "n_held_out": int,
            "n_given": int,
            "n_synthetic": int,
            "unread": tuple,
        },
    )
]
