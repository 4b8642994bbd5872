"""Prediction intervals and sets, calibrated on held-out predictions.

Each held-out row gets a score that says how badly it was predicted. A new row's score is about as
likely to take any rank among them, so the ⌈level·(n + 1)⌉-th smallest bounds it at that level.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import compress
from typing import Self

import numpy as np

from covey.data.containers import take_optional
from covey.data.parameters import real
from covey.data.warnings import warn
from covey.inference.clusters import Clusters

_MAX_SCORES = 2000
# Errors beyond this quantile are cut to it, so that a stray row is not taken for a group's shift.
_ORDINARY_ERRORS = 0.98


@dataclass(frozen=True)
class Ranks:
    """Ascending held-out scores, and the highest confidence level that each one bounds."""

    scores: np.ndarray
    levels: np.ndarray

    @classmethod
    def of(
        cls, scores: np.ndarray, weights: np.ndarray | None = None, most: int = _MAX_SCORES
    ) -> Self:
        """Rank ``scores``. Of over ``most``, an even selection is kept, with the upper tail."""
        if len(scores) == 0:
            return cls(np.empty(0), np.empty(0))
        order = np.argsort(scores, kind="stable")
        weights = np.ones(len(scores)) if weights is None else weights[order]
        new_row = np.average(weights, weights=weights)
        levels = np.cumsum(weights) / (weights.sum() + new_row)
        kept = np.arange(len(scores))
        if len(scores) > most:
            even = np.searchsorted(levels, np.linspace(0, levels[-1], most - 100))
            kept = np.union1d(even, kept[-100:])
        return cls(scores[order[kept]].astype(float), levels[kept])

    @classmethod
    def of_clusters(
        cls, scores: np.ndarray, weights: np.ndarray | None, units: np.ndarray | None
    ) -> Self:
        """Rank the scores of rows that come in groups or periods, for the rows of a new one.

        As far as a unit's rows rank alike they count as fewer rows, and a level takes a higher
        rank among them: at most the last.
        """
        ranks = cls.of(scores, weights)
        if units is None or len(scores) == 0:
            return ranks
        clusters = Clusters(np.unique(units, return_inverse=True)[1], weights)
        n_rows = clusters.independent_rows(np.searchsorted(np.sort(scores), scores))
        # The quantile at level p of n rows holds about (p·n + 1/2) / (n + 1) of new ones.
        extra = (ranks.levels - 0.5) * max(0.0, 1 / n_rows - 1 / len(scores))
        return ranks.at_least(ranks.nearest(ranks.levels + extra))

    def nearest(self, levels: np.ndarray) -> np.ndarray:
        """Return the bound at each level, or the highest score where there is none."""
        return self.scores[np.searchsorted(self.levels, levels).clip(max=len(self.scores) - 1)]

    def at_least(self, bounds: np.ndarray) -> Self:
        """Raise each score to the bound, of some ascending ones, that its level needs."""
        return replace(self, scores=np.maximum(self.scores, bounds))

    def bound(self, confidence_level: float) -> float:
        """Return the score that a new row stays within; infinite if the rows are too few."""
        real(0, 1, "neither").check("confidence_level", confidence_level)
        rank = np.searchsorted(self.levels, confidence_level * (1 - 1e-12))
        return float(self.scores[rank]) if rank < len(self.scores) else np.inf


@dataclass(frozen=True)
class IntervalCalibration:
    """The ranks of held-out errors, each in units of its row's expected noise.

    Attributes
    ----------
    ranks : Ranks
        Of the errors' sizes.
    signed : Ranks or None
        Of the target less the prediction. Models of release 0.1 have none.
    is_centred : bool
        Whether an interval reaches as far on both sides. That around a high quantile does not.
    """

    ranks: Ranks
    signed: Ranks | None = None
    is_centred: bool = True

    @classmethod
    def fit(
        cls,
        residuals: np.ndarray,
        scales: np.ndarray,
        weights: np.ndarray | None = None,
        units: np.ndarray | None = None,
        emphasis: np.ndarray | None = None,
    ) -> Self:
        """Calibrate on held-out ``residuals``.

        ``scales`` are positive, and each comes from a model that did not see the row's residual.
        ``units`` numbers the rows' groups or periods from 0. Each level also holds when the rows
        are weighted by ``emphasis``.
        """
        scaled = residuals / scales
        scores = np.abs(scaled)
        ranks = Ranks.of_clusters(scores, weights, units)
        if emphasis is not None:
            emphasised = Ranks.of(scores, emphasis if weights is None else emphasis * weights)
            ranks = ranks.at_least(emphasised.nearest(ranks.levels))
        if units is not None and (clusters := Clusters(units, weights)).need_student:
            # A new unit may be shifted further than any of a few, which no rank can show.
            limit = float(np.quantile(scores, _ORDINARY_ERRORS))
            shift = limit and limit * clusters.shift(scaled.clip(-limit, limit) / limit)
            ranks = ranks.at_least(shift * clusters.student(ranks.levels))
        return cls(ranks, Ranks.of(scaled, weights))

    def narrowed(self, factor: float) -> Self:
        """Return the calibration whose quantiles are those of errors ``factor`` times as large."""
        assert self.signed is not None
        return replace(self, signed=replace(self.signed, scores=factor * self.signed.scores))

    def quantiles(self, levels: np.ndarray) -> np.ndarray:
        """Return how far each of the target's quantiles lies above the prediction, in scales."""
        if (signed := self.signed) is None:
            warn("This model kept only the sizes of its errors, so its quantiles are symmetric.")
            return np.sign(levels - 0.5) * self.ranks.nearest(np.abs(2 * levels - 1))
        if not signed.levels[0] <= levels.min() <= levels.max() <= signed.levels[-1]:
            warn(
                f"The held-out rows show quantiles only from {signed.levels[0]:.3g} to "
                f"{signed.levels[-1]:.4g}. Those beyond are given as these."
            )
        return np.interp(levels, signed.levels, signed.scores)

    def ends(self, confidence_level: float) -> np.ndarray:
        """Return how far an interval's two ends lie above the prediction, in scales."""
        bound = self.ranks.bound(confidence_level)
        if np.isinf(bound):
            needed = int(np.ceil(confidence_level / (1 - confidence_level) - 1e-9))
            warn(
                f"The intervals are infinite: a confidence level of {confidence_level:g} needs at "
                f"least {needed} held-out rows of equal weight. Ask for a lower level, or fit on "
                "more rows.",
            )
        elif bound == 0 and self.ranks.scores.any():
            warn(
                f"The intervals have no width: over {100 * confidence_level:g}% of the held-out "
                "rows were predicted exactly, and nothing told the others apart. To cover those "
                "too, ask for a higher level."
            )
        if self.is_centred or np.isinf(bound):
            return np.array([-bound, bound])
        assert self.signed is not None
        tail = (1 - confidence_level) / 2
        return np.interp([tail, 1 - tail], self.signed.levels, self.signed.scores)


