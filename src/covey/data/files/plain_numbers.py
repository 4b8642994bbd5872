"""A short cut for the commonest column: numbers as programs write them.

Many columns are put end to end and read at once, because a wide table would otherwise spend its
time in starting small operations.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import polars as pl

from covey.data.files.words import MISSING_IN_TEXT

_CELLS_AT_ONCE = 1 << 20
_GLANCE_ROWS = 500
_PLAIN = r"^-?(?:0|[1-9][0-9]{0,17})(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?$"
_MAY_BE_THOUSANDS = r"^-?[1-9][0-9]{0,2}\.[0-9]{3}(?:$|[eE])"


class PlainNumbers(NamedTuple):
    """A column's values, and whether it proves that the decimal mark is a point."""

    values: pl.Series
    shows_point: bool


def read_plain(columns: list[pl.Series], missing: Sequence[str]) -> dict[str, PlainNumbers]:
    """Return, by name, those columns of text that are plain numbers and leave no doubt."""
    if not columns or len(columns[0]) <= 4 * _GLANCE_ROWS:
        return dict(_read_all(columns, missing, shows_point=False))
    # The first rows rule out the columns of words, and spare most others the search for a point.
    glance = read_plain([column.head(_GLANCE_ROWS) for column in columns], missing)
    found: dict[str, PlainNumbers] = {}
    for shows_point in (True, False):
        alike = [c for c in columns if c.name in glance and glance[c.name][1] == shows_point]
        found.update(_read_all(alike, missing, shows_point))
    return found


def _read_all(
    columns: list[pl.Series], missing: Sequence[str], shows_point: bool
) -> Iterator[tuple[str, PlainNumbers]]:
    if columns and len(columns[0]):
        step = max(1, _CELLS_AT_ONCE // len(columns[0]))
        for first in range(0, len(columns), step):
            yield from _read_together(columns[first : first + step], missing, shows_point)


def _read_together(
    columns: list[pl.Series], missing: Sequence[str], shows_point: bool
) -> Iterator[tuple[str, PlainNumbers]]:
    cells = pl.concat([column.alias("") for column in columns])
    n_rows = len(columns[0])

    def in_column(mask: pl.Series) -> list[bool]:
        return mask.fill_null(False).rechunk().reshape((-1, n_rows)).arr.any().to_list()

    is_odd = ~cells.str.contains(_PLAIN)
    if missing or is_odd.any():
        is_gap = cells.is_in([*MISSING_IN_TEXT, *missing])
        cells = cells.set(is_gap, None)
        is_odd = is_odd & ~is_gap
    floats = integers = cells.cast(pl.Float64, strict=False)
    has_points = shows_points = are_floats = [True] * len(columns)
    if not shows_point:
        integers = cells.cast(pl.Int64, strict=False)
        has_point = cells.str.contains(".", literal=True)
        has_points = shows_points = in_column(has_point)
        if any(has_points):
            shows_points = in_column(has_point & ~cells.str.contains(_MAY_BE_THOUSANDS))
        are_floats = in_column(integers.is_null() & cells.is_not_null())
    for at, (column, has_odd) in enumerate(zip(columns, in_column(is_odd), strict=True)):
        if not has_odd and has_points[at] == shows_points[at]:
            values = (floats if are_floats[at] else integers).slice(at * n_rows, n_rows)
            is_empty = values.null_count() == n_rows
            values = values.cast(pl.Float64) if is_empty else values
            yield column.name, PlainNumbers(values, shows_points[at])
