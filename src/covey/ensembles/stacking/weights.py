"""Weights for a stack's members: not negative, summing to one, of least held-out loss.

``predictions`` has the shape (rows, members) for a numeric ``y``, and (rows, members, classes) for
probabilities, when ``y`` holds class codes.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.optimize import nnls

from covey.inference.number_metrics import deviances, pinball_losses
from covey.model.nodes import blend

BlendLoss = Literal["squared", "absolute", "deviance", "log"]

_LEAST_PROBABILITY = 1e-15
_LEAST_MEAN = 1e-9  # of the target's


@dataclass(frozen=True)
class Combiner:
    """How members get their weights: the best mixture under ``loss``.

    "absolute" is the pinball loss at a ``level``, and "deviance" Tweedie's of some ``power``.
    Except under the pinball loss, ``shrinkage`` draws the weights of members that are about as
    good towards each other. It is the precision of a normal prior on them, and fades as rows grow.
    ``best_only`` gives all the weight to the member of least squared loss.

    With ``rescales``, classes' predictions are in proportion to probabilities, and only their blend
    is scaled to add up to 1. That is how a mean of probabilities looks once its odds are shifted.
    """

    loss: BlendLoss = "squared"
    best_only: bool = False
    shrinkage: float = 0.0
    level: float = 0.5
    power: float = 1.0
    rescales: bool = False

    def blend(self, predictions: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return the stack's prediction for each row."""
        return self.rescaled(blend(predictions, weights))

    def rescaled(self, predictions: np.ndarray) -> np.ndarray:
        """Return the members' predictions, or their blend, as a metric should read them."""
        if not self.rescales:
            return predictions
        return predictions / predictions.sum(axis=-1, keepdims=True)

    def terms(self, predictions: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return all that the loss depends on, as (rows, terms, members).

        These are the residuals; for log loss, the probabilities of the true class and, if they are
        to be rescaled, of all; and for a deviance, the predictions and the target.
        """
        if self.loss == "deviance":
            unit = y.mean() or 1.0
            means = np.maximum(predictions / unit, _LEAST_MEAN)
            return np.stack([means, np.broadcast_to(y[:, None] / unit, means.shape)], axis=1)
        if predictions.ndim == 2:
            residuals = (predictions - y[:, None])[:, None]
            return residuals / (np.abs(residuals).max() or 1.0)
        if self.loss == "log":
            terms = predictions[np.arange(len(y)), :, y][:, None]
            if self.rescales:
                totals = predictions.sum(axis=2)[:, None]
                terms = np.hstack([terms, totals]) / totals.mean(axis=2, keepdims=True)
            return np.maximum(terms, _LEAST_PROBABILITY)
        residuals = predictions.transpose(0, 2, 1).copy()
        residuals[np.arange(len(y)), y] -= 1
        return residuals

    def solve(
        self, terms: np.ndarray, row_weights: np.ndarray | None = None, max_steps: int = 50
    ) -> np.ndarray:
        """Return the weights that minimise the loss of ``terms``. Squared loss needs no steps."""
        n_rows, _, n_members = terms.shape
        shares = np.ones(n_rows) if row_weights is None else row_weights / row_weights.mean()
        if self.best_only:
            return np.eye(n_members)[np.argmin(shares @ np.square(terms).sum(axis=1))]
        if self.loss == "squared":
            products = gram(terms, shares)
            noise = products.diagonal().min() / n_rows
            return simplex_minimum(products + self.shrinkage * noise * np.eye(n_members))
        if self.loss == "log":
            return _least_log_loss(terms, shares, self.shrinkage, max_steps)
        if self.loss == "deviance":
            return self._least_deviance(terms[:, 0], terms[:, 1, 0], shares, max_steps)
        return _least_pinball_loss(terms[:, 0], self.level, shares, max_steps)

    def _least_deviance(
        self, means: np.ndarray, y: np.ndarray, shares: np.ndarray, max_steps: int
    ) -> np.ndarray:
        """Repeat least squares, with each row weighted by the inverse of its last variance."""
        n_members = means.shape[1]
        start = np.full(n_members, 1 / n_members)
        residuals = (means - y[:, None])[:, None]
        dispersion = np.average(deviances(y, means @ start, self.power), weights=shares)
        pull = self.shrinkage * dispersion

        def proposal(weights: np.ndarray) -> np.ndarray:
            products = gram(residuals, shares / (means @ weights) ** self.power)
            return simplex_minimum(products + pull * np.eye(n_members))

        def loss(weights: np.ndarray) -> float:
            return pull * (weights @ weights) + shares @ deviances(y, means @ weights, self.power)

        return _descend(start, proposal, loss, max_steps, tolerance=1e-7)


def gram(terms: np.ndarray, row_weights: np.ndarray) -> np.ndarray:
    """Return the matrix G for which ``w @ G @ w`` is the blend's weighted sum of squared terms."""
    flat = (terms * np.sqrt(row_weights)[:, None, None]).reshape(-1, terms.shape[2])
    return flat.T @ flat


def simplex_minimum(products: np.ndarray) -> np.ndarray:
    """Return the exact minimiser of ``w @ products @ w`` over ``w >= 0`` with ``sum(w) == 1``.

    With RᵀR = ``products``, write v = t w. Then |Rv|² + (Σv - 1)² is least at q / (1 + q), where
    q = |Rw|². That rises with q, so non-negative least squares in v finds the best w.
    """
    sizes = np.sqrt(np.diag(products))
    if not sizes.all():
        return np.eye(len(sizes))[np.argmin(sizes)]
    # Each member is solved for in its own unit, so a wild one cannot drown the others' digits.
    values, vectors = np.linalg.eigh(products / np.outer(sizes, sizes))
    root = np.sqrt(np.maximum(values, 0))[:, None] * vectors.T
    units = sizes.min() / sizes
    target = np.zeros(len(sizes) + 1)
    target[-1] = 1
    weights = nnls(np.vstack([root, units]), target, maxiter=100 * len(sizes))[0]
    weights[weights < 1e-10 * weights.max()] = 0  # rounding must not keep a member alive
    weights *= units
    return weights / weights.sum()


def _least_log_loss(
    terms: np.ndarray, shares: np.ndarray, shrinkage: float, max_steps: int
) -> np.ndarray:
    """Take Newton steps: near z = 1, -log(z) is (z - 2)² / 2 plus a constant."""
    probabilities = terms[:, 0]
    totals = terms[:, 1] if terms.shape[1] > 1 else None

    def proposal(weights: np.ndarray) -> np.ndarray:
        ratios = probabilities / (probabilities @ weights)[:, None]
        if totals is not None:  # Near 1, a / b is a - b + 1.
            ratios += 1 - totals / (totals @ weights)[:, None]
        return simplex_minimum(gram(ratios[:, None] - 2, shares) + shrinkage * np.eye(len(weights)))

    def loss(weights: np.ndarray) -> float:
        blended = probabilities @ weights / (1 if totals is None else totals @ weights)
        return shrinkage / 2 * (weights @ weights) - shares @ np.log(blended)

    n_members = probabilities.shape[1]
    return _descend(np.full(n_members, 1 / n_members), proposal, loss, max_steps, tolerance=1e-6)


def _least_pinball_loss(
    residuals: np.ndarray, level: float, shares: np.ndarray, max_steps: int
) -> np.ndarray:
    """Repeat least squares, with each row weighted by the inverse of its last error."""

    def proposal(weights: np.ndarray) -> np.ndarray:
        errors = residuals @ weights
        sizes = np.maximum(np.abs(errors), 1e-3 * np.abs(errors).mean() or 1.0)
        slopes = np.where(errors < 0, level, 1 - level)
        return simplex_minimum(gram(residuals[:, None], shares * slopes / sizes))

    def loss(weights: np.ndarray) -> float:
        return shares @ pinball_losses(-residuals @ weights, level)

    # The steps are short, and least squares starts far off if a member aims at the mean.
    starts = [simplex_minimum(gram(residuals[:, None], shares)), *np.eye(residuals.shape[1])]
    return _descend(min(starts, key=loss), proposal, loss, max_steps, tolerance=1e-5)


def _descend(
    weights: np.ndarray,
    proposal: Callable[[np.ndarray], np.ndarray],
    loss: Callable[[np.ndarray], float],
    max_steps: int,
    tolerance: float,
) -> np.ndarray:
    """Move towards each proposal, halving the step until the loss falls."""
    current = loss(weights)
    for _ in range(max_steps):
        candidate = proposal(weights)
        for _ in range(20):
            if (reached := loss(candidate)) <= current:
                break
            candidate = (candidate + weights) / 2
        else:
            break
        gain = current - reached
        weights = candidate
        current = reached
        if gain <= tolerance * current:
            break
    return weights
