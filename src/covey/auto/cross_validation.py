"""Held-out predictions from every member, for as long as there is time."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from covey._cluster import Shared
from covey._deadline import finishing_by, is_overdue
from covey.auto.learners.base import (
    SHORT_ROWS,
    Fitted,
    ForestLearner,
    Learner,
    NoTimeError,
    UserLearner,
)
from covey.auto.runners import FitRunner, MemberJob
from covey.data.containers import take_rows
from covey.data.features import NewRows
from covey.data.schema import Schema
from covey.data.training import TrainingData
from covey.features.date_parts import DateParts
from covey.features.step import Step, read_through
from covey.features.tokens import Tokenize
from covey.held_out.cross_fit import CrossFit, FoldFit, cross_fit
from covey.members.jobs import reporting, timed
from covey.model.description import outputs
from covey.resampling.folds import Fold
from covey.resampling.seeds import member_seed

Result = TypeVar("Result")

_SHARE_A_MEMBER = 0.6  # of the time that is left, so that those after it get a turn
_MOST_REFITS = 6
_REFIT_COST = 1.3  # at least, in fits of one fold


class Trial(NamedTuple):
    """A member's fits, whose models are `Fitted`. One of them may be that of the ``echo`` fold."""

    fits: list[FoldFit]
    echo: Fold | None

    @property
    def models(self) -> tuple[Any, ...]:
        """Each fit's model."""
        return tuple(fit.model.model for fit in self.fits)

    @property
    def slowest(self) -> float:
        """The seconds of its slowest fit."""
        return max(fit.seconds for fit in self.fits)

    @property
    def seconds(self) -> float:
        """The seconds of all its fits."""
        return sum(fit.seconds for fit in self.fits)

    def held_out(self) -> np.ndarray:
        """Return its prediction for each row; NaN in rows that it did not hold out."""
        return CrossFit([fit for fit in self.fits if fit.fold is not self.echo], True).predictions()

    def echoed(self) -> np.ndarray | None:
        """Return another model's predictions for the echo fold's rows, if it has such a model."""
        return next((fit.outputs for fit in self.fits if fit.fold is self.echo), None)


