"""Rows in bands of their predictions, and curves of few points."""

import numpy as np

_FEWEST_ROWS = 25

Curve = tuple[np.ndarray, np.ndarray]


def bands_of(values: np.ndarray, most: int) -> np.ndarray:
    """Number bands of about equally many rows, upwards from 0. Equal values share a band."""
    n_bands = int(np.clip(len(values) // _FEWEST_ROWS, 1, most))
    edges = np.quantile(values, np.arange(1, n_bands) / n_bands)
    return np.unique(np.searchsorted(edges, values), return_inverse=True)[1]


def mean_by(codes: np.ndarray, values: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Return the mean of the values for each code; NaN for one that no row has."""
    totals = np.bincount(codes, weights)
    sums = np.bincount(codes, values if weights is None else values * weights)
    return sums / np.where(totals > 0, totals, np.nan)


def thinned(x: np.ndarray, y: np.ndarray, most: int) -> Curve:
    """Keep points at even distances along a curve."""
    travelled = np.r_[0, np.cumsum(np.abs(np.diff(x)) + np.abs(np.diff(y)))]
    kept = np.unique(np.searchsorted(travelled, np.linspace(0, travelled[-1], most)))
    return x[kept], y[kept]
