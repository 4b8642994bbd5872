"""The bootstrap's confidence limits for one number. Each takes the probabilities of the limits."""

import numpy as np
from scipy.special import ndtr, ndtri

from covey.inference.statistic import unit_of


class UndefinedLimitsError(ArithmeticError):
    """A method has no answer for these replicates. The message says why."""


def spread(replicates: np.ndarray) -> float:
    """Return the standard deviation of the replicates: the bootstrap's standard error."""
    unit = unit_of(replicates)
    return float(np.std(replicates / unit - replicates[0] / unit, ddof=1)) * unit


def normal(estimate: float, replicates: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Return normal limits about the estimate less its bias."""
    return estimate - np.mean(replicates - estimate) + ndtri(levels) * spread(replicates)


def percentile(replicates: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Return the order statistics of rank ``(B + 1) * level`` among the B replicates."""
    return np.quantile(replicates, levels, method="weibull")


def basic(estimate: float, replicates: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Return the percentile limits mirrored about the estimate."""
    return estimate - (percentile(replicates, 1 - levels) - estimate)


def studentized(
    estimate: float, error: float, replicates: np.ndarray, errors: np.ndarray, levels: np.ndarray
) -> np.ndarray:
    """Return t limits, with the distribution of t taken from the replicates and their errors."""
    with np.errstate(all="ignore"):
        t = np.where(_ties(estimate, replicates), 0.0, (replicates - estimate) / errors)
        limits = estimate - error * percentile(t, 1 - levels)
    if not (error > 0 and np.isfinite(limits).all()):
        raise UndefinedLimitsError("too many resamples have a standard error that is 0 or NaN")
    return limits


def acceleration(influence: np.ndarray) -> float:
    """Return a sixth of the statistic's skewness, as the jackknife estimates it."""
    if not np.isfinite(influence).all():
        raise UndefinedLimitsError("the statistic is not finite when part of the data is left out")
    if not influence.any():
        raise UndefinedLimitsError("the statistic stays the same whichever part is left out")
    scaled = influence / unit_of(influence)
    squares = scaled * scaled
    return float(np.sum(squares * scaled) / (6 * np.sum(squares) ** 1.5))


def bca_levels(
    estimate: float, replicates: np.ndarray, influence: np.ndarray, levels: np.ndarray
) -> np.ndarray:
    """Return the levels at which percentile limits are corrected for bias and skew (Efron 1987)."""
    below = np.mean(np.where(_ties(estimate, replicates), 0.5, replicates < estimate))
    if below in (0, 1):
        raise UndefinedLimitsError("all replicates lie on one side of the estimate")
    bias = ndtri(below)
    shifted = bias + ndtri(levels)
    stretch = 1 - acceleration(influence) * shifted
    if (stretch <= 0).any():
        raise UndefinedLimitsError("the statistic is too skewed for this confidence level")
    return ndtr(bias + shifted / stretch)


def _ties(estimate: float, replicates: np.ndarray) -> np.ndarray:
    # The same values, added in another order, give a sum that differs in its last bits.
    tolerance = max(8 * np.spacing(abs(estimate)), 1e-9 * spread(replicates))
    return np.abs(replicates - estimate) <= tolerance
