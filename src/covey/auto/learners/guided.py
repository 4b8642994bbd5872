"""Boosters that an additive model helps with what trees learn slowly: trends, sums and ratios."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np

from covey.auto.learners.base import Fitted, Learner, PlainModel
from covey.auto.learners.ridge import Ridge
from covey.auto.learners.smooth import SmoothModel
from covey.data.features import Features
from covey.data.schema import Schema
from covey.data.training import TrainingData
from covey.features.pairs import Pairs
from covey.model.additive import AdditiveModel
from covey.model.description import describe
from covey.model.layout import Layout
from covey.model.leaves import Smooth
from covey.model.nodes import Feed, Input, Node, Output, Product, Sum, stacked_outputs
from covey.model.operations import Float32
from covey.objectives.losses import Tweedie
from covey.objectives.offsets import without_offset

_PENALTY = 16.0  # cautious, and not tuned: the trees make up for what the curves miss
_N_WAVES = 8
_AFTER = Layout("after")
_PAIRED_COLUMNS = 7
_FEWEST_KNOTS = 5  # of a column whose ratios mean something


def cautious_splines(power: float | None) -> Learner:
    """Return the additive model that helps a booster."""
    return Ridge(_N_WAVES, power, penalty=_PENALTY)


@dataclass(frozen=True, eq=False)
class ResidualModel(PlainModel):
    """An additive model plus a booster of its errors; under a log link, times the booster."""

    base: SmoothModel
    booster: Any

    def node(self) -> Node:
        """Return the sum or the product of the two."""
        both = self.base.node(), describe(self.booster).output
        return Product(both) if self.base.link.name == "log" else Sum(both)


@dataclass(frozen=True, eq=False)
class Guide:
    """Derives further columns from a table's.

    Attributes
    ----------
    sums : tuple of AdditiveModel
        Each of their raw scores becomes a column.
    paired, units : ndarray
        Some columns, and a divisor for each. Every two of them give a ratio and a product.
    """

    sums: tuple[AdditiveModel, ...]
    paired: np.ndarray
    units: np.ndarray

    def feeding(self, child: Node) -> Node:
        """Return the node that gives ``child`` the table, and the derived columns after it."""
        return Feed(self._scores(), Input(child, (Pairs(self.paired, self.units),)), _AFTER)

    def widen(self, features: Features) -> Features:
        """Return the table that the child of `feeding` reads."""
        scored = _AFTER.table(stacked_outputs(self._scores(), features, 1), features)
        return Pairs(self.paired, self.units).apply(scored)

    def _scores(self) -> list[Node]:
        return [Output(Smooth(curves), Float32()) for curves in self.sums]


@dataclass(frozen=True, eq=False)
class GuidedModel(PlainModel):
    """A booster that reads a table as its guide widens it."""

    guide: Guide
    booster: Any

    def node(self) -> Node:
        """Return the booster's output, fed by the guide."""
        return self.guide.feeding(describe(self.booster).output)


@dataclass(frozen=True)
class _Helped(Learner):
    """A booster, and the smooth model that helps it."""

    booster: Learner
    base: Learner

    def settled(self, tuned: Sequence[float]) -> Self:
        return replace(self, booster=self.booster.settled(tuned))

    def within(self, n_fits: float) -> Self:
        return replace(self, booster=self.booster.within(n_fits))


class Residual(_Helped):
    """Fits a `ResidualModel` to a number. Under a log link, the booster has a Tweedie loss."""

    def constrained(self, directions: np.ndarray) -> Self | None:
        """Constrain both parts. Their sum is then monotone, as is a product of positive ones."""
        booster, base = (part.constrained(directions) for part in (self.booster, self.base))
        return replace(self, booster=booster, base=base) if booster and base else None

    def fit(self, data: TrainingData, seed: int, n_threads: int) -> Fitted:
        """Fit the curves, and boost on what they leave."""
        base = self.base.fit(data, seed, n_threads).model
        fitted = base.outputs(data.features)
        if base.link.name == "log":
            offset = np.log(np.maximum(fitted, 1e-6 * base.link.scale))
            left = without_offset(replace(data, offset=offset), Tweedie(base.link.power))
        else:
            left = replace(data, y=data.y - fitted)
        booster, tuned = self.booster.fit(left, seed, n_threads)
        return Fitted(ResidualModel(base, booster), tuned)


class Guided(_Helped):
    """Fits a `GuidedModel`, whose trees can cut across columns."""

    def fit(self, data: TrainingData, seed: int, n_threads: int) -> Fitted:
        """Fit curves and straight lines, pair the columns that matter most, and boost."""
        curves = self.base.fit(data, seed, n_threads).model.curves
        lines = Ridge(0, penalty=_PENALTY).fit(data, seed).model.curves
        guide = Guide((curves, lines), *_strongest(curves, data.features.schema))
        wider = replace(data, X=guide.widen(data.features))
        booster, tuned = self.booster.fit(wider, seed, n_threads)
        return Fitted(GuidedModel(guide, booster), tuned)


def _strongest(curves: AdditiveModel, schema: Schema) -> tuple[np.ndarray, np.ndarray]:
    """Return the columns of amounts whose curves vary most, and the range of each."""
    found = []
    for column, (start, end) in zip(curves.columns.tolist(), pairwise(curves.starts), strict=True):
        own = slice(start + 1, end - 1)  # the outer knots lie beyond the column's values
        is_amount = schema.column(column).kind not in ("category", "datetime")
        if is_amount and len(knots := curves.knots[own]) >= _FEWEST_KNOTS:
            found.append((-curves.effects[own].std(axis=0).sum(), column, knots[-1] - knots[0]))
    _, columns, ranges = np.reshape(sorted(found)[:_PAIRED_COLUMNS], (-1, 3)).T
    return columns.astype(np.intp), ranges.copy()
