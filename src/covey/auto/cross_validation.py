"""Held-out predictions from every member, for as long as there is time."""

import math
import numbers
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain, groupby
from typing import Any, NamedTuple, TypeVar

import numpy as np

from covey._cluster import Shared, cluster_threads
from covey._deadline import finishing_by, is_overdue
from covey._parallel import resolve_jobs, thread_map
from covey.auto.learners.base import (
    Fitted,
    ForestLearner,
    Learner,
    MemberInput,
    NoTimeError,
    UserLearner,
    predict,
)
from covey.data.training import TrainingData
from covey.features.date_parts import with_date_parts
from covey.held_out.out_of_fold import folds_for
from covey.members.jobs import reporting
from covey.resampling.folds import Fold, make_folds
from covey.resampling.seeds import member_seed

Result = TypeVar("Result")

_SHARE_A_MEMBER = 0.6  # of the time that is left, so that those after it get a turn
_ROWS_TO_SCORE = 50_000
_REFIT_COST = 1.3  # at least, in fits of one fold


class Trial(NamedTuple):
    """A member's fits, and its prediction for each row; NaN in rows that it did not hold out.

    ``seconds`` is the time that its slowest fit took, and ``total_seconds`` that of all.
    """

    fits: tuple[Fitted, ...]
    held_out: np.ndarray
    seconds: float
    total_seconds: float


class _Job(NamedTuple):
    """One fit of the member at ``position``: on a fold's training rows, or on all rows.

    It wraps up at its ``deadline``, and is begun only if it is likely to finish by ``end``.
    """

    position: int
    learner: Learner
    fold: int | None = None
    deadline: float = math.inf
    end: float = math.inf

    @property
    def is_guest(self) -> bool:
        return isinstance(self.learner, UserLearner)

    def has_time_for(self, seconds: float) -> bool:
        return time.monotonic() + seconds < self.end


class _Part(NamedTuple):
    """What one job adds to a trial."""

    fit: Fitted
    fold: int | None
    outputs: np.ndarray
    seconds: float


def shared_folds(cv: Any, data: TrainingData, seed: int) -> list[Fold]:
    """Return the folds on which the members are scored. A number of folds shuffles the rows."""
    if isinstance(cv, numbers.Integral):
        codes = None if data.classes is None else data.y
        return make_folds(
            cv, data.n_rows, seed=seed, classes=codes, groups=data.groups, time=data.time
        )
    if data.time is not None:
        raise ValueError(f"With time, cv must be a number of folds, not {cv!r}.")
    return folds_for(cv, data)


