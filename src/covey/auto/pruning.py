"""Leaving out the members that would cost more at each prediction than they add."""

from collections.abc import Callable

import numpy as np

_SLIGHT_WEIGHT = 0.025
_MOST_RISE = 2e-4  # of the held-out loss, for all that are left out together


def pruned(weights: np.ndarray, loss: Callable[[np.ndarray], float]) -> np.ndarray:
    """Share the slightest weights among the others, where the blend's ``loss`` hardly rises.

    A slight weight alone is no reason: it may be all that keeps a probability from 0.
    """
    slight = [at for at in np.argsort(weights, kind="stable") if 0 < weights[at] < _SLIGHT_WEIGHT]
    if not slight:
        return weights
    allowed = (1 + _MOST_RISE) * loss(weights)
    for at in slight:
        rest = weights.copy()
        rest[at] = 0
        if rest.any() and loss(rest / rest.sum()) <= allowed:
            weights = rest / rest.sum()
    return weights
