"""Outputs that are shared out among the columns, and how the shares pass through a function."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import roots_sh_legendre

_POINTS, _WEIGHTS = roots_sh_legendre(4)
_STEP = 1e-3  # of a value: long enough that rounding never shows in a slope
_NO_CHANGE = 1e-6  # of a row's contributions: if they cancel so nearly, they give no secant


class Shares(NamedTuple):
    """A node's ``outputs`` as (rows, outputs), which are ``base + values.sum(axis=0)``.

    ``values`` has the shape (columns, rows, outputs).
    """

    outputs: np.ndarray
    base: np.ndarray
    values: np.ndarray

    def take(self, rows: np.ndarray | slice) -> "Shares":
        """Return the given rows."""
        return Shares(self.outputs[rows], self.base, self.values[:, rows])

    def times(self, matrix: np.ndarray) -> "Shares":
        """Return the shares of linear combinations of the outputs."""
        return Shares(self.outputs @ matrix, self.base @ matrix, self.values @ matrix)

    def settled(self) -> "Shares":
        """Give the little that the values fail to add up to the columns, by their sizes."""
        left = self.outputs - self.base - self.values.sum(axis=0)
        return self._replace(values=self.values + left * proportions(self.values))


class Explained(NamedTuple):
    """Some shares, their standard errors if sampled, how they were found and against what."""

    shares: Shares
    errors: np.ndarray | None
    method: str
    against: str


def proportions(values: np.ndarray) -> np.ndarray:
    """Return each size's part in their sum along the first axis; equal parts if all are 0."""
    sizes = np.abs(values)
    totals = sizes.sum(axis=0)
    return np.divide(sizes, totals, out=np.full_like(sizes, 1 / len(sizes)), where=totals > 0)


def side_by_side(each: Sequence[Shares]) -> Shares:
    """Return the outputs of several nodes as those of one."""
    return Shares(*(np.concatenate(arrays, axis=-1) for arrays in zip(*each, strict=True)))


def through(function: Callable[[np.ndarray], np.ndarray], shares: Shares) -> Shares:
    """Share out a continuous function of the outputs, by its mean slopes from the base to them.

    These are integrated gradients (Sundararajan et al., 2017). A function of one output thus
    scales all of a row's values alike, and a product gives each factor its Shapley value.
    """
    outputs = function(shares.outputs)
    base = function(shares.base[None])[0]
    change = shares.outputs - shares.base
    slopes = np.zeros((*change.shape, len(base)))
    for point, weight in zip(_POINTS, _WEIGHTS, strict=True):
        slopes += weight * _slopes(function, shares.base + point * change, change)
    # The least change to the slopes that makes them lead to the outputs, as in Broyden's method.
    missed = outputs - base - np.einsum("ri,rio->ro", change, slopes)
    unit = np.abs(shares.values).sum(axis=0).max(axis=1, keepdims=True)
    unit[unit == 0] = 1
    direction = change / unit
    direction /= np.square(direction).sum(axis=1, keepdims=True) + _NO_CHANGE**2
    slopes += direction[:, :, None] * (missed / unit)[:, None]
    values = (shares.values.swapaxes(0, 1) @ slopes).swapaxes(0, 1)
    return Shares(outputs, base, np.ascontiguousarray(values)).settled()


def _slopes(
    function: Callable[[np.ndarray], np.ndarray], at: np.ndarray, change: np.ndarray
) -> np.ndarray:
    """Return the slopes as (rows, inputs, outputs). Steps go up, as a probability may be 0."""
    steps = _STEP * (np.abs(at) + np.abs(change))
    steps[steps == 0] = _STEP
    here = function(at)
    rises = [function(at + steps * chosen) - here for chosen in np.eye(at.shape[1])]
    return np.stack(rises, axis=1) / steps[:, :, None]
