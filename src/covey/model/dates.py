"""The base of the models whose trees may read the parts of dates, after the user's columns."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from covey.data.training import TrainingData
from covey.features.date_parts import DateParts, date_columns, date_sources
from covey.features.step import Step
from covey.model.estimator import TableEstimator

DATE_PARTS_DOCS = """date_parts : bool, default=True
        Whether trees also read each date's day of the year, of the month and of the week, and its
        hour, in the column's own time zone. What they gain is credited to the date."""


class ReadsDateParts(TableEstimator):
    """Keeps which dates have parts. That decides what the trees read, and no parameter does.

    Attributes
    ----------
    dated_columns_ : tuple of int
        The positions of those dates. A model that an earlier release fitted has only the default.
    """

    dated_columns_: tuple[int, ...] = ()

    def _choose_dates(self, date_parts: bool, excluded: Collection[int] = ()) -> None:
        """Record which dates get parts. A warm start keeps those of the first fit."""
        dates = date_columns(self.schema_) if date_parts else ()
        chosen = tuple(index for index in dates if index not in excluded)
        if "trees_" not in vars(self):
            self.dated_columns_ = chosen
        elif vars(self).get("dated_columns_", chosen) != chosen:
            raise ValueError("warm_start cannot change date_parts. Turn it off to fit anew.")

    def _derivations(self) -> tuple[Step, ...]:
        return (DateParts(self.schema_, self.dated_columns_),) if self.dated_columns_ else ()

    def _with_date_parts(self, data: TrainingData) -> TrainingData:
        """Return the rows of a fit as the trees read them."""
        if not self.dated_columns_:
            return data
        # The encoded table already says which columns are categories.
        return replace(data, X=self._derive(data.features), categorical_features="from_dtype")

    def _sources(self) -> np.ndarray:
        """Return the user's column behind each column of the table with its parts."""
        return date_sources(self.schema_, self.dated_columns_)
