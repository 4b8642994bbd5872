"""The influence of each row, group or block on a statistic, found by leaving it out."""

from collections.abc import Sequence

import numpy as np

from covey.inference.statistic import Statistic
from covey.resampling.schemes import Scheme, permutation

# Three values are the fewest that can be skewed.
_LEAST_PARTS = 3


def influence(statistic: Statistic, schemes: Sequence[Scheme], seed: int) -> np.ndarray:
    """Return ``(m - 1) / m * (mean - value without the part)`` for each part of the data.

    The mean and the number of parts, m, are those of the part's own stratum and sample. The result
    has a row for each part, and a column for each component of the statistic.
    """
    pieces = []
    for sample, scheme in enumerate(schemes):
        parts, strata = _parts(scheme, statistic.max_deletions / len(schemes), seed)
        values = statistic.without_each(parts, sample).reshape(len(strata), -1)
        pieces.append(np.column_stack([_deviations(column, strata) for column in values.T]))
    return np.concatenate(pieces)


def _deviations(values: np.ndarray, strata: np.ndarray) -> np.ndarray:
    sizes = np.bincount(strata)
    # A part that is alone in its stratum is in every resample, so it has no influence.
    varies = (sizes > 1)[strata]
    if not np.isfinite(values[varies]).all():
        return np.full(len(values), np.nan)
    if not varies.any() or is_constant(values[varies]):
        return np.zeros(len(values))
    values = np.where(varies, values - values[varies.argmax()], 0.0)
    means = np.bincount(strata, values) / sizes
    return ((sizes - 1) / sizes)[strata] * (means[strata] - values)


def is_constant(values: np.ndarray) -> bool:
    """Tell whether values differ by no more than their last bits."""
    return bool(np.ptp(values) <= 4 * np.spacing(abs(values[0])))


def _parts(scheme: Scheme, limit: float, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's part and each part's stratum. A part is what the scheme draws whole."""
    parts = scheme.parts()
    strata = np.zeros(scheme.n_parts, np.intp)
    if scheme.strata is not None:
        strata[parts] = scheme.strata
    if len(strata) <= limit:
        return parts, strata
    merged, merged_strata = _merge(strata, int(limit), seed)
    return merged[parts], merged_strata


def _merge(strata: np.ndarray, limit: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Deal parts at random into about ``limit`` larger ones, within strata if those are few."""
    if (strata.max() + 1) * _LEAST_PARTS > limit:
        strata = np.zeros_like(strata)
    sizes = np.bincount(strata)
    n_merged = np.minimum(sizes, np.maximum(limit * sizes // len(strata), _LEAST_PARTS))
    order = permutation(len(strata), seed)
    order = order[np.argsort(strata[order], kind="stable")]
    first = np.cumsum(n_merged) - n_merged
    merged = np.empty_like(strata)
    merged[order] = first[strata[order]] + np.arange(len(order)) % n_merged[strata[order]]
    return merged, np.repeat(np.arange(len(sizes)), n_merged)
