"""What an automatic stack keeps for the analyst: findings, verdict, thresholds and ranges."""

from typing import Any

import numpy as np

from covey.auto.verdict import Verdict
from covey.checks.findings import Finding
from covey.checks.new_rows import Ranges
from covey.held_out.thresholds import Thresholds
from covey.inference.scores import Comparison
from covey.store.estimator import optional, restore_optional
from covey.store.kind import NUMBER, Fields, record, require, typed


def report_fields(auto: Any) -> Fields:
    """Return the fields that a fitted model's reports take."""
    return optional(auto, "findings", "verdict", "thresholds", "ranges")


def restore_reports(auto: Any, fields: Fields) -> None:
    """Undo `report_fields`."""
    auto.findings_ = typed(fields, "findings", tuple)
    require(_all_are(auto.findings_, Finding), "a finding has the wrong type")
    auto.verdict_ = typed(fields, "verdict", Verdict)
    ranges = auto.ranges_ = typed(fields, "ranges", Ranges | None)
    require(not ranges or len(ranges.low) == auto.n_features_in_, "the ranges have other columns")
    restore_optional(auto, fields, thresholds=Thresholds | None)


def _all_are(items: tuple[Any, ...], kind: Any) -> bool:
    return all(isinstance(item, kind) for item in items)


def _is_table(table: Thresholds) -> bool:
    return (
        len(set(map(len, table.to_dict().values()))) == 1
        and _all_are(table.threshold + table.flagged + table.recall, NUMBER)
        and _all_are(table.precision, NUMBER | None)
    )


KINDS = [
    record(
        "Finding",
        Finding,
        {"kind": str, "columns": tuple, "message": str},
        check=lambda finding: _all_are(finding.columns, str),
    ),
    record(
        "Verdict",
        Verdict,
        {
            "against_baseline": Comparison,
            "best_member": str,
            "against_member": Comparison,
            "cautions": tuple,
        },
        check=lambda verdict: _all_are(verdict.cautions, str),
    ),
    record(
        "Thresholds",
        Thresholds,
        dict.fromkeys(("threshold", "flagged", "precision", "recall"), tuple) | {"used": float},
        check=_is_table,
        later=("used",),
    ),
    record(
        "Ranges",
        Ranges,
        {"low": np.ndarray, "high": np.ndarray},
        check=lambda ranges: (
            ranges.low.shape == ranges.high.shape == (ranges.low.size,)
            and ranges.low.dtype == ranges.high.dtype == np.float64
        ),
    ),
]
