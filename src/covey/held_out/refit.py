"""Copies of a model that are fitted without some rows, so that those rows can test them."""

import math
import numbers
from contextlib import suppress
from copy import copy
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

from covey.data.containers import take_rows
from covey.data.fingerprint import row_hashes
from covey.data.training import TrainingData
from covey.ensembles.named import NamedEnsemble
from covey.ensembles.stacking.stack import Stack
from covey.held_out.out_of_fold import folds_for
from covey.members.fitting import holding_out, outputs
from covey.resampling.folds import Fold, make_folds

_N_FOLDS = 5
_MOST_OWN_FOLDS = 20
_ENOUGH_TO_SHUFFLE = 2000


class FoldModels:
    """Some of a model's training rows, and for each a copy of the model that did not see it.

    Attributes
    ----------
    rows : ndarray
        Their numbers in the training table.
    """

    def __init__(self, model: Any, data: TrainingData, n_rows: int | None, seed: int) -> None:
        folds = last_folds(folds_of(model, data, seed), n_rows)
        self.rows = np.concatenate([fold.test for fold in folds])
        self._classes = data.classes
        self._copies = [fit_copy(model, data, fold, seed) for fold in folds]
        self._copy_of = np.repeat(np.arange(len(folds)), [len(fold.test) for fold in folds])

    def outputs(self, places: np.ndarray, table: Any) -> np.ndarray:
        """Return the outputs for a table whose rows stand for those at these places in `rows`."""
        owners = self._copy_of[places]
        each = [
            outputs(self._copies[k], take_rows(table, np.flatnonzero(owners == k)), self._classes)
            for k in np.unique(owners)
        ]
        ranks = np.argsort(np.argsort(owners, kind="stable"))
        return np.concatenate(each)[ranks].reshape(len(places), -1)


def folds_of(model: Any, data: TrainingData, seed: int) -> list[Fold]:
    """Return folds that keep apart whatever the fit kept apart, and test no row twice."""
    return _own_folds(model, data) or make_folds(
        _N_FOLDS, data.n_rows, seed=seed, classes=data.codes, groups=data.groups, time=data.time
    )


def last_folds(folds: list[Fold], n_rows: int | None = None) -> list[Fold]:
    """Return those that test about so many rows; by default, enough to measure importances."""
    return folds[-math.ceil((n_rows or _ENOUGH_TO_SHUFFLE) / len(folds[-1].test)) :]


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


def fit_copy(model: Any, data: TrainingData, fold: Fold, seed: int, anew: bool = False) -> Any:
    """Fit the model again on a fold's training rows. A stack keeps its members' weights.

    Members that were fitted beforehand stay as they are, unless all is to be fitted ``anew``.
    """
    fresh = _unfitted(model) if anew else clone(model)
    with holding_out():
        if hasattr(model, "_fitted_without"):
            twin = model._fitted_without(data, fold, seed)
        elif isinstance(model, Stack) and model.final_estimator is None:
            twin = copy(model).set_params(cv=fresh.cv, verbose=0)
            members = {name: fresh.named_estimators[name] for name in model._kept_names()}
            twin._keep(twin._fit_members(members, data.take(fold.train)))
        else:
            twin = _quietened(fresh, seed).fit(data.take(fold.train), None)
    for name in ("fingerprint_", "held_out_"):
        twin.__dict__.pop(name, None)
    return twin


def _unfitted(model: Any) -> Any:
    """Return a clone that will also fit the members that came fitted, at any depth."""
    if isinstance(model, FrozenEstimator):
        return _unfitted(model.estimator)
    if not isinstance(model, NamedEnsemble):
        return clone(model, safe=False)  # a member may be "drop"
    twin = clone(model).set_params(estimators=[(n, _unfitted(m)) for n, m in model.estimators])
    if not model._is_prefit():
        return twin
    return twin.set_params(cv=None) if isinstance(model, Stack) else twin.set_params(prefit=False)


def _quietened(model: Any, seed: int) -> Any:
    """Seed an unfitted model, and spare it what a copy does not need."""
    given = model.get_params(deep=False)
    changes: dict[str, Any] = {"verbose": 0, "oob_score": False, "random_state": seed}
    if not isinstance(given.get("cv"), str):  # a list of folds numbers the rows of the whole table
        changes["cv"] = None
    return model.set_params(**{name: changes[name] for name in changes.keys() & given.keys()})