def enough_folds(folds: list[Fold], n_rows: int, affordable: float = math.inf) -> list[Fold]:
    """Return the last few folds, if there is no time for more or they would tell nothing new."""
    return folds[-math.ceil(min(affordable, len(folds) * _ROWS_TO_SCORE / n_rows)) :]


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
    n_threads: int
    verbose: int

    def run(self, learners: dict[str, Learner]) -> dict[str, Trial]:
        """Return each member's trial. All the fits share one queue, so no thread waits."""
        jobs = [job for member in enumerate(learners.values()) for job in self._jobs(*member)]

        def hold_out(job: _Job, n_threads: int) -> _Part | None:
            part = self._hold_out(job, n_threads)
            if part is None or job.fold is None:
                return part
            return part._replace(fit=part.fit._replace(model=None))  # it will be fitted again

        results = reporting(self._map(hold_out, jobs), len(jobs), "Fitting members", self.verbose)
        trials = [self._joined(parts) for _, parts in _by_member(jobs, results)]
        return dict(zip(learners, trials, strict=True))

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
        n_abreast = self._n_abreast(len(jobs), jobs[0].is_guest)
        a_turn = _SHARE_A_MEMBER * (end - start) / math.ceil(len(jobs) / n_abreast)
        jobs = [
            job._replace(deadline=start + a_turn * (1 + index // n_abreast), end=end)
            for index, job in enumerate(jobs)
        ]
        # On a cluster, each worker goes by the fits that it has seen.
        seconds: dict[int, list[float]] = {position: [] for position in learners}

        def hold_out(job: _Job, n_threads: int) -> _Part | None:
            is_needed = job.position == 0 and job.fold == 0
            if not (is_needed or job.has_time_for(min(seconds[job.position], default=0))):
                return None
            if part := self._hold_out(job, n_threads):
                seconds[job.position].append(part.seconds)
            return part

        return [
            self._joined(parts) if position == 0 or all(parts) else None
            for position, parts in _by_member(jobs, self._map(hold_out, jobs))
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
        a_pass = max([*seconds, sum(seconds) / self._n_abreast(len(seconds)), 1e-9])
        n_fits = (end - time.monotonic()) / (_REFIT_COST * a_pass)
        jobs = []
        for name in by_cost:
            learner = learners[name].within(n_fits).settled([f.tuned for f in trials[name].fits])
            jobs.append(_Job(names.index(name), learner, deadline=end, end=end))
        jobs.sort(key=lambda job: job.is_guest)
        costs = {names.index(name): _REFIT_COST * trials[name].seconds for name in by_cost}

        def refit(job: _Job, n_threads: int) -> Fitted | None:
            if not job.has_time_for(costs[job.position]):
                return None
            with finishing_by(job.deadline), suppress(NoTimeError):
                fit = job.learner.fit(*self._inputs(job), n_threads)
                return None if is_overdue() else fit
            return None

        stand_ins = slice(None) if self.data.time is None else slice(-1, None)
        fits = {name: trial.fits[stand_ins] for name, trial in trials.items()}
        refits = reporting(self._map(refit, jobs), len(jobs), "Fitting on all rows", self.verbose)
        fits |= {names[job.position]: (fit,) for job, fit in zip(jobs, refits, strict=True) if fit}
        return {name: tuple(fit.model for fit in own) for name, own in fits.items()}

    @cached_property
    def _encoded(self) -> TrainingData:
        return replace(self.data, X=with_date_parts(self.data.features))

    @cached_property
    def _shared(self) -> Shared:
        return Shared(self.data, self.folds)

    def _jobs(self, position: int, learner: Learner) -> list[_Job]:
        folds = [None] if self._needs_no_folds(learner) else range(len(self.folds))
        return [_Job(position, learner, fold) for fold in folds]

    def _n_abreast(self, n_jobs: int, are_guests: bool = False) -> int:
        """Return how many fits run at once. A long table's few take all the threads in turn."""
        here = 1 if are_guests else min(self.n_threads, len(self.folds))
        return max(1, min(cluster_threads() or here, n_jobs))

    def _map(self, function: Callable[[_Job, int], Result], jobs: list[_Job]) -> Iterator[Result]:
        """Run our own jobs side by side, then those of guests, which may not be thread-safe."""
        if cluster_threads():
            return self._shared.map(partial(_on_worker, function), jobs)
        own = [job for job in jobs if not job.is_guest]
        n_outer = self._n_abreast(len(own))
        return chain(
            thread_map(lambda job: function(job, self.n_threads // n_outer), own, n_outer),
            (function(job, 1) for job in jobs[len(own) :]),
        )

    def _needs_no_folds(self, learner: Learner) -> bool:
        return self.out_of_bag and isinstance(learner, ForestLearner)

    def _inputs(self, job: _Job) -> tuple[TrainingData, int]:
        data = self._encoded
        if isinstance(
            job.learner, UserLearner
        ):  # whose settings may count or name the user's columns
            data = self.data.encoded() if job.learner.reads_features() else self.data
        return data, member_seed(self.seed, job.position, 0 if job.fold is None else job.fold + 1)

    def _hold_out(self, job: _Job, n_threads: int) -> _Part | None:
        start = time.monotonic()
        (data, seed) = self._inputs(job)
        try:
            with finishing_by(job.deadline):
                if job.fold is None:
                    assert isinstance(job.learner, ForestLearner)
                    fit, outputs = job.learner.fit_out_of_bag(data, seed, n_threads)
                else:
                    train, test = self.folds[job.fold]
                    fit = job.learner.fit(data.take(train), seed, n_threads)
                    rows = MemberInput(self._encoded.features, data.X).take(test)
                    outputs = predict(fit.model, rows, data.classes)
        except NoTimeError:
            return None
        return _Part(fit, job.fold, outputs, time.monotonic() - start)

    def _joined(self, found: list[_Part | None]) -> Trial:
        parts = [part for part in found if part]
        fits = tuple(part.fit for part in parts)
        each = [part.seconds for part in parts]
        seconds = max(each), sum(each)
        if parts[0].fold is None:
            return Trial(fits, parts[0].outputs, *seconds)
        rows = np.concatenate([self.folds[part.fold or 0].test for part in parts])
        totals = np.zeros((self.data.n_rows, *parts[0].outputs.shape[1:]))
        np.add.at(totals, rows, np.concatenate([part.outputs for part in parts]))
        times_scored = np.bincount(rows, minlength=len(totals))
        return Trial(fits, (totals.T / np.where(times_scored, times_scored, np.nan)).T, *seconds)


def _by_member(jobs: list[_Job], results: Iterable[Result]) -> Iterator[tuple[int, list[Result]]]:
    for position, pairs in groupby(zip(jobs, results, strict=True), lambda pair: pair[0].position):
        yield position, [result for _, result in pairs]


def _on_worker(function: Callable[[_Job, int], Result], job: _Job) -> Result:
    from covey._cluster_task import on_this_clock

    job = job._replace(deadline=on_this_clock(job.deadline), end=on_this_clock(job.end))
    return function(job, resolve_jobs(None))
