"""Splits of the rows into a part to fit on and a part to score.

Classes and groups are given as integer codes from 0, one for each row.
"""

import heapq
import numbers
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from covey.data.features import Features
from covey.data.shard import Shard
from covey.resampling.schemes import permutation
from covey.resampling.seeds import derive_seed, derive_seeds


@dataclass(frozen=True, eq=False)
class Fold:
    """Row numbers to fit on and to score. It unpacks as ``train, test``."""

    n_rows: int
    test: np.ndarray
    # None stands for all other rows, so that leave-one-out does not take quadratic memory.
    only_train: np.ndarray | None = None

    @property
    def train(self) -> np.ndarray:
        """The rows to fit on."""
        if self.only_train is not None:
            return self.only_train
        return np.delete(np.arange(self.n_rows), self.test)

    def __iter__(self) -> Iterator[np.ndarray]:
        return iter((self.train, self.test))


def make_folds(
    cv: Any,
    n_rows: int,
    *,
    seed: int,
    classes: np.ndarray | None = None,
    groups: np.ndarray | None = None,
    time: np.ndarray | None = None,
    X: Any = None,
    y: Any = None,
) -> list[Fold]:
    """Return the folds that ``cv`` stands for.

    A number gives that many shuffled folds (fewer if rows or groups run out) that share out each
    class and keep groups whole; with ``time``, folds that score the future from the past.
    ``"loo"`` leaves out each row, or each group. A scikit-learn splitter is handed ``X``, ``y``
    (else ``classes``) and ``groups``. Anything else is read as pairs of row numbers.
    """
    if isinstance(cv, numbers.Integral) and int(cv) >= 2:
        if time is not None:
            return _forward_folds(time, int(cv), groups)
        return _folds_of(_deal(n_rows, int(cv), seed, classes, groups))
    if isinstance(cv, str):
        if cv == "loo" and time is None:
            return _folds_of(np.arange(n_rows) if groups is None else groups)
        if cv == "loo":
            raise ValueError('cv="loo" would fit on the future. With time, give a number of folds.')
    elif hasattr(cv, "split"):
        table = np.empty((n_rows, 0)) if X is None or isinstance(X, Features) else X
        pairs = cv.split(table, classes if y is None else y, groups)
        return _checked_folds(pairs, n_rows, groups)
    elif isinstance(cv, Iterable):
        return _checked_folds(cv, n_rows, groups)
    raise ValueError(
        'cv must be a number of folds (at least 2), "loo", a scikit-learn splitter or a list of '
        f"(train, test) row numbers, not {cv!r}."
    )


def holdout(
    n_rows: int,
    fraction: float,
    *,
    seed: int,
    classes: np.ndarray | None = None,
    groups: np.ndarray | None = None,
) -> Fold:
    """Set aside about ``fraction`` of each class, in whole groups.

    Every class keeps a row to fit on. If that leaves nothing to set aside, ``test`` is empty.
    """
    classes = np.zeros(n_rows, np.intp) if classes is None else classes
    units = np.arange(n_rows) if groups is None else _without_gaps(groups)
    sizes = np.bincount(units)
    unit_class = classes if groups is None else _rarest_class(units, classes)
    order = _shuffled_by(unit_class, seed)
    # A unit is set aside if its middle lies within the first `fraction` of its class.
    totals = np.bincount(unit_class, sizes)
    class_start = (np.cumsum(totals) - totals)[unit_class[order]]
    middle = (np.cumsum(sizes[order]) - sizes[order] / 2 - class_start) / totals[unit_class[order]]
    aside = np.zeros(len(sizes), bool)
    aside[order] = middle <= max(fraction, middle.min())
    kept = np.bincount(classes[~aside[units]], minlength=classes.max() + 1)
    for lost in np.flatnonzero((kept == 0) & (np.bincount(classes) > 0)):
        aside[units[np.argmax(classes == lost)]] = False
    return Fold(n_rows, np.flatnonzero(aside[units]))


