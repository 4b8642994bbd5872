"""Quantiles and their ordinary bootstrap, from the few values whose ranks are near.

A resample's k-th smallest value is the data's value at rank n * U, where U is the k-th smallest of
n uniform numbers and so has a Beta distribution. Only ranks within some sqrt(n) of the quantile
occur, and a random subset of the rows has those within some sqrt(size) of its own quantile.
"""

import math
from typing import NamedTuple

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd

from covey.dask.subsets import as_matrix, open_subset, random_subsets, require_rows, without_skew
from covey.inference.distribution import Distribution

# Six standard deviations for a subset's luck and six for a resample's; and ranks for the tails.
_REACH = 12
_MORE_RANKS = 40


class _Window(NamedTuple):
    """Consecutive ranks of each column of a subset, and how many rows lie below them."""

    values: np.ndarray
    n_below: int
    n_rows: int


def resample(
    data: dd.Series | dd.DataFrame, level: float, n_resamples: int, seed: int
) -> Distribution:
    """Return the distribution of each column's quantile. The columns' replicates are not joint."""
    windows = dask.compute(*(dask.delayed(_window)(s, level) for s in random_subsets(data, seed)))
    near = np.sort(np.hstack([window.values for window in windows]), axis=1)
    n_below = sum(window.n_below for window in windows)
    n = windows[0].n_rows
    require_rows(n)
    rank, fraction = divmod(level * (n - 1), 1)

    def interpolated(lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
        low, high = (np.take(near, r.astype(int) - n_below, 1, mode="clip") for r in (lower, upper))
        values = (low + (high - low) * fraction).T
        return values[:, 0] if len(near) == 1 else values

    generator = np.random.default_rng(seed)
    lower = generator.beta(rank + 1, n - rank, n_resamples)
    upper = lower + (1 - lower) * generator.beta(1, max(n - rank - 1, 1), n_resamples)
    [estimate] = interpolated(np.array([rank]), np.array([rank + 1]))
    return without_skew(estimate, interpolated(lower * n, upper * n), n)


def _window(parcel: pd.DataFrame, level: float) -> _Window:
    rows, n_rows = open_subset(parcel)
    reach = _REACH * math.sqrt(len(rows) * level * (1 - level)) + _MORE_RANKS
    start = max(0, int(level * len(rows) - reach))
    stop = int(level * len(rows) + reach)
    return _Window(np.sort(as_matrix(rows), axis=1)[:, start:stop].copy(), start, n_rows)
