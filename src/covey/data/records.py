"""Rows that come as dicts, one or a list of them, as tables."""

from collections.abc import Iterator, Mapping, Sequence
from importlib.util import find_spec
from typing import Any

import numpy as np
from scipy import sparse

from covey.data.cells import EXACT_IN_FLOAT64
from covey.data.containers import iter_columns, require_columns, take_columns
from covey.data.features import NewRows
from covey.data.schema import column_name

Record = Mapping[Any, Any]


def as_records(X: Any) -> Sequence[Record] | None:
    """Return a dict, or a list that starts with one, as a list. Return None for anything else."""
    if type(X) is dict:
        return [X]
    if isinstance(X, list | tuple):
        return X if X and _is_record(X[0]) else None
    return [X] if _is_record(X) else None


def records_array(
    records: Sequence[Record], names: Sequence[str] | None, n_columns: int
) -> np.ndarray:
    """Return the training columns as an array of objects. Those with no names are x0, x1, ..."""
    if names is None:
        is_numbered = "0" in map(str, records[0])
        names = [str(at) if is_numbered else column_name(None, at) for at in range(n_columns)]
    cells = []
    for number, record in enumerate(records):
        subject = "The row" if len(records) == 1 else f"Row {number}"
        cells += _cells(record, names, subject)
    if len(records) == 1 and all(isinstance(cell, list | np.ndarray) for cell in cells):
        raise TypeError(
            "A dict is one row, with a single value for each column. For many rows, pass a list "
            "of dicts or a data frame."
        )
    return np.fromiter(cells, object, len(cells)).reshape(len(records), n_columns)


def records_table(records: Sequence[Record], names: Sequence[str] | None, n_columns: int) -> Any:
    """Return the training columns as other libraries take them: in a frame, if they have names."""
    cells = records_array(records, names, n_columns)
    if names is not None and find_spec("pandas") is None:
        import polars as pl

        return pl.DataFrame(dict(zip(names, cells.T.tolist(), strict=True)), strict=False)
    cells[np.vectorize(lambda cell: cell is None)(cells)] = np.nan
    if names is None:
        return cells.astype(float) if all(isinstance(c, float) for c in cells.flat) else cells
    import pandas as pd

    given = pd.DataFrame(cells, columns=list(names))
    frame = given.infer_objects()
    for position, column in enumerate(cells.T):
        # Beside a gap or a float, pandas would round such an integer.
        if any(map(_is_beyond_floats, column)) and frame.dtypes.iloc[position] == np.float64:
            frame.isetitem(position, given.iloc[:, position])
    return frame


def given_columns(rows: NewRows, positions: Sequence[int]) -> Iterator[Any]:
    """Yield some columns of the table or of the dicts that were encoded."""
    table = rows.table
    if (records := as_records(table)) is not None:
        table = records_array(records, rows.schema.names, rows.schema.n_columns)
    return iter_columns(take_columns(table, positions))


def _is_beyond_floats(cell: Any) -> bool:
    return isinstance(cell, int | np.integer) and abs(int(cell)) > EXACT_IN_FLOAT64


def _is_record(item: Any) -> bool:
    return isinstance(item, Mapping) and not sparse.issparse(item)  # a DOK matrix is a dict


def _cells(record: Record, names: Sequence[str], subject: str) -> list[Any]:
    if type(record) is dict:
        try:
            return [record[name] for name in names]
        except KeyError:
            pass
    elif not _is_record(record):
        raise TypeError(f"{subject} is a {type(record).__name__}, among dicts. Make it a dict too.")
    by_name = {str(key): value for key, value in record.items()}
    require_columns(list(by_name), names, subject, "give None for a value that is missing.")
    return [by_name[name] for name in names]
