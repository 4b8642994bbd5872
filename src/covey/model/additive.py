"""A model that adds up one curve for each column, as plain arrays."""

from dataclasses import dataclass

import numpy as np

from covey._kernel import Layer
from covey.data.features import Features, float_rows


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

    def layer(self) -> Layer:
        """Return what turns the values of its ``columns`` into the sums.

        Between heights a and b it takes ``a + share * (b - a)``, kept between them, so that a
        monotone curve stays monotone when it is rounded.
        """
        heights = np.vstack([self.effects, self.missing_effects])
        return Layer.curves(self.intercept, self.starts, self.knots, heights)

    def raw(self, features: Features) -> np.ndarray:
        """Return the sums, as (rows, outputs)."""
        return self.layer().apply(float_rows(features, self.columns))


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