@dataclass(frozen=True)
class SetCalibration:
    """For each class, the ranks of the held-out probabilities that its own rows were given.

    With ``pools_rare``, the classes that have too few rows for a level share one bound.
    """

    ranks: tuple[Ranks, ...]
    pools_rare: bool = False

    @classmethod
    def fit(
        cls,
        probabilities: np.ndarray,
        y: np.ndarray,
        weights: np.ndarray | None = None,
        units: np.ndarray | None = None,
    ) -> Self:
        """Calibrate on held-out ``probabilities`` (rows, classes) and the class codes ``y``.

        ``units`` numbers the rows' groups or periods.
        """
        ranks = []
        for code in range(probabilities.shape[1]):
            rows = np.flatnonzero(y == code)
            scores = -probabilities[rows, code]
            own_weights = take_optional(weights, rows)
            ranks.append(Ranks.of_clusters(scores, own_weights, take_optional(units, rows)))
        return cls(tuple(ranks), pools_rare=True)

    def sets(self, probabilities: np.ndarray, confidence_level: float) -> np.ndarray:
        """Return which classes each row may belong to, as (rows, classes) of bool.

        Classes that even together have too few held-out rows for the level are in every set. A
        set that would be empty holds the likeliest class.
        """
        bounds = np.array([ranks.bound(confidence_level) for ranks in self.ranks])
        if self.pools_rare and (is_rare := np.isinf(bounds)).any():
            bounds[is_rare] = _pooled(compress(self.ranks, is_rare)).bound(confidence_level)
        sets = -probabilities <= bounds
        empty = np.flatnonzero(~sets.any(axis=1))
        sets[empty, probabilities[empty].argmax(axis=1)] = True
        return sets


def _pooled(classes: Iterable[Ranks]) -> Ranks:
    """Rank several classes' scores together. Each class weighs as many rows as it has."""
    # A class's only row was held out from a model that had never seen the class.
    known = [ranks for ranks in classes if len(ranks.scores) > 1]
    if not known:
        return Ranks.of(np.empty(0))
    weights = [np.diff(one.levels, prepend=0) * len(one.levels) / one.levels[-1] for one in known]
    scores = np.concatenate([one.scores for one in known])
    return Ranks.of(scores, np.concatenate(weights), most=len(scores))
