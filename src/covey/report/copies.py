"""Copies of a model that are fitted without some rows, so that those rows can test them."""

import math
import numbers
import time
from collections.abc import Iterator
from contextlib import suppress
from copy import copy
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from covey._parallel import resolve_jobs
from covey.auto.base import Auto
from covey.auto.cross_validation import CrossValidation
from covey.data.fingerprint import row_hashes
from covey.data.training import TrainingData
from covey.ensembles.held_out import at
from covey.ensembles.members import holding_out
from covey.ensembles.out_of_fold import folds_for
from covey.ensembles.stack import Stack
from covey.report.work import Work
from covey.resampling.folds import Fold, holdout, make_folds

_N_FOLDS = 5
_MOST_OWN_FOLDS = 20
_MOST_OVERRUN = 2
_SHARE_OF_TIME_LIMIT = 0.25
# What a copy is spared, where the model has such a parameter.
_QUIET_AND_FRESH = {"verbose": 0, "oob_score": False, "prefit": False}


class Candidate(NamedTuple):
    """A model, and rows that it did not see."""

    model: Any
    data: TrainingData


def affordable_folds(model: Any, data: TrainingData, work: Work, seed: int) -> list[Fold]:
    """Return as many folds as the work allows. If that is not one, it is fitted on fewer rows."""
    classes = None if data.classes is None else data.y
    folds = _own_folds(model, data) or make_folds(
        _N_FOLDS, data.n_rows, seed=seed, classes=classes, groups=data.groups, time=data.time
    )
    train, test = folds[-1]
    n_fits = work.allowance("copies") / (work.copy * len(train) / data.n_rows)
    if n_fits >= 1:
        return folds[-1 if getattr(model, "time_limit", None) else -int(n_fits) :]
    thinned = holdout(len(train), 1 - n_fits, seed=seed, classes=at(classes, train)).train
    return [Fold(data.n_rows, test, train[thinned])]


def _own_folds(model: Any, data: TrainingData) -> list[Fold]:
    """Return the folds that the user chose for the fit, which may keep related rows apart."""
    cv = getattr(model, "cv", None)
    if cv is None or isinstance(cv, numbers.Integral | str) or not hasattr(model, "fingerprint_"):
        return []
    with suppress(ValueError, TypeError):  # a file keeps only the name of some splitters
        if model.fingerprint_.in_order(row_hashes(data)):
            folds = folds_for(cv, data)
            is_disjoint = np.bincount(np.concatenate([fold.test for fold in folds])).max() == 1
            if len(folds) <= _MOST_OWN_FOLDS:
                return folds if is_disjoint else folds[-1:]
    return []


def fit_copies(
    model: Any, data: TrainingData, folds: list[Fold], work: Work, seed: int
) -> Iterator[tuple[Fold, Any]]:
    """Yield a copy for each fold from the last, unless they prove far dearer than was reckoned."""
    start, n_threads = time.process_time(), resolve_jobs(getattr(model, "n_jobs", None))
    for n_done, fold in enumerate(reversed(folds), 1):
        yield fold, _copy(model, data, fold, seed, n_threads)
        a_copy = (time.process_time() - start) / n_done
        if a_copy * (n_done + 1) > _MOST_OVERRUN * work.allowance("copies"):
            return


def _copy(model: Any, data: TrainingData, fold: Fold, seed: int, n_threads: int) -> Any:
    """Fit the model again on a fold's training rows. A stack keeps its members' weights."""
    with holding_out():
        if isinstance(model, Auto):
            twin = _auto_copy(model, data, fold, seed, n_threads)
        elif isinstance(model, Stack) and model.final_estimator is None:
            twin = _stack_copy(model, data.take(fold.train))
        else:
            twin = _fresh(model, seed).fit(data.take(fold.train), None)
    for name in ("fingerprint_", "held_out_"):
        if hasattr(twin, name):
            delattr(twin, name)
    return twin


def _fresh(model: Any, seed: int) -> Any:
    twin, given = clone(model), model.get_params(deep=False)
    changes: dict[str, Any] = {k: value for k, value in _QUIET_AND_FRESH.items() if k in given}
    if "random_state" in given:
        changes["random_state"] = seed
    if "cv" in given:  # a list of folds numbers the rows of the whole table
        changes["cv"] = None
    return twin.set_params(**changes)


def _stack_copy(stack: Stack, data: TrainingData) -> Stack:
    twin = copy(stack).set_params(cv=None, verbose=0)
    twin._keep(twin._fit_members({n: stack.named_estimators[n] for n in stack._kept_names()}, data))
    return twin


def _auto_copy(auto: Auto, data: TrainingData, fold: Fold, seed: int, n_threads: int) -> Auto:
    """Fit the members that have weight, as for one fold. A time limit may cut some of them."""
    rows, n_train = np.r_[fold.train, fold.test[:1]], len(fold.train)
    part = replace(data.take(rows), time=at(data.time, rows))
    vars(part)["features"] = auto._encode(part.X)  # the model's own columns and categories
    folds = [Fold(len(rows), np.array([n_train]))]
    validation = CrossValidation(part, folds, False, seed, n_threads, 0)
    end = time.monotonic() + _SHARE_OF_TIME_LIMIT * (auto.time_limit or math.inf) + 1
    learners, weights = (
        auto._learners(data),
        dict(zip(auto.member_names_, auto.weights_, strict=True)),
    )
    members = {}
    for name in sorted(auto.members_.keys() & learners.keys(), key=lambda n: (-weights[n], n)):
        if trial := validation.run_until(end, 1 + auto.member_names_.index(name), learners[name]):
            members[name] = (trial.fits[0].model,)
    if not members:  # the first is cheap, and always has a result
        name, learner = next(iter(learners.items()))
        trial, weights[name] = validation.run_until(end, 0, learner), 1.0
        assert trial is not None
        members[name] = (trial.fits[0].model,)
    twin = copy(auto)
    shares = np.array([weights[name] * (name in members) for name in auto.member_names_])
    twin.members_, twin.weights_, twin.ranges_ = members, shares / shares.sum(), None
    return twin
