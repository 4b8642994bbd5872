"""Predictions for rows that the predicting model did not see, on which the whole report rests."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from covey._parallel import resolve_jobs
from covey.data.training import TrainingData
from covey.data.warnings import holding_out
from covey.held_out.predictions import scored_rows, scorer_for
from covey.held_out.provenance import (
    RowOverlap,
    as_in_fit,
    missing_roles,
    new_roles,
    plan_scoring,
)
from covey.held_out.refit import folds_to_score
from covey.held_out.thresholds import USUAL_THRESHOLD, Thresholds
from covey.inference.metrics import METRICS, Metric
from covey.inference.scores import Score, Scorer
from covey.model.description import describe, outputs
from covey.model.record import FitRecord
from covey.objectives.judging import baseline_of, model_metric, usual_metric
from covey.objectives.task import positive_class
from covey.report.refit_budget import Candidate, affordable_folds, fit_copies
from covey.report.work import Work
from covey.resampling.schemes import sample_of
from covey.resampling.splits import limit_folds
from covey.store.parameters import Omitted

# New rows; the fit's own held-out predictions; copies on the training table; on that table with
# other weights, groups or times than the fit had; or on rows that overlap it.
Basis = Literal["new", "held_out", "refitted", "regrouped", "overlapping"]

_MOST_ROWS = 100_000
_MOST_VALUES = 600_000
_FEWEST_ROWS = 1000
_FEWEST_CHECKED = 5
_MANY_ALIKE = 0.2
_LONG_TAIL = 20


@dataclass(frozen=True, eq=False)
class Evidence:
    """The rows that a model is judged on, their predictions, and how those came about.

    Attributes
    ----------
    model : estimator
        The model that the report is about.
    table : TrainingData
        All the given rows.
    data, predictions : TrainingData, ndarray
        The judged rows, and their predicted values or probabilities.
    basis : str
        Where the predictions come from.
    candidates : list of Candidate
        The model or its copies, each with rows that it did not see.
    n_fitted : int
        The rows that the last copy was fitted on; 0 if there is no copy.
    cautions : list of str
        Reasons to doubt the figures.
    work : Work
        What may be spent.
    seed : int
        Seeds the splits, samples and resamples.
    """

    model: Any
    table: TrainingData
    data: TrainingData
    predictions: np.ndarray
    basis: Basis
    candidates: list[Candidate]
    n_fitted: int
    cautions: list[str]
    work: Work
    seed: int

    @cached_property
    def record(self) -> FitRecord:
        """What is known of the model's fit."""
        return FitRecord.of(self.model)

    @property
    def is_as_in_fit(self) -> bool:
        """Whether the fit's own scores are about these rows, with these weights and groups."""
        return self.basis in ("held_out", "refitted")

    @property
    def n_threads(self) -> int:
        """The model's own number of threads."""
        return resolve_jobs(self.record.parameters.get("n_jobs"))

    @cached_property
    def has_probabilities(self) -> bool:
        """Whether the predictions are more than bare labels."""
        return describe(self.model).has_probabilities

    @cached_property
    def positive(self) -> int | None:
        """The code of the class of interest, if there are two: the model's, else the rarer."""
        classes = self.table.classes
        if classes is None or len(classes) != 2:
            return None
        totals = np.bincount(self.table.y, self.table.weights, 2)
        return positive_class(classes.tolist(), totals, self.record.pos_label)

    @cached_property
    def metric(self) -> Metric:
        """The metric of the fit's own score, or else one that suits any such model."""
        own = self.record.cv_score
        given = self.record.parameters.get("metric")
        if callable(given) and not isinstance(given, Omitted):
            return self.named_metric(given)
        for name in (usual_metric(self.model), own and own.metric):
            if name in METRICS and not METRICS[name].is_of_queries:
                return self.named_metric(name)
        if self.table.classes is None:
            return self.named_metric("rmse")
        return self.named_metric("brier" if self.has_probabilities else "accuracy")

    @cached_property
    def thresholds(self) -> Thresholds | None:
        """What flagging the positive class would catch; None without it, or probabilities."""
        if self.positive is None or not self.has_probabilities:
            return None
        used = USUAL_THRESHOLD if self.record.threshold is None else self.record.threshold
        own = self.record.thresholds
        if self.is_as_in_fit and own and own.used == used:
            return own
        return Thresholds.of(self.data, self.predictions, self.positive, used)

    @cached_property
    def labels(self) -> np.ndarray:
        """The code of the class that the model names for each row."""
        return self.named_metric("accuracy").labels(self.predictions)

    @cached_property
    def is_long_tailed(self) -> bool:
        """Whether the target is an amount whose few greatest values dwarf the others."""
        y = self.data.y
        return self.data.classes is None and y.min() >= 0 and y.max() > _LONG_TAIL * y.mean()

    def named_metric(self, name: Any) -> Metric:
        """Return a metric for the model's classes."""
        return model_metric(self.model, name, self.table.classes, self.positive)

    def scorer(self, metric: Metric) -> Scorer:
        """Return the scorer of the judged rows."""
        rows = np.arange(self.data.n_rows)
        return scorer_for(metric, self.data, rows, self.seed, self.n_threads, self._trivial)

    @cached_property
    def _trivial(self) -> np.ndarray | None:
        return baseline_of(self.model, self.data)

    @cached_property
    def score(self) -> Score:
        """The headline: on the training table the fit's own, which allows for its weights."""
        if self.is_as_in_fit and self.record.cv_score is not None:
            return self.record.cv_score
        return self.scorer(self.metric).score(self.predictions)


