"""The one cross-fitting loop: fit without a fold's test rows, then predict those."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from covey.members.jobs import timed
from covey.resampling.folds import Fold

FoldResult = tuple[Any, Any] | None
"""A model, and its outputs for the fold's test rows; either may be None. None for no fit at all."""

Runner = Callable[[Callable[..., Any], Any], Iterable[Any]]
"""Like `map`, calls a function on each job. It may pass further arguments, and may stop early."""


@dataclass(frozen=True, eq=False)
class Job:
    """One fit of a ``member``. A subclass adds whatever that fit or its runner needs to know."""

    member: Hashable
    fold: Fold


class FoldFit(NamedTuple):
    """What came of a job."""

    fold: Fold
    model: Any
    outputs: Any
    seconds: float


class CrossFit(NamedTuple):
    """One member's fits in the order of its jobs, and whether every job gave one."""

    fits: list[FoldFit]
    is_complete: bool

    @property
    def models(self) -> list[Any]:
        """The folds' models."""
        return [fit.model for fit in self.fits]

    @property
    def seconds(self) -> float:
        """The time of all the fits."""
        return sum(fit.seconds for fit in self.fits)

    def predictions(self) -> np.ndarray:
        """Return each row's outputs: the mean if several folds scored it, and NaN if none did."""
        rows = np.concatenate([fit.fold.test for fit in self.fits])
        values = np.concatenate([fit.outputs for fit in self.fits])
        totals = np.zeros((self.fits[0].fold.n_rows, *values.shape[1:]))
        np.add.at(totals, rows, values)
        times_scored = np.bincount(rows, minlength=len(totals))
        return (totals.T / np.where(times_scored, times_scored, np.nan)).T


def cross_fit(
    fit: Callable[..., FoldResult], jobs: Sequence[Job], run: Runner = map
) -> dict[Any, CrossFit]:
    """Call ``fit`` on each job through ``run``, and gather the results by member."""
    fits: dict[Hashable, list[FoldFit]] = {job.member: [] for job in jobs}
    # To the runner's end, so that it can close its progress bar or its workers.
    for number, (fitted, seconds) in enumerate(run(partial(timed, fit), jobs)):
        if fitted is not None:
            job = jobs[number]
            model, values = fitted
            fits[job.member].append(FoldFit(job.fold, model, values, seconds))
    n_jobs = Counter(job.member for job in jobs)
    return {member: CrossFit(own, len(own) == n_jobs[member]) for member, own in fits.items()}


def cross_fit_one(
    fit: Callable[[Fold], FoldResult], folds: Iterable[Fold], run: Runner = map
) -> CrossFit:
    """Do as `cross_fit` does for a single member, whose ``fit`` is given the fold."""
    return cross_fit(lambda job: fit(job.fold), [Job(None, fold) for fold in folds], run)[None]
