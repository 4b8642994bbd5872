"""The losses by which a booster follows a teacher's outputs, where a target would stand.

``y`` is what the teacher gave: a value for each row, or several as (rows, scores).
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, softmax

from covey import _kernel
from covey.data.shard import WHOLE, Shard
from covey.objectives.losses import LogLoss, Loss, SquaredError, Tweedie

_LEAST_PROBABILITY = 1e-9


def imitation_of(loss: Loss) -> Loss:
    """Return what a student lowers, under the link of ``loss``.

    A teacher's median or quantile is a plain number to come close to.
    """
    if isinstance(loss, LogLoss):
        return SoftLogLoss(loss.n_classes)
    if isinstance(loss, Tweedie):
        return loss
    return SquaredError() if loss.n_scores == 1 else SquaredGaps(loss.n_scores)


def targets_of(outputs: np.ndarray, loss: Loss) -> np.ndarray:
    """Return a teacher's outputs, of shape (rows, outputs), as that imitation takes them."""
    if not isinstance(loss, LogLoss) and outputs.shape[1] != loss.n_scores:
        raise ValueError(
            f"The model predicts {outputs.shape[1]} targets, and a booster only one. Fit and "
            "distill a model for each."
        )
    if loss.n_scores > 1:
        return outputs
    return np.maximum(outputs[:, -1], 0 if loss.has_log_link else -np.inf)


@dataclass(frozen=True)
class SquaredGaps(Loss):
    """Half the squared gap in each of ``n_outputs`` values, such as quantiles."""

    n_outputs: int

    @property
    def n_scores(self) -> int:
        return self.n_outputs

    def start(self, y: np.ndarray, weights: np.ndarray | None, shard: Shard = WHOLE) -> np.ndarray:
        return np.average(y, axis=0, weights=weights)

    def without(
        self, y: np.ndarray, weights: np.ndarray, offset: np.ndarray, shard: Shard = WHOLE
    ) -> tuple[np.ndarray, np.ndarray]:
        return y - offset[:, None], weights

    def values(self, y: np.ndarray, raw: np.ndarray) -> np.ndarray:
        return np.square(raw - y.T).sum(axis=0) / 2

    def derive(self, y: np.ndarray, raw: np.ndarray, out: np.ndarray, pool: _kernel.Pool) -> None:
        np.subtract(raw, y.T, out=out[0])


class SoftLogLoss(LogLoss):
    """The log loss that the teacher's probabilities expect. Of two, ``y`` is the second's."""

    def start(self, y: np.ndarray, weights: np.ndarray | None, shard: Shard = WHOLE) -> np.ndarray:
        shares = _inside(np.average(y, axis=0, weights=weights))
        if self.n_classes == 2:
            return np.array([logit(shares)])
        return np.log(shares) - np.log(shares).mean()

    def without(
        self, y: np.ndarray, weights: np.ndarray, offset: np.ndarray, shard: Shard = WHOLE
    ) -> tuple[np.ndarray, np.ndarray]:
        return expit(logit(_inside(y)) - offset), weights

    def values(self, y: np.ndarray, raw: np.ndarray) -> np.ndarray:
        if self.n_classes == 2:
            return np.maximum(raw[0], 0) + np.log1p(np.exp(-np.abs(raw[0]))) - y * raw[0]
        shifted = raw - raw.max(axis=0)
        return np.log(np.exp(shifted).sum(axis=0)) - (shifted * y.T).sum(axis=0)

    def derive(self, y: np.ndarray, raw: np.ndarray, out: np.ndarray, pool: _kernel.Pool) -> None:
        probabilities = expit(raw) if self.n_classes == 2 else softmax(raw, axis=0)
        np.subtract(probabilities, y.T, out=out[0])
        np.multiply(probabilities, 1 - probabilities, out=out[1])
        if self.n_classes > 2:
            out[1] *= self.n_classes / (self.n_classes - 1)


def _inside(probabilities: np.ndarray) -> np.ndarray:
    return np.clip(probabilities, _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
