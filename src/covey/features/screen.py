"""Cheap measures of how much a candidate column would explain of a pilot model's residuals."""

from typing import Any

import numpy as np

from covey.features.study import Study

_N_BINS = 16
_ROWS_FOR_EDGES = 256
_PRIOR_ROWS = 5.0
_WORTH_OF_WIGGLES = 0.3  # beside that of the best single cut


def split_gains(candidates: np.ndarray, study: Study, rows: np.ndarray) -> np.ndarray:
    """Return what cutting each candidate would gain. They are given as (candidates, ``rows``)."""
    n_candidates = len(candidates)
    candidates = np.where(np.isnan(candidates), -np.inf, candidates)
    ordered = np.sort(candidates[:, :_ROWS_FOR_EDGES], axis=1)
    edges = ordered[:, np.arange(1, _N_BINS) * ordered.shape[1] // _N_BINS]
    bins = np.zeros(candidates.shape, np.uint8)
    for edge in edges.T:
        bins += candidates > edge[:, None]
    cells = (bins + _N_BINS * np.arange(n_candidates)[:, None]).ravel()

    def by_bin(values: np.ndarray) -> np.ndarray:
        sums = np.bincount(cells, np.tile(values, n_candidates), n_candidates * _N_BINS)
        return sums.reshape(n_candidates, _N_BINS)

    curvatures = study.curvatures[rows] * study.data.row_weights[rows]
    sizes = by_bin(curvatures)
    left_sizes = sizes.cumsum(axis=1)[:, :-1]
    right_sizes = curvatures.sum() - left_sizes
    worth = 1 / (left_sizes + _PRIOR_ROWS) + 1 / (right_sizes + _PRIOR_ROWS)
    gains = np.zeros(n_candidates)
    for residuals in study.residuals[rows].T * study.data.row_weights[rows]:
        sums = by_bin(residuals - curvatures * residuals.sum() / curvatures.sum())
        gains += (sums.cumsum(axis=1)[:, :-1] ** 2 * worth).max(axis=1)
        gains += _WORTH_OF_WIGGLES * (sums**2 / (sizes + _PRIOR_ROWS)).sum(axis=1)
    return gains


def agreement(guesses: np.ndarray, residuals: np.ndarray) -> float:
    """Return by how many standard errors guesses that did not see the residuals agree with them."""
    products = guesses * residuals
    return float(products.sum() / (np.sqrt(np.square(products).sum()) or 1.0))


def best_first(scores: Any, most: int) -> list[int]:
    """Return the places of the highest scores. Those that differ by rounding keep their order."""
    return np.argsort(-np.asarray(scores, np.float32), kind="stable")[:most].tolist()
