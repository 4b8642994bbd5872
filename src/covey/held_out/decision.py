"""Choosing the probability from which a row is flagged as positive."""

from dataclasses import dataclass

import numpy as np

from covey.data.containers import take_optional
from covey.data.training import TrainingData
from covey.held_out.cross_fit import cross_fit_one
from covey.inference.metrics import Metric
from covey.resampling.folds import Fold
from covey.resampling.splits import second_folds

_N_CANDIDATES = 100
_ROWS_TO_TRUST = 300  # of the rarer class, at which the labels count as much as the probabilities


@dataclass(frozen=True)
class Decision:
    """Finds the threshold of least cost, if a miss costs so many false alarms; else of best score.

    A few rows' labels make a jagged curve, whose peak is mostly luck. Calibrated probabilities
    say what to expect of each threshold with no such noise. So each row counts partly as its label
    and partly as its probability, and the more as its label the more rows there are.
    """

    metric: Metric
    positive: int
    miss_cost: float | None = None

    def threshold(
        self, probabilities: np.ndarray, y: np.ndarray, weights: np.ndarray | None
    ) -> float:
        """Choose on some rows' held-out ``probabilities``, of shape (rows, 2)."""
        order = np.argsort(-probabilities[:, self.positive], kind="stable")
        chances = probabilities[order, self.positive]
        is_positive = y[order] == self.positive
        weights = np.ones(len(y)) if weights is None else weights[order]
        n_rare = min(is_positive.sum(), (~is_positive).sum())
        trust = n_rare / (n_rare + _ROWS_TO_TRUST)
        expected = trust * is_positive + (1 - trust) * chances
        hits = np.append(0, np.cumsum(weights * expected))
        alarms = np.append(0, np.cumsum(weights * (1 - expected)))
        candidates = self._candidates(chances, hits)
        n_flagged = np.searchsorted(-chances, -candidates, "right")
        tallies = (
            np.array([hits[n], hits[-1] - hits[n], alarms[n], alarms[-1] - alarms[n]])
            for n in n_flagged
        )
        return float(candidates[np.argmax(list(map(self._merit, tallies)))])

    def cross_fitted(
        self, data: TrainingData, rows: np.ndarray, probabilities: np.ndarray, seed: int
    ) -> np.ndarray:
        """Return for each of some ``rows`` the threshold that the others choose."""
        y = data.y[rows]
        weights = take_optional(data.weights, rows)

        def choose_without(fold: Fold) -> tuple[None, np.ndarray]:
            train, test = fold
            chosen = self.threshold(probabilities[train], y[train], take_optional(weights, train))
            return None, np.full(len(test), chosen)

        return cross_fit_one(choose_without, second_folds(data, rows, seed)).predictions()

    def labels(self, probabilities: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
        """Return the code of each row's class, under that row's threshold."""
        is_flagged = probabilities[:, self.positive] >= thresholds
        return np.where(is_flagged, self.positive, 1 - self.positive)

    def _candidates(self, chances: np.ndarray, hits: np.ndarray) -> np.ndarray:
        """Return thresholds between rows. The first, which wins ties, is right in theory."""
        ideal = 0.5 if self.miss_cost is None else 1 / (1 + self.miss_cost)
        steps = np.linspace(0, 1, _N_CANDIDATES + 1)[1:-1]
        after = np.append(np.searchsorted(hits, steps * hits[-1]), steps * len(chances))
        after = np.unique(after.astype(np.intp).clip(1, len(chances)))
        following = np.append(chances, 0.0)
        return np.append(ideal, (following[after - 1] + following[after]) / 2)

    def _merit(self, tally: np.ndarray) -> float:
        """Judge the weights of the hits, the misses, the false alarms and the rest."""
        if self.miss_cost is not None:
            return -(self.miss_cost * tally[1] + tally[2])
        yes = self.positive
        no = 1 - yes
        return self.metric.score(np.array([yes, yes, no, no]), np.array([yes, no, yes, no]), tally)
