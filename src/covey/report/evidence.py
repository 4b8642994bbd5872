"""Predictions for rows that the predicting model did not see, on which the whole report rests."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from scipy import sparse

from covey._parallel import resolve_jobs
from covey.data.cells import Cells, read_cells
from covey.data.containers import column_names, iter_columns, take_columns
from covey.data.training import TrainingData
from covey.held_out.predictions import scorer_for
from covey.held_out.thresholds import USUAL_THRESHOLD, Thresholds
from covey.inference.metrics import METRICS, Metric
from covey.inference.scorer import Scorer
from covey.inference.scores import Comparison, Score
from covey.model.description import describe
from covey.model.record import FitRecord
from covey.objectives.judging import (
    baseline_of,
    loss_metric,
    model_metric,
    terms_of,
    unlearnt_columns,
    usual_metric,
)
from covey.objectives.offsets import Offsets
from covey.objectives.task import positive_of
from covey.report.cautions import (
    Caution,
)
from covey.report.refit_budget import Candidate
from covey.report.work import Work
from covey.store.parameters import Omitted

# New rows; the fit's own held-out predictions; copies on the training table; on that table with
# other weights, groups or times than the fit had; or on rows that overlap it.
Basis = Literal["new", "held_out", "refitted", "regrouped", "overlapping"]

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
    rows, predictions : ndarray
        The numbers of the judged rows, and their predicted values or probabilities.
    basis : str
        Where the predictions come from.
    candidates : list of Candidate
        The model or its copies, each with rows that it did not see.
    n_fitted : int
        The rows that the last copy was fitted on; 0 if there is no copy.
    cautions : list of Caution
        Reasons to doubt the figures.
    work : Work
        What may be spent.
    seed : int
        Seeds the splits, samples and resamples.
    """

    model: Any
    table: TrainingData
    rows: np.ndarray
    predictions: np.ndarray
    basis: Basis
    candidates: list[Candidate]
    n_fitted: int
    cautions: list[Caution]
    work: Work
    seed: int

    @cached_property
    def data(self) -> TrainingData:
        """The judged rows."""
        return self.table.take(self.rows)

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
        return positive_of(self.table, self.record.pos_label)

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
    def loss(self) -> Metric:
        """The metric of the loss that the model minimised."""
        return self.named_metric(loss_metric(self.model))

    @property
    def quantile(self) -> float | None:
        """The level of the quantile that the model predicts, if it was asked for one."""
        return self.loss.quantile if self.loss.name == "pinball" else None

    @cached_property
    def offsets(self) -> Offsets:
        """The model's exposure and offset."""
        return terms_of(self.model).offsets or Offsets()

    @cached_property
    def names(self) -> list[str]:
        """The names of the columns."""
        known = self.record.names or column_names(self.table.X)
        return [f"x{j}" for j in range(self.table.X.shape[1])] if known is None else list(known)

    @property
    def class_names(self) -> list[str]:
        """The labels as text; none for a number."""
        return [] if self.table.classes is None else list(map(str, self.table.classes))

    @cached_property
    def learnt(self) -> np.ndarray:
        """The positions of the columns that are no exposure or offset."""
        return np.setdiff1d(np.arange(len(self.names)), unlearnt_columns(self.model))

    def column(self, position: int) -> Cells:
        """Return one column of all the given rows."""
        table = take_columns(self.table.X, [position])
        return read_cells(next(iter_columns(table.toarray() if sparse.issparse(table) else table)))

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

    @cached_property
    def is_mostly_zero(self) -> bool:
        """Whether the target is a count or amount whose least absolute error is at a plain 0."""
        y = self.data.y
        return self.data.classes is None and y.min() >= 0 and np.median(y) == 0 < y.max()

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

    @property
    def has_own_score(self) -> bool:
        """Whether the fit's own score is about these rows, and the threshold that is now used."""
        record = self.record
        is_reset = record.thresholds is not None and record.thresholds.used != record.threshold
        is_stale = is_reset and self.metric.reads == "labels"
        return self.is_as_in_fit and record.cv_score is not None and not is_stale

    @cached_property
    def score(self) -> Score:
        """The headline: on the training table the fit's own, which allows for its weights."""
        if self.has_own_score and self.record.cv_score is not None:
            return self.record.cv_score
        return self.scorer(self.metric).score(self.predictions)

    @cached_property
    def against_baseline(self) -> Comparison:
        """The model (a) against the baseline (b), by the headline's metric."""
        if self.has_own_score and self.record.verdict is not None:
            return self.record.verdict.against_baseline
        scorer = self.scorer(self.metric)
        return scorer.compare(self.predictions, scorer.baseline_predictions(self.predictions))
