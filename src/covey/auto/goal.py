"""What a fit aims at, and what it must respect."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from covey.ensembles.stacking.weights import Combiner
from covey.held_out.decision import Decision
from covey.held_out.temperature import best_power
from covey.inference.metrics import Metric
from covey.model.intervals import UNBOUNDED
from covey.model.operations import Affine, Temperature
from covey.objectives.losses import Loss, Pinball
from covey.objectives.offsets import Offsets

SHRINKAGE = 20.0  # of the weights: on few rows, the best-looking of like members was lucky


@dataclass(frozen=True, kw_only=True)
class Goal:
    """The members' ``loss``, the ``metric`` to report, and the user's other terms.

    Attributes
    ----------
    loss : Loss
    metric : Metric
    offsets : Offsets
    bounds : tuple of float
        The least and the greatest prediction.
    decision : Decision or None
        What chooses a threshold, if one is to be chosen.
    """

    loss: Loss
    metric: Metric
    offsets: Offsets = field(default_factory=Offsets)
    bounds: tuple[float, float] = UNBOUNDED
    decision: Decision | None = None

    @property
    def is_for_quantile(self) -> bool:
        """Whether the prediction is a quantile that the user named."""
        return type(self.loss) is Pinball

    @property
    def combiner(self) -> Combiner:
        """The way in which the members get their weights."""
        own = self.loss.metric
        if own.power is not None:
            return Combiner("deviance", shrinkage=SHRINKAGE, power=own.power)
        if own.quantile is not None:
            return Combiner("absolute", level=own.quantile)
        if own.classify and self.offsets.positions:
            return Combiner("log", shrinkage=SHRINKAGE, rescales=True)
        is_brier = self.metric.name == "brier" and self.metric.reads != "anything"
        return Combiner("log" if own.classify and not is_brier else "squared", shrinkage=SHRINKAGE)

    def correction(
        self, blended: np.ndarray, y: np.ndarray, weights: np.ndarray | None
    ) -> Affine | Temperature:
        """Return what mends the bias of some held-out predictions, and keeps their order."""
        if self.metric.classify:  # A temperature would scale the offset too.
            return Temperature(1.0 if self.offsets.positions else best_power(blended, y, weights))
        if self.is_for_quantile:
            return Affine(1.0, float(self.loss.start(y - blended, weights)[0]))
        if self.loss.has_log_link and y.any():
            return Affine(float(np.average(y, weights=weights) / np.average(blended, 0, weights)))
        return Affine(1.0)

    def calibrator(
        self, blended: np.ndarray, y: np.ndarray, weights: np.ndarray | None
    ) -> Callable[[np.ndarray], np.ndarray]:
        """Return the function that corrects such predictions, and keeps them within bounds."""
        correction = self.correction(blended, y, weights)
        return lambda values: correction.apply(values).clip(*self.bounds)
