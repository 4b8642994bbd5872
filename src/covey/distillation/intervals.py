"""A student's prediction intervals, made from its teacher's without a target.

A student's error is its teacher's plus the gap between the two. The teacher's held-out errors are
known as ranks, and the gaps are measured on held-out rows. A gap depends on the columns alone,
which say little more of a good teacher's error, so the two are added as if independent.
"""

from dataclasses import replace

import numpy as np

from covey.data.features import Features
from covey.inference.conformal import Ranks
from covey.model.intervals import AdaptiveIntervals, NoiseForest

_MOST_GAPS = 500


def inherited_intervals(
    intervals: AdaptiveIntervals,
    table: object,
    features: Features,
    taught: np.ndarray,
    learnt: np.ndarray,
) -> AdaptiveIntervals:
    """Widen a teacher's intervals by the gaps between the two predictions of some shuffled rows.

    The teacher reads those rows as ``table``, and the student as ``features``.
    """
    noise = intervals.noise
    # The model of the noise is taken over, unless it reads a column that the student does not.
    kept = noise if noise and noise.schema in (None, features.schema) else None
    scales = _scales(kept, features, learnt)
    stretches = (_scales(noise, table, taught) / scales)[:_MOST_GAPS, None]
    gaps = ((taught - learnt) / scales)[:_MOST_GAPS, None]
    own = intervals.calibration
    errors = stretches * own.ranks.scores
    ranks = _ranked_like(own.ranks, np.abs(np.vstack([errors + gaps, errors - gaps])))
    signed = own.signed and _ranked_like(own.signed, stretches * own.signed.scores + gaps)
    return replace(intervals, calibration=replace(own, ranks=ranks, signed=signed), noise=kept)


def _scales(noise: NoiseForest | None, table: object, predictions: np.ndarray) -> np.ndarray:
    return np.ones(len(predictions)) if noise is None else noise.scales(table, predictions, 1)


def _ranked_like(ranks: Ranks, scores: np.ndarray) -> Ranks:
    """Rank what each of some ranks' scores may become, a column for each, at the same levels."""
    shares = np.diff(ranks.levels, prepend=0)
    weights = np.broadcast_to(shares, scores.shape)
    middles = (ranks.levels - shares / 2) / ranks.levels[-1]
    found = np.quantile(scores.ravel(), middles, weights=weights.ravel(), method="inverted_cdf")
    return replace(ranks, scores=found)
