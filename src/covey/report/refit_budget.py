"""As many copies of a model as a report can afford."""

import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from covey.data.training import TrainingData
from covey.held_out.cross_fit import CrossFit, Job
from covey.held_out.refit import refit, refit_folds
from covey.model.record import FitRecord
from covey.report.work import Work
from covey.resampling.folds import Fold
from covey.resampling.splits import limit_folds, thinned

_MOST_OVERRUN = 2


class Candidate(NamedTuple):
    """A model, and rows that it did not see."""

    model: Any
    data: TrainingData


def affordable_folds(model: Any, data: TrainingData, work: Work, seed: int) -> list[Fold]:
    """Return as many folds as the work allows. If that is not one, it is fitted on fewer rows."""
    folds = refit_folds(model, data, seed)
    n_fits = work.allowance("copies") / (work.copy * len(folds[-1].train) / data.n_rows)
    if n_fits < 1:
        return [thinned(folds[-1], n_fits, data, seed)]
    return limit_folds(
        folds, 1 if FitRecord.of(model).parameters.get("time_limit") else int(n_fits)
    )


def fit_copies(
    model: Any, data: TrainingData, folds: list[Fold], work: Work, seed: int, anew: bool
) -> CrossFit:
    """Fit a copy for each fold from the last, unless they prove far dearer than was reckoned."""

    def run(fit: Callable[[Job], Any], jobs: list[Job]) -> Iterator[Any]:
        start = time.process_time()
        for n_done, job in enumerate(jobs, 1):
            yield fit(job)
            a_copy = (time.process_time() - start) / n_done
            if a_copy * (n_done + 1) > _MOST_OVERRUN * work.allowance("copies"):
                return

    return refit(model, data, folds[::-1], seed, anew, run)
