"""A model that adds up one curve for each column, as plain arrays."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from covey.data.features import Features, float_columns


@dataclass(frozen=True, eq=False)
class AdditiveModel:
    """An intercept plus, for each column, a broken line that is flat beyond its ends.

    The knots of a category are its codes, so there the line is just a look-up table. The outputs
    are raw scores, or the inputs of a kernel or a network.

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
        n_curves = self.columns.size
        n_knots = self.knots.size
        n_outputs = self.intercept.size
        shapes: list[tuple[int, ...]] = [(n_outputs,), (n_curves,), (n_curves + 1,), (n_knots,)]
        shapes += [(n_knots, n_outputs), (n_curves, n_outputs)]
        if not (
            [array.shape for array in vars(self).values()] == shapes
            and self.columns.dtype.kind == self.starts.dtype.kind == "i"
            and self.columns.min(initial=0) == self.starts[0] == 0
            and self.starts[-1] == n_knots
            and (np.diff(self.starts) > 0).all()
            and np.isfinite(self.knots).all()
        ):
            raise ValueError("The arrays of the additive model do not fit together.")

    @property
    def n_outputs(self) -> int:
        """The number of sums."""
        return len(self.intercept)

    def raw(self, features: Features) -> np.ndarray:
        """Return the sums, as (rows, outputs)."""
        # A value lies between two knots, so each row is a sparse mixture of the rows of effects.
        shape = features.n_rows, len(self.columns), 2
        places = np.empty(shape, np.intp)
        shares = np.empty(shape)
        for curve, values in enumerate(float_columns(features, self.columns)):
            first, end = self.starts[curve : curve + 2]
            position = np.interp(values, self.knots[first:end], np.arange(first, end))
            position[np.isnan(values) | np.isnan(position)] = len(self.knots) + curve
            places[:, curve, 0] = position
            places[:, curve, 1] = np.ceil(position)
            shares[:, curve, 1] = position - places[:, curve, 0]
        shares[..., 0] = 1 - shares[..., 1]
        effects = np.vstack([self.effects, self.missing_effects])
        row_starts = np.arange(features.n_rows + 1) * 2 * len(self.columns)
        mixtures = csr_array(
            (shares.ravel(), places.ravel(), row_starts), shape=(features.n_rows, len(effects))
        )
        return mixtures @ effects + self.intercept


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
