"""How much a bag's prediction would vary from one training set to another.

The infinitesimal jackknife (Efron 2014; Wager, Hastie and Efron 2014) is the sum, over training
rows, of the squared covariance between how often a member drew the row and what it predicts.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import log_ndtr

_UNITS_AT_ONCE = 4096


@dataclass(frozen=True)
class Jackknife:
    """What the estimate needs to know of a bag's draws.

    ``overlaps[a, b]`` is the product of two members' centred counts. Leaving out ``a == b`` removes
    the bias that a finite bag would add. The true variance is at most ``ceiling`` times the
    variance between members, which is reached when members are linear in the rows.
    """

    overlaps: np.ndarray
    ceiling: float

    @classmethod
    def of(cls, counts: Iterable[np.ndarray], replace: bool) -> Self:
        """Summarise each member's counts of the units (rows or groups) that it drew."""
        drawn = np.array([row.astype(np.min_scalar_type(row.max())) for row in counts])
        share = float(drawn[0].mean())
        overlaps = np.zeros((len(drawn), len(drawn)))
        for start in range(0, drawn.shape[1], _UNITS_AT_ONCE):
            centred = drawn[:, start : start + _UNITS_AT_ONCE] - share
            overlaps += centred @ centred.T
        np.fill_diagonal(overlaps, 0)
        if replace:
            return cls(overlaps, share)
        return cls(overlaps / (1 - share) ** 2, share / (1 - share))

    def variance(self, outputs: np.ndarray) -> np.ndarray:
        """Return the variance of the mean over the last axis, which runs over the members."""
        n_members = outputs.shape[-1]
        centred = np.subtract(outputs, outputs[..., :1], order="C")  # zero where all members agree
        centred = centred - centred.mean(axis=-1, keepdims=True)
        spread = np.sqrt(np.square(centred).sum(axis=-1) / (n_members - 1))
        unit = (centred / np.where(spread > 0, spread, 1)[..., None]).reshape(-1, n_members)
        pairs = n_members * (n_members - 1)
        estimate = _quadratic(unit, self.overlaps) / pairs
        noise = np.sqrt(2 * _quadratic(unit**2, self.overlaps**2)) / pairs
        ratio = _mean_within(estimate, np.maximum(noise, 1e-3 * self.ceiling), self.ceiling)
        return (ratio.reshape(spread.shape) + 1 / n_members) * spread**2


def _quadratic(rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Return ``row @ matrix @ row``, row by row: one large product would round by the batch."""
    return ((rows[:, None] @ matrix)[:, 0] * rows).sum(axis=1)


def _mean_within(centre: np.ndarray, deviation: np.ndarray, ceiling: float) -> np.ndarray:
    """Return the mean of a normal distribution that is cut to [0, ceiling].

    This is the expected true value, given an unbiased but noisy estimate and a flat prior.
    """
    flipped = centre < ceiling / 2  # work in the lower tail, where the logarithms are accurate
    centre = np.where(flipped, ceiling - centre, centre)
    low = -centre / deviation
    high = (ceiling - centre) / deviation
    log_mass = log_ndtr(high) + np.log1p(-np.exp(log_ndtr(low) - log_ndtr(high)))
    pull = np.exp(-(low**2) / 2 - log_mass) - np.exp(-(high**2) / 2 - log_mass)
    mean = np.clip(centre + deviation * pull / np.sqrt(2 * np.pi), 0, ceiling)
    return np.where(flipped, ceiling - mean, mean)
