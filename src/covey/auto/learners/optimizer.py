"""Adam, optionally in the eigenvectors of a matrix's gradients (SOAP; Vyas et al., 2024).

Turning a layer's gradient so that its inputs, or its outputs, are uncorrelated lets a network learn
as much in a few hundred steps as it otherwise would in thousands.
"""

import math

import numpy as np

_MEMORY = 0.9
_LONG_MEMORY = 0.99
_STEPS_A_PRODUCT = 4
_MOST_STEPS_A_TURN = 100


class Adam:
    """Proposes steps for one array of float32, in place of its gradients."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._momentum = np.zeros(shape, np.float32)
        self._squares = np.zeros(shape, np.float32)
        self._n_steps = 0

    def step(self, gradient: np.ndarray, rate: float) -> np.ndarray:
        """Return what to subtract. The gradient is used up."""
        self._n_steps += 1
        gradient += 1e-15  # or an idle unit's moments would decay into slow subnormal numbers
        self._momentum += (1 - _MEMORY) * (gradient - self._momentum)
        gradient *= gradient
        self._squares += (1 - _LONG_MEMORY) * (gradient - self._squares)
        unbiased = math.sqrt(1 - _LONG_MEMORY**self._n_steps) / (1 - _MEMORY**self._n_steps)
        return rate * unbiased * self._momentum / (np.sqrt(self._squares) + 1e-8)


class Soap(Adam):
    """The same for a matrix, along the eigenvectors on each of some ``sides``: 0, 1 or both."""

    def __init__(self, shape: tuple[int, ...], sides: tuple[int, ...]) -> None:
        super().__init__(shape)
        self._products = {side: np.zeros((shape[side],) * 2, np.float32) for side in sides}
        self._axes = {side: np.eye(shape[side], dtype=np.float32) for side in sides}
        self._next_turn = 0

    def step(self, gradient: np.ndarray, rate: float) -> np.ndarray:
        """Return what to subtract. The gradient is used up."""
        if self._n_steps < 20 or self._n_steps % _STEPS_A_PRODUCT == 0:
            for side, products in self._products.items():
                products *= 0.95
                products += gradient.T @ gradient if side else gradient @ gradient.T
        if self._n_steps == self._next_turn:
            self._turn()
        for side, axes in self._axes.items():
            gradient = _along(axes, gradient, side)
        step = super().step(gradient, rate)
        for side, axes in self._axes.items():
            step = _along(axes.T, step, side)
        return step

    def _turn(self) -> None:
        """Find the eigenvectors anew, and carry the moments over. Early on they change fast."""
        self._next_turn += int(np.clip(self._n_steps // 2, 4, _MOST_STEPS_A_TURN))
        for side, products in self._products.items():
            axes = np.linalg.eigh(products)[1]
            change = self._axes[side].T @ axes
            self._momentum = _along(change, self._momentum, side)
            self._squares = _along(np.square(change), self._squares, side)
            self._axes[side] = axes


def _along(axes: np.ndarray, matrix: np.ndarray, side: int) -> np.ndarray:
    return matrix @ axes if side else axes.T @ matrix
