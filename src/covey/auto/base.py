"""The fit that the automatic regressor and classifier share."""

import math
import numbers
import time as clock
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import Any, ClassVar, Self

import numpy as np
from threadpoolctl import threadpool_limits

from covey._parallel import resolve_jobs
from covey.auto.cross_validation import CrossValidation, Trial
from covey.auto.learners.base import Learner, UserLearner
from covey.auto.metric_weights import MetricCombiner
from covey.auto.recipe import EFFORTS, recipe
from covey.auto.reports import Reporting
from covey.auto.runners import FitRunner
from covey.auto.time_limit import affordable_folds, run_in_time
from covey.checks.new_rows import AsGiven
from covey.data.containers import take_optional
from covey.data.encode import encode_features
from covey.data.parameters import NONE, Rule, instance_of, one_of, real
from covey.data.training import TrainingData
from covey.data.warnings import counts_ignored
from covey.ensembles.stacking.score import assess_stack
from covey.ensembles.stacking.weights import Combiner
from covey.features.date_parts import DateParts
from covey.held_out.predictions import scored_rows, spread_out
from covey.held_out.temperature import best_power, temperature_scaling
from covey.inference.metrics import Metric
from covey.members.fitting import ESTIMATOR, inherit_tags, require_same_task, require_weights
from covey.model.description import Description, Member, describe
from covey.model.estimator import atomic_fit
from covey.model.nodes import Input, Node, Output, Sum, blend
from covey.model.operations import Temperature
from covey.resampling.folds import Fold
from covey.resampling.seeds import RandomState, resolve_seed
from covey.resampling.splits import folds_for, limit_folds, runs_forward

_FEWEST_FOLDS = 4
_ROWS_TO_SCORE = 50_000  # more would tell nothing new
_USABLE_TIME = 0.97  # of the limit: a fit that is told to stop takes a moment to do so
_TIME_FOR_A_COPY = 0.25  # of the limit


