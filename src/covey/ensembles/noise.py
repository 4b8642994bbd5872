"""Prediction intervals whose width follows a model of each row's noise.

A small forest learns the size of the held-out errors from the columns and the prediction. Its own
out-of-bag values scale the errors that are ranked, so no row's scale has seen that row's error.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from covey.data.containers import shape_of
from covey.data.features import Features
from covey.data.limits import MAX_COLUMNS
from covey.data.schema import Schema
from covey.data.training import TrainingData
from covey.ensembles.draws import Draws
from covey.ensembles.growing import Place, TreeFitter
from covey.ensembles.held_out import at, scored_rows
from covey.ensembles.out_of_bag import out_of_bag
from covey.inference.conformal import IntervalCalibration
from covey.resampling.schemes import sample_of
from covey.trees.decision_tree import DecisionTreeRegressor
from covey.trees.tree_set import TreeSet

_N_TREES = 64
_MOST_ROWS = 20_000
_FEWEST_ROWS = 50
_MOST_COLUMNS_A_SPLIT = 50
_N_PERIODS = 50
# Added to every scale, as a share of the mean error, so that no interval shrinks to a point.
_FLOOR = 0.05
# A forest flattens the differences between rows, which a power above 1 restores. Lower powers are
# for when it has learnt little, and 0 gives intervals of constant width.
_POWERS = (0.0, 0.25, 0.5, 0.75, 1.1)


@dataclass(frozen=True, eq=False)
class NoiseForest:
    """Trees on the columns of ``schema`` (None for no columns) and then the prediction.

    Their mean, to the ``power`` that tempers or sharpens it, is a row's scale.
    """

    trees: TreeSet
    schema: Schema | None
    power: float

    def scales(self, X: Any, predictions: np.ndarray, n_threads: int) -> np.ndarray:
        """Return how noisy each row is, relative to the others."""
        features = None if self.schema is None else self.schema.encode(X)
        sums = self.trees.predict(_with_predictions(features, predictions), n_threads)
        return (sums[:, 0] / len(self.trees) + _FLOOR) ** self.power


@dataclass(frozen=True, eq=False)
class AdaptiveIntervals:
    """The ranks of the scaled held-out errors, and the model of the scales; None if all are 1."""

    calibration: IntervalCalibration
    noise: NoiseForest | None

    @classmethod
    def fit(cls, data: TrainingData, held_out: np.ndarray, seed: int, n_threads: int) -> Self:
        """Calibrate on the rows that have a held-out prediction."""
        rows = scored_rows(held_out)
        rows = rows[sample_of(len(rows), _MOST_ROWS, seed)]
        errors = np.abs(data.y - held_out)[rows]
        noise, scales = _fit_noise(data, rows, held_out[rows], errors, seed, n_threads)
        return cls(IntervalCalibration.fit(errors, scales, at(data.weights, rows)), noise)

    def intervals(
        self, X: Any, predictions: np.ndarray, confidence_level: float, n_threads: int
    ) -> np.ndarray:
        """Return the interval around each prediction, as (rows, 2)."""
        scales = np.ones(len(predictions))
        if self.noise is not None:
            scales = self.noise.scales(X, predictions, n_threads)
        return self.calibration.intervals(predictions, scales, confidence_level)


def _fit_noise(
    data: TrainingData,
    rows: np.ndarray,
    predictions: np.ndarray,
    errors: np.ndarray,
    seed: int,
    n_threads: int,
) -> tuple[NoiseForest | None, np.ndarray]:
    """Return the model of the errors, if one helps, and its out-of-bag scale for each row."""
    units = _units(data, rows)
    n_units = len(rows) if units is None else int(units.max()) + 1
    if len(rows) < _FEWEST_ROWS or n_units < 4 or not errors.any():
        return None, np.ones(len(rows))
    features = _features_of(data)
    table = _with_predictions(features and features.take(rows), predictions)
    sizes, weights = errors / errors.mean(), at(data.weights, rows)
    training = TrainingData(table, sizes, None, weights, units, None, None, len(rows))
    tree = DecisionTreeRegressor(
        splitter="random",
        min_samples_leaf=max(5, round(len(rows) ** 0.5 / 4)),
        max_features=_MOST_COLUMNS_A_SPLIT,
        max_bins=63,
    )
    draws = Draws(seed, n_units, n_units // 2, replace=False)
    fitter = TreeFitter(tree._grower(training, n_threads), training, draws)
    places = [Place(index, None) for index in range(_N_TREES)]
    trees = list(fitter.fit(places))
    expected = np.nan_to_num(out_of_bag(fitter.left_out(trees, places), training)[0], nan=1.0)
    power = min(_POWERS, key=lambda power: _misfit(sizes, (expected + _FLOOR) ** power, weights))
    if power == 0:
        return None, np.ones(len(rows))
    schema = None if features is None else features.schema
    return NoiseForest(fitter.grower.tree_set(trees), schema, power), (expected + _FLOOR) ** power


def _misfit(sizes: np.ndarray, scales: np.ndarray, weights: np.ndarray | None) -> float:
    """Return the errors' Laplace log loss, if their scale is the best multiple of ``scales``."""
    multiple = np.average(sizes / scales, weights=weights)
    return float(np.average(np.log(multiple * scales), weights=weights))


def _units(data: TrainingData, rows: np.ndarray) -> np.ndarray | None:
    """Number the periods or groups, whose rows' errors are too alike to vouch for each other."""
    units = at(data.groups, rows)
    if data.time is not None:
        units = data.time[rows] * _N_PERIODS // (data.time.max() + 1)
    return None if units is None else np.unique(units, return_inverse=True)[1]


def _features_of(data: TrainingData) -> Features | None:
    """Encode the table, unless it is something that only the members can read, such as texts."""
    if len(shape := shape_of(data.X)) != 2 or shape[1] >= MAX_COLUMNS:
        return None
    try:
        return data.features
    except (TypeError, ValueError):
        return None


def _with_predictions(features: Features | None, predictions: np.ndarray) -> Features:
    predictions = np.ascontiguousarray(predictions)
    if features is None:
        return Features(Schema(1, None, {}, frozenset(), frozenset()), (predictions,))
    return features.with_columns([predictions])
