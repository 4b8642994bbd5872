"""How the raw scores of a smooth model become predictions, and the loss that they are fitted to."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import softmax

from covey.data.training import TrainingData
from covey.inference.number_metrics import deviances
from covey.model.nodes import Node, Output
from covey.model.operations import Affine, Exp, Softmax

_FLOOR = -30.0  # of a log link's raw scores while fitting, which single precision can divide by


@dataclass(frozen=True)
class Link:
    """A link, and the loss that goes with it.

    Attributes
    ----------
    name : {"identity", "log", "softmax"}
        With the squared, a Tweedie and the log loss. The first two both estimate the mean.
    centre, scale : float
        A numeric target is fitted as ``(y - centre) / scale``.
    ceiling : float
        The greatest raw score under "log", where extrapolating would soon overflow.
    power : float
        That of the Tweedie loss: 1 for Poisson's.
    """

    name: str
    centre: float = 0.0
    scale: float = 1.0
    ceiling: float = 0.0
    power: float = 1.0

    def __post_init__(self) -> None:
        if self.name not in ("identity", "log", "softmax"):
            raise ValueError(f"There is no link named {self.name!r}.")

    @classmethod
    def of(cls, data: TrainingData, power: float | None = None) -> Self:
        """Return the link for a target. Given a ``power``, effects multiply."""
        if data.classes is not None:
            return cls("softmax")
        mean = float(np.average(data.y, weights=data.weights))
        if power is not None and mean > 0:
            return cls("log", 0.0, mean, float(np.log(2 * data.y.max() / mean)), float(power))
        return cls("identity", mean, float(data.y.std()) or 1.0)

    def targets(self, data: TrainingData) -> np.ndarray:
        """Return what `means` should come close to, as (rows, outputs)."""
        if data.classes is None:
            return ((data.y - self.centre) / self.scale)[:, None]
        return 1.0 * (data.y[:, None] == np.arange(len(data.classes)))

    def constant(self, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return the raw scores to start from."""
        if self.name == "identity":
            return weights @ targets / weights.sum()
        return np.log((weights @ targets + 0.5) / weights.sum())

    def means(self, raw: np.ndarray) -> np.ndarray:
        """Return the expected targets for raw scores of shape (..., outputs, rows)."""
        if self.name == "softmax":
            return softmax(raw, axis=-2)
        return np.exp(raw.clip(_FLOOR, self.ceiling)) if self.name == "log" else raw

    def slopes(self, means: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Return the loss's derivatives by the raw scores."""
        errors = means - targets
        return errors if self.power == 1 else errors * means ** (1 - self.power)

    def losses(self, raw: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's loss, which is 0 if it is met exactly, and the `means`.

        Arrays are (outputs, rows): sums over the few outputs then run along contiguous memory.
        """
        if self.name == "identity":
            return np.square(raw[0] - targets[0]) / 2, raw
        if self.name == "log":
            means = self.means(raw)
            # Beyond the limits of `means`, the loss goes on as a line.
            beyond = (raw - raw.clip(_FLOOR, self.ceiling)) * self.slopes(means, targets)
            return deviances(targets[0], means[0], self.power) / 2 + beyond[0], means
        raw = raw - raw.max(axis=0)
        odds = np.exp(raw)
        totals = odds.sum(axis=0)
        return np.log(totals) - (raw * targets).sum(axis=0), odds / totals

    def least_gain(self, baseline: float) -> float:
        """Return the fall in loss that is too small to work for, given a constant's loss.

        Where classes are separable the loss falls for ever, by amounts that no longer matter.
        """
        return 2e-3 * baseline if self.name == "softmax" else 0.0

    def predicting(self, raw: Node) -> Node:
        """Return the node of the predictions in the target's units, or of the probabilities."""
        if self.name == "softmax":
            return Output(raw, Softmax())
        means = Output(raw, Exp(self.ceiling)) if self.name == "log" else raw
        return Output(means, Affine(self.scale, self.centre))
