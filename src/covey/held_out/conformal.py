"""Intervals, quantiles and sets, for any model that has held-out predictions."""

from collections.abc import Callable
from typing import Any

import numpy as np

from covey._parallel import resolve_jobs
from covey.data.containers import take_optional
from covey.data.parameters import real
from covey.data.training import TrainingData
from covey.held_out.noise import fit_intervals
from covey.held_out.predictions import HeldOut, scored_rows, units_of, warn_of_few_units
from covey.inference.conformal import SetCalibration


def require_calibration(model: Any) -> Any:
    """Return a model's calibration, or raise if it has none."""
    if (calibration := getattr(model, "calibration_", None)) is None:
        raise ValueError(
            f"This {type(model).__name__} has no held-out predictions to calibrate on. Fit it "
            "with oob_score=True, on a single target."
        )
    return calibration


def fit_sets(data: TrainingData, held_out: np.ndarray, rows: np.ndarray) -> SetCalibration:
    """Calibrate on some rows' held-out probabilities."""
    weights = take_optional(data.weights, rows)
    return SetCalibration.fit(held_out[rows], data.y[rows], weights, units_of(data, rows))


class _Calibrated:
    """The model supplies ``_read``, which checks new rows, and calls ``_calibrate`` in its fit."""

    _read: Callable[[Any], Any]
    n_jobs: int | None


class PredictsIntervals(_Calibrated):
    """Gives a regressor prediction intervals."""

    predict: Callable[[Any], np.ndarray]

    def _calibrate(
        self, data: TrainingData, held_out: np.ndarray, seed: int, n_threads: int, growth: float = 0
    ) -> None:
        warn_of_few_units(data)
        if held_out.ndim == 1:
            self.held_out_ = HeldOut.of(data, held_out)
            self.calibration_ = fit_intervals(data, held_out, seed, n_threads, growth)

    def predict_interval(self, X: Any, confidence_level: float = 0.9) -> np.ndarray:
        """Return for each row an interval for its target, wider where errors tend to be larger.

        The intervals are calibrated on held-out predictions. Their coverage is approximate, and
        holds on average over rows like the training rows.

        Parameters
        ----------
        X : table
            The new rows.
        confidence_level : float, default=0.9
            The share of targets that the intervals should hold.

        Returns
        -------
        ndarray of shape (n_rows, 2)
            The lower and the upper ends.
        """
        table = self._read(X)
        return intervals_around(self, table, self.predict(table), confidence_level)

    def predict_quantiles(self, X: Any, quantiles: Any) -> np.ndarray:
        """Return for each row some quantiles of its target, which never cross.

        Each is the prediction plus that quantile of the held-out errors, scaled to the row's
        noise. Its level is approximate, and holds on average over rows like the training rows.

        Parameters
        ----------
        X : table
            The new rows.
        quantiles : array-like of float
            The levels, between 0 and 1, in any order.

        Returns
        -------
        ndarray of shape (n_rows, n_quantiles)
        """
        levels = np.atleast_1d(np.asarray(quantiles, object))
        if not (len(levels) and all(map(real(0, 1, "neither").allows, levels))):
            raise ValueError(
                "quantiles must be a list of numbers between 0 and 1, such as [0.1, 0.5, 0.9], "
                f"not {quantiles!r}."
            )
        table = self._read(X)
        calibration = require_calibration(self)
        n_threads = resolve_jobs(self.n_jobs)
        return calibration.quantiles(table, self.predict(table), levels.astype(float), n_threads)


def intervals_around(model: Any, X: Any, predictions: np.ndarray, level: float) -> np.ndarray:
    """Return the intervals around the ``predictions`` that a model has made for ``X``."""
    n_threads = resolve_jobs(model.n_jobs)
    return require_calibration(model).intervals(model._read(X), predictions, level, n_threads)


class PredictsSets(_Calibrated):
    """Gives a classifier prediction sets."""

    predict_proba: Callable[[Any], np.ndarray]

    def _calibrate(
        self, data: TrainingData, held_out: np.ndarray, seed: int, n_threads: int
    ) -> None:
        warn_of_few_units(data)
        self.held_out_ = HeldOut.of(data, held_out)
        self.calibration_ = fit_sets(data, held_out, scored_rows(held_out))

    def predict_set(self, X: Any, confidence_level: float = 0.9) -> np.ndarray:
        """Return for each row the classes that cannot be ruled out.

        Each class is calibrated on its own held-out rows, so a rare one is covered too. Classes
        with too few rows for the level are calibrated together, and covered only on average over
        them. The coverage is approximate. No set is empty.

        Parameters
        ----------
        X : table
            The new rows.
        confidence_level : float, default=0.9
            The share of each class's rows whose set should hold that class.

        Returns
        -------
        ndarray of bool, of shape (n_rows, n_classes)
            Whether each of ``classes_`` is in the row's set.
        """
        table = self._read(X)
        return require_calibration(self).sets(self.predict_proba(table), confidence_level)
