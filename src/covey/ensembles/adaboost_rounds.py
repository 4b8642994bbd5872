"""AdaBoost's rounds: fit a member, judge it, and move weight to the rows that it got wrong."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from covey._parallel import resolve_jobs
from covey.data.training import TrainingData, class_factors
from covey.data.warnings import warn
from covey.members.draws import MEMBERS, weighted_rows
from covey.members.fitting import fit_member, seeded
from covey.members.homogeneous import is_own_tree
from covey.members.routing import heeds_weights
from covey.model.description import outputs
from covey.model.operations import CentredLog
from covey.resampling.seeds import member_seed
from covey.trees.grower import TreeGrower

_EPSILON = float(np.finfo(float).eps)

R2_LOSSES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "linear": np.positive,
    "square": np.square,
    "exponential": lambda errors: -np.expm1(-errors),
}


class Guesses(NamedTuple):
    """A member's outputs on the training rows: row ``i`` has ``values[leaves[i]]``."""

    values: np.ndarray
    leaves: np.ndarray


class RoundResult(NamedTuple):
    """A member's weighted error, its weight in the result, and the factor for each row's weight.

    A perfect member has an infinite weight, and a useless one has none.
    """

    error: float
    member_weight: float
    factors: np.ndarray | float = 1.0


RoundRule = Callable[[Guesses, np.ndarray, np.ndarray], RoundResult]
"""Given the guesses, the target and row weights that sum to 1."""


class WeakLearner:
    """Fits copies of an estimator on one table, under changing weights.

    Regressors get a draw of the rows in proportion to the weights, as AdaBoost.R2 prescribes, and
    so do classifiers that take no weights.
    """

    def __init__(self, template: Any, data: TrainingData, hard: bool) -> None:
        self.template = template
        self.data = data
        self.hard = hard
        self.resamples = data.classes is None or not heeds_weights(template)
        self.grower = (
            TreeGrower(template, data, resolve_jobs(None)) if is_own_tree(template) else None
        )
        self._scale: Any = data.n_rows  # members get weights with a mean of 1
        if self.grower and data.classes is not None and template.class_weight is not None:
            factors = class_factors(template.class_weight, data.classes, data.y, data.weights)
            self._scale = data.n_rows * factors[data.y]

    def fit(self, weights: np.ndarray, seed: int) -> tuple[Any, Guesses]:
        """Return a fitted member, or a bare tree, and its outputs on all the rows."""
        data = self.data
        n_rows = data.n_rows
        rows = weighted_rows(weights, n_rows, seed) if self.resamples else None
        if self.grower is not None:
            counts = weights * self._scale if rows is None else np.bincount(rows, minlength=n_rows)
            tree = self.grower.grow(counts, seed)
            return tree, Guesses(tree.leaf_values(), self.grower.leaves(tree))
        given = weights * self._scale if rows is None else None
        member = fit_member(seeded(self.template, seed), data.X, data.labels, given, rows=rows)
        values = outputs(member, data.X, data.classes, self.hard)
        return member, Guesses(values.reshape(n_rows, -1), np.arange(n_rows))


def boost(
    learner: WeakLearner, rule: RoundRule, n_rounds: int, seed: int
) -> tuple[list[Any], np.ndarray, np.ndarray]:
    """Return the members, their weights and their errors. A perfect or useless member ends it."""
    data = learner.data
    weights = np.ones(data.n_rows) if data.weights is None else data.weights.copy()
    members = list[Any]()
    member_weights = list[float]()
    errors = list[float]()
    for index in range(n_rounds):
        weights /= weights.sum()
        member, guesses = learner.fit(weights, member_seed(seed, MEMBERS, index))
        error, member_weight, factors = rule(guesses, data.y, weights)
        if member_weight <= 0 and members:
            break
        if member_weight <= 0:
            warn("The first member is too weak to boost, and stands alone. Use a stronger one.")
        is_last = not 0 < member_weight < math.inf
        if is_last:
            member_weight = sum(member_weights) + 1  # enough to outvote all the others
        members.append(member)
        member_weights.append(member_weight)
        errors.append(error)
        if is_last:
            break
        weights *= factors
        np.maximum(weights, _EPSILON**2 * weights.max(), out=weights)  # no row is lost for good
    return members, np.array(member_weights), np.array(errors)


def samme(rate: float, guesses: Guesses, y: np.ndarray, weights: np.ndarray) -> RoundResult:
    """Judge a classifier by its labels (Zhu et al. 2009). With two classes this is AdaBoost.M1."""
    n_classes = guesses.values.shape[1]
    is_wrong = guesses.values.argmax(axis=1).take(guesses.leaves) != y
    error = float((weights * is_wrong).sum())
    if error == 0 or error >= (1 - 1 / n_classes) * (1 - 1e-12):
        return RoundResult(error, math.inf if error == 0 else 0)
    member_weight = rate * (math.log1p(-error) - math.log(error) + math.log(n_classes - 1))
    factors = np.array([math.exp(-member_weight), 1.0]).take(is_wrong.view(np.uint8))
    return RoundResult(error, member_weight, factors)


def samme_real(rate: float, guesses: Guesses, y: np.ndarray, weights: np.ndarray) -> RoundResult:
    """Judge a classifier by its probabilities, which carry its weight themselves."""
    values, leaves = guesses
    error = float((weights * (values.argmax(axis=1).take(leaves) != y)).sum())
    exponents = -rate * CentredLog().apply(values).take(leaves * np.intp(values.shape[1]) + y)
    return RoundResult(error, 1.0 if error else math.inf, np.exp(exponents - exponents.max()))


def r2(loss: str, rate: float, guesses: Guesses, y: np.ndarray, weights: np.ndarray) -> RoundResult:
    """Judge a regressor by its errors, as shares of the largest (Drucker 1997)."""
    errors = np.abs(guesses.values[:, 0].take(guesses.leaves) - y)
    losses = R2_LOSSES[loss](errors / (errors.max() or 1.0))
    error = float((weights * losses).sum())
    if not 0 < error < 0.5:
        return RoundResult(error, math.inf if error == 0 else 0)
    member_weight = rate * (math.log1p(-error) - math.log(error))
    return RoundResult(error, member_weight, np.exp(member_weight * (losses - losses.max())))
