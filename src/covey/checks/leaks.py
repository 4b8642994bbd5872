"""Columns that give the target away by themselves.

Sort the rows by one column. If it determines the target, in whatever shape, then neighbours have
nearly equal targets; if it says nothing, they differ as much as any two rows. One minus the ratio
of the two is the share of the target that the column explains. No model is fitted, so a column of
many levels gains nothing by chance.
"""

from collections.abc import Iterable

import numpy as np
from scipy.stats import rankdata

from covey.data.features import Features
from covey.data.training import TrainingData
from covey.resampling.schemes import permutation

# An honest column can nearly fix a quantity or a species (a diamond's size explains 0.94 of its
# price), but seldom a yes or no.
_SUSPECT_SHARE = 0.95
_SUSPECT_SHARE_OF_TWO_CLASSES = 0.8
_MOST_ROWS = 10_000
_FEWEST_PAIRS = 20
_SPARSE_CANDIDATES = 20


def leaking_columns(data: TrainingData, cases: np.ndarray | None) -> list[int]:
    """Return the positions of the suspects. Rows of one case do not vouch for each other."""
    is_binary = data.classes is not None and len(data.classes) == 2
    limit = _SUSPECT_SHARE_OF_TWO_CLASSES if is_binary else _SUSPECT_SHARE
    return [index for index, share in explained_shares(data, cases).items() if share >= limit]


def explained_shares(data: TrainingData, cases: np.ndarray | None) -> dict[int, float]:
    """Return for each column the share of the target's ranks, or classes, that it explains."""
    rows = _sample(data)
    y = rankdata(data.y[rows]) if data.classes is None else data.y[rows]
    if data.classes is None:
        by_chance = 2 * y.var()
    else:
        by_chance = 1 - np.square(np.bincount(y) / len(y)).sum()
    if by_chance == 0:
        return {}
    features = data.features
    cases = rows if cases is None else cases[rows]
    shares = {}
    for index in _candidates(features, data.y):
        values = features.column(index)[rows]
        order = np.argsort(values, kind="stable")
        left = order[:-1]
        right = order[1:]
        gaps = np.square(y[left] - y[right]) if data.classes is None else y[left] != y[right]
        if features.schema.n_categories[index]:  # one level says nothing about the next
            gaps = np.where(values[left] == values[right], gaps, by_chance)
        gaps = gaps[cases[left] != cases[right]]
        if len(gaps) >= _FEWEST_PAIRS:
            shares[index] = float(1 - gaps.mean() / by_chance)
    return shares


def _sample(data: TrainingData) -> np.ndarray:
    """Return some rows in random order, so that ties fall at random. Rare classes are kept."""
    rows = permutation(data.n_rows, 0)
    if data.classes is None or data.n_rows <= _MOST_ROWS:
        return rows[:_MOST_ROWS]
    totals = np.bincount(data.y)
    quotas = np.maximum(totals * _MOST_ROWS // data.n_rows, _MOST_ROWS // (50 * len(totals)))
    chosen = [np.flatnonzero(data.y[rows] == code)[:quota] for code, quota in enumerate(quotas)]
    return rows[np.sort(np.concatenate(chosen))]


def _candidates(features: Features, y: np.ndarray) -> Iterable[int]:
    """Return every column, or of a sparse table those that are most correlated with the target."""
    if not features.is_sparse:
        return range(features.shape[1])
    table = features.values
    ranks = rankdata(y)
    with np.errstate(all="ignore"):
        spreads = table.power(2).sum(axis=0) - table.sum(axis=0) ** 2 / len(y)
        strengths = np.nan_to_num(((ranks - ranks.mean()) @ table) ** 2 / spreads, posinf=0)
    return sorted(np.argsort(-strengths, kind="stable")[:_SPARSE_CANDIDATES].tolist())
