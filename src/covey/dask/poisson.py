"""Means, sums and ratios, resampled with Poisson counts (Chamandy et al. 2012).

Each row, or group, falls at random into one of some thousands of buckets, and a partition reports
only the buckets' sums. Those are independent draws of one distribution, whatever the order of the
rows, so a resample can give each bucket a Poisson(1) count in place of each row.
"""

from typing import Any

import dask
import dask.dataframe as dd
import numpy as np

from covey.dask.dealing import group_keys
from covey.dask.partitions import merged
from covey.dask.subsets import as_matrix, random_numbers, require_rows
from covey.inference.bootstrap import require_finite
from covey.inference.distribution import Distribution
from covey.inference.statistic import Draws, OfSums
from covey.resampling.schemes import plain
from covey.resampling.seeds import derive_seed, derive_seeds

STATISTICS = ("mean", "sum", "ratio")

# The buckets add a relative error of 1 / sqrt(2 * 16,384), or 0.6%, to the standard error.
_N_BUCKETS = 1 << 14


def resample(
    data: dd.Series | dd.DataFrame, name: str, groups: Any, n_resamples: int, seed: int
) -> Distribution:
    """Return the distribution of one of `STATISTICS`."""
    each = [
        dask.delayed(_bucket_sums)(partition, number, groups, seed)
        for number, partition in enumerate(data.to_delayed())
    ]
    sums = merged(each, _add).compute()
    sums = sums[:, sums[0] > 0]
    n_rows, n_buckets = sums[0].sum(), sums.shape[1]
    require_rows(n_buckets, "observations" if groups is None else "groups")

    def finish(totals: np.ndarray) -> np.ndarray:
        _, count, *columns = totals
        if name == "ratio":
            return columns[0] / columns[1]
        means = np.stack(columns, axis=-1) / count[:, None]
        # The table's length is no accident of sampling, so a sum varies as its mean does.
        return (means[:, 0] if len(columns) == 1 else means) * (n_rows if name == "sum" else 1)

    statistic = _WithPoissonCounts(sums, finish)
    require_finite(statistic, name)
    return Distribution.of(statistic, Draws([plain(n_buckets)], [seed], n_resamples, 1))


class _WithPoissonCounts(OfSums):
    def replicates(self, draws: Draws) -> np.ndarray:
        """Return its value on each resample."""
        seed, n_buckets = derive_seed(draws.seeds[0], 1), self._columns.shape[1]
        # A Poisson number of uniform draws gives each bucket an independent Poisson count.
        sizes = np.random.default_rng(seed).poisson(n_buckets, draws.n_resamples).clip(1)
        counts = (plain(n_buckets, size).counts(seed, index) for index, size in enumerate(sizes))
        sums = np.array([(self._columns * one).sum(axis=1) for one in counts])
        return self._value(np.vstack([sizes, sums.T]))


def _bucket_sums(partition: Any, number: int, groups: Any, seed: int) -> np.ndarray:
    """Return each bucket's number of rows, and then its sum of each column."""
    if groups is None:
        keys = random_numbers(len(partition), seed, number)
    else:
        keys = derive_seeds(seed, group_keys(partition[groups]))
        partition = partition.drop(columns=groups)
    buckets, columns = (keys % _N_BUCKETS).astype(np.intp), as_matrix(partition)
    return np.array([np.bincount(buckets, one, _N_BUCKETS) for one in (None, *columns)], float)


def _add(sums: list[np.ndarray]) -> np.ndarray:
    return np.sum(sums, axis=0)
