"""Encoding one dict in a few microseconds, if there is nothing in it to warn of."""

import datetime as dt
import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from covey.data.cells import EXACT_IN_FLOAT64, MISSING, read_cells
from covey.data.columns import FLOAT_KINDS, Column, to_floats

CellReader = Callable[[Any], float]

_ODD = (KeyError, TypeError, ValueError, OverflowError)
_EPOCH = dt.datetime(1970, 1, 1)
_EPOCH_IN_UTC = _EPOCH.replace(tzinfo=dt.UTC)
_MICROSECOND = dt.timedelta(microseconds=1)
# The spellings that Python and NumPy read alike.
_PLAIN_DATE = re.compile(
    r"\d{4}-\d\d-\d\d"
    r"(?:[T ](?:[01]\d|2[0-3]):\d\d(?::\d\d(?:\.\d{1,9})?)?(?:Z|[-+]\d\d:[0-5]\d)?)?",
    re.ASCII,
)


class RecordReader:
    """Gives the values that `Column.encode` would, with shortcuts for the usual types of cell.

    ``limits`` holds each column's least value, and then each one's greatest.
    """

    def __init__(
        self,
        columns: Sequence[Column],
        incomplete: Collection[int],
        empty: Collection[int],
        limits: np.ndarray | None = None,
    ) -> None:
        self._readers = []
        for at, column in enumerate(columns):
            low, high = (-np.inf, np.inf) if limits is None else limits[:, at].tolist()
            other = _any_cell(column, at in incomplete, at in empty, low, high)
            self._readers.append((column.name, _usual_cell(column, low, high, other)))

    def read(self, record: Any) -> list[float] | None:
        """Return each column's value; None if a key is absent, or a value is odd or wrong."""
        if type(record) is not dict:
            return None
        try:
            return [read(record[name]) for name, read in self._readers]
        except _ODD:
            return None

    def read_usual(self, cells: Sequence[Any]) -> dict[int, float]:
        """Return the values of those of a row's cells that are not odd, by their positions."""
        values = {}
        for position, ((_, read), cell) in enumerate(zip(self._readers, cells, strict=True)):
            with suppress(*_ODD):
                values[position] = read(cell)
        return values


def _any_cell(
    column: Column, is_incomplete: bool, is_empty: bool, low: float, high: float
) -> CellReader:
    blank = np.nan if column.kind in FLOAT_KINDS else MISSING

    def read(cell: Any) -> float:
        if is_incomplete and (cell is None or (type(cell) is float and cell != cell)):
            return blank
        cells = read_cells(np.fromiter([cell], object, 1))
        if is_incomplete and cells.missing()[0]:
            return blank
        values = column.encode(cells)
        if is_empty or not low <= to_floats(values).item() <= high:
            raise ValueError("The value is new, missing or far out.")
        return values.item()

    return read


def _usual_cell(column: Column, low: float, high: float, other: CellReader) -> CellReader:
    codes = column.codes
    whole_types = (int, bool) if column.kind == "boolean" else (int,)
    least_whole = max(low, -EXACT_IN_FLOAT64)
    greatest_whole = min(high, EXACT_IN_FLOAT64)

    def read_number(cell: Any) -> float:
        if type(cell) is float:
            return cell if low <= cell <= high else other(cell)
        is_plain = type(cell) in whole_types and least_whole <= cell <= greatest_whole
        return cell if is_plain else other(cell)

    def read_category(cell: Any) -> float:
        return codes[cell] if type(cell) in (str, int, bool) else other(cell)

    def read_date(cell: Any) -> float:
        if type(cell) is str and _PLAIN_DATE.fullmatch(cell):
            instant = dt.datetime.fromisoformat(cell)
        elif type(cell) is dt.datetime:
            instant = cell
        else:
            return other(cell)
        ticks = (instant - (_EPOCH if instant.tzinfo is None else _EPOCH_IN_UTC)) // _MICROSECOND
        return ticks if low <= float(ticks) <= high else other(cell)

    if column.kind in ("number", "boolean"):
        return read_number
    if column.kind == "category":
        return read_category
    return read_date if column.unit == "us" else other