@dataclass(kw_only=True, eq=False, repr=False)
class Auto(Reporting):
    """Fits a recipe of members out of fold, and keeps the best weighted mean of them."""

    _rules: ClassVar[dict[str, Rule]] = {
        "effort": one_of(*EFFORTS),
        "time_limit": NONE | real(0, closed="neither"),
        "extra_estimators": NONE | instance_of("a list of (name, estimator) pairs", list, tuple),
    }

    effort: str = "balanced"
    time_limit: float | None = None
    metric: Any
    cv: Any = "auto"
    extra_estimators: list[tuple[str, Any]] | None = None
    n_jobs: int | None = None
    random_state: RandomState = None
    verbose: int = 0

    _calibrate: ClassVar[Any]  # from the subclass's mixin for intervals or sets

    @atomic_fit
    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, time: Any = None
    ) -> Self:
        """Fit the members on shared folds, then weigh, score and calibrate their stack.

        Parameters
        ----------
        X : table
            An array, data frame or sparse matrix. Text, dates and missing values are welcome.
        y : array-like of shape (n_rows,)
            The target.
        sample_weight : array-like of shape (n_rows,), optional
            Relative weights. Rows of weight zero are dropped.
        groups : array-like of shape (n_rows,), optional
            Rows of one group stay in one fold, so the score is that on new groups.
        time : array-like of shape (n_rows,), optional
            When each row happened. The score is then that on the future, from the past only.

        Returns
        -------
        self
        """
        deadline = clock.monotonic() + _USABLE_TIME * (self.time_limit or math.inf)
        seed = resolve_seed(self.random_state)
        n_threads = resolve_jobs(self.n_jobs)
        data = self._prepare(X, y, sample_weight, groups, time)
        weigh = partial(self._weigh, *self._objective(data))
        learners = self._learners(data)
        validation = self._plan(data, seed, n_threads)
        self._inspect(validation.data)
        # The matrices are small: BLAS's threads would only fight ours, and change the rounding.
        with threadpool_limits(1, "blas"), counts_ignored(bool(self.extra_estimators)):
            if self.time_limit is None:
                weigh(validation, trials := validation.run(learners))
            else:
                trials = run_in_time(validation, learners, partial(weigh, validation), deadline)
            chosen = {name: trials[name] for name in compress(self.member_names_, self.weights_)}
            self.members_ = validation.final_models(learners, chosen, deadline)
        self.params_ = {"cv": len(validation.folds), "random_state": seed}
        return self

    def _weigh(
        self,
        metric: Metric,
        combiner: Combiner,
        validation: CrossValidation,
        trials: dict[str, Trial],
    ) -> None:
        """Learn all that follows from the members' held-out predictions."""
        data = validation.data
        seed = validation.seed
        n_threads = validation.runner.n_threads
        names = tuple(trials)
        held_out = np.stack([t.held_out for t in trials.values()], axis=1)
        if callable(self.metric):
            combiner = MetricCombiner(**vars(combiner), metric=metric)
        calibrator = None if data.classes is None else temperature_scaling
        stack = assess_stack(held_out, names, data, metric, combiner, seed, n_threads, calibrator)
        if data.classes is not None:
            rows = scored_rows(held_out)
            blended = blend(held_out[rows], stack.weights)
            self.sharpness_ = best_power(blended, data.y[rows], take_optional(data.weights, rows))
        self._judge(data, stack, metric, seed, n_threads)
        self._calibrate(data, stack.held_out, seed, n_threads)
        self.member_names_ = names
        self.weights_ = stack.weights
        self.member_seconds_ = {name: trial.total_seconds for name, trial in trials.items()}
        self.cv_score_ = stack.score
        self.leaderboard_ = stack.leaderboard
        self.oof_predictions_ = spread_out(held_out, data.kept, data.n_given)

    def __sklearn_tags__(self) -> Any:
        extras = self.extra_estimators if isinstance(self.extra_estimators, list | tuple) else ()
        extras = [item[-1] for item in extras if isinstance(item, list | tuple) and item]
        return inherit_tags(super().__sklearn_tags__(), extras)

    def _objective(self, data: TrainingData) -> tuple[Metric, Combiner]:
        """Return the metric to report, and the loss that the weights minimise on its behalf."""
        raise NotImplementedError

    def _plan(self, data: TrainingData, seed: int, n_threads: int) -> CrossValidation:
        runner = FitRunner(n_threads)
        cv = self.cv
        is_auto = isinstance(cv, str) and cv == "auto"
        affordable = math.inf
        if is_auto:
            if self.time_limit is not None:
                affordable = affordable_folds(data, self.time_limit * runner.capacity)
            # Fewer, larger folds score more rows than as many of the effort's own would.
            cv = math.ceil(min(EFFORTS[self.effort].n_folds, max(_FEWEST_FOLDS, affordable)))
        is_number = isinstance(cv, numbers.Integral)
        if data.time is not None and not is_number:
            raise ValueError(f"With time, cv must be a number of folds, not {cv!r}.")
        folds = folds_for(cv, data, seed)
        if is_auto:
            folds = limit_folds(folds, min(affordable, len(folds) * _ROWS_TO_SCORE / data.n_rows))
        if not is_number and runs_forward(folds):
            data = replace(data, time=np.arange(data.n_rows))
        is_random = is_number and data.time is None
        return CrossValidation(data, folds, is_random, seed, runner, self.verbose)

    def _learners(self, data: TrainingData) -> dict[str, Learner]:
        learners = recipe(EFFORTS[self.effort], data, for_median=self.metric == "mae")
        for item in self.extra_estimators or ():
            if not (isinstance(item, list | tuple) and len(item) == 2 and isinstance(item[0], str)):
                raise ValueError(f"extra_estimators must hold (name, estimator), not {item!r}.")
            name, estimator = item
            if name in learners:
                raise ValueError(f"A member is already named {name!r}; choose another name.")
            ESTIMATOR.check(f"The extra estimator {name!r}", estimator)
            require_same_task(self, estimator)
            if data.weights is not None:
                require_weights(estimator)
            learners[name] = UserLearner(estimator)
        return learners

    def _members(self) -> list[Member]:
        """Return each fitted model, with its member's name and its share of the blend."""
        weights = dict(zip(self.member_names_, self.weights_, strict=True))
        users = self._user_names()
        steps = {True: (AsGiven(),), False: (DateParts(self.schema_),)}
        return [
            Member(name, model, weights[name] / len(models), steps=steps[name in users])
            for name, models in self.members_.items()
            for model in models
        ]

    def _describe(self) -> Description:
        classes = self._classes
        members = self._members()
        own = [member for member in members if member.name not in self._user_names()]
        users = [member for member in members if member.name in self._user_names()]
        children: list[Node] = [Input(member.node(classes), (), quiet=True) for member in users]
        weights = [member.weight for member in users]
        if own:  # they share their table
            nodes = [describe(member.model).outputs_for(classes) for member in own]
            mean = Sum(nodes, [member.weight for member in own], n_jobs=self.n_jobs)
            children.insert(0, Input(mean, own[0].steps))
            weights.insert(0, 1.0)
        blended = Sum(children, weights)
        if classes is None:
            return self._described_by("auto", blended)
        return self._described_by("auto", Output(blended, Temperature(self.sharpness_)))

    def _user_names(self) -> set[str]:
        return {name for name, _ in self.extra_estimators or ()}

    def _refit_without(self, data: TrainingData, fold: Fold, seed: int, anew: bool) -> Self:
        """Return a copy whose members are fitted as for one fold. A time limit may cut some."""
        rows = np.r_[fold.train, fold.test[:1]]
        n_threads = resolve_jobs(self.n_jobs)
        part = data.take(rows)
        part = part.encoded_as(encode_features(self.schema_, part.X, type(self).__name__))
        folds = [Fold(len(rows), np.array([len(fold.train)]))]
        validation = CrossValidation(part, folds, False, seed, FitRunner(n_threads), 0)
        end = clock.monotonic() + _TIME_FOR_A_COPY * (self.time_limit or math.inf) + 1
        learners = self._learners(data)
        names = self.member_names_
        weights = dict(zip(names, self.weights_, strict=True))
        members = {}
        for name in sorted(self.members_.keys() & learners.keys(), key=lambda n: (-weights[n], n)):
            if trial := validation.run_until(end, 1 + names.index(name), learners[name]):
                members[name] = (trial.models[0],)
        if not members:  # the first is cheap, and always has a result
            name, learner = next(iter(learners.items()))
            trial = validation.run_until(end, 0, learner)
            weights[name] = 1.0
            assert trial is not None
            members[name] = (trial.models[0],)
        twin = copy(self)
        shares = np.array([weights[name] * (name in members) for name in names])
        twin.members_ = members
        twin.weights_ = shares / shares.sum()
        twin.ranges_ = None
        return twin
