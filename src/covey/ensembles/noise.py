"""Prediction intervals from held-out errors."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from covey.data.training import TrainingData
from covey.ensembles.held_out import at, scored_rows
from covey.inference.conformal import IntervalCalibration


@dataclass(frozen=True, eq=False)
class AdaptiveIntervals:
    """The ranks of held-out errors."""

    calibration: IntervalCalibration

    @classmethod
    def fit(cls, data: TrainingData, held_out: np.ndarray, seed: int, n_threads: int) -> Self:
        """Calibrate on the rows that have a held-out prediction."""
        rows = scored_rows(held_out)
        residuals = (data.y - held_out)[rows]
        return cls(IntervalCalibration.fit(residuals, np.ones(len(rows)), at(data.weights, rows)))

    def intervals(self, X: Any, predictions: np.ndarray, confidence_level: float) -> np.ndarray:
        """Return the interval around each prediction, as (rows, 2)."""
        return self.calibration.intervals(predictions, np.ones(len(predictions)), confidence_level)
