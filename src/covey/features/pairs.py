"""The ratio and the product of every two of some columns."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from covey.data.features import Features, float_columns
from covey.features.step import Step
from covey.rows.row import Row


@dataclass(frozen=True, eq=False)
class Pairs(Step):
    """Appends them for the ``columns``, each first divided by its entry in ``units``."""

    columns: np.ndarray
    units: np.ndarray

    def apply(self, table: Features) -> Features:
        """Return the table with the derived columns after its last."""
        more = []
        with np.errstate(all="ignore"):
            amounts = map(np.divide, float_columns(table, self.columns), self.units)
            for first, second in combinations(amounts, 2):
                # Rounding keeps 1/2 and 3/6 equal, whatever unit the columns came in.
                more += [(first / second).astype(np.float32), (first * second).astype(np.float32)]
        return table.with_columns(more) if more else table

    def compile(self, row: Row) -> Row:
        """Record the derived columns."""
        more = []
        each = zip(row.numbers(self.columns), self.units, strict=True)
        for first, second in combinations((value / unit for value, unit in each), 2):
            more += [(first / second).float32(), (first * second).float32()]
        return row.with_columns(more)
