"""Fitting every member on every fold, for as long as there is time."""

import numbers
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from covey._parallel import thread_map
from covey.auto.members import Guest, Learner, Rows, predict
from covey.data.training import TrainingData
from covey.ensembles.jobs import reporting
from covey.ensembles.out_of_fold import folds_for
from covey.resampling.folds import Fold, make_folds
from covey.resampling.seeds import member_seed


class Trial(NamedTuple):
    """A member's fold models, and its prediction for each row; NaN where no fold scores it."""

    models: tuple[Any, ...]
    held_out: np.ndarray


class _Job(NamedTuple):
    position: int
    learner: Learner
    fold: int


def shared_folds(cv: Any, data: TrainingData, seed: int) -> list[Fold]:
    """Return the folds on which all members are scored. A number of folds shuffles the rows."""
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
    """One table and its folds. No fit starts after ``deadline``, except the first member's."""

    data: TrainingData
    folds: Sequence[Fold]
    seed: int
    n_threads: int
    deadline: float
    keep_models: bool
    verbose: int

    def run(self, learners: dict[str, Learner]) -> dict[str, Trial]:
        """Return the trial of each member that finished all its folds."""
        n_folds = len(self.folds)
        jobs = [
            _Job(position, learner, fold)
            for position, learner in enumerate(learners.values())
            for fold in range(n_folds)
        ]
        results = iter(self._map(self._fit_fold, jobs, "Fitting members"))
        trials = {name: self._collect(results) for name in learners}
        next(results, None)  # ends the threads and the progress bar
        return {name: trial for name, trial in trials.items() if trial is not None}

    def refit(self, learners: dict[str, Learner]) -> dict[str, Any]:
        """Return each member fitted on all rows."""

        def fit(job: _Job, n_threads: int) -> Any:
            seed = member_seed(self.seed, job.position, job.fold)
            return job.learner.fit(self._data_for(job.learner), seed, n_threads)

        jobs = [_Job(i, learner, len(self.folds)) for i, learner in enumerate(learners.values())]
        return dict(zip(learners, self._map(fit, jobs, "Fitting on all rows"), strict=True))

    def _map(self, function: Any, jobs: list[_Job], what: str) -> Iterable[Any]:
        """Run our own jobs side by side, then those of guests, which may not be thread-safe."""
        own = [job for job in jobs if not isinstance(job.learner, Guest)]
        n_outer = max(1, min(self.n_threads, len(self.folds), len(own)))
        results = chain(
            thread_map(lambda job: function(job, self.n_threads // n_outer), own, n_outer),
            (function(job, 1) for job in jobs[len(own) :]),
        )
        return reporting(results, len(jobs), what, self.verbose)

    def _data_for(self, learner: Learner) -> TrainingData:
        return self.data if isinstance(learner, Guest) else self.data.encoded()

    def _fit_fold(self, job: _Job, n_threads: int) -> tuple[Any, np.ndarray] | None:
        if job.position and time.monotonic() > self.deadline:
            return None
        data, (train, test) = self._data_for(job.learner), self.folds[job.fold]
        seed = member_seed(self.seed, job.position, job.fold)
        model = job.learner.fit(data.take(train), seed, n_threads)
        outputs = predict(model, Rows(self.data.features, data.X).take(test), data.classes)
        return model if self.keep_models else None, outputs

    def _collect(self, results: Iterator[tuple[Any, np.ndarray] | None]) -> Trial | None:
        own = [next(results) for _ in self.folds]
        finished = [result for result in own if result is not None]
        if len(finished) < len(own):
            return None
        models, outputs = zip(*finished, strict=True)
        rows = np.concatenate([fold.test for fold in self.folds])
        totals = np.zeros((self.data.n_rows, *outputs[0].shape[1:]))
        np.add.at(totals, rows, np.concatenate(outputs))
        times_scored = np.bincount(rows, minlength=len(totals))
        return Trial(models, (totals.T / np.where(times_scored, times_scored, np.nan)).T)
