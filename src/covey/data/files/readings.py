"""The ways in which one column of text could be read as numbers, dates, times or truth values."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import polars as pl

from covey.data.files import clock, dates, numbers, words
from covey.data.files.text_column import TextColumn


class Notation(NamedTuple):
    """A kind of value. If it is written in two styles, some cells do not tell them apart."""

    noun: str
    parse: Callable[[TextColumn, str], pl.Series]
    suits: Callable[[TextColumn], bool]  # whether to try it on a column of unknown type
    doubt: Callable[[TextColumn], str | None] = lambda column: None  # what to warn of, if anything
    option: str = ""
    styles: Mapping[str, str] = {"usual": ""}  # for each, a sign of cells that no other reads
    depends_on_style: str = ""  # finds every cell that the styles may read differently


NUMBERS = Notation(
    "a number",
    numbers.parse_numbers,
    numbers.may_be_numbers,
    numbers.doubt_about,
    option="decimal",
    styles={mark: rf"[{mark}](?:\d\d?|\d{{4,}})(?:\D|$)" for mark in ".,"},
    depends_on_style="[.,，．]",
)
DATES = Notation(
    "a date",
    dates.parse_dates,
    lambda column: not column.mostly(dates.SEASON),  # 2010-11 beside 2011-12
    dates.doubt_about,
    option="date_order",
    styles={"dmy": r"^(?:1[3-9]|[23]\d)[-/.]\d", "mdy": r"^\d\d?[-/.](?:1[3-9]|[23]\d)[-/.]"},
    depends_on_style=r"^\D*\d\d?\W+\d",
)
TIMES = Notation(
    "a time such as 8:05:30",
    lambda column, _: column.each(clock.parse_clock).cells,
    lambda column: column.mostly(r"^-?(?:\d+ days?,? )?\d+:\d\d:\d\d"),  # 2:10 may be a score.
)
TRUTH = Notation(
    "yes or no",
    lambda column, _: column.each(words.parse_truth).cells,
    lambda column: column.all("(?i)^(?:true|false)$"),
)


class Readings(NamedTuple):
    """A column, and its values in each style that is still possible."""

    notation: Notation
    column: TextColumn
    values: dict[str, pl.Series]

    @classmethod
    def of(cls, column: TextColumn, notation: Notation, style: str | None = None) -> "Readings":
        """Read the cells in one style, or else in each that may fit."""
        if style or not column.any(notation.depends_on_style):
            styles = [style] if style else list(notation.styles)
            return cls(notation, column, dict.fromkeys(styles, notation.parse(column, styles[0])))
        # It is slow to try a style that does not fit.
        for one, sign in notation.styles.items():
            if column.any(sign) and (read := cls.of(column, notation, one)).share_read() == 1:
                return read
        return cls(notation, column, {one: notation.parse(column, one) for one in notation.styles})

    def best_styles(self) -> list[str]:
        """Return the styles that read the most cells."""
        most = max(values.count() for values in self.values.values())
        return [style for style, values in self.values.items() if values.count() == most]

    def share_read(self) -> float:
        """Return the share of the cells that the best style reads."""
        return max(values.count() for values in self.values.values()) / self.column.cells.count()

    def fit_no_style(self) -> pl.Series:
        """Return the cells that no style reads."""
        unread = pl.select(pl.all_horizontal(values.is_null() for values in self.values.values()))
        return self.column.cells.filter(unread.to_series()).drop_nulls()

    def first_disagreement(self) -> int | None:
        """Return the first row that the best styles read differently."""
        styles = self.best_styles()
        differs = self.values[styles[0]] != self.values[styles[-1]]
        return differs.arg_max() if differs.any() else None

    def few_are_words(self) -> bool:
        """Tell values with a few words among them from words with a few values among them."""
        cells = self.column.cells
        share = self.share_read()
        if not 0.1 <= share < 0.9:
            return share >= 0.9
        strays = self.fit_no_style()
        are_few = strays.n_unique() <= 3 and cells.drop_nulls().n_unique() > 2 * strays.n_unique()
        return are_few or len(strays) <= 0.1 * cells.count()
