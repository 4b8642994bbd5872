"""Which folds a fit runs."""

import math
import numbers
from typing import Any

import numpy as np

from covey.auto.cross_validation import CrossValidation
from covey.auto.recipe import Budget
from covey.auto.runners import FitRunner
from covey.auto.time_limit import affordable_folds
from covey.data.training import TrainingData
from covey.resampling.seeds import derive_seed
from covey.resampling.splits import folds_for, limit_folds, overlapping_fold, runs_forward

_FEWEST_FOLDS = 4
_ROWS_TO_SCORE = 50_000  # more would tell nothing new


def is_open(cv: Any) -> bool:
    """Tell whether the folds were left to us."""
    return isinstance(cv, str) and cv == "auto"


def plan_folds(
    cv: Any,
    data: TrainingData,
    budget: Budget,
    time_limit: float | None,
    runner: FitRunner,
    seed: int,
) -> CrossValidation:
    """Return the folds that ``cv`` names, or those that suit the table, the effort and the time."""
    is_auto = is_open(cv)
    affordable = math.inf
    if is_auto:
        if time_limit is not None:
            affordable = affordable_folds(data, time_limit * runner.capacity)
        # Fewer, larger folds score more rows than as many of the effort's own would.
        wanted = budget.folds_for(data.n_rows)
        cv = math.ceil(min(wanted, max(_FEWEST_FOLDS, affordable)))
        if data.time is None and data.n_rows > cv * _ROWS_TO_SCORE:
            # The folds' models are to predict, so they should miss no more rows than they must.
            cv = max(cv, min(data.n_rows // _ROWS_TO_SCORE, data.n_units))
    is_number = isinstance(cv, numbers.Integral)
    if data.time is not None and not is_number:
        raise ValueError(f"With time, cv must be a number of folds, not {cv!r}.")
    folds = folds_for(cv, data, seed)
    n_folds = len(folds)
    if is_auto:
        folds = limit_folds(folds, min(affordable, len(folds) * _ROWS_TO_SCORE / data.n_rows))
    if not is_number and runs_forward(folds):
        data = data.with_values(time=np.arange(data.n_rows))
    is_random = is_number and data.time is None
    echo = None
    # With fewer folds, each of their models would miss too many rows to predict.
    if is_random and n_folds >= _FEWEST_FOLDS:
        echo = overlapping_fold(folds, data, derive_seed(seed, 0))
    return CrossValidation(data, folds, is_random, seed, runner, echo=echo)
