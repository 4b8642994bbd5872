"""Give columns of text their types, and stop where a file could mean two things."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Literal, NoReturn

import polars as pl

from covey.data.columns import Column
from covey.data.files import dates, numbers, words
from covey.data.files.layout import RawRows
from covey.data.files.names import quote, quote_all
from covey.data.files.options import ReadOptions
from covey.data.files.readings import DATES, NUMBERS, TIMES, TRUTH, Notation, Readings
from covey.data.files.text_column import TextColumn, text_columns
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
        reread: Callable[[], Iterator[pl.DataFrame]],
    ) -> None:
        self._options = options
        self._marks = tuple(options.missing)
        self._separator = separator
        self._is_typed = is_typed
        self._place = "line" if separator else "row"
        self._reread = reread
        self._styles: dict[Notation, dict[str, str]] = {NUMBERS: {}, DATES: {}}

    def convert(self, rows: RawRows, types: Mapping[str, ColumnType]) -> pl.DataFrame:
        """Return the named columns, each with its given type or else the one that it shows."""
        columns = {}
        texts = {}
        for name, wanted in types.items():
            # polars would take a name such as ^price$ for a pattern.
            cells = _without_marks(rows.cells[name].alias(""), self._marks)
            if cells.dtype.is_nested():
                columns[name] = words.flattened(cells)
            elif (levels := _text_levels(wanted)) and cells.dtype in (pl.Time, pl.Duration):
                columns[name] = words.times_as_categories(cells, levels)
            elif levels or wanted == "text":
                texts[name] = words.as_strings(cells)
            elif cells.dtype != pl.String:
                columns[name] = cells
            elif wanted is None and self._is_typed:
                columns[name] = cells.set(cells.is_in(self._marks), None)
            else:
                texts[name] = cells
        # An ambiguous column waits for the others, since one of them may tell its style.
        ambiguous = []
        for column in text_columns(texts):
            read = self._read(column, types[column.name], rows.lines)
            if isinstance(read, pl.Series):
                columns[column.name] = read
            elif read.first_disagreement() is None:
                columns[column.name] = self._settle(read, read.best_styles()[0], rows.lines)
            else:
                ambiguous.append(read)
        self._look_further({read.column.name: read.notation for read in ambiguous})
        for read in ambiguous:
            style = self._style(read, rows.lines)
            columns[read.column.name] = self._settle(read, style, rows.lines)
        return pl.DataFrame({name: columns[name] for name in types})

    def _read(self, raw: TextColumn, wanted: ColumnType, lines: pl.Series) -> pl.Series | Readings:
        if levels := _text_levels(wanted):
            return words.spelt_as_categories(raw, levels, self._marks)
        text = raw.each(words.trimmed, self._marks)
        if wanted == "text":
            return words.as_text(text)
        column = text.each(words.without_gaps)
        if wanted is not None:
            notation = _notation(wanted, column)
            readings = Readings.of(column, notation, self._known_style(column.name, notation))
            return self._accept(readings, lines, is_stored=True)
        if not column.cells.count():
            return column.cells.cast(pl.Float64)
        sample = column.sample()
        for notation in (NUMBERS, DATES, TIMES) if sample.matches(r"\d").any() else (TRUTH,):
            if not (Readings.of(sample, notation).share_read() and notation.suits(column)):
                continue
            if (readings := Readings.of(column, notation)).few_are_words():
                if style := self._known_style(column.name, notation):
                    readings = Readings.of(column, notation, style)
                return self._warn_of_labels(self._accept(readings, lines, is_stored=False))
        return words.warn_of_twins(words.as_text(text), text.name)

    def _known_style(self, name: str, notation: Notation) -> str | None:
        if not notation.option:
            return None
        return getattr(self._options, notation.option) or self._styles[notation].get(name)

    def _accept(self, readings: Readings, lines: pl.Series, is_stored: bool) -> Readings:
        """Require one style to fit every cell, and remember it if the other does not."""
        styles = readings.best_styles()
        if readings.values[styles[0]].count() < readings.column.cells.count():
            self._reject(readings, styles[0], lines, is_stored)
        if len(styles) == 1 and readings.notation.option:
            self._styles[readings.notation][readings.column.name] = styles[0]
        return readings

    def _warn_of_labels(self, readings: Readings) -> Readings:
        name = readings.column.name
        values = readings.values[readings.best_styles()[0]]
        if readings.notation is NUMBERS and (doubt := numbers.doubt_about(readings.column, values)):
            remedy = self._options.hint("text", name)
            warn(f"Column {quote(name)}: {doubt}. If the column holds labels, use {remedy}.")
        return readings

    def _look_further(self, notations: dict[str, Notation]) -> None:
        """Search the whole file for cells that tell the styles of these columns."""
        for cells in self._reread() if notations else ():
            for raw in text_columns({name: cells[name].cast(pl.String) for name in notations}):
                column = raw.each(words.trimmed, self._marks).each(words.without_gaps)
                if len(styles := Readings.of(column, notations[raw.name]).best_styles()) == 1:
                    self._styles[notations.pop(raw.name)][raw.name] = styles[0]
            if not notations:
                return

    def _style(self, readings: Readings, lines: pl.Series) -> str:
        """Choose a style for a column whose cells fit two."""
        name = readings.column.name
        known = self._styles[readings.notation]
        if name in known:
            return known[name]
        row = readings.first_disagreement() or 0
        cell = readings.column.cells[row]
        if len(elsewhere := set(known.values())) == 1:
            style: str | None = elsewhere.pop()
        elif readings.notation is DATES:
            style = dates.presumed_order(cell)
        else:
            style = numbers.presumed_decimal(cell, self._separator)
            if style and self._separator not in (",", ";"):
                warn(
                    f"Column {quote(name)}: {quote(cell)} was read as a fraction. If the point "
                    f"marks thousands, use {self._options.hint('decimal', ',')}."
                )
        known[name] = style or self._ask(readings, row, lines)
        return known[name]

    def _settle(self, readings: Readings, style: str, lines: pl.Series) -> pl.Series:
        column = readings.column
        values = readings.values[style]
        is_guess = readings.notation is DATES and self._options.date_order is None
        if is_guess and dates.may_start_with_year(column, values):
            rivals = {style: values, "ymd": dates.parse_dates(column, "ymd")}
            self._ask(Readings(DATES, column, rivals), values.is_not_null().arg_true()[0], lines)
        return _without_marks(values, self._marks)

    def _cell(self, column: TextColumn, row: int, lines: pl.Series) -> str:
        return (
            f"Column {quote(column.name)}, {self._place} {lines[row]}: {quote(column.cells[row])}"
        )

    def _ask(self, readings: Readings, row: int, lines: pl.Series) -> NoReturn:
        meanings = " or ".join(str(values[row]) for values in readings.values.values())
        raise ValueError(
            f"{self._cell(readings.column, row, lines)} could be {meanings}, and no other cell "
            f"tells. Use {self._options.either(readings.notation.option, readings.values)}."
        )

    def _reject(
        self, readings: Readings, style: str, lines: pl.Series, is_stored: bool
    ) -> NoReturn:
        notation, column, values = readings
        hint = self._options.hint
        row = (values[style].is_null() & column.cells.is_not_null()).arg_true()[0]
        cell = column.cells[row]
        strays = Readings.of(column, notation).fit_no_style().unique(maintain_order=True).to_list()
        like = "" if cell in strays else f" with {hint(notation.option, style)}"
        others = [stray for stray in strays if stray != cell]
        also = f" (nor {'is' if len(others) == 1 else 'are'} {quote_all(others, 3)})" * bool(others)
        reason = "which is what the model expects" if is_stored else "unlike most of its column"
        remedies = f"Correct it, or use {hint('missing', cell)} to treat it as missing"
        if not is_stored:
            remedies += f", or {hint('text', column.name)} to read the column as text"
        raise ValueError(
            f"{self._cell(column, row, lines)} is not {notation.noun}{like}{also}, {reason}. "
            f"{remedies}."
        )


def _text_levels(wanted: ColumnType) -> list[str]:
    """Return a column's categories if any of them is text."""
    levels = wanted.categories if isinstance(wanted, Column) else ()
    return list(map(str, levels)) if str in map(type, levels) else []


def _notation(wanted: Column, column: TextColumn) -> Notation:
    if wanted.kind == "boolean" or bool in map(type, wanted.categories):
        return TRUTH
    if wanted.kind == "duration" and column.matches(":").any():
        return TIMES
    return DATES if wanted.kind == "datetime" else NUMBERS


def _without_marks(values: pl.Series, marks: Sequence[str]) -> pl.Series:
    """Null the numbers that stand for missing, however they were spelt: -999 or -999.0."""
    if not (marks and values.dtype.is_numeric()):
        return values
    marked = pl.Series(list(marks)).cast(values.dtype, strict=False).drop_nulls()
    return values.set(values.is_in(marked.to_list()), None)
