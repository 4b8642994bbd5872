"""The fit that the automatic regressor and classifier share."""

import math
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
from covey.auto.extras import monotone_only, user_learners
from covey.auto.goal import Goal
from covey.auto.heats import count_heats
from covey.auto.learners.base import Learner, UserLearner
from covey.auto.plan import is_open, plan_folds
from covey.auto.recipe import EFFORTS, recipe
from covey.auto.reports import Reporting
from covey.auto.runners import FitRunner
from covey.auto.schedule import Schedule
from covey.auto.weighing import Outcome, Weighing
from covey.checks.new_rows import AsGiven
from covey.data.containers import as_table
from covey.data.directions import read_directions
from covey.data.encode import encode_features
from covey.data.labels import column_labels, find_columns
from covey.data.parameters import NONE, Rule, instance_of, one_of, real
from covey.data.training import TrainingData
from covey.data.warnings import counts_ignored
from covey.features.date_parts import date_sources
from covey.features.text_columns import find_text
from covey.held_out.predictions import spread_out
from covey.members.fitting import inherit_tags
from covey.model.description import Member, describe
from covey.model.estimator import atomic_fit, set_schema
from covey.model.nodes import Input, Node, Sum
from covey.objectives.offsets import Offsets, without_offset
from covey.resampling.folds import Fold
from covey.resampling.seeds import RandomState, resolve_seed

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
    offset_column: Any = None
    monotonic_cst: Any = None
    n_jobs: int | None = None
    random_state: RandomState = None
    verbose: int = 0

    offsets_ = Offsets()  # as in the pickles of releases that had none

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "members_" in state:
            complete_old_fit(self)

    def _complete_old_fit(self) -> None:
        raise NotImplementedError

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
        self.offsets_ = self._find_offsets()
        self.offsets_.require_rising(self._directions)
        data = self.offsets_.attached_to(data)
        goal = self._goal(data)
        rates = without_offset(data, self.loss_)
        learners, not_monotone = self._learners(rates)
        budget = EFFORTS[self.effort]
        plan = plan_folds(self.cv, rates, budget, self.time_limit, FitRunner(n_threads), seed)
        validation = self._set_up(plan)
        data = data.with_values(time=validation.data.time)
        self._inspect(data, self.offsets_.positions)
        weigh = partial(self._weigh, Weighing(goal, data, validation))
        # Members are compared on some rows before others are scored, which the user's own folds
        # may be meant to rule out.
        has_heats = is_open(self.cv) and validation.echo is not None
        # A quantile rests on the few rows of a tail.
        on_few_rows = budget.has_short_heats and not goal.is_for_quantile
        n_heats = count_heats(validation, on_few_rows) if has_heats else 0
        # The matrices are small: BLAS's threads would only fight ours, and change the rounding.
        with threadpool_limits(1, "blas"), counts_ignored(bool(self.extra_estimators)):
            trials = Schedule(validation, learners, goal.combiner, weigh, n_heats, deadline).run()
            chosen = {name: trials[name] for name in compress(self.member_names_, self.weights_)}
            self.members_ = validation.final_models(learners, chosen, deadline)
            self._finish(data, seed, deadline)
        self.params_ = {
            "cv": len(validation.folds),
            "random_state": seed,
            "text_features": [self.schema_.column(at).name for at in self.text_positions_],
            "left_out": [name for name in learners if name not in trials] + not_monotone,
            "not_monotone": not_monotone,
            **self._chosen_parameters(),
        }
        return self

    def _find_offsets(self) -> Offsets:
        """Return the columns that are not learnt from."""
        raise NotImplementedError

    def _goal(self, data: TrainingData) -> Goal:
        """Check the target against the parameters, set ``loss_``, and return the aim."""
        raise NotImplementedError

    def _keep(self, outcome: Outcome, weighing: Weighing) -> list[str]:
        """Keep what only this task has of a weighed stack, and return any cautions."""
        raise NotImplementedError

    def _finish(self, data: TrainingData, seed: int, deadline: float) -> None:
        """Do what needs the final members."""

    def _chosen_parameters(self) -> dict[str, Any]:
        """Return what this task's own "auto" parameters became."""
        raise NotImplementedError

    @property
    def _directions(self) -> np.ndarray | None:
        return read_directions(self.monotonic_cst, self.schema_, self._classes)

    @property
    def _unlearnt(self) -> tuple[int, ...]:
        """The columns to blank: offsets, and a constrained date's parts, which rise and fall."""
        if (directions := self._directions) is None:
            return self.offsets_.positions
        constrained = np.flatnonzero(directions[date_sources(self.schema_)])
        parts = constrained[constrained >= self.n_features_in_]
        return (*self.offsets_.positions, *parts.tolist())

    def _set_up(self, validation: CrossValidation) -> CrossValidation:
        return replace(
            validation,
            verbose=self.verbose,
            text_positions=self.text_positions_,
            unlearnt=self._unlearnt,
        )

    def _weigh(self, weighing: Weighing, trials: dict[str, Trial]) -> None:
        """Learn all that follows from the members' held-out predictions."""
        data = weighing.data
        outcome = weighing.run(trials)
        self._judge(outcome, self._keep(outcome, weighing))
        self.member_names_ = tuple(trials)
        self.weights_ = outcome.stack.weights
        self.member_seconds_ = {name: trial.seconds for name, trial in trials.items()}
        self.cv_score_ = outcome.stack.score
        self.leaderboard_ = outcome.stack.leaderboard
        self.oof_predictions_ = spread_out(outcome.members, data.kept, data.n_given)

    def _learners(self, data: TrainingData) -> tuple[dict[str, Learner], list[str]]:
        """Return the members to try, and the names of those that the constraints rule out."""
        budget = EFFORTS[self.effort]
        learners = recipe(budget, data, self.loss_, bool(self.text_positions_), self._unlearnt)
        extras = user_learners(
            self, self.extra_estimators or (), data, learners, self._user_columns
        )
        if (directions := self._directions) is None:
            return learners | extras, []
        kept = {name: one.constrained(directions) for name, one in learners.items()}
        kept |= monotone_only(extras, directions, self.schema_)
        not_monotone = [name for name, learner in kept.items() if learner is None]
        return {name: learner for name, learner in kept.items() if learner}, not_monotone

    @property
    def _user_columns(self) -> np.ndarray | None:
        """The columns that the extra estimators get, if not all."""
        if not self.offsets_.positions:
            return None
        return np.delete(np.arange(self.n_features_in_), self.offsets_.positions)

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

    def __sklearn_tags__(self) -> Any:
        extras = self.extra_estimators if isinstance(self.extra_estimators, list | tuple) else ()
        extras = [item[-1] for item in extras if isinstance(item, list | tuple) and item]
        return inherit_tags(super().__sklearn_tags__(), extras)

    def _members(self) -> list[Member]:
        """Return each fitted model, with its member's name and its share of the blend."""
        weights = dict(zip(self.member_names_, self.weights_, strict=True))
        users = self._user_names()
        as_given = AsGiven(), *UserLearner(None, self._user_columns).steps()
        steps = {True: as_given, False: shared_steps(self.schema_, self.text_positions_)}
        return [
            Member(name, model, weights[name] / len(models), steps=steps[name in users])
            for name, models in self.members_.items()
            for model in models
        ]

    def _blend(self) -> Node:
        """Return the node of the members' weighted mean."""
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
        return Sum(children, weights)

    def _user_names(self) -> set[str]:
        return {name for name, _ in self.extra_estimators or ()}

    def _refit_without(self, data: TrainingData, fold: Fold, seed: int, anew: bool) -> Self:
        """Return a copy whose members are fitted as for one fold. A time limit may cut some."""
        rows = np.r_[fold.train, fold.test[:1]]
        n_threads = resolve_jobs(self.n_jobs)
        # The recipe must see the columns as the fit did, or it would lack the members for text.
        free = tuple(at for at in self.text_positions_ if self.schema_.column(at).kind == "text")
        features = encode_features(self.schema_, data.X, type(self).__name__)
        data = replace(data, free_text=free).encoded_as(features)
        data = without_offset(self.offsets_.attached_to(data), self.loss_)
        learners = self._learners(data)[0]
        part = data.take(rows).encoded_as(features.take(rows))
        folds = [Fold(len(rows), np.array([len(fold.train)]))]
        validation = self._set_up(CrossValidation(part, folds, False, seed, FitRunner(n_threads)))
        validation = replace(validation, verbose=0)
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


def complete_old_fit(auto: Auto) -> None:
    """Give a model from release 0.1 the attributes that a fit now leaves."""
    if "loss_" not in vars(auto):
        auto._complete_old_fit()
