"""The smooth columns as points in space, along other axes than their own."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from covey._kernel import Layer, Op
from covey.data.features import Features
from covey.features.step import Appending, Learnt
from covey.features.study import Study, as_float32, float_matrix, robust_ranges
from covey.rows.row import Row
from covey.rows.values import Value

_MOST_COLUMNS = 12
_FEWEST_VALUES = 9
_LEAST_VARIANCE = 1e-9
FARTHEST = 3.0  # in halves of a column's central range, so that no outlier turns an axis


@dataclass(frozen=True, eq=False)
class Rotation(Appending):
    """Mixes some columns. Each is first centred, scaled and clipped; a missing value becomes 0.

    Attributes
    ----------
    positions, centres, units : ndarray of shape (columns,)
    matrix : ndarray of shape (columns, axes)
    """

    positions: np.ndarray
    centres: np.ndarray
    units: np.ndarray
    matrix: np.ndarray

    @property
    def n_columns(self) -> int:
        """The number of columns that it adds."""
        return self.matrix.shape[1]

    def reads(self) -> np.ndarray:
        """Return the positions of the columns that it reads."""
        return self.positions

    def points(self, table: Features) -> np.ndarray:
        """Return the coordinates, as (rows, axes) of float32."""
        with np.errstate(over="ignore"):
            scaled = (float_matrix(table, self.positions).T - self.centres) / self.units
        return as_float32(self._mixing().apply(np.nan_to_num(scaled.clip(-FARTHEST, FARTHEST))))

    def columns(self, table: Features) -> list[np.ndarray]:
        """Return each coordinate."""
        return list(self.points(table).T.copy())

    def compile_columns(self, row: Row) -> list[Value]:
        """Record each coordinate."""
        each = zip(row.amounts(self.positions), self.centres, self.units, strict=True)
        scaled = [_clipped((value - centre) / unit) for value, centre, unit in each]
        return [value.float32() for value in row.recorder.layer(self._mixing(), scaled)]

    def _mixing(self) -> Layer:
        return Layer.dense(self.matrix, np.zeros(self.n_columns))  # BLAS would round by the batch

    def keeping(self, places: Any) -> Self:
        """Return the plain space of just some of its columns."""
        places = np.array(places)
        kept = self.positions[places], self.centres[places], self.units[places]
        return type(self)(*kept, np.eye(len(places)))


def _clipped(value: Value) -> Value:
    within = value.combine(Op.AT_LEAST, -FARTHEST).combine(Op.AT_MOST, FARTHEST)
    return within.combine(Op.OR_ELSE, 0.0)


def plain_space(study: Study, most: int) -> Rotation | None:
    """Return the strongest smooth columns along their own axes; None if there are not two."""
    positions, values = study.amounts(most, _FEWEST_VALUES)
    if len(positions) < 2:
        return None
    return Rotation(positions, *robust_ranges(values, 0.02), np.eye(len(positions)))


def principal_axes(space: Rotation, study: Study) -> tuple[np.ndarray, np.ndarray]:
    """Return the variances along a space's principal axes, and those axes as columns."""
    points = space.points(study.features)
    variances, axes = np.linalg.eigh(np.cov(points.T, aweights=study.data.row_weights, ddof=0))
    # The sign of an axis is arbitrary, and must not hang on rounding.
    return variances.clip(0), axes * np.sign(np.arange(1, len(axes) + 1) ** 0.5 @ axes)


def learn_rotation(study: Study) -> list[Learnt]:
    """Turn the strongest smooth columns to their principal axes."""
    if (space := plain_space(study, _MOST_COLUMNS)) is None:
        return []
    variances, axes = principal_axes(space, study)
    # Where a column is a sum of others, one axis holds nothing but rounding errors.
    step = replace(space, matrix=axes[:, variances > _LEAST_VARIANCE * variances.max()])
    return [Learnt(step, step.columns(study.features))]
