"""How members' outputs become the columns of another model's table."""

import math
from typing import Any, Literal, NamedTuple

import narwhals as nw
import numpy as np
from narwhals.dependencies import is_into_dataframe, is_pandas_dataframe
from scipy import sparse

from covey.data.containers import as_table


class Layout(NamedTuple):
    """Where they go, and whether each member's first output is left out, as of two classes.

    Only an encoded table can take them "after" its own columns.
    """

    place: Literal["alone", "before", "after"]
    drops_first: bool = False

    def table(self, outputs: np.ndarray, given: Any) -> Any:
        """Return the table for ``outputs`` of shape (rows, members[, values]) on the given rows."""
        telling = outputs[..., 1:] if self.drops_first else outputs
        columns = telling.reshape(len(outputs), math.prod(telling.shape[1:]))
        if self.place == "after":
            return given.with_columns(list(columns.T.copy()))
        return columns if self.place == "alone" else _prepend(columns, as_table(given))


def _prepend(columns: np.ndarray, table: Any) -> Any:
    """Put numeric columns before those of a table, in the table's kind of container."""
    if sparse.issparse(table):
        return sparse.hstack([columns, table], format="csr")
    if not is_into_dataframe(table):
        return np.hstack([columns, table])
    frame = nw.from_native(table.rename(columns=str) if is_pandas_dataframe(table) else table)
    added = [
        nw.new_series(f"stacked_{index}", column, backend=frame.implementation)
        for index, column in enumerate(columns.T)
    ]
    names = [series.name for series in added]
    return frame.with_columns(added).select(*names, *frame.columns).to_native()
