"""What the survey of a frame settled, by which any worker can read any partition."""

from dataclasses import dataclass
from typing import Any, Self

import dask.dataframe as dd
import numpy as np
import pandas as pd

from covey.dask.survey import Roles, Survey
from covey.data.encode import encode_features
from covey.data.features import Features
from covey.data.schema import Schema
from covey.data.training import TrainingData
from covey.data.vectors import as_numbers, encode_classes, encode_labels
from covey.data.warnings import collecting


@dataclass(frozen=True, eq=False, repr=False)
class Layout:
    """A frame's columns and classes, and where its rows lie.

    Attributes
    ----------
    roles, schema, classes
        The columns' uses and types, and the labels in order; None for a regression.
    starts : ndarray
        The position in the table of each partition's first row, and then the number of rows.
    """

    roles: Roles
    schema: Schema
    classes: np.ndarray | None
    starts: np.ndarray

    @classmethod
    def of(
        cls, frame: dd.DataFrame, roles: Roles, survey: Survey, categorical_features: Any
    ) -> Self:
        """Settle what a survey of the frame found."""
        tally = survey.ordered_classes()
        classes = None if tally is None else encode_classes(tally.index.to_numpy())[0]
        schema = survey.schema(frame.dtypes[roles.features], categorical_features)
        return cls(roles, schema, classes, np.cumsum([0, *survey.lengths]))

    @property
    def n_rows(self) -> int:
        """The number of rows that have a weight."""
        return int(self.starts[-1])

    def rows_of(self, partition: pd.DataFrame, number: int) -> pd.DataFrame:
        """Return those of a partition."""
        rows = self.roles.weighty(partition)
        if len(rows) != (expected := self.starts[number + 1] - self.starts[number]):
            raise ValueError(
                f"Partition {number} had {expected:,} rows and then {len(rows):,}. The frame is "
                "read more than once and must not change: persist it, or write it to files first."
            )
        return rows

    def targets(self, rows: pd.DataFrame) -> np.ndarray:
        """Return the rows' targets, or the codes of their classes."""
        target = rows[self.roles.target].to_numpy()
        if not len(target):
            return np.empty(0, np.int32)
        if self.classes is None:
            return as_numbers(target, "the target")
        labels, codes = encode_labels(target, "the target")
        return np.searchsorted(self.classes, labels).astype(np.int32)[codes]

    def features(self, rows: pd.DataFrame) -> Features:
        """Return the columns that are learnt from, in the schema's terms."""
        with collecting():  # The categories that the schema had no room for are no news.
            return encode_features(self.schema, rows[self.roles.features])

    def training_data(
        self, X: Any, y: np.ndarray, weights: np.ndarray | None = None
    ) -> TrainingData:
        """Return some rows as a fit takes them."""
        name = self.roles.target if isinstance(self.roles.target, str) else None
        return TrainingData(X, y, self.classes, weights, None, None, None, len(y), target_name=name)
