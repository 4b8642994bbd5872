"""A table in, a stacked ensemble with an honest score out."""

import time as clock
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, cast

import numpy as np
from sklearn.base import RegressorMixin

from covey.auto.base import Auto
from covey.auto.bounds import BOUNDS, bounds_for
from covey.auto.goal import Goal
from covey.auto.weighing import Outcome, Weighing
from covey.data.containers import take_rows
from covey.data.parameters import NONE, Rule, one_of, real
from covey.data.training import TrainingData
from covey.held_out.conformal import PredictsIntervals, PredictsSets
from covey.held_out.decision import Decision
from covey.held_out.thresholds import USUAL_THRESHOLD, Thresholds
from covey.inference.metrics import resolve_metric
from covey.model.accuracy import Classifier
from covey.model.description import Description
from covey.model.intervals import UNBOUNDED
from covey.model.nodes import Input, Node, Output
from covey.model.operations import Affine, Clip, Temperature, Threshold
from covey.model.record import FitRecord
from covey.objectives.losses import AbsoluteError, LogLoss, SquaredError, Tweedie
from covey.objectives.names import (
    REGRESSION_LOSSES,
    loss_for,
    loss_name,
)
from covey.objectives.offsets import EXPOSURE_DOCS, OFFSET_DOCS, Offsets, without_offset
from covey.objectives.task import positive_class
from covey.resampling.schemes import permutation

_LEAST_RATE = 1e-6  # of the mean rate: a forest may predict 0, whose deviance is infinite
_ROWS_TO_BALANCE = 200_000
_ROWS_AT_ONCE = 20_000
# Any threshold that is chosen for these alone flags every row, or next to none.
_ONE_SIDED = ("precision", "recall")

_SHARED_DOCS = """

    Parameters
    ----------
    effort : {{"fast", "balanced", "best"}}, default="balanced"
        How many members are tried, and how finely they are fitted.
    time_limit : float, optional
        Seconds within which the fit ends, with the members that there was time for.
    {parameters}
    cv : "auto", int, "loo", splitter or list of (train, test), default="auto"
        The folds. "auto" is 4 to 12 shuffled folds, by effort and size. Of those it runs only as
        many as it takes to score 50,000 rows, and as ``time_limit`` is likely to allow.
    text_features : "auto", list of str or int, or None, default="auto"
        The columns whose words are learnt from. "auto" takes those that have many values, made
        mostly of letters.
    extra_estimators : list of (str, estimator), optional
        Any library's estimators, to compete for weight. They get ``X`` as it was given, less
        any exposure and offset.
    {offset}
    monotonic_cst : array-like or dict, optional
        For each column, 1 if the prediction may only rise with it, -1 if only fall, else 0. Of two
        classes, that is the probability of the second. Members that cannot promise it are left out.
    n_jobs : int, optional
        The number of threads; by default all cores. It does not change the model.
    random_state : int or NumPy generator, optional
        Seeds the folds, the members and the score's resamples.
    verbose : int, default=0
        Whether to show progress on standard error.

    Attributes
    ----------
    cv_score_ : Score
        The held-out score, corrected for fitting the weights, with its 95% interval and baseline.
    leaderboard_ : Leaderboard
        That score beside each member's.
    verdict_ : Verdict
        Whether the stack beats the baseline and its best member. It prints as sentences.
    findings_ : tuple of Finding
        What the fit warned of in the table, each with its ``kind``, ``columns`` and ``message``.
    member_names_ : tuple of str
        The members that went through all their folds.
    weights_ : ndarray of shape (n_members,)
        Their weights in that order: not negative, and summing to one.
    members_ : dict
        For each member with weight, a tuple of the fitted models whose mean it predicts: those
        of the folds, or one of all rows.
    params_ : dict
        What each "auto" became, and the ``random_state``. Members are ``left_out`` if they did not
        help on the first folds, for want of time, or because they are ``not_monotone``.
    {attributes}
    """


