"""A statistic bound to its data: what the bootstrap and the jackknife need to know of it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from covey._parallel import kernel_pool, thread_map
from covey.resampling.schemes import Scheme

# Batches hold about this many values: few enough to stay in the cache, enough to hide Python.
BATCH_VALUES = 1 << 17

FromSums = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Resamples:
    """The resamples to make: a scheme and a seed for each independent sample."""

    schemes: Sequence[Scheme]
    seeds: Sequence[int]
    n_resamples: int
    n_threads: int


class Statistic(ABC):
    """A number, or an array of them, that can be computed again on other rows of its data."""

    estimate: Any
    # The most deletions that a jackknife can afford. Closed forms have no limit.
    max_deletions: float = math.inf

    @abstractmethod
    def replicates(self, draws: Resamples) -> np.ndarray:
        """Return its value on each resample, along the first axis."""

    @abstractmethod
    def without_each(self, parts: np.ndarray, sample: int) -> np.ndarray:
        """Return its value without each part of one sample. ``parts`` numbers each row's part."""


class OfSums(Statistic):
    """A function of the number of rows and the sums of some columns, which the kernel adds up.

    ``finish`` gets the count and then each sum, along its first axis.
    """

    def __init__(self, columns: Any, finish: FromSums, estimate: float | None = None) -> None:
        self._columns = columns if sparse.issparse(columns) else np.array(columns, np.float64)
        self._finish = finish
        self._totals = np.append(self._columns.shape[1], self._columns.sum(axis=1))
        self.estimate = self._value(self._totals[:, None])[0] if estimate is None else estimate

    def _value(self, sums: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            return self._finish(sums)

    def replicates(self, draws: Resamples) -> np.ndarray:
        """Return its value on each resample."""
        sums = np.empty((draws.n_resamples, len(self._totals)))
        with kernel_pool(draws.n_threads) as pool:
            draws.schemes[0].sampler().sums(draws.seeds[0], self._columns, pool, sums)
        return self._value(sums.T)

    def without_each(self, parts: np.ndarray, sample: int) -> np.ndarray:
        """Return its value without each part, by taking the part's sums from the totals."""
        sums = np.array([np.bincount(parts, column) for column in (None, *self._columns)], float)
        return self._value(np.subtract(self._totals[:, None], sums, out=sums))


class OfSparseSums(OfSums):
    """The same for many columns that are mostly zero, such as one for each class."""

    def replicates(self, draws: Resamples) -> np.ndarray:
        """Return its value on each resample."""
        sampler = draws.schemes[0].sampler()
        seed = draws.seeds[0]

        def compute(batch: range) -> np.ndarray:
            counts = np.array([sampler.counts(seed, index) for index in batch], np.float64).T
            return self._value(np.vstack([counts.sum(axis=0), self._columns @ counts]))

        work = batches(draws.n_resamples, BATCH_VALUES // max(self._columns.shape))
        return np.concatenate(list(thread_map(compute, work, draws.n_threads)))

    def without_each(self, parts: np.ndarray, sample: int) -> np.ndarray:
        """Return its value without each part, a bounded number of parts at a time."""
        membership = sparse.csr_array((np.ones(len(parts)), (np.arange(len(parts)), parts)))
        sums = (sparse.vstack([np.ones((1, len(parts))), self._columns]) @ membership).tocsc()
        values = [
            self._value(self._totals[:, None] - sums[:, batch.start : batch.stop].toarray())
            for batch in batches(sums.shape[1], BATCH_VALUES // sums.shape[0])
        ]
        return np.concatenate(values)


class Combination(Statistic):
    """A function of several statistics of the same rows, which it gets along its last axis."""

    def __init__(
        self, members: Sequence[Statistic], combine: Callable[[np.ndarray], np.ndarray]
    ) -> None:
        self._members = members
        self._combine = combine
        self.estimate = self._of([member.estimate for member in members])
        self.max_deletions = min(member.max_deletions for member in members)

    def _of(self, values: list[np.ndarray]) -> np.ndarray:
        return self._combine(np.stack(values, axis=-1))

    def replicates(self, draws: Resamples) -> np.ndarray:
        """Return its value on each resample. All members see the same draws."""
        return self._of([member.replicates(draws) for member in self._members])

    def without_each(self, parts: np.ndarray, sample: int) -> np.ndarray:
        """Return its value without each part."""
        return self._of([member.without_each(parts, sample) for member in self._members])


def batches(n_items: int, size: int) -> list[range]:
    """Cut ``range(n_items)`` into consecutive ranges of ``size`` items, or of one at least."""
    size = max(size, 1)
    return [range(start, min(start + size, n_items)) for start in range(0, n_items, size)]


def unit_of(values: np.ndarray) -> float:
    """Return a power of two near the largest magnitude.

    Dividing by it rounds nothing, and keeps squares and cubes in range whatever the data's units.
    """
    largest = max(-float(values.min()), float(values.max()))
    return math.ldexp(1.0, math.frexp(largest)[1] - 1)


def centred(values: np.ndarray) -> tuple[np.ndarray, float, float]:
    """Return ``values / unit - centre``, the centre and the unit.

    The centre is a middle value of the data, so that whole numbers still add up exactly, and sums
    of squares do not cancel when the data lie far from zero.
    """
    unit = unit_of(values)
    centre = float(np.partition(values, len(values) // 2)[len(values) // 2]) / unit
    return values / unit - centre, centre, unit


def squared_deviations(count: np.ndarray, total: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """Return the sum of squares about the mean. What is only rounding error becomes zero."""
    deviations = squares - total * total / count
    return np.where(deviations > 1e-13 * squares, deviations, 0.0)
