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
from covey.auto.cross_validation import CrossValidation, Trial, shared_steps
from covey.auto.learners.base import Learner, UserLearner
from covey.auto.metric_weights import MetricCombiner
from covey.auto.recipe import EFFORTS, recipe
from covey.auto.reports import Reporting
from covey.auto.runners import FitRunner
from covey.auto.schedule import Schedule, count_heats
from covey.auto.time_limit import affordable_folds
from covey.checks.new_rows import AsGiven
from covey.data.containers import as_table, take_optional
from covey.data.encode import encode_features
from covey.data.labels import column_labels, find_columns
from covey.data.parameters import NONE, Rule, instance_of, one_of, real
from covey.data.training import TrainingData
from covey.data.warnings import counts_ignored
from covey.ensembles.stacking.score import Assessment, assess_stack
from covey.ensembles.stacking.weights import Combiner
from covey.features.text_columns import find_text
from covey.held_out.bagging_gain import with_bagging_gain
from covey.held_out.predictions import scored_rows, spread_out
from covey.held_out.temperature import best_power, temperature_scaling
from covey.inference.metrics import Metric
from covey.members.fitting import ESTIMATOR, inherit_tags, require_same_task
from covey.members.routing import require_weights
from covey.model.description import Description, Member, describe
from covey.model.estimator import atomic_fit, set_schema
from covey.model.nodes import Input, Node, Output, Sum, blend
from covey.model.operations import Temperature
from covey.resampling.folds import Fold
from covey.resampling.seeds import RandomState, derive_seed, resolve_seed
from covey.resampling.splits import folds_for, limit_folds, overlapping_fold, runs_forward

_FEWEST_FOLDS = 4
_ROWS_TO_SCORE = 50_000  # more would tell nothing new
_USABLE_TIME = 0.97  # of the limit: a fit that is told to stop takes a moment to do so
_TIME_FOR_A_COPY = 0.25  # of the limit
_A_YEAR = 3e7


