"""The one place that chooses how a training table is split. `folds` has the mechanics."""

import math
import numbers
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from covey.data.containers import take_optional
from covey.data.training import TrainingData
from covey.data.vectors import are_plain_labels
from covey.resampling.folds import Fold, holdout, make_folds, spread_holdout
from covey.resampling.schemes import permutation

_SIDES_IN_TIME = 2


def folds_for(cv: Any, data: TrainingData, shuffle_seed: int | None = None) -> list[Fold]:
    """Return the folds that ``cv`` stands for.

    Given a seed, a number of folds shuffles the rows, or follows their time if they have one. With
    none it does as in scikit-learn, and keeps the rows in order.
    """
    codes = data.codes
    is_number = isinstance(cv, numbers.Integral)
    if is_number and shuffle_seed is not None:
        return make_folds(
            cv, data.n_rows, seed=shuffle_seed, classes=codes, groups=data.groups, time=data.time
        )
    from sklearn.model_selection import KFold, LeaveOneOut, StratifiedKFold

    if isinstance(cv, LeaveOneOut):
        cv = "loo"
    elif is_number and int(cv) > 1 and data.groups is None:
        largest = data.n_rows if codes is None else np.bincount(codes).max()
        if largest >= int(cv):
            cv = KFold(cv) if codes is None else StratifiedKFold(cv)
    elif data.kept is not None and not (is_number or isinstance(cv, str)):
        cv = _without_dropped_rows(cv, data.kept, data.n_given)
    y = data.labels if are_plain_labels(data.labels) else data.y
    return make_folds(cv, data.n_rows, seed=0, classes=codes, groups=data.groups, X=data.X, y=y)


def holdout_for(data: TrainingData, size: float, seed: int) -> Fold:
    """Set aside a share or a number of rows: the latest, if they have times. It may be empty."""
    n_rows = data.n_rows_in_all
    share = size / n_rows if isinstance(size, numbers.Integral) else size
    if share >= 1:
        raise ValueError(f"validation_fraction={size} leaves none of the {n_rows} rows to fit on.")
    if data.time is not None:
        last_trained = np.quantile(data.time, 1 - share, method="lower")
        return Fold(data.n_rows, np.flatnonzero(data.time > last_trained))
    if data.groups is not None:
        return holdout(data.n_rows, share, seed=seed, classes=data.codes, groups=data.groups)
    if data.classes is None:
        return spread_holdout([np.arange(data.n_rows)], share, seed, data.shard)
    by_class = [np.flatnonzero(data.y == code) for code in range(len(data.classes))]
    return spread_holdout(by_class, share, seed, data.shard)


def second_folds(data: TrainingData, rows: np.ndarray, seed: int, n_folds: int = 5) -> list[Fold]:
    """Split the scored rows again, to cross-fit whatever is learnt from their predictions.

    Groups and periods stay whole. A single one is split by row, and a single row stands on both
    sides.
    """
    units = take_optional(data.groups, rows)
    if data.time is not None:
        moments = np.unique(data.time[rows], return_inverse=True)[1]
        units = moments * n_folds // (moments.max() + 1)
    if units is not None and np.ptp(units) == 0:
        units = None
    if len(rows) < 2:
        return [Fold(len(rows), np.arange(len(rows)), np.arange(len(rows)))]
    classes = take_optional(data.codes, rows)
    return make_folds(n_folds, len(rows), seed=seed, classes=classes, groups=units)


def limit_folds(
    folds: list[Fold], most: float, keep: Literal["first", "last"] = "last"
) -> list[Fold]:
    """Return no more than so many folds, rounded up. In time, the last have seen the most."""
    count = math.ceil(min(most, len(folds)))
    return folds[:count] if keep == "first" else folds[-count:]


def thinned(fold: Fold, share: float, data: TrainingData, seed: int) -> Fold:
    """Return a fold that is fitted on only a share of each class of its training rows."""
    train = fold.train
    kept = holdout(len(train), 1 - share, seed=seed, classes=take_optional(data.codes, train)).train
    return Fold(fold.n_rows, fold.test, train[kept])


def runs_forward(folds: Sequence[Fold]) -> bool:
    """Tell whether every fold is scored on rows that come after those it is fitted on."""
    return len(folds) > 1 and all(fold.train.max() < fold.test.min() for fold in folds)


def _without_dropped_rows(cv: Any, kept: np.ndarray, n_given: int) -> Any:
    """Renumber folds that name the caller's rows, some of which had no weight."""
    from sklearn.model_selection import PredefinedSplit

    if hasattr(cv, "split") and not isinstance(cv, PredefinedSplit):
        return cv
    folds = make_folds(cv, n_given, seed=0)
    pairs = [[np.flatnonzero(np.isin(kept, rows)) for rows in fold] for fold in folds]
    return [(train, test) for train, test in pairs if len(test)]


class Blocks(NamedTuple):
    """Each row's block, and for each block which others it may learn from, as (blocks, blocks)."""

    of_row: np.ndarray
    sees: np.ndarray

    def seen_by(self, block: int) -> np.ndarray:
        """Return a mask of the rows that a block may learn from."""
        return self.sees[block, self.of_row]


def inner_blocks(data: TrainingData, n_blocks: int, seed: int) -> Blocks:
    """Cut the rows into blocks, for derived columns in which no row's own target may enter.

    A block sees no row of its own groups and, if the rows have times, only earlier ones.
    """
    units = np.arange(data.n_rows) if data.groups is None else data.groups
    if data.time is None:
        dealt = permutation(data.n_units, seed).astype(np.intp)[units] % n_blocks
        return Blocks(dealt, ~np.eye(n_blocks, dtype=bool))
    n_sides = 1 if data.groups is None else _SIDES_IN_TIME
    n_periods = 2 * n_blocks // n_sides  # the first sees nothing, so it should be short
    periods = np.searchsorted(np.sort(data.time), data.time) * n_periods // data.n_rows
    sides = permutation(data.n_units, seed).astype(np.intp)[units] % n_sides
    period, side = np.divmod(np.arange(n_periods * n_sides), n_sides)
    sees = (period[:, None] > period) & ((side[:, None] != side) | (n_sides == 1))
    return Blocks(periods * n_sides + sides, sees)


def overlapping_fold(folds: Sequence[Fold], data: TrainingData, seed: int) -> Fold:
    """Return a further random fold as large as theirs, whose test rows they have scored too."""
    scored = np.sort(np.concatenate([fold.test for fold in folds]))
    if len(folds) == 1:
        return Fold(data.n_rows, scored)
    classes = take_optional(data.codes, scored)
    groups = take_optional(data.groups, scored)
    again = make_folds(len(folds), len(scored), seed=seed, classes=classes, groups=groups)
    return Fold(data.n_rows, scored[again[0].test])
