"""A student's prediction intervals, made from its teacher's without a target.

A student's error is its teacher's plus the gap between the two. The teacher's held-out errors are
known as ranks, and the gaps are measured on held-out rows. A gap depends on the columns alone,
which say little more of a good teacher's error, so the two are added as if independent.
"""

from dataclasses import replace

import numpy as np

from covey.data.features import Features
from covey.data.schema import Schema
from covey.inference.conformal import Ranks
from covey.model.intervals import AdaptiveIntervals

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
    heir = intervals
    schema = intervals.noise.schema if intervals.noise else None
    if schema is not None and (schema != features.schema or _has_text(schema)):
        heir = replace(intervals, noise=None)  # It would read a column that the student does not.
    scales = _scales(heir, features, learnt)
    rows = np.flatnonzero(scales)[:_MOST_GAPS, None]  # With no exposure, there is no error.
    if not len(rows):
        return heir
    stretches = _scales(intervals, table, taught)[rows] / scales[rows]
    gaps = (taught - learnt)[rows] / scales[rows]
    own = intervals.calibration
    errors = stretches * own.ranks.scores
    ranks = _ranked_like(own.ranks, np.abs(np.vstack([errors + gaps, errors - gaps])))
    signed = own.signed and _ranked_like(own.signed, stretches * own.signed.scores + gaps)
    return replace(heir, calibration=replace(own, ranks=ranks, signed=signed))


def _has_text(schema: Schema) -> bool:
    return any(column.kind == "text" for column in schema.typed.values())


def _scales(intervals: AdaptiveIntervals, table: object, predictions: np.ndarray) -> np.ndarray:
    noise = 1.0 if intervals.noise is None else intervals.noise.scales(table, predictions, 1)
    return noise * predictions**intervals.growth


def _ranked_like(ranks: Ranks, scores: np.ndarray) -> Ranks:
    """Rank what each of some ranks' scores may become, a column for each, at the same levels."""
    shares = np.diff(ranks.levels, prepend=0)
    weights = np.broadcast_to(shares, scores.shape)
    middles = (ranks.levels - shares / 2) / ranks.levels[-1]
    found = np.quantile(scores.ravel(), middles, weights=weights.ravel(), method="inverted_cdf")
    return replace(ranks, scores=found)
