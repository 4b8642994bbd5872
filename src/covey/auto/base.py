"""The fit that the automatic regressor and classifier share."""

import math
import numbers
import time as clock
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import Any, ClassVar, Self

import numpy as np
from threadpoolctl import threadpool_limits

from covey._cluster import cluster_threads
from covey._parallel import resolve_jobs
from covey.auto.cross_validation import CrossValidation, Trial, enough_folds, shared_folds
from covey.auto.learners.base import Learner, MemberInput, UserLearner, predict
from covey.auto.metric_weights import MetricCombiner
from covey.auto.recipe import EFFORTS, recipe
from covey.auto.reports import Reporting
from covey.auto.time_limit import affordable_folds, run_in_time
from covey.data.containers import take_optional
from covey.data.parameters import NONE, Rule, instance_of, one_of, real
from covey.data.training import TrainingData
from covey.data.warnings import counts_ignored
from covey.ensembles.stacking.score import assess_stack
from covey.ensembles.stacking.weights import Combiner, blend
from covey.features.date_parts import with_date_parts
from covey.held_out.out_of_fold import runs_forward
from covey.held_out.predictions import scored_rows, spread_out
from covey.held_out.temperature import best_power, sharpened, sharpener
from covey.inference.metrics import Metric
from covey.members.fitting import ESTIMATOR, inherit_tags, require_same_task, require_weights
from covey.members.jobs import ask_members
from covey.model.estimator import atomic_fit
from covey.resampling.folds import Fold
from covey.resampling.seeds import RandomState, resolve_seed

_FEWEST_FOLDS = 4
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
        n_threads = validation.n_threads
        names = tuple(trials)
        held_out = np.stack([t.held_out for t in trials.values()], axis=1)
        if callable(self.metric):
            combiner = MetricCombiner(**vars(combiner), metric=metric)
        calibrator = None if data.classes is None else sharpener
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
        guests = [item[-1] for item in extras if isinstance(item, list | tuple) and item]
        return inherit_tags(super().__sklearn_tags__(), guests)

    def _objective(self, data: TrainingData) -> tuple[Metric, Combiner]:
        """Return the metric to report, and the loss that the weights minimise on its behalf."""
        raise NotImplementedError

    def _plan(self, data: TrainingData, seed: int, n_threads: int) -> CrossValidation:
        is_auto = isinstance(self.cv, str) and self.cv == "auto"
        cv = self.cv
        affordable = math.inf
        if is_auto:
            if (limit := self.time_limit) is not None:
                affordable = affordable_folds(data, limit * (cluster_threads() or n_threads))
            # Fewer, larger folds score more rows than as many of the effort's own would.
            cv = math.ceil(min(EFFORTS[self.effort].n_folds, max(_FEWEST_FOLDS, affordable)))
        folds = shared_folds(cv, data, seed)
        is_number = isinstance(cv, numbers.Integral)
        if is_auto:
            folds = enough_folds(folds, data.n_rows, affordable)
        if not is_number and runs_forward(folds):
            data = replace(data, time=np.arange(data.n_rows))
        is_random = is_number and data.time is None
        return CrossValidation(data, folds, is_random, seed, n_threads, self.verbose)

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

    def _weighted_models(self) -> Iterator[tuple[str, float, Any]]:
        """Yield each fitted model with its member's name and its share of the blend."""
        weights = dict(zip(self.member_names_, self.weights_, strict=True))
        for name, models in self.members_.items():
            yield from ((name, weights[name] / len(models), model) for model in models)

    def _blend(self, X: Any) -> np.ndarray:
        """Return the weighted mean of the members' outputs, each the mean of its models'."""
        features = self._read(X)
        rows = MemberInput(with_date_parts(features), features.table)
        classes = getattr(self, "classes_", None)
        shares = [(share, model) for _, share, model in self._weighted_models()]

        def ask(share: tuple[float, Any]) -> np.ndarray:
            return share[0] * predict(share[1], rows, classes)

        with counts_ignored(bool(self.extra_estimators)):
            blended = np.asarray(sum(ask_members(ask, shares, rows.features, self.n_jobs)))
        return blended if classes is None else sharpened(blended, self.sharpness_)

    def _fitted_without(self, data: TrainingData, fold: Fold, seed: int) -> Self:
        """Return a copy whose members are fitted as for one fold. A time limit may cut some."""
        rows = np.r_[fold.train, fold.test[:1]]
        n_threads = resolve_jobs(self.n_jobs)
        part = data.take(rows)
        vars(part)["features"] = self._encode(part.X)  # the model's own columns and categories
        folds = [Fold(len(rows), np.array([len(fold.train)]))]
        validation = CrossValidation(part, folds, False, seed, n_threads, 0)
        end = clock.monotonic() + _TIME_FOR_A_COPY * (self.time_limit or math.inf) + 1
        learners = self._learners(data)
        names = self.member_names_
        weights = dict(zip(names, self.weights_, strict=True))
        members = {}
        for name in sorted(self.members_.keys() & learners.keys(), key=lambda n: (-weights[n], n)):
            if trial := validation.run_until(end, 1 + names.index(name), learners[name]):
                members[name] = (trial.fits[0].model,)
        if not members:  # the first is cheap, and always has a result
            name, learner = next(iter(learners.items()))
            trial = validation.run_until(end, 0, learner)
            weights[name] = 1.0
            assert trial is not None
            members[name] = (trial.fits[0].model,)
        twin = copy(self)
        shares = np.array([weights[name] * (name in members) for name in names])
        twin.__dict__.update(members_=members, weights_=shares / shares.sum(), ranges_=None)
        return twin
