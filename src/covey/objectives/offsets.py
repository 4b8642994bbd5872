"""The columns that are not learnt from, but say beforehand how a row differs: exposure, offset."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np

from covey.data.display import counted
from covey.data.features import Features
from covey.data.labels import find_columns
from covey.data.schema import Schema
from covey.data.shard import WHOLE, Shard
from covey.data.training import TrainingData
from covey.data.vectors import relative_weights
from covey.model.leaves import ColumnValues
from covey.model.nodes import Node, Output, Product, Sum
from covey.model.operations import CentredLog, Exp, Lead, Log, Logistic
from covey.objectives.losses import Loss

EXPOSURE_DOCS = """exposure_column : str or int, optional
        The column of ``X`` with each row's time at risk, or its size. A rate is learnt from the
        other columns, and multiplied by it. For "poisson", "gamma" and "tweedie"."""
OFFSET_DOCS = """offset_column : str or int, optional
        The column of ``X`` that is added to the raw score, and not learnt from. That is the
        prediction itself, its logarithm, or the log odds of the second of two classes."""

_NO_EXPOSURE = 1e-12  # of the greatest: it stands for zero, which has no logarithm
_LARGEST_LOGARITHM = 80  # No amount or odds is as far from 1 as 10³⁵.


@dataclass(frozen=True)
class Offsets:
    """A model's exposure and offset, of which it may have either, both or none.

    ``is_logarithm`` tells whether the offset is added to a logarithm, of the mean or of the odds.
    """

    exposure: ColumnValues | None = None
    offset: ColumnValues | None = None
    is_logarithm: bool = False

    @classmethod
    def find(cls, schema: Schema, exposure_column: Any, offset_column: Any, loss: Loss) -> Self:
        """Find the columns that two parameters name, and check that they suit the loss."""
        exposure = _find(schema, exposure_column, "exposure", 1)
        offset = _find(schema, offset_column, "offset", loss.n_scores)
        if exposure and not loss.has_log_link:
            raise ValueError(
                f"The exposure {exposure.name!r} needs a loss for rates: 'poisson', 'gamma' or "
                "'tweedie'."
            )
        if offset and loss.metric.classify and loss.n_scores > 1:
            raise ValueError(f"The offset {offset.name!r} has no meaning for over two classes.")
        if exposure and offset and exposure.position == offset.position:
            raise ValueError(f"{offset.name!r} cannot be both the exposure and the offset.")
        return cls(exposure, offset, bool(offset) and (loss.has_log_link or loss.metric.classify))

    @property
    def positions(self) -> tuple[int, ...]:
        """The positions of the columns."""
        return tuple(one.position for one in (self.exposure, self.offset) if one)

    def require_rising(self, directions: np.ndarray | None) -> None:
        """Raise if a constraint asks the prediction to fall with one of the columns."""
        for column in (self.exposure, self.offset):
            if column and directions is not None and directions[column.position] < 0:
                raise ValueError(
                    f"The prediction rises with its {column.role} {column.name!r}, and cannot be "
                    "made to fall with it. Remove that constraint."
                )

    def values(self, features: Features, shard: Shard = WHOLE) -> np.ndarray:
        """Return what they add to each row's raw score."""
        total = np.zeros(features.n_rows)
        if self.offset:
            total += self.offset.outputs(features)[:, 0]
        if self.exposure:
            exposures = self.exposure.outputs(features)[:, 0]
            total += np.log(
                np.where(exposures, exposures, _NO_EXPOSURE * shard.max(exposures) or 1)
            )
        return total

    def attached_to(self, data: TrainingData) -> TrainingData:
        """Return the rows of a fit with their ``offset``."""
        if not self.positions:
            return data
        if self.exposure:
            is_unexposed = self.exposure.outputs(data.features)[:, 0] == 0
            if n_rows := data.shard.total(np.count_nonzero(is_unexposed & (data.y > 0))):
                raise ValueError(
                    f"The exposure {self.exposure.name!r} is zero in {counted(n_rows, 'row')} "
                    "whose target is not, which no rate can explain. Correct or remove those rows."
                )
        if self.offset and self.is_logarithm:
            sizes = np.abs(self.offset.outputs(data.features))
            if n_rows := data.shard.total(np.count_nonzero(sizes > _LARGEST_LOGARITHM)):
                raise ValueError(
                    f"The offset {self.offset.name!r} is added to a logarithm, but is too large "
                    f"for one in {counted(n_rows, 'row')}. Give its logarithm; or, if it is a time "
                    "at risk or a size, make it the exposure."
                )
        return data.with_values(offset=self.values(data.features, data.shard))

    def added_to(self, raw: Node) -> Node:
        """Return the node of some raw scores plus the offset."""
        return Sum([raw, self.offset]) if self.offset else raw

    def exposed(self, rate: Node) -> Node:
        """Return the node of a rate times the exposure."""
        return Product([rate, self.exposure]) if self.exposure else rate

    def log_exposed(self, raw: Node) -> Node:
        """Return the node of the logarithm of that, from the logarithm of the rate."""
        return Sum([raw, Output(self.exposure, Log())]) if self.exposure else raw

    def shifting(self, predictions: Node, loss: Loss) -> Node:
        """Return the node that does to some ``predictions`` what `Loss.shifted` does."""
        if self.offset and loss.metric.classify:
            odds = Output(Output(predictions, CentredLog()), Lead())
            return Output(self.added_to(odds), Logistic())
        if self.offset and loss.has_log_link:
            return self.exposed(Product([predictions, Output(self.offset, Exp())]))
        return self.exposed(self.added_to(predictions))


def without_offset(data: TrainingData, loss: Loss) -> TrainingData:
    """Return rows from which a learner that knows nothing of offsets learns what is left."""
    if data.offset is None:
        return data
    y, weights = loss.without(data.y, data.row_weights, data.offset, data.shard)
    return data.with_values(y=y, weights=relative_weights(weights, data.shard), offset=None)


def best_start(data: TrainingData, loss: Loss, rows: Any = slice(None)) -> np.ndarray:
    """Return the constant raw scores of least loss on some rows, beside any offset."""
    if data.offset is not None:
        return loss.start_beside(
            data.y[rows], data.row_weights[rows], data.offset[rows], data.shard
        )
    return loss.start(
        data.y[rows], None if data.weights is None else data.weights[rows], data.shard
    )


def offset_baseline(data: TrainingData, loss: Loss) -> np.ndarray | None:
    """Return what is predicted from the offset alone; None if there is none."""
    if data.offset is None:
        return None
    return loss.predict(best_start(data, loss) + data.offset[:, None])


def _find(
    schema: Schema, column: Any, role: Literal["exposure", "offset"], width: int
) -> ColumnValues | None:
    if column is None:
        return None
    [position] = find_columns([column], schema.labels, f"{role}_column")
    found = schema.column(position)
    if found.kind not in ("number", "integer", "boolean"):
        raise ValueError(f"The {role} {found.name!r} must hold numbers, but is a {found.kind}.")
    return ColumnValues(position, found.name, role, width)