@dataclass(kw_only=True, eq=False, repr=False)
class Auto(Reporting):
    """Fits a recipe of members out of fold, and keeps the best weighted mean of them."""

    _rules: ClassVar[dict[str, Rule]] = {
        "effort": one_of(*EFFORTS),
        "time_limit": NONE | real(0, closed="neither"),
        "text_features": one_of("auto", None) | instance_of("a list of columns", list, tuple),
        "extra_estimators": NONE | instance_of("a list of (name, estimator) pairs", list, tuple),
    }

    effort: str = "balanced"
    time_limit: float | None = None
    metric: Any
    cv: Any = "auto"
    text_features: Any = "auto"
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
        data = self._read_training_rows(X, y, sample_weight, groups, time)
        metric, combiner = self._objective(data)
        learners = self._learners(data)
        validation = self._plan(data, seed, n_threads)
        self._inspect(validation.data)
        weigh = partial(self._weigh, metric, combiner, validation)
        # Members are compared on some rows before others are scored, which the user's own folds
        # may be meant to rule out.
        n_heats = count_heats(validation) if self._chooses_folds() and validation.echo else 0
        # The matrices are small: BLAS's threads would only fight ours, and change the rounding.
        with threadpool_limits(1, "blas"), counts_ignored(bool(self.extra_estimators)):
            trials = Schedule(validation, learners, combiner, weigh, n_heats, deadline).run()
            chosen = {name: trials[name] for name in compress(self.member_names_, self.weights_)}
            self.members_ = validation.final_models(learners, chosen, deadline)
        self.params_ = {
            "cv": len(validation.folds),
            "random_state": seed,
            "text_features": [self.schema_.column(at).name for at in self.text_positions_],
            "left_out": [name for name in learners if name not in trials],
        }
        return self

    def _read_training_rows(
        self, X: Any, y: Any, sample_weight: Any, groups: Any, time: Any
    ) -> TrainingData:
        """Check the arguments of a fit, and find the columns of text before they are encoded."""
        data = self._prepare(X, y, sample_weight, groups, time, encode=False)
        table = as_table(data.X)
        chosen = None
        if not (isinstance(self.text_features, str) and self.text_features == "auto"):
            chosen = find_columns(self.text_features or (), column_labels(table), "text_features")
        self.text_positions_, free = find_text(table, chosen)
        data = replace(data, free_text=free)
        set_schema(self, data.features.schema)
        return data

    def _chooses_folds(self) -> bool:
        return isinstance(self.cv, str) and self.cv == "auto"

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
        held_out = np.stack([trial.held_out() for trial in trials.values()], axis=1)
        if callable(self.metric):
            combiner = MetricCombiner(**vars(combiner), metric=metric)
        calibrator = None if data.classes is None else temperature_scaling
        stack = assess_stack(held_out, names, data, metric, combiner, seed, n_threads, calibrator)
        if data.classes is not None:
            rows = scored_rows(held_out)
            blended = blend(held_out[rows], stack.weights)
            self.sharpness_ = best_power(blended, data.y[rows], take_optional(data.weights, rows))
        stack = self._as_shipped(stack, metric, validation, trials, held_out)
        self._judge(data, stack, metric, seed, n_threads)
        self._calibrate(data, stack.held_out, seed, n_threads)
        self.member_names_ = names
        self.weights_ = stack.weights
        self.member_seconds_ = {name: trial.seconds for name, trial in trials.items()}
        self.cv_score_ = stack.score
        self.leaderboard_ = stack.leaderboard
        self.oof_predictions_ = spread_out(held_out, data.kept, data.n_given)

    def _as_shipped(
        self,
        stack: Assessment,
        metric: Metric,
        validation: CrossValidation,
        trials: dict[str, Trial],
        held_out: np.ndarray,
    ) -> Assessment:
        """Move the score from that of one fold's models to that of the mean of them all."""
        if validation.echo is None:
            return stack
        rows = validation.echo.test
        first = held_out[rows]
        second = first.copy()
        for at, trial in enumerate(trials.values()):
            if (echoed := trial.echoed()) is not None:
                second[:, at] = echoed
        if not len(scored := scored_rows(first)):
            return stack
        pair = [blend(each[scored], stack.weights) for each in (first, second)]
        if validation.data.classes is not None:
            pair = list(map(Temperature(self.sharpness_).apply, pair))
        score = with_bagging_gain(
            stack.score, metric, validation.data, rows[scored], pair, validation.n_fits
        )
        return replace(stack, score=score, leaderboard=replace(stack.leaderboard, stack=score))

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
        is_auto = self._chooses_folds()
        affordable = math.inf
        if is_auto:
            if self.time_limit is not None:
                affordable = affordable_folds(data, self.time_limit * runner.capacity)
            # Fewer, larger folds score more rows than as many of the effort's own would.
            wanted = EFFORTS[self.effort].folds_for(data.n_rows)
            cv = math.ceil(min(wanted, max(_FEWEST_FOLDS, affordable)))
            if data.time is None and data.n_rows > cv * _ROWS_TO_SCORE:
                # The folds' models are to predict, so they should miss no more rows than they must.
                cv = max(cv, min(data.n_rows // _ROWS_TO_SCORE, data.n_units))
        is_number = isinstance(cv, numbers.Integral)
        if data.time is not None and not is_number:
            raise ValueError(f"With time, cv must be a number of folds, not {cv!r}.")
        folds = folds_for(cv, data, seed)
        n_folds = len(folds)
        if is_auto:
            folds = limit_folds(folds, min(affordable, len(folds) * _ROWS_TO_SCORE / data.n_rows))
        if not is_number and runs_forward(folds):
            data = replace(data, time=np.arange(data.n_rows))
        is_random = is_number and data.time is None
        echo = None
        # With fewer folds, each of their models would miss too many rows to predict.
        if is_random and n_folds >= _FEWEST_FOLDS:
            echo = overlapping_fold(folds, data, derive_seed(seed, 0))
        return CrossValidation(
            data, folds, is_random, seed, runner, self.verbose, echo, self.text_positions_
        )

    def _learners(self, data: TrainingData) -> dict[str, Learner]:
        learners = recipe(
            EFFORTS[self.effort], data, self.metric == "mae", bool(self.text_positions_)
        )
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
        steps = {True: (AsGiven(),), False: shared_steps(self.schema_, self.text_positions_)}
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
        # The recipe must see the columns as the fit did, or it would lack the members for text.
        free = tuple(at for at in self.text_positions_ if self.schema_.column(at).kind == "text")
        features = encode_features(self.schema_, data.X, type(self).__name__)
        learners = self._learners(replace(data, free_text=free).encoded_as(features))
        part = data.take(rows).encoded_as(features.take(rows))
        folds = [Fold(len(rows), np.array([len(fold.train)]))]
        validation = CrossValidation(
            part, folds, False, seed, FitRunner(n_threads), text_positions=self.text_positions_
        )
        # Always finite, since only then does a fold keep its model.
        end = clock.monotonic() + _TIME_FOR_A_COPY * (self.time_limit or _A_YEAR) + 1
        names = self.member_names_
        weights = dict(zip(names, self.weights_, strict=True))
        members = {}
        for name in sorted(self.members_.keys() & learners.keys(), key=lambda n: (-weights[n], n)):
            for fits in validation.run(
                {1 + names.index(name): learners[name]}, range(1), end
            ).values():
                members[name] = Trial(fits, None).models
        if not members:  # the first is cheap, and always has a result
            name, learner = next(iter(learners.items()))
            members[name] = Trial(validation.run({0: learner}, range(1), end)[0], None).models
            weights[name] = 1.0
            names = tuple(weights)  # it may have lost its heats
        twin = copy(self)
        shares = np.array([weights[name] * (name in members) for name in names])
        twin.member_names_ = names
        twin.members_ = members
        twin.weights_ = shares / shares.sum()
        twin.ranges_ = None
        return twin
