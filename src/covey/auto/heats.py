"""The first folds, on which the members that do not help are found out."""

from itertools import compress

import numpy as np

from covey.auto.cross_validation import CrossValidation
from covey.data.containers import take_optional
from covey.data.training import TrainingData
from covey.ensembles.stacking.weights import Combiner
from covey.held_out.cross_fit import FoldFit
from covey.resampling.schemes import plain

_MANY_ROWS = 2000
_MANY_RARE_ROWS = 100
_FEWEST_ROWS = 200
_FEWEST_RARE_ROWS = 30
_LEAST_SHARE_OF_FOLDS = 0.25  # for heats on few rows
_LEAST_WEIGHT = 0.04
_N_RESAMPLES = 20
_STEPS_A_RESAMPLE = 4


def count_heats(validation: CrossValidation, on_few_rows: bool) -> int:
    """Return how many folds it takes to tell which members help; 0 if that is most of them.

    Heats may be held ``on_few_rows`` only if those are independent.
    """
    data = validation.data
    on_few_rows &= data.groups is None
    for n_heats in range(1, validation.n_fits // 2 + 1):
        rows = np.concatenate([fold.test for fold in validation.folds[:n_heats]])
        # Those beside the commonest class, or the zeros of a count.
        n_rare = len(rows) - np.unique(data.y[rows], return_counts=True)[1].max()
        if len(rows) >= _MANY_ROWS and n_rare >= _MANY_RARE_ROWS:
            return n_heats
        if on_few_rows and n_heats >= _LEAST_SHARE_OF_FOLDS * len(validation.folds):
            worth = _worth_of_a_row(data, rows)
            if worth * len(rows) >= _FEWEST_ROWS and worth * n_rare >= _FEWEST_RARE_ROWS:
                return n_heats
    return 0


def winners_of(
    heats: dict[int, list[FoldFit]], validation: CrossValidation, combiner: Combiner
) -> list[int]:
    """Return the members that get some weight on the rows of their heats.

    On few rows, which of like members gets it is luck. So each counts its mean over resamples.
    """
    data = validation.data
    rows = np.concatenate([fit.fold.test for fit in heats[0]])
    each = np.stack([np.concatenate([fit.outputs for fit in own]) for own in heats.values()], 1)
    terms = combiner.terms(each, data.y[rows])
    if len(rows) >= _MANY_ROWS:
        weights = combiner.solve(terms, take_optional(data.weights, rows))
    else:
        scheme = plain(len(rows))
        counts = (scheme.counts(validation.seed, index) for index in range(_N_RESAMPLES))
        drawn = (own * data.row_weights[rows] for own in counts)
        weights = np.mean([combiner.solve(terms, one, _STEPS_A_RESAMPLE) for one in drawn], axis=0)
    return list(compress(heats, weights >= min(_LEAST_WEIGHT, weights.max())))


def _worth_of_a_row(data: TrainingData, rows: np.ndarray) -> float:
    """Return the effective number of some rows (Kish's), as a share of their number."""
    weights = data.row_weights[rows]
    return float(weights.mean() ** 2 / np.square(weights).mean())
