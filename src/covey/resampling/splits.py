"""The rows that a booster sets aside from its own training table, to know when to stop."""

import math
import numbers

import numpy as np

from covey.data.training import TrainingData
from covey.resampling.folds import Fold, holdout, make_folds

_N_FOLDS = 5


def inner_folds(data: TrainingData, n_scored: int, seed: int) -> list[Fold]:
    """Return as many of five folds as it takes to score ``n_scored`` rows."""
    folds = make_folds(_N_FOLDS, data.n_rows, seed=seed, classes=data.codes, groups=data.groups)
    return folds[: math.ceil(_N_FOLDS * n_scored / data.n_rows)]


def inner_holdout(data: TrainingData, size: float, seed: int) -> Fold:
    """Set aside a share or a number of rows: the latest, if they have times. It may be empty."""
    share = size / data.n_rows if isinstance(size, numbers.Integral) else size
    if share >= 1:
        raise ValueError(
            f"validation_fraction={size} leaves none of the {data.n_rows} rows to fit on."
        )
    if data.time is not None:
        last_trained = np.quantile(data.time, 1 - share, method="lower")
        return Fold(data.n_rows, np.flatnonzero(data.time > last_trained))
    return holdout(data.n_rows, share, seed=seed, classes=data.codes, groups=data.groups)
