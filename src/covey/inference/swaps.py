"""The paired permutation test: whether chance alone could put one model so far ahead.

If two models are equally good, their predictions for any row could as well have been the other way
round. Unlike the bootstrap, that argument holds however few rows tell the models apart.
"""

import math

import numpy as np

from covey.inference.metric_input import MetricInput
from covey.inference.metrics import Metric
from covey.inference.statistic import Resamples
from covey.resampling import schemes
from covey.resampling.seeds import derive_seed

# Most leads are settled by the first batch. The others only sharpen a p-value near the threshold.
_BATCHES = (200, 800, 3000, 12_000)
# More units are swapped in bundles, which is as valid and far quicker. A prime, so that a period
# in the rows does not decide which share a bundle.
_MOST_BUNDLES = 997


def swap_p_value(
    metric: Metric, rows: MetricInput, other: MetricInput, draws: Resamples, miss: float
) -> float:
    """Return the share of random swaps that give as large a difference, in either direction.

    Whatever the scheme draws whole is swapped whole. Swapping stops once it is plain on which side
    of ``miss`` the share lies, or once it has had several times the work of the resamples.
    """
    a = rows.predictions
    b = other.predictions
    if metric.is_ordinal:  # Two models' scores need not be on one scale.
        a, b = (np.apply_along_axis(_ranks, 0, one) for one in (a, b))
    if a.shape != b.shape:  # Only a caller's function knows what these have in common.
        return 0.0
    lead = abs(metric.score(rows.y, a, rows.weights) - metric.score(rows.y, b, rows.weights))
    bundles = (draws.schemes[0].parts() % _MOST_BUNDLES).astype(np.int16)
    order = np.argsort(bundles, kind="stable")
    a = a[order]
    b = b[order]
    bundles = bundles[order]
    twice = np.tile(order, 2)
    # Each bundle stands twice, with either model's predictions, and a draw takes one of the two.
    y = rows.y[twice]
    weights = rows.weights[twice]
    first, second = (metric.statistic(y, np.concatenate(two), weights) for two in ((a, b), (b, a)))
    either = schemes.grouped(np.append(2 * bundles, 2 * bundles + 1), 1, strata=np.tile(bundles, 2))
    n_swaps = n_as_large = 0
    for size in _BATCHES:
        batch = Resamples([either], [derive_seed(draws.seeds[0], size)], size, draws.n_threads)
        leads = np.abs(first.replicates(batch) - second.replicates(batch))
        n_swaps += size
        n_as_large += int(np.count_nonzero(leads >= lead * (1 - 1e-7)))
        is_plain = abs(n_as_large / n_swaps - miss) > 3 * math.sqrt(miss * (1 - miss) / n_swaps)
        if is_plain or n_swaps > 4 * draws.n_resamples:
            break
    return n_as_large / n_swaps


def _ranks(scores: np.ndarray) -> np.ndarray:
    _, places, ties = np.unique(scores, return_inverse=True, return_counts=True)
    return (np.cumsum(ties) - ties / 2)[places]
