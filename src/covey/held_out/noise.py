"""Prediction intervals whose width follows a model of each row's noise.

A small forest learns the size of the held-out errors from the columns and the prediction. Its own
out-of-bag values scale the errors that are ranked, so no row's scale has seen that row's error.
"""

import numpy as np

from covey.data.containers import shape_of, take_optional
from covey.data.features import Features
from covey.data.limits import MAX_COLUMNS
from covey.data.training import TrainingData
from covey.held_out.out_of_bag import out_of_bag
from covey.held_out.predictions import scored_rows, units_of
from covey.inference.conformal import IntervalCalibration
from covey.members.draws import Draws
from covey.members.growing import Place, TreeFitter
from covey.model.intervals import NOISE_FLOOR, AdaptiveIntervals, NoiseForest, with_predictions
from covey.resampling.schemes import sample_of
from covey.trees.decision_tree import DecisionTreeRegressor
from covey.trees.grower import TreeGrower

_N_TREES = 64
_MOST_ROWS = 20_000
_FEWEST_ROWS = 50
_MOST_COLUMNS_A_SPLIT = 50
# If this share of the errors is below the scales' floor, where a normal error has 3%, then the
# plain ranks are mostly those of rows with next to no error.
_MANY_EXACT = 0.25
# A forest flattens the differences between rows, which a power above 1 restores. Lower powers are
# for when it has learnt little, and 0 gives intervals of constant width.
_POWERS = (0.0, 0.25, 0.5, 0.75, 1.1)
# Of the greatest prediction. A fit takes an exposure's logarithm, so 0 comes back as a trace.
_TRACE = 1e-9


def fit_intervals(
    data: TrainingData, held_out: np.ndarray, seed: int, n_threads: int, growth: float = 0.0
) -> AdaptiveIntervals:
    """Calibrate on the rows that have a held-out prediction.

    Errors are measured in units of the prediction to the power ``growth``.
    """
    rows = scored_rows(held_out)
    if growth and held_out[rows].any():
        rows = rows[_are_exposed(data.y[rows], held_out[rows])]
    else:
        growth = 0.0
    rows = rows[sample_of(len(rows), _MOST_ROWS, seed)]
    residuals = (data.y - held_out)[rows] / held_out[rows] ** growth
    errors = np.abs(residuals)
    noise, scales = _fit_noise(data, rows, held_out[rows], errors, seed, n_threads)
    weights = take_optional(data.weights, rows)
    emphasis = None
    if noise is not None and np.mean(errors < NOISE_FLOOR * errors.mean()) >= _MANY_EXACT:
        emphasis = scales ** (2 / noise.power)  # the rows' shares of the expected squared error
    units = units_of(data, rows)
    calibration = IntervalCalibration.fit(residuals, scales, weights, units, emphasis)
    return AdaptiveIntervals(calibration, noise, growth=growth)


def _are_exposed(y: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    """Tell which rows had an exposure. The others have no error, and no unit for one."""
    return predictions > np.where(y == 0, _TRACE * predictions.max(), 0)


def _fit_noise(
    data: TrainingData,
    rows: np.ndarray,
    predictions: np.ndarray,
    errors: np.ndarray,
    seed: int,
    n_threads: int,
) -> tuple[NoiseForest | None, np.ndarray]:
    """Return the model of the errors, if one helps, and its out-of-bag scale for each row."""
    units = units_of(data, rows)
    if units is not None and not units.any():  # A single period can only be split by row.
        units = None
    n_units = len(rows) if units is None else int(units.max()) + 1
    if len(rows) < _FEWEST_ROWS or not errors.any():
        return None, np.ones(len(rows))
    features = _features_of(data)
    table = with_predictions(features and features.take(rows), predictions)
    sizes = errors / errors.mean()
    weights = take_optional(data.weights, rows)
    training = TrainingData(table, sizes, None, weights, units, None, None, len(rows))
    tree = DecisionTreeRegressor(
        splitter="random",
        min_samples_leaf=max(5, round(len(rows) ** 0.5 / 4)),
        max_features=_MOST_COLUMNS_A_SPLIT,
        max_bins=63,
    )
    draws = Draws(seed, n_units, n_units // 2, replace=False)
    fitter = TreeFitter(TreeGrower(tree, training, n_threads), training, draws)
    places = [Place(index, None) for index in range(_N_TREES)]
    trees = list(fitter.fit(places))
    expected = np.nan_to_num(out_of_bag(fitter.left_out(trees, places), training)[0], nan=1.0)
    floored = expected + NOISE_FLOOR
    power = min(_POWERS, key=lambda power: _misfit(sizes, floored**power, weights))
    if power == 0:
        return None, np.ones(len(rows))
    schema = None if features is None else features.schema
    return NoiseForest(fitter.grower.tree_set(trees), schema, power), floored**power


def _misfit(sizes: np.ndarray, scales: np.ndarray, weights: np.ndarray | None) -> float:
    """Return the errors' Laplace log loss, if their scale is the best multiple of ``scales``."""
    multiple = np.average(sizes / scales, weights=weights)
    return float(np.average(np.log(multiple * scales), weights=weights))


def _features_of(data: TrainingData) -> Features | None:
    """Encode the table, unless it is something that only the members can read, such as texts."""
    if len(shape := shape_of(data.X)) != 2 or shape[1] >= MAX_COLUMNS:
        return None
    try:
        return data.features
    except (TypeError, ValueError):
        return None
