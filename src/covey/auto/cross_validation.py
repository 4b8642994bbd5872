"""Held-out predictions from every member, for as long as there is time."""

import math
import numbers
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, groupby
from typing import Any, NamedTuple, TypeVar

import numpy as np

from covey._parallel import thread_map
from covey.auto.members import Fitted, Forest, Guest, Learner, Rows, predict
from covey.data.training import TrainingData
from covey.ensembles.jobs import reporting
from covey.ensembles.out_of_fold import folds_for
from covey.resampling.folds import Fold, make_folds
from covey.resampling.seeds import member_seed

Result = TypeVar("Result")


class Trial(NamedTuple):
    """A member's fits, and its prediction for each row; NaN in rows that it did not hold out."""

    fits: tuple[Fitted, ...]
    held_out: np.ndarray


class _Job(NamedTuple):
    """One fit of the member at ``position``: on a fold's training rows, or on all rows."""

    position: int
    learner: Learner
    fold: int | None = None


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


@dataclass(frozen=True)
class CrossValidation:
    """One table and its folds.

    If the folds are merely random, ``out_of_bag`` lets a forest hold rows out by itself, in one
    fit. After ``deadline``, only the first member is still fitted.
    """

    data: TrainingData
    folds: Sequence[Fold]
    out_of_bag: bool
    seed: int
    n_threads: int
    deadline: float
    verbose: int

    def run(self, learners: dict[str, Learner]) -> dict[str, Trial]:
        """Return the trial of each member that finished all its fits."""
        jobs = [
            _Job(position, learner, fold)
            for position, learner in enumerate(learners.values())
            for fold in ([None] if self._needs_no_folds(learner) else range(len(self.folds)))
        ]
        results = zip(jobs, self._map(self._hold_out, jobs, "Fitting members"), strict=True)
        names, trials = list(learners), {}
        for position, pairs in groupby(results, lambda pair: pair[0].position):
            parts = [part for _, part in pairs]
            if all(parts):
                trials[names[position]] = self._joined([part for part in parts if part])
        return trials

    def final_models(
        self, learners: dict[str, Learner], trials: dict[str, Trial]
    ) -> dict[str, tuple[Any, ...]]:
        """Return for each trial the models whose mean is to predict.

        That is one model of all the rows. Past the deadline it is the folds' models, unless they
        would lack the latest rows.
        """
        jobs = {
            name: _Job(position, learner.settled([fit.tuned for fit in trials[name].fits]))
            for position, (name, learner) in enumerate(learners.items())
            if name in trials and not self._needs_no_folds(learner)
        }
        refits = self._map(self._refit, list(jobs.values()), "Fitting on all rows")
        fits = {name: trial.fits for name, trial in trials.items()}
        fits |= {name: (refit,) for name, refit in zip(jobs, refits, strict=True) if refit}
        return {name: tuple(fit.model for fit in own) for name, own in fits.items()}

    def _map(
        self, function: Callable[[_Job, int], Result], jobs: list[_Job], what: str
    ) -> Iterable[Result]:
        """Run our own jobs side by side, then those of guests, which may not be thread-safe."""
        own = [job for job in jobs if not isinstance(job.learner, Guest)]
        n_outer = max(1, min(self.n_threads, len(self.folds), len(own)))
        results = chain(
            thread_map(lambda job: function(job, self.n_threads // n_outer), own, n_outer),
            (function(job, 1) for job in jobs[len(own) :]),
        )
        return reporting(results, len(jobs), what, self.verbose)

    def _needs_no_folds(self, learner: Learner) -> bool:
        return self.out_of_bag and isinstance(learner, Forest)

    def _is_too_late(self, job: _Job) -> bool:
        return job.position > 0 and time.monotonic() > self.deadline

    def _inputs(self, job: _Job) -> tuple[TrainingData, int]:
        data = self.data.encoded() if job.learner.reads_features() else self.data
        return data, member_seed(self.seed, job.position, 0 if job.fold is None else job.fold + 1)

    def _refit(self, job: _Job, n_threads: int) -> Fitted | None:
        if self._is_too_late(job) and self.data.time is None:
            return None
        return job.learner.fit(*self._inputs(job), n_threads)

    def _hold_out(self, job: _Job, n_threads: int) -> tuple[Fitted, np.ndarray] | None:
        if self._is_too_late(job):
            return None
        data, seed = self._inputs(job)
        if job.fold is None:
            assert isinstance(job.learner, Forest)
            return job.learner.fit_out_of_bag(data, seed, n_threads)
        train, test = self.folds[job.fold]
        fit = job.learner.fit(data.take(train), seed, n_threads)
        outputs = predict(fit.model, Rows(self.data.features, data.X).take(test), data.classes)
        if self.deadline == math.inf:  # then it can never stand in for the final model
            fit = fit._replace(model=None)
        return fit, outputs

    def _joined(self, parts: list[tuple[Fitted, np.ndarray]]) -> Trial:
        fits, outputs = zip(*parts, strict=True)
        if self.out_of_bag and len(parts) == 1:
            return Trial(fits, outputs[0])
        rows = np.concatenate([fold.test for fold in self.folds])
        totals = np.zeros((self.data.n_rows, *outputs[0].shape[1:]))
        np.add.at(totals, rows, np.concatenate(outputs))
        times_scored = np.bincount(rows, minlength=len(totals))
        return Trial(fits, (totals.T / np.where(times_scored, times_scored, np.nan)).T)