@dataclass(kw_only=True, eq=False, repr=False)
class AutoRegressor(PredictsIntervals, RegressorMixin, Auto):
    """A stack of boosters, forests and splines that needs no tuning and reports its own error."""

    __doc__ = (__doc__ or "") + _SHARED_DOCS.format(
        parameters=f"""loss : str, default="auto"
        What the members and their weights minimise: "squared_error", "absolute_error", "poisson",
        "gamma", "tweedie" or "quantile". "auto" is the one that ``quantile``, ``tweedie_power``,
        ``metric`` or ``exposure_column`` points to, and else squared error.
    quantile : float, optional
        For "quantile", the level.
    tweedie_power : float, optional
        For "tweedie", the power of the mean that the variance follows, from 1 to 2 (1.5).
    {EXPOSURE_DOCS}
    target_bounds : "auto", (low, high) or None, default="auto"
        What no prediction or interval goes beyond; either end may be None. "auto" takes an end of
        the target's range at which rows pile up, and else 0 if the target has only one sign.
    metric : str or callable, default="auto"
        The score to report: any that `covey.evaluate` has for numbers; by default the loss's own.
        A callable is ``f(y, predictions)``, and needs the attribute ``greater_is_better``. The
        weights follow a callable, and "rmsle".""",
        offset=OFFSET_DOCS,
        attributes="""oof_predictions_ : ndarray of shape (n_rows, n_members)
        The members' held-out predictions; NaN in rows that have none. Not in a model file.
    target_bounds_ : tuple of float
        The least and the greatest prediction, which may be infinite.""",
    )
    _rules: ClassVar[dict[str, Rule]] = {
        "loss": one_of("auto", *(name for name in REGRESSION_LOSSES if name != "huber")),
        "quantile": real(0, 1, "neither") | NONE,
        "tweedie_power": real(1, 2) | NONE,
        "target_bounds": BOUNDS,
    }

    metric: Any = "auto"
    loss: str = "auto"
    quantile: float | None = None
    tweedie_power: float | None = None
    exposure_column: Any = None
    target_bounds: Any = "auto"

    def _complete_old_fit(self) -> None:
        self.loss_ = AbsoluteError() if self.cv_score_.metric == "mae" else SquaredError()
        self.correction_ = Affine(1.0)
        self.target_bounds_ = UNBOUNDED

    @property
    def _parameters(self) -> Mapping[str, Any]:
        return FitRecord.of(self).parameters

    def _find_offsets(self) -> Offsets:
        return Offsets.find(
            self.schema_, self.exposure_column, self.offset_column, loss_for(self._parameters)
        )

    def _goal(self, data: TrainingData) -> Goal:
        rates = without_offset(data, loss_for(self._parameters))
        loss = self.loss_ = loss_for(self._parameters, rates)
        own = loss.metric
        chosen = own.name if isinstance(self.metric, str) and self.metric == "auto" else self.metric
        metric = resolve_metric(chosen, None, quantile=own.quantile, power=own.power)
        metric.require_target(data.y, data.target_name)
        if metric.is_of_queries and data.groups is None:
            raise ValueError("metric='ndcg' needs each row's query. Give those as the groups.")
        self.target_bounds_ = bounds_for(self.target_bounds, data, loss)
        return Goal(loss=loss, metric=metric, offsets=self.offsets_, bounds=self.target_bounds_)

    def _keep(self, outcome: Outcome, weighing: Weighing) -> list[str]:
        validation = weighing.validation
        self.correction_ = cast(Affine, outcome.correction)
        n_threads = validation.runner.n_threads
        growth = self.loss_.noise_growth
        self._calibrate(weighing.data, outcome.stack.held_out, validation.seed, n_threads, growth)
        ranks = self.calibration_.calibration.narrowed(outcome.narrowing)
        ranks = replace(ranks, is_centred=not weighing.goal.is_for_quantile)
        self.calibration_ = replace(
            self.calibration_, calibration=ranks, bounds=self.target_bounds_
        )
        return []

    def _finish(self, data: TrainingData, seed: int, deadline: float) -> None:
        """Scale a rate, so that the training rows' predictions add up to their targets."""
        if not (self.loss_.has_log_link and data.y.any()):
            return
        order = permutation(data.n_rows, seed)[:_ROWS_TO_BALANCE]
        totals = np.zeros(2)
        node = Input(self._unbounded(), (self._reader(),), quiet=True)
        for start in range(0, len(order), _ROWS_AT_ONCE):
            rows = np.sort(order[start : start + _ROWS_AT_ONCE])
            weights = data.row_weights[rows]
            totals += weights @ node.outputs(take_rows(data.X, rows))[:, 0], weights.sum()
            if clock.monotonic() > deadline:
                break
        shortfall = np.average(data.y, weights=data.weights) / (totals[0] / totals[1])
        self.correction_ = Affine(float(self.correction_.scale * shortfall))

    def _chosen_parameters(self) -> dict[str, Any]:
        bounds = [None if np.isinf(end) else end for end in self.target_bounds_]
        return {
            "loss": loss_name(self._parameters),
            "metric": self.cv_score_.metric,
            "target_bounds": tuple(bounds),
        }

    def _unbounded(self) -> Node:
        node = self._blend()
        if isinstance(self.loss_, Tweedie):
            node = Output(node, Clip(_LEAST_RATE * self.loss_.unit))
        if self.correction_ != Affine(1.0):
            node = Output(node, self.correction_)
        return self.offsets_.shifting(node, self.loss_)

    def _describe(self) -> Description:
        node = self._unbounded()
        if self.target_bounds_ != UNBOUNDED:
            node = Output(node, Clip(*self.target_bounds_))
        return self._described_by("auto", node)

    def predict(self, X: Any) -> np.ndarray:
        """Return the prediction for each row of ``X``."""
        return self._description.predict(X)


