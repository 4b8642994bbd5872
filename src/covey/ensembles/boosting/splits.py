"""The rows that a booster sets aside from its own training table, to know when to stop."""

import numbers

import numpy as np

from covey.data.training import TrainingData
from covey.resampling.folds import Fold, holdout, make_folds

# A tenth of a larger table is a steady enough guide, and costs less accuracy than a refit would
# cost time.
_MOST_ROWS_FOR_FOLDS = 50_000
_ROWS_TO_SCORE = 4_000


def inner_folds(data: TrainingData, seed: int) -> list[Fold]:
    """Return as many of five folds as it takes to score a few thousand rows; none if too large."""
    n_units = data.n_rows if data.groups is None else data.groups.max() + 1
    if n_units < 2 or data.n_rows > _MOST_ROWS_FOR_FOLDS or data.time is not None:
        return []
    classes = None if data.classes is None else data.y
    folds = make_folds(5, data.n_rows, seed=seed, classes=classes, groups=data.groups)
    return folds[: 4 if data.n_rows * 2 < 5 * _ROWS_TO_SCORE else 2]


def inner_holdout(data: TrainingData, size: float | str, seed: int) -> Fold:
    """Set aside a share or a number of rows: the latest, if they have times."""
    if isinstance(size, numbers.Integral) and int(size) >= data.n_rows:
        raise ValueError(
            f"validation_fraction={size} leaves none of the {data.n_rows} rows to fit."
        )
    if isinstance(size, str):
        share = 0.2 if data.n_rows < 10_000 else 0.1
    else:
        share = size / data.n_rows if isinstance(size, numbers.Integral) else size
    if data.time is not None:
        last_trained = np.quantile(data.time, 1 - share, method="lower")
        return Fold(data.n_rows, np.flatnonzero(data.time > last_trained))
    classes = None if data.classes is None else data.y
    return holdout(data.n_rows, share, seed=seed, classes=classes, groups=data.groups)
