"""The rows of a table that one machine has, and the hook by which it sums over all of them.

A fit on several machines runs the same code on each. Wherever that code needs a fact about all the
rows, it asks the shard, so every machine makes the same calls in the same order. No answer depends
on the order of the rows, or on who has them.
"""

from collections.abc import Callable
from typing import Literal

import numpy as np

from covey import _kernel

Reduction = Literal["sum", "max"]
AllReduce = Callable[[np.ndarray, Reduction], np.ndarray]
"""Returns the sums, or the greatest, of the arrays that all the machines pass to it."""

_ALONE = _kernel.Shard()


class Shard:
    """All the rows of a table, which is the usual case."""

    is_whole = True
    n_rows_elsewhere = 0

    @property
    def in_kernel(self) -> _kernel.Shard:
        """The same, for the kernel's loops."""
        return _ALONE

    def _reduce(self, values: np.ndarray, reduction: Reduction) -> np.ndarray:
        return values

    def total(self, count: int | np.integer) -> int:
        """Add up a count."""
        return int(self._reduce(np.array([count], np.int64), "sum")[0])

    def max(self, values: np.ndarray) -> float:
        """Return the greatest value."""
        return float(self._reduce(np.array([values.max(initial=-np.inf)]), "max")[0])

    def min(self, values: np.ndarray) -> float:
        """Return the least value."""
        return -self.max(-values.min(initial=np.inf, keepdims=True))

    def sum(self, values: np.ndarray) -> float:
        """Add up floats."""
        return float(self.in_kernel.sums(values.ravel(), None, 1)[0])

    def mean(self, values: np.ndarray, weights: np.ndarray | None = None) -> float:
        """Return the weighted mean of floats."""
        if weights is None:
            return self.sum(values) / self.total(values.size)
        return self.sum(values * weights) / self.sum(weights)

    def tally(self, codes: np.ndarray, weights: np.ndarray | None, n_codes: int) -> np.ndarray:
        """Return the weight of each code's rows, as floats."""
        if weights is None:
            return self._reduce(np.bincount(codes, minlength=n_codes), "sum").astype(np.float64)
        return self.in_kernel.sums(weights, codes.astype(np.int32, copy=False), n_codes)

    def ranked(self, rows: np.ndarray) -> tuple[list[tuple[int, np.ndarray]], int]:
        """Rank some ascending rows among those that all shards name, and count those.

        The rows come back in runs of consecutive ranks, each with the rank of its first.
        """
        return [(0, rows)], len(rows)


WHOLE = Shard()


class PartialShard(Shard):
    """Some of a table's partitions, end to end.

    Parameters
    ----------
    starts : ndarray
        The position in the table of each partition's first row, and then the number of rows.
    own : list of int
        The ascending numbers of the partitions that are here.
    all_reduce : callable
        An `AllReduce` among the machines that have the partitions.
    """

    is_whole = False

    def __init__(self, starts: np.ndarray, own: list[int], all_reduce: AllReduce) -> None:
        self._n_partitions = len(starts) - 1
        self._own = own
        self._ends = np.cumsum(np.diff(starts)[own])
        self._all_reduce = all_reduce
        stretches = [np.arange(*starts[number : number + 2], dtype=np.uint32) for number in own]
        self._in_kernel = _kernel.Shard(np.concatenate(stretches), int(starts[-1]), all_reduce)
        self.n_rows_elsewhere = int(starts[-1] - self._ends[-1])

    @property
    def in_kernel(self) -> _kernel.Shard:
        """The same, for the kernel's loops."""
        return self._in_kernel

    def _reduce(self, values: np.ndarray, reduction: Reduction) -> np.ndarray:
        return self._all_reduce(values, reduction)

    def ranked(self, rows: np.ndarray) -> tuple[list[tuple[int, np.ndarray]], int]:
        """Do as `Shard.ranked` does. Each partition's rows are a run."""
        runs = np.split(rows, np.searchsorted(rows, self._ends[:-1]))
        counts = np.zeros(self._n_partitions, np.int64)
        counts[self._own] = list(map(len, runs))
        counts = self._reduce(counts, "sum")
        firsts = (np.cumsum(counts) - counts)[self._own].tolist()
        return list(zip(firsts, runs, strict=True)), int(counts.sum())