@dataclass(kw_only=True, eq=False, repr=False)
class AutoClassifier(PredictsSets, Classifier, Auto):
    """A stack of boosters, forests and splines that needs no tuning and reports its own error."""

    __doc__ = (__doc__ or "") + _SHARED_DOCS.format(
        parameters="""metric : str or callable, default="log_loss"
        The score to report: any that `covey.evaluate` has for classes. The weights minimise the
        Brier score for "brier", follow a callable, and else minimise log loss. A callable is
        ``f(labels, probabilities)``, with only the positive class's column if there are two, and
        needs the attribute ``greater_is_better``.
    pos_label : label, optional
        Which of two classes precision, recall and the like are about; by default the rarer.
    threshold : "auto" or float, default="auto"
        Of two classes, the probability from which ``predict`` gives the positive one. "auto" is
        chosen on held-out rows for ``miss_cost``, or for a ``metric`` of "f1", "mcc", "accuracy"
        or "balanced_accuracy". Otherwise it is 0.5.
    miss_cost : float, optional
        What it costs to miss a positive row, if a false alarm costs 1.""",
        offset=OFFSET_DOCS,
        attributes="""oof_predictions_ : ndarray of shape (n_rows, n_members, n_classes)
        The members' held-out probabilities; NaN in rows that have none. Not in a model file.
    sharpness_ : float
        The power that calibrates the weighted mean of the probabilities; 1 leaves it as it is.
    classes_ : ndarray
        The labels, in order.
    pos_label_ : label or None
        The positive class; None if there are more than two.
    threshold_ : float or None
        For two classes, the threshold of ``predict``. Set it to use another, with no new fit.
    thresholds_ : Thresholds or None
        For two classes, the share flagged, precision and recall at several probabilities.""",
    )
    _rules: ClassVar[dict[str, Rule]] = {
        "threshold": one_of("auto") | real(0, 1),
        "miss_cost": real(0, closed="neither") | NONE,
    }

    metric: Any = "log_loss"
    pos_label: Any = None
    threshold: float | str = "auto"
    miss_cost: float | None = None

    def _complete_old_fit(self) -> None:
        self.loss_ = LogLoss(len(self.classes_))
        self.threshold_ = USUAL_THRESHOLD if len(self.classes_) == 2 else None

    @property
    def _positive(self) -> int | None:
        return None if self.pos_label_ is None else self.classes_.tolist().index(self.pos_label_)

    def _find_offsets(self) -> Offsets:
        return Offsets.find(self.schema_, None, self.offset_column, LogLoss(len(self.classes_)))

    def _goal(self, data: TrainingData) -> Goal:
        labels = self.classes_.tolist()
        totals = np.bincount(data.y, data.weights, len(labels))
        positive = positive_class(labels, totals, self.pos_label)
        self.pos_label_ = None if positive is None else labels[positive]
        metric = resolve_metric(self.metric, self.classes_, positive)
        self.loss_ = LogLoss(len(labels))
        goal = Goal(loss=self.loss_, metric=metric, offsets=self.offsets_)
        is_given = not isinstance(self.threshold, str)
        has_cost = self.miss_cost is not None
        if is_given and has_cost:
            raise ValueError("miss_cost chooses the threshold, so give only one of the two.")
        if positive is None:
            if is_given or has_cost:
                name = "threshold" if is_given else "miss_cost"
                raise ValueError(f"{name} is for two classes, but the target has {len(labels)}.")
            return goal
        if is_given:
            return replace(goal, metric=replace(metric, threshold=float(self.threshold)))
        if has_cost or (metric.reads == "labels" and metric.name not in _ONE_SIDED):
            return replace(goal, decision=Decision(metric, positive, self.miss_cost))
        return goal

    def _keep(self, outcome: Outcome, weighing: Weighing) -> list[str]:
        data = weighing.data
        validation = weighing.validation
        self.sharpness_ = cast(Temperature, outcome.correction).power
        self._calibrate(data, outcome.stack.held_out, validation.seed, validation.runner.n_threads)
        self.threshold_ = self.thresholds_ = None
        if (positive := self._positive) is None:
            return []
        self.threshold_ = USUAL_THRESHOLD if outcome.threshold is None else outcome.threshold
        self.thresholds_ = Thresholds.of(data, outcome.stack.held_out, positive, self.threshold_)
        caution = self.thresholds_ and self.thresholds_.caution()
        return [caution] if caution else []

    def _chosen_parameters(self) -> dict[str, Any]:
        return {"threshold": self.threshold_}

    def _describe(self) -> Description:
        node: Node = Output(self._blend(), Temperature(self.sharpness_))
        node = self.offsets_.shifting(node, self.loss_)
        if self.threshold_ is None or self.threshold_ == USUAL_THRESHOLD:
            return self._described_by("auto", node)
        real(0, 1).check("threshold_", self.threshold_)
        if (positive := self._positive) is None:
            raise ValueError("threshold_ is for two classes. Set it back to None.")
        label = Output(node, Threshold(positive, float(self.threshold_)))
        return self._described_by("auto", node, label=label)

    def predict(self, X: Any) -> np.ndarray:
        """Return each row's label: of two classes by ``threshold_``, and else the likeliest."""
        return self._description.predict(X)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the probability of each of ``classes_``, as (rows, classes)."""
        return self._description.output.outputs(X)
