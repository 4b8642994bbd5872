"""Means, sums and ratios, resampled with Poisson counts (Chamandy et al. 2012).

Each row, or group, falls at random into one of some thousands of buckets, and a partition reports
only the buckets' sums. Those are independent draws of one distribution, whatever the order of the
rows, so a resample can give each bucket a Poisson(1) count in place of each row.
"""

from functools import partial
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd

from covey.dask.dealing import deal, group_keys, split, unpack
from covey.dask.partitions import merged
from covey.dask.subsets import as_matrix, random_numbers, require_rows
from covey.inference.bootstrap import require_finite
from covey.inference.distribution import Distribution
from covey.inference.statistic import OfSums, Resamples
from covey.resampling.schemes import plain
from covey.resampling.seeds import derive_seed, derive_seeds

STATISTICS = ("mean", "sum", "ratio")

# The buckets add a relative error of 1 / sqrt(2 * 16,384), or 0.6%, to the standard error.
_N_BUCKETS = 1 << 14


def resample(
    data: dd.Series | dd.DataFrame, name: str, groups: Any, n_resamples: int, seed: int
) -> Distribution:
    """Return the distribution of one of `STATISTICS`."""
    if groups is None:
        each = [dask.delayed(_of_rows)(one, n, seed) for n, one in enumerate(data.to_delayed())]
    else:  # A group may lie in many partitions, and must be counted once.
        data = data.optimize()
        cut = partial(_group_totals, groups, data.npartitions)
        each = [dask.delayed(_of_groups)(one, seed) for one in deal(data, cut, data.npartitions)]
    sums = merged(each, _add).compute()
    sums = sums.compress(sums[0] > 0, axis=1)  # in rows, which NumPy adds up with least rounding
    n_units = sums[0].sum()
    n_buckets = sums.shape[1]
    require_rows(n_buckets, "observations" if groups is None else "groups")

    def finish(totals: np.ndarray) -> np.ndarray:
        _, units, rows, *columns = totals
        if name == "ratio":
            return columns[0] / columns[1]
        # The number of rows or groups is no accident of sampling, so a sum is scaled back to it.
        divisors = units / n_units if name == "sum" else rows
        values = np.stack(columns, axis=-1) / divisors[:, None]
        return values[:, 0] if len(columns) == 1 else values

    statistic = _WithPoissonCounts(sums, finish)
    require_finite(statistic, name)
    return Distribution.of(statistic, Resamples([plain(n_buckets)], [seed], n_resamples, 1))


class _WithPoissonCounts(OfSums):
    def replicates(self, draws: Resamples) -> np.ndarray:
        """Return its value on each resample."""
        seed = derive_seed(draws.seeds[0], 1)
        n_buckets = self._columns.shape[1]
        # A Poisson number of uniform draws gives each bucket an independent Poisson count.
        sizes = np.random.default_rng(seed).poisson(n_buckets, draws.n_resamples).clip(1)
        counts = (plain(n_buckets, size).counts(seed, index) for index, size in enumerate(sizes))
        sums = np.array([(self._columns * one).sum(axis=1) for one in counts])
        return self._value(np.vstack([sizes, sums.T]))


def _of_rows(partition: Any, number: int, seed: int) -> np.ndarray:
    return _bucket_sums(random_numbers(len(partition), seed, number), [None, *as_matrix(partition)])


def _group_totals(groups: Any, n_parts: int, partition: pd.DataFrame, number: int) -> list[Any]:
    """Return each group's number of rows and its sums, cut into parts by the group's key."""
    rows = np.vstack([np.ones(len(partition)), as_matrix(partition.drop(columns=groups))])
    totals = pd.DataFrame(rows.T).groupby(group_keys(partition[groups])).sum()
    return split(totals, totals.index.to_numpy() % n_parts, n_parts)


def _of_groups(parcel: pd.DataFrame, seed: int) -> np.ndarray:
    totals = pd.concat(unpack(parcel)).groupby(level=0).sum()
    return _bucket_sums(derive_seeds(seed, totals.index.to_numpy()), totals.to_numpy().T)


def _bucket_sums(keys: np.ndarray, columns: Any) -> np.ndarray:
    """Return each bucket's number of keys, and then its sum of each column; None is all ones."""
    buckets = (keys % _N_BUCKETS).astype(np.intp)
    return np.array([np.bincount(buckets, one, _N_BUCKETS) for one in (None, *columns)], float)


def _add(sums: list[np.ndarray]) -> np.ndarray:
    return np.sum(sums, axis=0)
