"""Held-out predictions from every member, for as long as there is time."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from covey._cluster import Shared
from covey._deadline import finishing_by, is_overdue
from covey.auto.learners.base import Fitted, ForestLearner, Learner, NoTimeError, UserLearner
from covey.auto.runners import FitRunner, MemberJob
from covey.data.containers import take_rows
from covey.data.training import TrainingData
from covey.features.date_parts import with_date_parts
from covey.held_out.cross_fit import CrossFit, cross_fit
from covey.members.jobs import reporting, timed
from covey.model.description import outputs
from covey.resampling.folds import Fold
from covey.resampling.seeds import member_seed

Result = TypeVar("Result")

_SHARE_A_MEMBER = 0.6  # of the time that is left, so that those after it get a turn
_REFIT_COST = 1.3  # at least, in fits of one fold


class Trial(NamedTuple):
    """A member's fits, and its prediction for each row; NaN in rows that it did not hold out.

    ``seconds`` is the time that its slowest fit took, and ``total_seconds`` that of all.
    """

    models: tuple[Any, ...]
    tuned: tuple[float, ...]
    held_out: np.ndarray
    seconds: float
    total_seconds: float

    @classmethod
    def of(cls, crossed: CrossFit) -> Self:
        """Sum up a member's fits, whose models are `Fitted`."""
        models, tuned = zip(*crossed.models, strict=True)
        slowest = max(fit.seconds for fit in crossed.fits)
        return cls(models, tuned, crossed.predictions(), slowest, crossed.seconds)


@dataclass(frozen=True)
class CrossValidation:
    """One table and its folds.

    If the folds are merely random, ``out_of_bag`` lets a forest hold rows out by itself, in one
    fit. Every ``end`` is a moment on the clock of `time.monotonic`.
    """

    data: TrainingData
    folds: Sequence[Fold]
    out_of_bag: bool
    seed: int
    runner: FitRunner
    verbose: int

    def run(self, learners: dict[str, Learner]) -> dict[str, Trial]:
        """Return each member's trial. All the fits share one queue, so no thread waits."""
        jobs = [job for member in enumerate(learners.values()) for job in self._jobs(*member)]

        def hold_out(job: MemberJob, n_threads: int) -> tuple[Fitted, np.ndarray] | None:
            result = self._hold_out(job, n_threads)
            if result is None or job.number is None:
                return result
            return result[0]._replace(model=None), result[1]  # it will be fitted again

        crossed = cross_fit(hold_out, jobs, partial(self._map, title="Fitting members"))
        return dict(zip(learners, map(Trial.of, crossed.values()), strict=True))

    def run_until(self, end: float, position: int, learner: Learner) -> Trial | None:
        """Return one member's trial, with its fits cut short where they exceed their share.

        A member that cannot fit all folds by ``end`` has none. The first member always has one,
        if only of a single fold.
        """
        return self.run_together(end, {position: learner})[0]

    def run_together(self, end: float, learners: dict[int, Learner]) -> list[Trial | None]:
        """Do as `run_until` does for the members at these positions, all at once."""
        jobs = [job for member in learners.items() for job in self._jobs(*member)]
        start = time.monotonic()
        n_abreast = self.runner.fits_abreast(len(jobs), len(self.folds), jobs[0].is_users)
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
            if result is not None:
                seconds[job.member].append(spent)
            return result

        return [
            Trial.of(crossed) if position == 0 or crossed.is_complete else None
            for position, crossed in cross_fit(hold_out, jobs, self._map).items()
        ]

    def final_models(
        self, learners: dict[str, Learner], trials: dict[str, Trial], end: float
    ) -> dict[str, tuple[Any, ...]]:
        """Return for each trial the models whose mean is to predict.

        That is one model of all the rows. If it is not finished by ``end``, it is the folds'
        models or, where they run forward in time, the latest of them.
        """
        names = list(learners)
        # The slowest go first, so that the threads finish together.
        by_cost = sorted(trials, key=lambda name: -trials[name].seconds)
        by_cost = [name for name in by_cost if not self._needs_no_folds(learners[name])]
        seconds = [trials[name].seconds for name in by_cost]
        n_abreast = self.runner.fits_abreast(len(seconds), len(self.folds))
        a_pass = max([*seconds, sum(seconds) / n_abreast, 1e-9])
        n_fits = (end - time.monotonic()) / (_REFIT_COST * a_pass)
        jobs = []
        for name in by_cost:
            learner = learners[name].within(n_fits).settled(trials[name].tuned)
            jobs.append(MemberJob(names.index(name), self._whole, learner, deadline=end, end=end))
        jobs.sort(key=lambda job: job.is_users)
        costs = {names.index(name): _REFIT_COST * trials[name].seconds for name in by_cost}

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
                models[names[job.member]] = (fit.model,)
        return models

    @cached_property
    def _encoded(self) -> TrainingData:
        return replace(self.data, X=with_date_parts(self.data.features))

    @cached_property
    def _whole(self) -> Fold:
        """The fold of a fit on all rows. A forest predicts them all too, out of bag."""
        rows = np.arange(self.data.n_rows)
        return Fold(len(rows), rows, rows)

    @cached_property
    def _shared(self) -> Shared:
        return Shared(self.data, self._whole, *self.folds)

    def _jobs(self, position: int, learner: Learner) -> list[MemberJob]:
        if self._needs_no_folds(learner):
            return [MemberJob(position, self._whole, learner)]
        return [MemberJob(position, fold, learner, at) for at, fold in enumerate(self.folds)]

    def _map(
        self, function: Callable[[MemberJob, int], Result], jobs: list[MemberJob], title: str = ""
    ) -> Iterable[Result]:
        results = self.runner.map(function, jobs, len(self.folds), self._shared)
        return reporting(results, len(jobs), title, self.verbose if title else 0)

    def _needs_no_folds(self, learner: Learner) -> bool:
        return self.out_of_bag and isinstance(learner, ForestLearner)

    def _inputs(self, job: MemberJob) -> tuple[TrainingData, int]:
        data = self._encoded
        if isinstance(job.learner, UserLearner):  # its settings may count or name the columns
            data = self.data.encoded() if job.learner.reads_features() else self.data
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
