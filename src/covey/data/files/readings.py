"""The ways in which one column of text could be read as numbers or as dates."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from covey.data.files import dates, numbers

_SAMPLE_CELLS = 200


class Notation(NamedTuple):
    """A kind of value that is written in two ways, which some cells do not tell apart."""

    noun: str
    option: str
    styles: tuple[str, str]
    depends_on_style: str  # a pattern that finds every cell that the styles may read differently
    parse: Callable[[pl.Series, str], pl.Series]
    presume: Callable[[str, str | None], str | None]


NUMBERS = Notation(
    "number", "decimal", (".", ","), "[.,，．]", numbers.parse_numbers, numbers.presumed_decimal
)
DATES = Notation(
    "date", "date_order", ("dmy", "mdy"), r"^\D*\d\d?\W+\d", dates.parse_dates, dates.presumed_order
)


@dataclass(frozen=True)
class Readings:
    """A column's cells, and their values in each style that is still possible."""

    notation: Notation
    cells: pl.Series
    values: dict[str, pl.Series]

    @classmethod
    def of(cls, cells: pl.Series, notation: Notation, style: str | None = None) -> "Readings":
        """Read the cells in one style, or else in each that may fit."""
        first, second = notation.styles
        values = {style or first: notation.parse(cells, style or first)}
        if style is None and not cells.str.contains(notation.depends_on_style).any():
            values[second] = values[first]
        elif style is None:
            fits = values[first].null_count() == cells.null_count()
            if not fits or not notation.parse(sample_of(cells), second).has_nulls():
                values[second] = notation.parse(cells, second)
        return cls(notation, cells, values)

    def best_styles(self) -> list[str]:
        """Return the styles that read the most cells."""
        fewest = min(values.null_count() for values in self.values.values())
        return [style for style, values in self.values.items() if values.null_count() == fewest]

    def fit_no_style(self) -> pl.Series:
        """Return the cells that no style reads."""
        unread = self.cells.is_not_null()
        for values in self.values.values():
            unread &= values.is_null()
        return self.cells.filter(unread)

    def first_disagreement(self) -> int | None:
        """Return the first row that the best styles read differently."""
        styles = self.best_styles()
        return first_true(self.values[styles[0]] != self.values[styles[-1]])


def few_are_words(readings: Readings) -> bool:
    """Tell values with a few words among them from words with a few values among them."""
    strays = readings.fit_no_style()
    cells = readings.cells.drop_nulls()
    if len(strays) <= 0.1 * len(cells):
        return True
    n_words = strays.n_unique()
    return n_words <= 3 and cells.n_unique() > 2 * n_words


def sample_of(cells: pl.Series) -> pl.Series:
    """Return a few hundred of the cells that are present, evenly spread."""
    present = cells.drop_nulls()
    return present.gather_every(max(1, len(present) // _SAMPLE_CELLS))


def first_true(mask: pl.Series) -> int | None:
    """Return the first row at which a mask is true."""
    return mask.arg_true()[0] if mask.any() else None
