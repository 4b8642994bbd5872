"""Weights for a metric of which nothing is known but its values."""

from dataclasses import dataclass

import numpy as np

from covey.ensembles.stacking.weights import Combiner
from covey.inference.metrics import Metric

_STEPS = 1.0, 0.5, 0.25, 0.125


@dataclass(frozen=True, kw_only=True)
class MetricCombiner(Combiner):
    """Starts from the weights of least ``loss``, and moves them while ``metric`` improves.

    Each move goes a shrinking share of the way to whichever member helps most. So few moves
    cannot follow much of a metric's noise.
    """

    metric: Metric

    def terms(self, predictions: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return a record for each row, since the metric may depend on all of it."""
        terms = np.empty(len(y), [("y", y.dtype), ("predictions", float, predictions.shape[1:])])
        terms["y"] = y
        terms["predictions"] = predictions
        return terms

    def solve(
        self, terms: np.ndarray, row_weights: np.ndarray | None = None, max_steps: int = 50
    ) -> np.ndarray:
        """Return the weights."""
        if row_weights is not None and row_weights.dtype.kind == "i":
            # These count a resample's draws, and a callable need not take weights.
            terms = terms.repeat(row_weights)
            row_weights = None
        y = terms["y"]
        predictions = np.ascontiguousarray(terms["predictions"])
        weights = super().solve(super().terms(predictions, y), row_weights, max_steps)
        sign = 1 if self.metric.greater_is_better else -1

        def merit(candidate: np.ndarray) -> float:
            return sign * self.metric.score(y, self.blend(predictions, candidate), row_weights)

        corners = np.eye(len(weights))
        best = merit(weights)
        for step in _STEPS:
            for candidate in weights + step * (corners - weights):
                if (reached := merit(candidate)) > best:
                    weights = candidate
                    best = reached
        return weights
