"""A fitted model's prediction intervals: a model of each row's noise, and the ranks of errors."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from covey.data.encode import encode_features
from covey.data.features import Features
from covey.data.schema import Schema
from covey.inference.conformal import IntervalCalibration
from covey.model.leaves import Trees
from covey.model.nodes import Node, Output, Sum
from covey.model.operations import Power
from covey.model.tree_set import TreeSet

# Added to every scale, as a share of the mean error, so that no interval shrinks to a point.
NOISE_FLOOR = 0.05
UNBOUNDED = (-np.inf, np.inf)


@dataclass(frozen=True, eq=False)
class NoiseForest:
    """Trees on the columns of ``schema`` (None for no columns) and then the prediction.

    Their mean, to the ``power`` that tempers or sharpens it, is a row's scale.
    """

    trees: TreeSet
    schema: Schema | None
    power: float

    def node(self, n_jobs: int | None) -> Node:
        """Return the node of the scale, which reads the table of `with_predictions`."""
        trees = Trees(self.trees, n_jobs=n_jobs)
        return Output(Sum([trees], None, len(self.trees), NOISE_FLOOR), Power(self.power))

    def scales(self, X: Any, predictions: np.ndarray, n_threads: int) -> np.ndarray:
        """Return how noisy each row is, relative to the others."""
        features = None if self.schema is None else encode_features(self.schema, X)
        return self.node(n_threads).outputs(with_predictions(features, predictions))[:, 0]


@dataclass(frozen=True, eq=False)
class AdaptiveIntervals:
    """The ranks of the scaled held-out errors, and the model of the scales; None if all are 1.

    An end or a quantile is the prediction plus some multiple of the scale, kept within ``bounds``.
    The scale is also multiplied by the prediction to the power ``growth``, so that it follows an
    exposure beyond those that the trees saw.
    """

    calibration: IntervalCalibration
    noise: NoiseForest | None
    bounds: tuple[float, float] = UNBOUNDED
    growth: float = 0.0

    def intervals(
        self, X: Any, predictions: np.ndarray, confidence_level: float, n_threads: int
    ) -> np.ndarray:
        """Return the interval around each prediction, as (rows, 2)."""
        return self._beside(X, predictions, self.calibration.ends(confidence_level), n_threads)

    def quantiles(
        self, X: Any, predictions: np.ndarray, levels: np.ndarray, n_threads: int
    ) -> np.ndarray:
        """Return each row's quantile at each of some levels, as (rows, levels)."""
        return self._beside(X, predictions, self.calibration.quantiles(levels), n_threads)

    def _beside(
        self, X: Any, predictions: np.ndarray, multiples: np.ndarray, n_threads: int
    ) -> np.ndarray:
        scales = np.ones(len(predictions))
        if self.noise is not None:
            scales = self.noise.scales(X, predictions, n_threads)
        if self.growth:
            scales = scales * predictions**self.growth
        # With no exposure there is no width, even where the multiple is infinite.
        steps = scales[:, None] * np.where(scales[:, None] == 0, 0, multiples)
        return (predictions[:, None] + steps).clip(*self.bounds)


def with_predictions(features: Features | None, predictions: np.ndarray) -> Features:
    """Return the table that a noise forest reads."""
    predictions = np.ascontiguousarray(predictions)
    if features is None:
        return Features(Schema(1, None, {}, frozenset(), frozenset()), (predictions,))
    return features.with_columns([predictions])