def gather(model: Any, table: TrainingData, seed: int) -> Evidence:
    """Find honest predictions for a table, by the best means that the model and the rows allow."""
    record = FitRecord.of(model)
    predictor, rows, known = plan_scoring(model, table, on_overlap="avoid")
    work = Work.of(model, table)
    cautions = [] if known.is_known else [_UNKNOWN]
    n_outputs = 1 if table.classes is None else len(table.classes)
    most = max(_FEWEST_ROWS, min(_MOST_ROWS, _MOST_VALUES // n_outputs))
    most_predicted = int(np.clip(work.predictions("scores"), _FEWEST_ROWS, most))
    if predictor == "model":
        data = table.take(rows[sample_of(len(rows), most_predicted, seed)])
        predictions = outputs(model, data.X, data.classes)
        cautions += _about_new_rows(record, table, known)
        own = [Candidate(model, data)]
        return Evidence(model, table, data, predictions, "new", own, 0, cautions, work, seed)

    kept = as_in_fit(record, table) if known.is_training_table else None
    table = kept[0] if kept else table
    cautions += _about_roles(record, table)
    if changed := new_roles(record, table) if known.is_training_table else []:
        kept = None
        cautions += [_REGROUPED.format(" and ".join(changed))] * (record.cv_score is not None)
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
        is_one_fit = record.fingerprint is not None and record.fingerprint.digest is not None
        cautions.append(_OVERLAPPING.format(", or its whole training table" * is_one_fit))
    data = table.take(rows)
    n_fitted = len(folds[-1].train)
    return Evidence(
        model, table, data, predictions, basis, candidates, n_fitted, cautions, work, seed
    )


_UNKNOWN = (
    "The model, or one of its members, keeps no record of its training rows. If it was fitted on "
    "any of these rows, the scores are too good."
)
_REGROUPED = (
    "The fit was not given the same {}, so the figures are those of copies that were. The model's "
    "own cv_score_ and intervals take no account of that."
)
_OVERLAPPING = (
    "The model was fitted on some or all of these rows, so the figures are those of copies that "
    "were fitted on other rows of this table. To judge the model itself, give only new rows{}."
)


def _about_new_rows(record: FitRecord, table: TrainingData, known: RowOverlap) -> list[str]:
    n_checked = np.count_nonzero(known.checked)
    n_found = np.count_nonzero(known.found)
    cautions = []
    if known.overlaps:
        cautions.append(
            f"{n_found:,} of the {table.n_rows:,} rows were in the training table, and are left "
            "out of every score."
        )
    elif n_found > _MANY_ALIKE * n_checked:
        cautions.append(
            f"About {n_found / n_checked:.0%} of these rows equal a training row. The training "
            "table repeats rows too, so this may be chance; if they are copies, the scores are "
            "too good."
        )
    elif n_checked < min(_FEWEST_CHECKED, table.n_rows):
        cautions.append(
            "These rows are too few to be looked up in the model's record of its long training "
            "table. If it was fitted on them, the scores are too good."
        )
    if "groups" in record.roles and table.groups is None:
        cautions.append(
            "The fit had groups, and these rows came without groups=. If they come in groups too, "
            "the intervals are too narrow."
        )
    return cautions


def _about_roles(record: FitRecord, table: TrainingData) -> list[str]:
    """Raise if copies would be tested on relatives of their rows, which the fit kept apart."""
    missing = missing_roles(record, table)
    for role in ("groups", "time"):
        if role in missing:
            raise ValueError(
                f"The model was fitted on these rows with {role}=, and has not kept those values. "
                f"Pass the same {role}= here: without them, the figures would be too good."
            )
    if missing:
        return ["The fit had weights, and these figures have none. Pass sample_weight= here too."]
    return []
