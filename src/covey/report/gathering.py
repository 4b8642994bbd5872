"""Find predictions of a table's rows by models that did not see them."""

from typing import Any

import numpy as np

from covey.data.training import TrainingData
from covey.data.warnings import holding_out
from covey.held_out.predictions import scored_rows
from covey.held_out.provenance import as_in_fit, new_roles, plan_scoring
from covey.held_out.refit import folds_to_score
from covey.model.description import outputs
from covey.model.record import FitRecord
from covey.report.cautions import (
    UNKNOWN_ROWS,
    about_new_rows,
    about_roles,
    overlapping,
    regrouped,
)
from covey.report.evidence import Basis, Evidence
from covey.report.refit_budget import Candidate, affordable_folds, fit_copies
from covey.report.work import Work
from covey.resampling.schemes import sample_of
from covey.resampling.splits import limit_folds

_MOST_ROWS = 100_000
_MOST_VALUES = 600_000
_FEWEST_ROWS = 1000


def gather(model: Any, table: TrainingData, seed: int) -> Evidence:
    """Find honest predictions for a table, by the best means that the model and the rows allow."""
    record = FitRecord.of(model)
    predictor, rows, known = plan_scoring(model, table, on_overlap="avoid")
    work = Work.of(model, table)
    cautions = [] if known.is_known else [UNKNOWN_ROWS]
    n_outputs = 1 if table.classes is None else len(table.classes)
    most = max(_FEWEST_ROWS, min(_MOST_ROWS, _MOST_VALUES // n_outputs))
    most_predicted = int(np.clip(work.predictions("scores"), _FEWEST_ROWS, most))
    if predictor == "model":
        rows = rows[sample_of(len(rows), most_predicted, seed)]
        data = table.take(rows)
        predictions = outputs(model, data.X, data.classes)
        cautions += about_new_rows(record, table, known)
        own = [Candidate(model, data)]
        return Evidence(model, table, rows, predictions, "new", own, 0, cautions, work, seed)

    kept = as_in_fit(record, table) if known.is_training_table else None
    table = kept[0] if kept else table
    cautions += about_roles(record, table)
    if changed := new_roles(record, table) if known.is_training_table else []:
        kept = None
        cautions += [regrouped(changed)] * (record.cv_score is not None)
    folds = affordable_folds(model, table, work, seed)
    if kept:  # then the copies serve the importances alone
        folds = limit_folds(folds, folds_to_score(folds))
    candidates = []
    tested = []
    for fold, twin, *_ in fit_copies(model, table, folds, work, seed, known.overlaps).fits:
        tested.append(fold.test[sample_of(len(fold.test), most_predicted // len(folds), seed)])
        candidates.append(Candidate(twin, table.take(tested[-1])))
    basis: Basis
    if kept:
        rows = scored_rows(kept[1])
        rows = rows[sample_of(len(rows), most, seed)]
        basis = "held_out"
        predictions = kept[1][rows]
    else:
        with holding_out():
            each = [outputs(twin, part.X, part.classes) for twin, part in candidates]
        rows = np.concatenate(tested)
        predictions = np.concatenate(each)
        basis = "overlapping" if known.overlaps else "regrouped" if changed else "refitted"
    if basis == "overlapping":
        cautions.append(overlapping(record))
    n_fitted = len(folds[-1].train)
    return Evidence(
        model, table, rows, predictions, basis, candidates, n_fitted, cautions, work, seed
    )
