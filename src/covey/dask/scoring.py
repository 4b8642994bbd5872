"""A pasted model's score and calibration, from a sample of rows that are out of bag.

Each sampled row is predicted by the members of all the other parts. That is one member fewer than
the model has, so the score tends to err on the bad side.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import dask
import numpy as np
import pandas as pd

from covey.dask.members import Member
from covey.dask.partitions import merged
from covey.dask.parts import Plan, Rows
from covey.data.warnings import collecting
from covey.ensembles.held_out import scorer_for
from covey.ensembles.members import outputs
from covey.ensembles.noise import AdaptiveIntervals
from covey.inference.conformal import SetCalibration
from covey.inference.metrics import Metric

_SCORED_ROWS = 50_000
_RARE_ROWS = 10_000  # shared among the classes, so that a rare one can be calibrated too
_FEWEST_ROWS = 1000


class _Tally(NamedTuple):
    sums: Any
    weights: Any


def sampling_chances(n_rows: int, n_parts: int, classes: pd.DataFrame | None) -> np.ndarray:
    """Return the chance that a row is scored. The sample is hardly larger than a part."""
    size = min(_SCORED_ROWS, max(n_rows / n_parts, _FEWEST_ROWS))
    chances = np.array([size / n_rows])
    if classes is not None:
        least = size * _RARE_ROWS / _SCORED_ROWS / len(classes)
        chances = np.maximum(chances, least / classes["rows"].to_numpy())
    return chances.clip(max=1)


def assess(parts: list[Any], plan: Plan, metric: Metric, hard: bool) -> Any:
    """Given each part's delayed `Fitted`, return the model's held-out attributes, delayed."""
    sample = merged([part.sample for part in parts], Rows.join)
    tallies = [dask.delayed(_tally)(part.member, sample, plan, hard) for part in parts]
    return dask.delayed(_attributes)(sample, merged(tallies, _add), plan, metric, hard)


def _tally(member: Member | None, sample: Rows, plan: Plan, hard: bool) -> _Tally:
    if member is None:
        return _Tally(0.0, 0.0)
    with collecting():
        values = outputs(member.model, plan.table(sample), plan.classes, hard)
    weights = np.where(sample.about["part"] == member.part, 0, member.weight)
    return _Tally(values.T * weights, weights)


def _add(tallies: list[_Tally]) -> _Tally:
    return _Tally(*map(sum, zip(*tallies, strict=True)))


def _attributes(
    sample: Rows, tally: _Tally, plan: Plan, metric: Metric, hard: bool
) -> dict[str, Any]:
    has_one_output = plan.classes is not None or tally.sums.ndim == 1
    if not (has_one_output and len(tally.weights) > 1 and tally.weights.all()):
        return {}
    held_out = np.ascontiguousarray((tally.sums / tally.weights).T)
    about = sample.about.assign(weight=sample.about["weight"] / sample.about["sampled"])
    data = plan.training_data(sample._replace(about=about))
    with collecting():
        data = replace(data, X=plan.schema.encode(data.X))
    score = scorer_for(metric, data, np.arange(data.n_rows), plan.seed).score(held_out)
    if hard:
        return {"cv_score_": score}
    if plan.classes is None:
        return {
            "cv_score_": score,
            "calibration_": AdaptiveIntervals.fit(data, held_out, plan.seed, 1),
        }
    return {"cv_score_": score, "calibration_": SetCalibration.fit(held_out, data.y, data.weights)}
