"""What each member of a bag draws. A draw follows from the seed, so none is stored."""

import numbers
from dataclasses import dataclass
from typing import Self

import numpy as np

from covey.data.parameters import integer, real
from covey.resampling import schemes
from covey.resampling.seeds import derive_seed

SIZE = integer(1) | real(0, closed="neither")

# Each use of a bag's seed has a stream of its own.
ROWS, COLUMNS, MEMBERS, SCORES = range(4)


@dataclass(frozen=True)
class Draws:
    """Each member draws ``n_draws`` of ``n_units`` units: rows, groups of rows, or columns."""

    seed: int
    n_units: int
    n_draws: int
    replace: bool

    @classmethod
    def sized(cls, name: str, size: float | None, n_units: int, replace: bool, seed: int) -> Self:
        """Read the parameter ``name``, whose ``size`` is a count, a share, or None for all."""
        if size is None or isinstance(size, numbers.Integral):
            n_draws = n_units if size is None else int(size)
        else:
            n_draws = max(1, int(size * n_units))
        if n_draws > n_units and not replace:
            raise ValueError(
                f"{name}={size} asks for {n_draws} of {n_units} without replacement; lower it."
            )
        return cls(seed, n_units, n_draws, bool(replace))

    @property
    def takes_all(self) -> bool:
        """Whether every member gets every unit, once."""
        return not self.replace and self.n_draws == self.n_units

    def counts(self, index: int, units: np.ndarray | None = None) -> np.ndarray:
        """Return how often a member draws each unit; or each row, given the rows' ``units``."""
        if self.takes_all:
            counts = np.ones(self.n_units, np.int32)
        else:
            scheme = schemes.plain(self.n_units, self.n_draws, replace=self.replace)
            counts = scheme.counts(self.seed, index)
        return counts if units is None else counts[units]


def repeated(counts: np.ndarray) -> np.ndarray:
    """Return each position as often as it is counted."""
    return np.repeat(np.arange(len(counts)), counts)


def weighted_rows(weights: np.ndarray, n_draws: int, seed: int) -> np.ndarray:
    """Return ``n_draws`` rows in proportion to their weights, by rounding up or down at random."""
    start = derive_seed(seed, ROWS) / 2**64
    ends = np.cumsum(weights)
    marks = (np.arange(n_draws) + start) * (ends[-1] / n_draws)
    return np.searchsorted(ends, marks, side="right").clip(max=np.flatnonzero(weights)[-1])
