"""Copies of a model that are fitted without some rows, so that those rows can test them."""

import numbers
from contextlib import suppress
from typing import Any

import numpy as np

from covey.data.containers import take_rows
from covey.data.fingerprint import row_hashes
from covey.data.training import TrainingData
from covey.held_out.cross_fit import CrossFit, Runner, cross_fit_one
from covey.model.description import outputs
from covey.model.estimator import refit_without
from covey.model.record import FitRecord
from covey.resampling.folds import Fold
from covey.resampling.splits import folds_for, limit_folds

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
        folds = refit_folds(model, data, seed)
        folds = limit_folds(folds, folds_to_score(folds, n_rows))
        self.rows = np.concatenate([fold.test for fold in folds])
        self._classes = data.classes
        self._copies = refit(model, data, folds, seed).models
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


def refit(
    model: Any,
    data: TrainingData,
    folds: list[Fold],
    seed: int,
    anew: bool = False,
    run: Runner = map,
) -> CrossFit:
    """Fit a copy of the model on each fold, as `refit_without` does. Nothing is predicted yet."""
    return cross_fit_one(
        lambda fold: (refit_without(model, data, fold, seed, anew), None), folds, run
    )


def refit_folds(model: Any, data: TrainingData, seed: int) -> list[Fold]:
    """Return folds that keep apart whatever the fit kept apart, and test no row twice."""
    return _users_folds(FitRecord.of(model), data) or folds_for(_N_FOLDS, data, seed)


def folds_to_score(folds: list[Fold], n_rows: int | None = None) -> float:
    """Return how many folds test so many rows; by default, enough to measure importances."""
    return (n_rows or _ENOUGH_TO_SHUFFLE) / len(folds[-1].test)


def _users_folds(record: FitRecord, data: TrainingData) -> list[Fold]:
    """Return the folds that the user chose for the fit, which may keep related rows apart."""
    cv = record.parameters.get("cv")
    if cv is None or isinstance(cv, numbers.Integral | str) or record.fingerprint is None:
        return []
    with suppress(ValueError, TypeError):  # a file keeps only the name of some splitters
        if (hashes := row_hashes(data)) is not None and record.fingerprint.in_order(hashes):
            folds = folds_for(cv, data)
            is_disjoint = np.bincount(np.concatenate([fold.test for fold in folds])).max() == 1
            if len(folds) <= _MOST_OWN_FOLDS:
                return folds if is_disjoint else folds[-1:]
    return []
