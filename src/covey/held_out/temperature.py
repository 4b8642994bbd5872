"""Calibrating a stack's probabilities with one power (temperature scaling).

A mean of models that disagree is less sure than it has the right to be. Raising the probabilities
to a power mends that, and leaves the order of the classes as it is.
"""

import numpy as np
from scipy.optimize import minimize_scalar

POWERS = 0.5, 3.0
_PULL_TO_ONE = 10.0  # a normal prior on the power's logarithm, which matters only on few rows


def best_power(probabilities: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> float:
    """Return the power of least log loss, drawn a little towards 1."""
    logs = np.log(np.maximum(probabilities.T, 1e-7), order="C")
    of_truth = logs[y, np.arange(len(y))]

    def loss(power: float) -> float:
        losses = np.log(np.exp(power * logs).sum(axis=0)) - power * of_truth
        return len(y) * np.average(losses, weights=weights) + _PULL_TO_ONE * np.log(power) ** 2

    return float(minimize_scalar(loss, bounds=POWERS, options={"xatol": 0.005}).x)