@dataclass(frozen=True)
class CrossValidation:
    """One table and its folds. Every ``end`` is a moment on the clock of `time.monotonic`.

    Attributes
    ----------
    data : TrainingData
    folds : sequence of Fold
    is_random : bool
        Whether the folds are merely random, so that a forest may hold rows out by itself.
    echo : Fold or None
        If given, the folds' models are to predict together. This further fold tests rows that the
        others have tested, and so shows how much the mean of models gains over one.
    text_positions : tuple of int
        The columns whose words are read.
    unlearnt : tuple of int
        Those that our own members see as blank.
    """

    data: TrainingData
    folds: Sequence[Fold]
    is_random: bool
    seed: int
    runner: FitRunner
    verbose: int = 0
    echo: Fold | None = None
    text_positions: tuple[int, ...] = ()
    unlearnt: tuple[int, ...] = ()

    @property
    def n_fits(self) -> int:
        """The number of folds, the echo included."""
        return len(self.folds) + (self.echo is not None)

    def run(
        self, learners: dict[int, Learner], numbers: range, end: float = math.inf, title: str = ""
    ) -> dict[int, list[FoldFit]]:
        """Fit the members at these positions on the folds of these ``numbers``, in one queue.

        Fits are cut short where they exceed their share of the time. A member that cannot make
        them all by ``end`` is left out, except for the very first, which makes at least one.
        """
        jobs = [job for member in learners.items() for job in self._jobs(*member, numbers)]
        start = time.monotonic()
        n_abreast = self.runner.fits_abreast(len(jobs), len(numbers), jobs[0].is_users)
        a_turn = _SHARE_A_MEMBER * (end - start) / math.ceil(len(jobs) / n_abreast)
        jobs = [
            replace(job, deadline=start + a_turn * (1 + index // n_abreast), end=end)
            for index, job in enumerate(jobs)
        ]
        # On a cluster, each worker goes by the fits that it has seen.
        seconds: dict[int, list[float]] = {position: [] for position in learners}

        def hold_out(job: MemberJob, n_threads: int) -> tuple[Fitted, np.ndarray] | None:
            is_needed = job.member == 0 and job.number == 0
            if not (is_needed or job.has_time_for(min(seconds[job.member], default=0))):
                return None
            result, spent = timed(self._hold_out, job, n_threads)
            if result is None:
                return None
            seconds[job.member].append(spent)
            if end == math.inf and not self._is_bagged(job.learner):
                return result[0]._replace(model=None), result[1]
            return result

        crossed = cross_fit(hold_out, jobs, partial(self._map, title=title))
        return {at: own.fits for at, own in crossed.items() if at == 0 or own.is_complete}

    def final_models(
        self, learners: dict[str, Learner], trials: dict[str, Trial], end: float
    ) -> dict[str, tuple[Any, ...]]:
        """Return for each trial the models whose mean is to predict.

        Those are the folds' models, or one of all the rows, or on a short table some of each. If no
        fit on all rows is finished by ``end``, the folds' models stand in or, where they run
        forward in time, the latest of them.
        """
        names = list(learners)
        # The slowest go first, so that the threads finish together.
        by_cost = sorted(trials, key=lambda name: -trials[name].slowest)
        refits = [(name, at) for name in by_cost for at in self._refits(learners[name])]
        seconds = [trials[name].slowest for name, _ in refits]
        n_abreast = self.runner.fits_abreast(len(seconds), len(self.folds))
        a_pass = max([*seconds, sum(seconds) / n_abreast, 1e-9])
        n_fits = (end - time.monotonic()) / (_REFIT_COST * a_pass)
        jobs = []
        for name, number in refits:
            tuned = [fit.model.tuned for fit in trials[name].fits]
            learner = learners[name].within(n_fits).settled(tuned)
            jobs.append(
                MemberJob(names.index(name), self._whole, learner, number, deadline=end, end=end)
            )
        jobs.sort(key=lambda job: job.is_users)
        costs = {names.index(name): _REFIT_COST * trials[name].slowest for name in by_cost}

        def refit(job: MemberJob, n_threads: int) -> Fitted | None:
            if not job.has_time_for(costs[job.member]):
                return None
            with finishing_by(job.deadline), suppress(NoTimeError):
                fit = job.learner.fit(*self._inputs(job), n_threads)
                return None if is_overdue() else fit
            return None

        stand_ins = slice(None) if self.data.time is None else slice(-1, None)
        models = {name: trial.models[stand_ins] for name, trial in trials.items()}
        for job, fit in zip(jobs, self._map(refit, jobs, "Fitting on all rows"), strict=True):
            if fit is not None:
                name = names[job.member]
                others = models[name] if self._is_bagged(job.learner) else ()
                models[name] = (*others, fit.model)
        return models

    def is_out_of_bag(self, learner: Learner) -> bool:
        """Tell whether a member needs no folds, but for any that are to show its worth."""
        return self.is_random and isinstance(learner, ForestLearner)

    @cached_property
    def encoded(self) -> TrainingData:
        """The rows as our own members read them."""
        rows = NewRows(self.data.features, self.data.X)
        steps = shared_steps(rows.schema, self.text_positions)
        return replace(self.data, X=read_through(steps, rows).blanked(self.unlearnt))

    @cached_property
    def _whole(self) -> Fold:
        """The fold of a fit on all rows. A forest predicts them all too, out of bag."""
        rows = np.arange(self.data.n_rows)
        return Fold(len(rows), rows, rows)

    @cached_property
    def _shared(self) -> Shared:
        # A cluster's workers encode the table themselves, but tokens are worth sending.
        tokens = [self.encoded] if self.text_positions else []
        return Shared(self.data, *tokens, self._whole, *self._all_folds)

    @property
    def _all_folds(self) -> list[Fold]:
        return [*self.folds, *([] if self.echo is None else [self.echo])]

    def _is_bagged(self, learner: Learner) -> bool:
        """Tell whether the models of a member's trial are to predict."""
        return (self.echo is not None and learner.gains_by_bagging) or self.is_out_of_bag(learner)

    def _refits(self, learner: Learner) -> Sequence[int | None]:
        """Return the numbers of a member's fits on all rows, each of which has its own seed."""
        if not self._is_bagged(learner):
            return [None]
        if self.data.n_rows > SHORT_ROWS or self.is_out_of_bag(learner):
            return []
        # Here the rows that a fold lacks are missed, and the score's interval is wide anyway.
        return range(self.n_fits, self.n_fits + min(_MOST_REFITS, self.n_fits // 2))

    def _jobs(self, position: int, learner: Learner, numbers: range) -> list[MemberJob]:
        if isinstance(learner, ForestLearner) and self.is_random:
            if numbers.stop == self.n_fits:
                return [MemberJob(position, self._whole, learner)]
            learner = learner.for_heats()
        if isinstance(learner, UserLearner):  # it is not bagged, and may be dear
            numbers = range(numbers.start, min(numbers.stop, len(self.folds)))
        return [MemberJob(position, self._all_folds[at], learner, at) for at in numbers]

    def _map(
        self, function: Callable[[MemberJob, int], Result], jobs: list[MemberJob], title: str = ""
    ) -> Iterable[Result]:
        results = self.runner.map(function, jobs, self.n_fits, self._shared)
        return reporting(results, len(jobs), title, self.verbose if title and jobs else 0)

    def _inputs(self, job: MemberJob) -> tuple[TrainingData, int]:
        data = self.encoded
        if isinstance(job.learner, UserLearner):  # its settings may count or name the columns
            data = self.data.encoded() if job.learner.reads_features() else self.data
            if steps := job.learner.steps():
                data = replace(data, X=read_through(steps, data.X), free_text=())
        return data, member_seed(self.seed, job.member, 0 if job.number is None else job.number + 1)

    def _hold_out(self, job: MemberJob, n_threads: int) -> tuple[Fitted, np.ndarray] | None:
        data, seed = self._inputs(job)
        with finishing_by(job.deadline), suppress(NoTimeError):
            if job.number is None:
                assert isinstance(job.learner, ForestLearner)
                return job.learner.fit_out_of_bag(data, seed, n_threads)
            fit = job.learner.fit(data.take(job.fold.train), seed, n_threads)
            return fit, outputs(fit.model, take_rows(data.X, job.fold.test), data.classes)
        return None


def shared_steps(schema: Schema, text_positions: tuple[int, ...]) -> tuple[Step, ...]:
    """Return the steps that learn nothing, through which all our own members read the rows."""
    return Tokenize(text_positions), DateParts(schema)
