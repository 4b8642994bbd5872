"""Which of a table's rows can score a model, and what predicts them without having seen them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from covey.data.training import TrainingData
from covey.data.warnings import warn
from covey.held_out.out_of_bag import OutOfBagModel, why_not_out_of_bag
from covey.held_out.provenance import as_in_fit, missing_roles, plan_scoring
from covey.held_out.refit import FoldModels
from covey.model.description import outputs
from covey.model.estimator import TableEstimator
from covey.model.record import FitRecord
from covey.resampling.schemes import sample_of

ROWS = "held_out", "out_of_bag", "out_of_fold", "training"

_SEEN = (
    "The model was fitted on {}, so a column that it only memorised looks important too. {} Or "
    "pass rows='training', to ask what it relies on in training."
)
_WHOLE = "Pass held-out rows, or its whole training table with any sample_weight."
_UNCHECKED = "The rows are taken to be held out: this model keeps no record to check that against."
_FITTED_BEFORE = (
    "A member was fitted beforehand and keeps no record of its rows. If it saw these, a column "
    "that it only memorised looks important too."
)
_REFITTED = "Each row was predicted by a copy of the model that was fitted without it."


class ScoredRows(NamedTuple):
    """``predict(rows, table)`` gives the outputs for a table whose rows stand for the given."""

    kind: str
    data: TrainingData
    predict: Callable[[np.ndarray, Any], np.ndarray]
    notes: list[str]


def choose_rows(
    model: Any, data: TrainingData, claim: str, most: int | None, seed: int
) -> ScoredRows:
    """Check a claim of what the rows are to the model, or for "auto" find the best way."""
    if claim in ("held_out", "training"):
        return _as_they_are(model, data, claim, [], most, seed)
    record = FitRecord.of(model)
    predictor, _, known = plan_scoring(model, data, on_overlap="keep")
    if claim == "out_of_bag" or (claim == "auto" and predictor == "copies"):
        if not (obstacle := why_not_out_of_bag(record, data)):
            return _out_of_bag(model, data, most, seed)
        if claim == "out_of_bag":
            raise ValueError(obstacle)
    remedy = _WHOLE if record.fingerprint else "Pass held-out rows."
    if predictor == "copies" and isinstance(model, TableEstimator):
        try:
            return _out_of_fold(model, data, known.is_known, most, seed)
        except ValueError as error:
            if claim == "out_of_fold":
                raise
            remedy = f"No copies could be fitted in its place: {error}"
    elif claim == "out_of_fold":
        raise ValueError("rows='out_of_fold' needs a covey model and its whole training table.")
    elif predictor == "model" and not known.overlaps:
        is_checked = known.is_known and known.checked.any()
        return _as_they_are(model, data, "held_out", [_UNCHECKED] * (not is_checked), most, seed)
    share = "" if known.share == 1 or known.is_training_table else f"about {known.share:.0%} of "
    warn(note := _SEEN.format(f"{share}these rows", remedy))
    return _as_they_are(model, data, "training", [note], most, seed)


def _as_they_are(
    model: Any, data: TrainingData, kind: str, notes: list[str], most: int | None, seed: int
) -> ScoredRows:
    def predict(rows: np.ndarray, table: Any) -> np.ndarray:
        return outputs(model, table, data.classes).reshape(len(rows), -1)

    return ScoredRows(kind, data.take(sample_of(data.n_rows, most, seed)), predict, notes)


def _out_of_bag(bag: Any, data: TrainingData, most: int | None, seed: int) -> ScoredRows:
    used = sample_of(data.n_rows, most, seed)
    left_out = OutOfBagModel(bag, used if data.groups is None else data.groups[used])
    return ScoredRows("out_of_bag", data.take(used[left_out.is_scored]), left_out.outputs, [])


def _out_of_fold(
    model: Any, data: TrainingData, is_known: bool, most: int | None, seed: int
) -> ScoredRows:
    record = FitRecord.of(model)
    data = kept[0] if (kept := as_in_fit(record, data)) else data
    if missing := missing_roles(record, data):
        remedy = "Pass held-out rows" if "time" in missing else "Pass the same here"
        raise ValueError(f"The fit had {' and '.join(missing)}, which it has not kept. {remedy}.")
    copies = FoldModels(model, data, most, seed)
    used = sample_of(len(copies.rows), most, seed)
    if not is_known:
        warn(_FITTED_BEFORE)
    notes = [_REFITTED] + [_FITTED_BEFORE] * (not is_known)

    def predict(rows: np.ndarray, table: Any) -> np.ndarray:
        return copies.outputs(used[rows], table)

    return ScoredRows("out_of_fold", data.take(copies.rows[used]), predict, notes)
