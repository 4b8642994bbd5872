"""A short cut for the commonest column: numbers as programs write them.

Many columns are put end to end and read at once, because a wide table would otherwise spend its
time in starting small operations.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import polars as pl

from covey.data.files.words import MISSING_IN_TEXT

_CELLS_AT_ONCE = 1 << 20
_PLAIN = r"^-?(?:0|[1-9][0-9]{0,17})(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?$"
_MAY_BE_THOUSANDS = r"^-?[1-9][0-9]{0,2}\.[0-9]{3}(?:$|[eE])"


class PlainNumbers(NamedTuple):
    """A column's values, and whether it proves that the decimal mark is a point."""

    values: pl.Series
    shows_point: bool


def read_plain(columns: list[pl.Series], missing: Sequence[str]) -> dict[str, PlainNumbers]:
    """Return, by name, those columns of text that are plain numbers and leave no doubt."""
    found: dict[str, PlainNumbers] = {}
    if columns and len(columns[0]):
        step = max(1, _CELLS_AT_ONCE // len(columns[0]))
        for first in range(0, len(columns), step):
            found.update(_read_together(columns[first : first + step], missing))
    return found


def _read_together(
    columns: list[pl.Series], missing: Sequence[str]
) -> Iterator[tuple[str, PlainNumbers]]:
    cells = pl.concat([column.alias("") for column in columns], rechunk=True)
    cells = cells.set(cells.is_in([*MISSING_IN_TEXT, *missing]), None)
    n_rows = len(columns[0])

    def in_column(mask: pl.Series) -> list[bool]:
        return mask.fill_null(False).reshape((-1, n_rows)).arr.any().to_list()

    floats, integers = cells.cast(pl.Float64, strict=False), cells.cast(pl.Int64, strict=False)
    has_point = cells.str.contains(".", literal=True)
    is_odd, has_values = in_column(~cells.str.contains(_PLAIN)), in_column(cells.is_not_null())
    has_points = in_column(has_point)
    shows_point = in_column(has_point & ~cells.str.contains(_MAY_BE_THOUSANDS))
    has_fractions = in_column(integers.is_null() & cells.is_not_null())
    for at, column in enumerate(columns):
        if not is_odd[at] and has_points[at] == shows_point[at]:
            values = integers if has_values[at] and not has_fractions[at] else floats
            yield column.name, PlainNumbers(values.slice(at * n_rows, n_rows), shows_point[at])
