"""Each member's outputs for rows that it was not fitted on."""

import numbers
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import KFold, LeaveOneOut, PredefinedSplit, StratifiedKFold

from covey._cluster import Shared
from covey.data.containers import take_rows
from covey.data.training import TrainingData
from covey.held_out.leave_one_out import has_shortcut, leave_one_out
from covey.members.fitting import fit_member, holding_out
from covey.members.jobs import for_members, reporting, run_jobs, timed
from covey.resampling.folds import Fold, make_folds

Reader = Callable[[Any, Any, Any], np.ndarray]
"""Given a fitted member, a table and the classes, returns an array with an entry for each row."""


class OutOfFold(NamedTuple):
    """The outputs as (rows, members, ...), any member fitted on all rows, and each one's time."""

    outputs: np.ndarray
    whole: dict[str, Any]
    seconds: dict[str, float]


def folds_for(cv: Any, data: TrainingData) -> list[Fold]:
    """Return the folds that ``cv`` stands for in scikit-learn, where a number does not shuffle."""
    codes = data.codes
    if isinstance(cv, LeaveOneOut):
        cv = "loo"
    elif isinstance(cv, numbers.Integral) and int(cv) > 1 and data.groups is None:
        largest = data.n_rows if codes is None else np.bincount(codes).max()
        cv = cv if largest < int(cv) else KFold(cv) if codes is None else StratifiedKFold(cv)
    elif data.kept is not None and not isinstance(cv, numbers.Integral | str):
        cv = _without_dropped_rows(cv, data.kept, data.n_given)
    return make_folds(
        cv, data.n_rows, seed=0, classes=codes, groups=data.groups, X=data.X, y=data.labels
    )


def _without_dropped_rows(cv: Any, kept: np.ndarray, n_given: int) -> Any:
    """Renumber folds that name the caller's rows, some of which had no weight."""
    if hasattr(cv, "split") and not isinstance(cv, PredefinedSplit):
        return cv
    folds = make_folds(cv, n_given, seed=0)
    pairs = [[np.flatnonzero(np.isin(kept, rows)) for rows in fold] for fold in folds]
    return [(train, test) for train, test in pairs if len(test)]


def runs_forward(folds: Sequence[Fold]) -> bool:
    """Tell whether every fold is scored on rows that come after those it is fitted on."""
    return len(folds) > 1 and all(fold.train.max() < fold.test.min() for fold in folds)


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
    times_scored = np.bincount(np.concatenate([f.test for f in folds]), minlength=data.n_rows)
    is_loo = (times_scored == 1).all() and all(
        len(fold.test) == 1 and fold.only_train is None for fold in folds
    )
    whole = {}
    seconds = dict.fromkeys(members, 0.0)
    for name, member in members.items():
        if is_loo and has_shortcut(member):
            whole[name], seconds[name] = timed(fit_member, member, *shared.values)
    known = {n: leave_one_out(m, data.X, data.y, data.weights) for n, m in whole.items()}
    tasks = [
        (name, fold)
        for fold in folds
        for name in members
        if name not in known or np.isnan(known[name][fold.test[0]])
    ]
    jobs = [(members[name], read, fold, data.classes) for name, fold in tasks]
    scored = run_jobs(partial(timed, _score_fold), jobs, n_jobs, shared)
    results = reporting(scored, len(jobs), "Fitting folds", verbose)
    totals = {name: np.nan_to_num(values) for name, values in known.items()}
    with holding_out():  # here too, as jobs on threads could restore the filters out of order
        for (name, fold), (values, spent) in zip(tasks, results, strict=True):
            seconds[name] += spent
            require_finite(values, name)
            if name not in totals:
                totals[name] = np.zeros((data.n_rows, *values.shape[1:]))
            np.add.at(totals[name], fold.test, values)
    stacked = np.stack([totals[name] for name in members], axis=1)
    return OutOfFold((stacked.T / np.where(times_scored, times_scored, np.nan)).T, whole, seconds)


def require_finite(values: np.ndarray, name: str) -> None:
    """Raise unless all of a member's held-out outputs are numbers."""
    if not np.isfinite(values).all():
        raise ValueError(f"The member {name!r} predicted NaN or infinity; mend it or drop it.")


def _score_fold(
    member: Any,
    read: Reader,
    fold: Fold,
    classes: np.ndarray | None,
    X: Any,
    labels: np.ndarray,
    weights: np.ndarray | None,
    groups: np.ndarray | None,
) -> np.ndarray:
    fitted = fit_member(member, X, labels, weights, groups, fold.train)
    with holding_out():
        return read(fitted, take_rows(X, fold.test), classes)
