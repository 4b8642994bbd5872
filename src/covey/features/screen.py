"""Cheap measures of how much a candidate column would explain of a pilot model's residuals."""

from typing import Any

import numpy as np

from covey._kernel import SCREEN_BINS, sums_by_bin
from covey.features.study import Study

_ROWS_FOR_EDGES = 256
_PRIOR_ROWS = 5.0
_WORTH_OF_WIGGLES = 0.3  # beside that of the best single cut


def screen_terms(study: Study, rows: np.ndarray) -> np.ndarray:
    """Return for each of some rows its weighted curvature, and then its centred residuals."""
    weights = study.data.row_weights[rows, None]
    curvatures = study.curvatures[rows, None] * weights
    residuals = study.residuals[rows] * weights
    residuals -= curvatures * residuals.sum(axis=0) / curvatures.sum()
    return np.hstack([curvatures, residuals])


def split_gains(candidates: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """Return what cutting each would gain, given as (candidates, rows) with `screen_terms`."""
    first = candidates[:, :_ROWS_FOR_EDGES]
    ordered = np.sort(np.where(np.isnan(first), -np.inf, first), axis=1)
    edges = ordered.take(np.arange(1, SCREEN_BINS) * ordered.shape[1] // SCREEN_BINS, axis=1)
    by_bin = sums_by_bin(candidates, edges, terms)
    sizes = by_bin[..., :1]
    sums = by_bin[..., 1:]
    left_sizes = sizes.cumsum(axis=1)
    right_sizes = left_sizes[:, -1:] - left_sizes
    worth = 1 / (left_sizes + _PRIOR_ROWS) + 1 / (right_sizes + _PRIOR_ROWS)
    of_cuts = (sums.cumsum(axis=1) ** 2 * worth)[:, :-1].max(axis=1)
    of_wiggles = (sums**2 / (sizes + _PRIOR_ROWS)).sum(axis=1)
    return (of_cuts + _WORTH_OF_WIGGLES * of_wiggles).sum(axis=1)


def agreement(guesses: np.ndarray, residuals: np.ndarray) -> float:
    """Return by how many standard errors guesses that did not see the residuals agree with them."""
    products = guesses * residuals
    return float(products.sum() / (np.sqrt(np.square(products).sum()) or 1.0))


def best_first(scores: Any, most: int) -> list[int]:
    """Return the places of the highest scores. Those that differ by rounding keep their order."""
    return np.argsort(-np.asarray(scores, np.float32), kind="stable")[:most].tolist()
