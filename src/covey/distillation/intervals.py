"""A student's prediction intervals, made from its teacher's without a target.

A student's error is its teacher's plus the gap between the two. The teacher's held-out errors are
known as ranks, and the gaps are measured on held-out rows. A gap depends on the columns alone,
which say little more of a good teacher's error, so the two are added as if independent.
"""

from dataclasses import replace

import numpy as np

from covey.data.features import Features
from covey.inference.conformal import Ranks
from covey.model.intervals import AdaptiveIntervals
from covey.resampling.schemes import sample_of

_MOST_GAPS = 500


def inherited_intervals(
    own: AdaptiveIntervals, scales: np.ndarray, gaps: np.ndarray, features: Features
) -> AdaptiveIntervals:
    pass
