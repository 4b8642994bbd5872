"""A model that adds up one curve for each column, as plain arrays."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from covey.data.columns import to_floats
from covey.data.features import Features


@dataclass(frozen=True, eq=False)
class AdditiveModel:
    """An intercept plus, for each column, a broken line that is flat beyond its ends.

    The knots of a category are its codes, so there the line is just a look-up table. There is one
    output for regression, and one logit for each class.

    Attributes
    ----------
    intercept : ndarray of shape (outputs,)
    columns : ndarray of shape (curves,)
        The position in the table of each curve's column.
    starts : ndarray of shape (curves + 1,)
        Curve ``i`` has the knots and effects from ``starts[i]`` up to ``starts[i + 1]``.
    knots : ndarray of shape (knots,)
        Ascending within each curve.
    effects : ndarray of shape (knots, outputs)
        The curve's height at each knot.
    missing_effects : ndarray of shape (curves, outputs)
        Its height for a missing value.
    """

    intercept: np.ndarray
    columns: np.ndarray
    starts: np.ndarray
    knots: np.ndarray
    effects: np.ndarray
    missing_effects: np.ndarray

    def __post_init__(self) -> None:
        n_curves, n_knots, n_outputs = self.columns.size, self.knots.size, self.intercept.size
        shapes: list[tuple[int, ...]] = [(n_outputs,), (n_curves,), (n_curves + 1,), (n_knots,)]
        shapes += [(n_knots, n_outputs), (n_curves, n_outputs)]
        if not (
            [array.shape for array in vars(self).values()] == shapes
            and self.columns.dtype.kind == self.starts.dtype.kind == "i"
            and self.columns.min(initial=0) == self.starts[0] == 0
            and self.starts[-1] == n_knots
            and (np.diff(self.starts) > 0).all()
        ):
            raise ValueError("The arrays of the additive model do not fit together.")

    def outputs(self, features: Features) -> np.ndarray:
        """Return the predictions, or the probability of each class."""
        total = np.tile(self.intercept, (features.n_rows, 1))
        for curve, values in enumerate(float_columns(features, self.columns)):
            span = slice(*self.starts[curve : curve + 2])
            total += interpolate(
                values, self.knots[span], self.effects[span], self.missing_effects[curve]
            )
        return total[:, 0] if total.shape[1] == 1 else softmax(total, axis=1)


def interpolate(
    values: np.ndarray, knots: np.ndarray, heights: np.ndarray, if_missing: np.ndarray | float
) -> np.ndarray:
    """Evaluate several broken lines that share their knots, as (values, lines)."""
    missing = np.isnan(values)
    position = np.interp(np.where(missing, knots[0], values), knots, np.arange(len(knots)))
    left = position.astype(np.intp)
    rises = np.diff(heights, axis=0, append=heights[-1:])
    result = heights[left] + (position - left)[:, None] * rises[left]
    result[missing] = if_missing
    return result


def float_columns(features: Features, columns: np.ndarray) -> Iterator[np.ndarray]:
    """Yield the given columns one at a time, as float64 with NaN for missing."""
    if not features.is_sparse:
        for column in columns:
            yield to_floats(features.column(column)).astype(np.float64, copy=False)
        return
    stored = features.values[:, columns].tocsc()
    for start, stop in zip(stored.indptr[:-1], stored.indptr[1:], strict=True):
        values = np.zeros(features.n_rows)
        values[stored.indices[start:stop]] = stored.data[start:stop]
        yield values
