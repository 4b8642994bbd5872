"""A pasted model's score and calibration, from a sample of rows that are out of bag.

Each sampled row is predicted by the members of all the other parts. That is one member fewer than
the model has, so the score tends to err on the bad side.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import dask
import numpy as np
import pandas as pd

from covey.dask.aim import Aim
from covey.dask.part_fits import PartModel
from covey.dask.partitions import merged
from covey.dask.parts import PartRows, Plan
from covey.data.encode import encode_features
from covey.data.warnings import collecting
from covey.held_out.conformal import fit_sets
from covey.held_out.noise import fit_intervals
from covey.held_out.predictions import scorer_for
from covey.inference.scores import Score
from covey.model.description import outputs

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


def assess(parts: list[Any], plan: Plan, aim: Aim, hard: bool) -> Any:
    """Given each part's delayed `PartFit`, return the model's score and calibration, delayed."""
    sample = merged([part.sample for part in parts], PartRows.join)
    tallies = [dask.delayed(_tally)(part.member, sample, plan, hard) for part in parts]
    return dask.delayed(_score_and_calibration)(sample, merged(tallies, _add), plan, aim, hard)


def _tally(member: PartModel | None, sample: PartRows, plan: Plan, hard: bool) -> _Tally:
    if member is None:
        return _Tally(0.0, 0.0)
    with collecting():
        values = outputs(member.model, plan.table(sample), plan.classes, hard)
    weights = np.where(sample.about["part"] == member.part, 0, member.weight)
    return _Tally(values.T * weights, weights)


def _add(tallies: list[_Tally]) -> _Tally:
    return _Tally(*map(sum, zip(*tallies, strict=True)))


def _score_and_calibration(
    sample: PartRows, tally: _Tally, plan: Plan, aim: Aim, hard: bool
) -> tuple[Score | None, Any]:
    has_one_output = plan.classes is not None or tally.sums.ndim == 1
    if not (has_one_output and len(tally.weights) > 1 and tally.weights.all()):
        return None, None
    held_out = np.ascontiguousarray((tally.sums / tally.weights).T)
    about = sample.about.assign(weight=sample.about["weight"] / sample.about["sampled"])
    data = plan.training_data(sample._replace(about=about))
    with collecting():
        data = replace(data, X=encode_features(plan.schema, data.X))
    rows = np.arange(data.n_rows)
    score = scorer_for(aim.metric, data, rows, plan.seed, 1, aim.baseline(data)).score(held_out)
    if hard:
        return score, None
    if plan.classes is None:
        return score, fit_intervals(data, held_out, plan.seed, 1, aim.loss.noise_growth)
    return score, fit_sets(data, held_out, rows)
