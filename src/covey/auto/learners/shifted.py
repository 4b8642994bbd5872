"""A smooth model of the mean, moved to a quantile."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from covey.auto.learners.base import Fitted, Learner
from covey.data.training import TrainingData
from covey.objectives.losses import Pinball


@dataclass(frozen=True)
class Shifted(Learner):
    """Adds to a `SmoothModel` the constant of least pinball ``loss``, or multiplies by one.

    The mean is far easier to learn than a quantile, so this wins where the noise has one shape.
    """

    learner: Learner
    loss: Pinball

    @property
    def gains_by_bagging(self) -> bool:
        """Whether the learner does."""
        return self.learner.gains_by_bagging

    def fit(self, data: TrainingData, seed: int, n_threads: int) -> Fitted:
        """Fit the mean, and change its link's constants."""
        model, tuned = self.learner.fit(data, seed, n_threads)
        means = model.outputs(data.features)
        link = model.link
        if link.name == "log":
            # The pinball loss of y from m·f is m times that of y/m from f.
            means = np.maximum(means, 1e-6 * link.scale)
            factor = self.loss.start(data.y / means, data.row_weights * means)[0]
            link = replace(link, scale=float(link.scale * factor))
        else:
            shift = self.loss.start(data.y - means, data.weights)[0]
            link = replace(link, centre=float(link.centre + shift))
        return Fitted(replace(model, link=link), tuned)

    def settled(self, tuned: Sequence[float]) -> Self:
        """Settle the learner."""
        return replace(self, learner=self.learner.settled(tuned))

    def constrained(self, directions: np.ndarray) -> Self | None:
        """Constrain the learner."""
        learner = self.learner.constrained(directions)
        return None if learner is None else replace(self, learner=learner)
