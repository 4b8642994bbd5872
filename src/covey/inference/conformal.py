"""Prediction intervals and sets, calibrated on held-out predictions.

Each held-out row gets a score that says how badly it was predicted. A new row's score is about as
likely to take any rank among them, so the ⌈level·(n + 1)⌉-th smallest bounds it at that level.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from covey.data.parameters import real
from covey.data.warnings import warn

_MAX_SCORES = 2000


@dataclass(frozen=True)
class Ranks:
    """Ascending held-out scores, and the highest confidence level that each one bounds."""

    scores: np.ndarray
    levels: np.ndarray

    @classmethod
    def of(cls, scores: np.ndarray, weights: np.ndarray | None = None) -> Self:
        """Rank ``scores``. Of very many, an even selection is kept, with the whole upper tail."""
        if len(scores) == 0:
            return cls(np.empty(0), np.empty(0))
        order = np.argsort(scores, kind="stable")
        weights = np.ones(len(scores)) if weights is None else weights[order]
        new_row = np.average(weights, weights=weights)
        levels = np.cumsum(weights) / (weights.sum() + new_row)
        kept = np.arange(len(scores))
        if len(scores) > _MAX_SCORES:
            even = np.searchsorted(levels, np.linspace(0, levels[-1], _MAX_SCORES - 100))
            kept = np.union1d(even, kept[-100:])
        return cls(scores[order[kept]].astype(float), levels[kept])

    def bound(self, confidence_level: float) -> float:
        """Return the score that a new row stays within; infinite if the rows are too few."""
        real(0, 1, "neither").check("confidence_level", confidence_level)
        rank = np.searchsorted(self.levels, confidence_level * (1 - 1e-12))
        return float(self.scores[rank]) if rank < len(self.scores) else np.inf


@dataclass(frozen=True)
class IntervalCalibration:
    """The ranks of held-out errors, each in units of its row's expected noise."""

    ranks: Ranks

    @classmethod
    def fit(
        cls, residuals: np.ndarray, scales: np.ndarray, weights: np.ndarray | None = None
    ) -> Self:
        """Calibrate on held-out ``residuals``.

        ``scales`` are positive, and each comes from a model that did not see the row's residual.
        """
        return cls(Ranks.of(np.abs(residuals) / scales, weights))

    def intervals(
        self, predictions: np.ndarray, scales: np.ndarray, confidence_level: float
    ) -> np.ndarray:
        """Return the lower and upper end for each row, as (rows, 2)."""
        bound = self.ranks.bound(confidence_level)
        if np.isinf(bound):
            needed = int(np.ceil(confidence_level / (1 - confidence_level) - 1e-9))
            warn(
                f"The intervals are infinite: a confidence level of {confidence_level:g} needs at "
                f"least {needed} held-out rows of equal weight. Ask for a lower level, or fit on "
                "more rows.",
            )
        return predictions[:, None] + np.outer(scales, [-bound, bound])


@dataclass(frozen=True)
class SetCalibration:
    """For each class, the ranks of the held-out probabilities that its own rows were given."""

    ranks: tuple[Ranks, ...]

    @classmethod
    def fit(
        cls, probabilities: np.ndarray, y: np.ndarray, weights: np.ndarray | None = None
    ) -> Self:
        """Calibrate on held-out ``probabilities`` (rows, classes) and the class codes ``y``."""
        members = (y == code for code in range(probabilities.shape[1]))
        return cls(
            tuple(
                Ranks.of(-probabilities[rows, code], None if weights is None else weights[rows])
                for code, rows in enumerate(members)
            )
        )

    def sets(self, probabilities: np.ndarray, confidence_level: float) -> np.ndarray:
        """Return which classes each row may belong to, as (rows, classes) of bool.

        A class with too few held-out rows for the level is in every set. A set that would be
        empty holds the likeliest class.
        """
        sets = -probabilities <= [ranks.bound(confidence_level) for ranks in self.ranks]
        empty = np.flatnonzero(~sets.any(axis=1))
        sets[empty, probabilities[empty].argmax(axis=1)] = True
        return sets
