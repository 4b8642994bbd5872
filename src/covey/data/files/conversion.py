"""Give columns of text their types, and stop where a file could mean two things."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Literal, NoReturn

import polars as pl

from covey.data.columns import Column
from covey.data.files import clock, dates, numbers, words
from covey.data.files.layout import RawRows
from covey.data.files.names import quote, quote_all
from covey.data.files.options import ReadOptions
from covey.data.files.plain_numbers import read_plain
from covey.data.files.readings import (
    DATES,
    NUMBERS,
    Notation,
    Readings,
    few_are_words,
    first_true,
    sample_of,
)
from covey.data.warnings import warn

ColumnType = Column | Literal["text"] | None
"""How to read a column: as a model knows it, as any text, or as whatever it looks like."""


class Converter:
    """Types the batches of one file, and remembers what earlier batches showed of its styles."""

    def __init__(
        self,
        options: ReadOptions,
        separator: str | None,
        is_typed: bool,
        reread: Callable[[str], Iterator[pl.Series]],
    ) -> None:
        self._options = options
        self._separator = separator
        self._is_typed = is_typed
        self._place = "line" if separator else "row"
        self._reread = reread
        self._styles: dict[tuple[str, Notation], str] = {}

    def convert(self, rows: RawRows, types: Mapping[str, ColumnType]) -> pl.DataFrame:
        """Return the named columns, each with its given type or else the one that it shows."""
        # All columns are read before any is settled, since one may tell the style of another.
        read: dict[str, pl.Series | Readings] = {**self._read_plain(rows.cells, types)}
        for name, column in types.items():
            if name not in read:
                read[name] = self._read(rows.cells[name], column, rows.lines)
        columns = {}
        for name in types:
            values = read[name]
            values = self._settle(values, rows.lines) if isinstance(values, Readings) else values
            columns[name] = _without_marks(values, self._options.missing)
        return pl.DataFrame(columns)

    def _read_plain(
        self, cells: pl.DataFrame, types: Mapping[str, ColumnType]
    ) -> dict[str, pl.Series]:
        def may_be_plain(name: str, column: ColumnType) -> bool:
            is_number = isinstance(column, Column) and column.kind in ("number", "integer")
            return (
                (is_number or (column is None and not self._is_typed))
                and cells[name].dtype == pl.String
                and (self._options.decimal or self._styles.get((name, NUMBERS))) != ","
            )

        columns = [cells[name] for name, column in types.items() if may_be_plain(name, column)]
        plain = read_plain(columns, self._options.missing)
        self._styles |= {(name, NUMBERS): "." for name, one in plain.items() if one.shows_point}
        return {name: one.values for name, one in plain.items()}

    def _read(self, cells: pl.Series, column: ColumnType, lines: pl.Series) -> pl.Series | Readings:
        if cells.dtype.is_nested():
            return words.flattened(cells)
        marks = self._options.missing
        cells = _without_marks(cells, marks)
        if column == "text":
            return words.as_text(words.trimmed(_as_strings(cells), marks))
        if column is not None and str in map(type, column.categories):
            levels = list(map(str, column.categories))
            if cells.dtype in (pl.Time, pl.Duration):
                return words.times_as_categories(cells, levels)
            text = words.trimmed(_as_strings(cells), marks)
            # Where a null is not the same as empty text, the model may know that as a category.
            if blanks := [level for level in levels if not level.strip() and level not in marks]:
                text = _as_strings(cells).zip_with(_as_strings(cells).is_in(blanks), text)
            return words.spelt_as_categories(text, levels)
        if cells.dtype != pl.String:
            return cells
        if column is None and self._is_typed:
            return cells.set(cells.is_in(list(marks)), None)
        text = words.trimmed(cells, marks)
        return self._infer(text, lines) if column is None else self._parse(text, column, lines)

    def _parse(self, text: pl.Series, column: Column, lines: pl.Series) -> pl.Series | Readings:
        values = words.without_gaps(text)
        if column.kind == "boolean" or any(type(level) is bool for level in column.categories):
            truth = words.parse_truth(values)
            if (row := first_true(truth.is_null() & values.is_not_null())) is not None:
                self._reject(values, row, lines, "yes or no", is_stored=True)
            return truth
        if column.kind == "duration" and values.str.contains(":").any():
            durations = clock.parse_clock(values)
            if (row := first_true(durations.is_null() & values.is_not_null())) is not None:
                self._reject(values, row, lines, "a time such as 8:05:30", is_stored=True)
            return durations
        readings = self._readings(values, DATES if column.kind == "datetime" else NUMBERS)
        return self._accept(readings, lines, is_stored=True)

    def _infer(self, text: pl.Series, lines: pl.Series) -> pl.Series | Readings:
        values = words.without_gaps(text)
        if values.null_count() == len(values):
            return values.cast(pl.Float64)
        if words.are_true_or_false(values):
            return words.parse_truth(values)
        sample = sample_of(values)
        for notation in (NUMBERS, DATES) if sample.str.contains(r"\d").any() else ():
            n_unread = len(Readings.of(sample, notation).fit_no_style())
            if n_unread > 0.9 * len(sample) or (notation is NUMBERS and _are_labels(values)):
                continue
            readings = self._readings(values, notation)
            stated = getattr(self._options, notation.option)
            if few_are_words(Readings.of(values, notation) if stated else readings):
                self._accept(readings, lines, is_stored=False)
                self._warn_of_signs(values)
                return readings
        return words.warn_of_twins(words.as_text(text))

    def _warn_of_signs(self, cells: pl.Series) -> None:
        if len(doubtful := numbers.doubtful_negatives(cells)):
            warn(
                f"Column {quote(cells.name)}: {quote(doubtful[0])} was read as a negative number. "
                f"If it is a label, use {self._options.hint('text', cells.name)}."
            )

    def _readings(self, cells: pl.Series, notation: Notation) -> Readings:
        style = getattr(self._options, notation.option) or self._styles.get((cells.name, notation))
        return Readings.of(cells, notation, style)

    def _accept(self, readings: Readings, lines: pl.Series, is_stored: bool) -> Readings:
        """Require one style to fit every cell, and remember it if the other does not."""
        cells = readings.cells
        notation = readings.notation
        styles = readings.best_styles()
        row = first_true(readings.values[styles[0]].is_null() & cells.is_not_null())
        if row is not None:
            cell = cells.slice(row, 1)
            fits_alone = Readings.of(cell, notation).fit_no_style().is_empty()
            is_other_style = fits_alone and notation.parse(cell, styles[0]).has_nulls()
            like = f" with {self._options.hint(notation.option, styles[0])}" * is_other_style
            self._reject(cells, row, lines, f"a {notation.noun}{like}", is_stored, readings)
        if len(styles) == 1:
            self._styles[cells.name, notation] = styles[0]
        return readings

    def _settle(self, readings: Readings, lines: pl.Series) -> pl.Series:
        cells = readings.cells
        style = self._style_of(readings, lines)
        values = readings.values[style]
        is_guess = readings.notation is DATES and self._options.date_order is None
        if is_guess and dates.may_start_with_year(cells, values):
            row = cells.is_not_null().arg_true()[0]
            by_year = dates.parse_dates(cells, "ymd")
            self._ask(Readings(DATES, cells, {style: values, "ymd": by_year}), row, lines)
        return values

    def _style_of(self, readings: Readings, lines: pl.Series) -> str:
        row = readings.first_disagreement()
        if row is None:
            return readings.best_styles()[0]
        notation = readings.notation
        name = readings.cells.name
        cell = readings.cells[row]
        elsewhere = {style for (_, kind), style in self._styles.items() if kind is notation}
        shown = self._style_further_on(name, notation)
        shown = shown or (elsewhere.pop() if len(elsewhere) == 1 else None)
        style = shown or notation.presume(cell, self._separator)
        if style is None:
            self._ask(readings, row, lines)
        if not shown and notation is NUMBERS and self._separator not in (",", ";"):
            warn(
                f"Column {quote(name)}: {quote(cell)} was read as a fraction. If the point marks "
                f"thousands, use {self._options.hint('decimal', ',')}."
            )
        self._styles[name, notation] = style
        return style

    def _ask(self, readings: Readings, row: int, lines: pl.Series) -> NoReturn:
        cells = readings.cells
        meanings = " or ".join(str(values[row]) for values in readings.values.values())
        raise ValueError(
            f"Column {quote(cells.name)}, {self._place} {lines[row]}: {quote(cells[row])} could be "
            f"{meanings}, and no other cell tells. "
            f"Use {self._options.either(readings.notation.option, readings.values)}."
        )

    def _style_further_on(self, name: str, notation: Notation) -> str | None:
        for cells in self._reread(name):
            values = words.without_gaps(words.trimmed(cells, self._options.missing))
            if len(styles := Readings.of(values, notation).best_styles()) == 1:
                return styles[0]
        return None

    def _reject(
        self,
        cells: pl.Series,
        row: int,
        lines: pl.Series,
        expected: str,
        is_stored: bool,
        readings: Readings | None = None,
    ) -> NoReturn:
        hint = self._options.hint
        strays = readings.fit_no_style().unique(maintain_order=True) if readings else cells.clear()
        others = strays.filter(strays != cells[row]).to_list()
        also = f" (nor {'is' if len(others) == 1 else 'are'} {quote_all(others, 3)})" * bool(others)
        reason = "which is what the model expects" if is_stored else "unlike most of its column"
        remedies = f"Correct it, or use {hint('missing', cells[row])} to treat it as missing"
        if not is_stored:
            remedies += f", or {hint('text', cells.name)} to read the column as text"
        raise ValueError(
            f"Column {quote(cells.name)}, {self._place} {lines[row]}: {quote(cells[row])} is not "
            f"{expected}{also}, {reason}. {remedies}."
        )


def _without_marks(values: pl.Series, marks: Sequence[str]) -> pl.Series:
    """Null the numbers that stand for missing, however they were spelt: -999 or -999.0."""
    if not (marks and values.dtype.is_numeric()):
        return values
    marked = pl.Series(list(marks)).cast(values.dtype, strict=False).drop_nulls()
    return values.set(values.is_in(marked.to_list()), None)


def _are_labels(cells: pl.Series) -> bool:
    is_all_doubtful = len(numbers.doubtful_negatives(cells)) == cells.count()
    return is_all_doubtful or numbers.are_codes(cells)


def _as_strings(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_float():
        # A code such as 12345 becomes 12345.0 when pandas stores it beside a blank.
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return words.flattened(cells).cast(pl.String)
