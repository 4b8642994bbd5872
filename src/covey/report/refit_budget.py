"""As many copies of a model as a report can afford."""

import time
from collections.abc import Iterator
from typing import Any, NamedTuple

from covey.data.containers import take_optional
from covey.data.training import TrainingData
from covey.held_out.refit import fit_copy, folds_of
from covey.report.work import Work
from covey.resampling.folds import Fold, holdout

_MOST_OVERRUN = 2


class Candidate(NamedTuple):
    """A model, and rows that it did not see."""

    model: Any
    data: TrainingData


def affordable_folds(model: Any, data: TrainingData, work: Work, seed: int) -> list[Fold]:
    """Return as many folds as the work allows. If that is not one, it is fitted on fewer rows."""
    folds = folds_of(model, data, seed)
    train, test = folds[-1]
    n_fits = work.allowance("copies") / (work.copy * len(train) / data.n_rows)
    if n_fits >= 1:
        return folds[-1 if getattr(model, "time_limit", None) else -int(n_fits) :]
    thinned = holdout(
        len(train), 1 - n_fits, seed=seed, classes=take_optional(data.codes, train)
    ).train
    return [Fold(data.n_rows, test, train[thinned])]


def fit_copies(
    model: Any, data: TrainingData, folds: list[Fold], work: Work, seed: int, anew: bool
) -> Iterator[tuple[Fold, Any]]:
    """Yield a copy for each fold from the last, unless they prove far dearer than was reckoned."""
    start = time.process_time()
    for n_done, fold in enumerate(reversed(folds), 1):
        yield fold, fit_copy(model, data, fold, seed, anew)
        a_copy = (time.process_time() - start) / n_done
        if a_copy * (n_done + 1) > _MOST_OVERRUN * work.allowance("copies"):
            return