def spread_holdout(by_class: list[np.ndarray], fraction: float, seed: int, shard: Shard) -> Fold:
    """Do as `holdout` does for single rows, given each class's, where a shard has only some.

    A class is cut into equal stretches, and one row of each is set aside. That needs no shuffle of
    the whole table.
    """
    ranked = [shard.ranked(rows) for rows in by_class]
    sizes = np.array([size for _, size in ranked])
    counts = np.floor(sizes * fraction + 0.5).astype(np.int64)
    counts[sizes.argmax()] = max(1, counts.max())
    aside = [np.empty(0, np.intp)]
    for code, (runs, size) in enumerate(ranked):
        if (count := min(int(counts[code]), size - 1)) <= 0:
            continue
        for first, rows in runs:
            last = min(count, (first + len(rows)) * count // size + 1)
            stretches = np.arange(first * count // size, last + 1)
            bounds = stretches * size // count
            lots = derive_seeds(derive_seed(seed, code), stretches[:-1])
            places = (
                bounds[:-1] + (lots % np.diff(bounds).astype(np.uint64)).astype(np.intp) - first
            )
            aside.append(rows[places[(places >= 0) & (places < len(rows))]])
    return Fold(sum(map(len, by_class)), np.sort(np.concatenate(aside)))


def _folds_of(assignment: np.ndarray) -> list[Fold]:
    order = np.argsort(assignment, kind="stable")
    tests = np.split(order, np.flatnonzero(np.diff(assignment[order])) + 1)
    if len(tests) < 2:
        raise ValueError(
            "Cross-validation needs at least 2 rows, or 2 groups if groups are given, but there "
            "is only 1 sample to hold out."
        )
    return [Fold(len(assignment), test) for test in tests]


def _deal(
    n_rows: int, n_folds: int, seed: int, classes: np.ndarray | None, groups: np.ndarray | None
) -> np.ndarray:
    """Return each row's fold."""
    classes = np.zeros(n_rows, np.intp) if classes is None else classes
    if groups is not None:
        groups = _without_gaps(groups)
        return _deal_groups(groups, classes, min(n_folds, groups.max() + 1), seed)[groups]
    assignment = np.empty(n_rows, np.intp)
    assignment[_shuffled_by(classes, seed)] = np.arange(n_rows) % n_folds
    return assignment


def _deal_groups(groups: np.ndarray, classes: np.ndarray, n_folds: int, seed: int) -> np.ndarray:
    """Return each group's fold: the one that so far has least of the group's rarest class.

    Rare classes and large groups go first, since they are the hardest to even out later.
    """
    sizes = np.bincount(groups)
    group_class = _rarest_class(groups, classes)
    order = _shuffled_by(-sizes, seed)
    assignment = np.full(len(sizes), -1)
    fold_sizes = [0] * n_folds
    for label in np.argsort(np.bincount(classes), kind="stable"):
        members = groups[classes == label]
        share = np.bincount(members, minlength=len(sizes))
        held = np.bincount(assignment[members] + 1, minlength=n_folds + 1)[1:]
        heap = sorted(zip(held.tolist(), fold_sizes, range(n_folds), strict=True))
        for group in order[group_class[order] == label].tolist():
            of_class, _, fold = heap[0]
            assignment[group] = fold
            fold_sizes[fold] += int(sizes[group])
            heapq.heapreplace(heap, (of_class + int(share[group]), fold_sizes[fold], fold))
    return assignment


def _forward_folds(time: np.ndarray, n_folds: int, groups: np.ndarray | None) -> list[Fold]:
    """Cut time into ``n_folds + 1`` periods, and score each but the first from those before it."""
    _, moments, sizes = np.unique(time, return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        raise ValueError("All rows have the same time, so there is no future to score.")
    shares = len(time) * np.arange(1, min(n_folds, len(time)) + 1) / (min(n_folds, len(time)) + 1)
    cuts = np.searchsorted(np.cumsum(sizes) - sizes / 2, shares, side="right")
    folds = []
    for start, stop in pairwise([*np.unique(cuts.clip(1, len(sizes) - 1)), len(sizes)]):
        test = np.flatnonzero((moments >= start) & (moments < stop))
        past = moments < start
        if groups is not None:
            past &= ~np.isin(groups, groups[test])
        if not past.any():
            raise ValueError(
                "Every earlier row shares its group with a later one, so nothing is left to fit "
                "on. Give time alone to predict known groups, or groups alone to predict new ones."
            )
        folds.append(Fold(len(time), test, np.flatnonzero(past)))
    return folds


def _checked_folds(pairs: Iterable[Any], n_rows: int, groups: np.ndarray | None) -> list[Fold]:
    rows = np.arange(n_rows)
    units, unit = (rows, "row") if groups is None else (groups, "group")
    folds = []
    for number, (train, test) in enumerate(pairs):
        if len(train) == 0 or len(test) == 0:
            raise ValueError(f"Fold {number} of cv has no rows to fit on, or none to score.")
        try:
            train = rows[np.asarray(train)]
            test = rows[np.asarray(test)]
        except IndexError as error:
            raise ValueError(f"Fold {number} of cv does not fit {n_rows} rows: {error}") from None
        if np.isin(units[test], units[train]).any():
            raise ValueError(
                f"Fold {number} of cv has the same {unit} on both sides, which would flatter the "
                f"score. Give cv a number, or a splitter that keeps each {unit} on one side."
            )
        is_the_rest = np.array_equal(train, np.delete(rows, test))
        folds.append(Fold(n_rows, test, None if is_the_rest else train))
    if not folds:
        raise ValueError("cv gave no folds. A generator can be read only once: pass a list.")
    return folds


def _without_gaps(codes: np.ndarray) -> np.ndarray:
    return np.unique(codes, return_inverse=True)[1]


def _shuffled_by(keys: np.ndarray, seed: int) -> np.ndarray:
    """Return the order that sorts ``keys``, with ties in random order."""
    order = permutation(len(keys), seed)
    return order[np.argsort(keys[order], kind="stable")]


def _rarest_class(groups: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Return for each group the rarest of the classes that it holds."""
    by_rarity = np.argsort(np.bincount(classes), kind="stable")
    rarest = np.full(groups.max() + 1, len(by_rarity))
    np.minimum.at(rarest, groups, np.argsort(by_rarity)[classes])
    return by_rarity[rarest]
