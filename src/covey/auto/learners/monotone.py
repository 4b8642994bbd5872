"""Makes some curves of an additive model rise only, or fall only."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy.optimize import isotonic_regression

from covey.data.features import float_columns
from covey.data.training import TrainingData
from covey.model.additive import AdditiveModel

_LEAST_WEIGHT = 1e-6  # of a knot that no row is near


def made_monotone(
    curves: AdditiveModel, directions: np.ndarray, data: TrainingData
) -> AdditiveModel:
    """Replace each constrained curve by the monotone one that is nearest on the training rows."""
    effects = curves.effects.copy()
    for column, (start, end) in zip(curves.columns, pairwise(curves.starts), strict=True):
        if column >= len(directions) or not directions[column]:
            continue
        weights = _rows_near(curves.knots[start:end], column, data)
        # Of two classes' scores, the first must go the other way.
        signs = [1] if curves.n_outputs == 1 else [-1, 1]
        for output, sign in enumerate(signs):
            rises = sign * directions[column] > 0
            own = effects[start:end, output]
            own[:] = isotonic_regression(own, weights=weights, increasing=rises).x
    return replace(curves, effects=effects)


def _rows_near(knots: np.ndarray, column: int, data: TrainingData) -> np.ndarray:
    [values] = float_columns(data.features, np.array([column]))
    is_known = ~np.isnan(values)
    nearest = np.rint(np.interp(values[is_known], knots, np.arange(len(knots)))).astype(np.intp)
    return np.bincount(nearest, data.row_weights[is_known], len(knots)) + _LEAST_WEIGHT
