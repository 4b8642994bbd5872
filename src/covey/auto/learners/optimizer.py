"""Adam, optionally in the eigenvectors of a matrix's gradients (SOAP; Vyas et al., 2024).

Turning a layer's gradient so that its inputs are uncorrelated lets a network learn as much in a few
hundred steps as it otherwise would in thousands. Turning its outputs too would cost more than it
gains.
"""

import math

import numpy as np

from covey._kernel import adam_step

_MEMORY = 0.9
_LONG_MEMORY = 0.99
_STEPS_A_PRODUCT = 4
_STEPS_A_TURN = 8, 200  # as many as were taken so far, within these bounds


class Adam:
    """Proposes steps for one array of float32, in place of its gradients."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._momentum = np.zeros(shape, np.float32)
        self._squares = np.zeros(shape, np.float32)
        self._n_steps = 0

    def step(self, gradient: np.ndarray, rate: float) -> np.ndarray:
        """Return what to subtract. The gradient is used up."""
        self._n_steps += 1
        unbiased = math.sqrt(1 - _LONG_MEMORY**self._n_steps) / (1 - _MEMORY**self._n_steps)
        adam_step(gradient, self._momentum, self._squares, _MEMORY, _LONG_MEMORY, rate * unbiased)
        return gradient


class Soap(Adam):
    """The same for a matrix of (inputs, outputs), along eigenvectors of the inputs."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__(shape)
        self._products = np.zeros((shape[0], shape[0]), np.float32)
        self._axes = np.eye(shape[0], dtype=np.float32)
        self._next_turn = 0

    def step(self, gradient: np.ndarray, rate: float) -> np.ndarray:
        """Return what to subtract."""
        if self._n_steps < 20 or self._n_steps % _STEPS_A_PRODUCT == 0:
            self._products *= 0.95
            self._products += np.dot(gradient, gradient.T)
        if self._n_steps == self._next_turn:
            self._turn()
        return self._axes @ super().step(self._axes.T @ gradient, rate)

    def _turn(self) -> None:
        """Find the eigenvectors anew, and carry the moments over. Early on they change fast."""
        self._next_turn += int(np.clip(self._n_steps, *_STEPS_A_TURN))
        axes = np.linalg.eigh(self._products)[1]
        change = axes.T @ self._axes
        self._momentum = change @ self._momentum
        self._squares = np.square(change) @ self._squares
        self._axes = axes
