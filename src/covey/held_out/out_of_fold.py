"""The outputs of any library's estimators, for rows that they were not fitted on."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from covey._cluster import Shared
from covey.data.containers import take_rows
from covey.data.training import TrainingData
from covey.data.warnings import holding_out
from covey.held_out.cross_fit import Job, cross_fit
from covey.held_out.leave_one_out import has_shortcut, leave_one_out
from covey.members.fitting import fit_member
from covey.members.jobs import for_members, reporting, run_jobs, timed
from covey.resampling.folds import Fold

Reader = Callable[[Any, Any, Any], np.ndarray]
"""Given a fitted member, a table and the classes, returns an array with an entry for each row."""


class OutOfFold(NamedTuple):
    """The outputs as (rows, members, ...), any member fitted on all rows, and each one's time."""

    outputs: np.ndarray
    whole: dict[str, Any]
    seconds: dict[str, float]


@dataclass(frozen=True, eq=False)
class _EstimatorJob(Job):
    estimator: Any


def out_of_fold(
    members: dict[str, Any],
    read: Reader,
    data: TrainingData,
    folds: Sequence[Fold],
    n_jobs: int | None,
    verbose: int = 0,
    shared: Shared | None = None,
) -> OutOfFold:
    """Fit each member on each fold. ``shared`` is `for_members` of the data, if it is at hand.

    A row that several folds score gets their mean, and one that none scores gets NaN.
    """
    shared = shared or for_members(data)
    whole = {}
    seconds = dict.fromkeys(members, 0.0)
    if _leaves_one_out(folds, data.n_rows):
        for name in filter(lambda name: has_shortcut(members[name]), members):
            whole[name], seconds[name] = timed(fit_member, members[name], *shared.values)
    known = {name: leave_one_out(one, data.X, data.y, data.weights) for name, one in whole.items()}
    jobs = [
        _EstimatorJob(name, fold, member)
        for fold in folds
        for name, member in members.items()
        if name not in known or np.isnan(known[name][fold.test[0]])
    ]

    def run(function: Callable[..., Any], jobs: list[Job]) -> Iterable[Any]:
        results = run_jobs(function, [(job,) for job in jobs], n_jobs, shared)
        return reporting(results, len(jobs), "Fitting folds", verbose)

    with holding_out():  # here too, as jobs on threads could restore the filters out of order
        crossed = cross_fit(partial(_score_fold, read, data.classes), jobs, run)
    for name, own in crossed.items():
        seconds[name] += own.seconds
        found = own.predictions()
        known[name] = np.where(np.isnan(found), known[name], found) if name in known else found
    return OutOfFold(np.stack([known[name] for name in members], axis=1), whole, seconds)


def require_finite(values: np.ndarray, name: str) -> None:
    """Raise unless all of a member's held-out outputs are numbers."""
    if not np.isfinite(values).all():
        raise ValueError(f"The member {name!r} predicted NaN or infinity; mend it or drop it.")


def _leaves_one_out(folds: Sequence[Fold], n_rows: int) -> bool:
    if not all(len(fold.test) == 1 and fold.only_train is None for fold in folds):
        return False
    return sorted(fold.test[0] for fold in folds) == list(range(n_rows))


def _score_fold(
    read: Reader,
    classes: np.ndarray | None,
    job: _EstimatorJob,
    X: Any,
    labels: np.ndarray,
    weights: np.ndarray | None,
    groups: np.ndarray | None,
) -> tuple[None, np.ndarray]:
    fitted = fit_member(job.estimator, X, labels, weights, groups, job.fold.train)
    with holding_out():
        values = read(fitted, take_rows(X, job.fold.test), classes)
    require_finite(values, str(job.member))
    return None, values
