"""Give columns of text their types, and stop where a file could mean two things."""

import warnings
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Literal, NoReturn

import polars as pl

from covey.data.columns import Column
from covey.data.files import dates, numbers, words
from covey.data.files.layout import RawRows, RawTable
from covey.data.files.names import name_key, quote, quote_all
from covey.data.files.options import ReadOptions
from covey.data.files.readings import DATES, NUMBERS, TIMES, TRUTH, Notation, Readings
from covey.data.files.styles import Styles
from covey.data.files.text_column import TextColumn, text_columns
from covey.data.warnings import warn

ColumnType = Column | Literal["text"] | None
"""How to read a column: as a model knows it, as any text, or as whatever it looks like."""
_Read = pl.Series | Readings  # the latter while two styles disagree


class Converter:
    """Types the batches of one file, and remembers what earlier batches showed of its styles."""

    def __init__(self, file: RawTable, options: ReadOptions) -> None:
        self._file = file
        self._options = options
        self._marks = tuple(options.missing)
        self._styles: dict[str, dict[str, str]] = defaultdict(dict)  # by option, then by column
        self._lines = pl.Series()  # of the batch in hand, for messages
        self._fitted = {
            notation.option: _agreed_styles(options.fitted, notation.option, file.separator)
            for notation in (NUMBERS, DATES)
        }

    def styles(self) -> Styles:
        """Return the styles that the columns have shown, or been given, so far."""
        return Styles(self._file.separator, self._styles)

    def convert(self, rows: RawRows, types: Mapping[str, ColumnType], is_all: bool) -> pl.DataFrame:
        """Return the named columns, each with its given type or else the one that it shows."""
        self._lines = rows.lines
        columns = {}
        texts = {}
        for name, wanted in types.items():
            # polars would take a name such as ^price$ for a pattern.
            cells = _without_marks(rows.cells[name].alias(""), self._marks)
            levels = _text_levels(wanted)
            is_unread = cells.dtype == pl.String and (wanted is not None or not self._file.is_typed)
            if cells.dtype.is_nested():
                columns[name] = words.flattened(cells)
            elif levels and cells.dtype in (pl.Time, pl.Duration):
                columns[name] = words.times_as_categories(cells, levels)
            elif levels or wanted == "text" or is_unread:
                texts[name] = words.as_strings(cells)
            else:
                columns[name] = cells
        read = {raw.name: self._read(raw, types[raw.name]) for raw in text_columns(texts)}
        # An ambiguous column has waited for the others, since one of them may tell its style.
        ambiguous = {name: one for name, one in read.items() if isinstance(one, Readings)}
        if ambiguous and not is_all:
            self._look_further({name: one.notation for name, one in ambiguous.items()})
        settled = {name: self._settle(one, self._style(one)) for name, one in ambiguous.items()}
        found = columns | read | settled
        return pl.DataFrame({name: found[name] for name in types})

    def _read(self, raw: TextColumn, wanted: ColumnType) -> _Read:
        if levels := _text_levels(wanted):
            return words.spelt_as_categories(raw, levels, self._marks)
        if wanted == "text":
            return words.as_text(raw.each(words.trimmed, self._marks))
        column = self._present(raw)
        if wanted is not None:
            return self._accept(column, _notation(wanted, column), is_stored=True)
        if not column.cells.count():
            return column.cells.cast(pl.Float64)
        for notation in (NUMBERS, DATES, TIMES) if column.sample.any(r"\d") else (TRUTH,):
            may_fit = Readings.of(column.sample, notation).share_read() and notation.suits(column)
            if may_fit and Readings.of(column, notation).few_are_words():
                return self._accept(column, notation, is_stored=False)
        return words.warn_of_twins(words.as_text(raw.each(words.trimmed, self._marks)), raw.name)

    def _present(self, raw: TextColumn) -> TextColumn:
        """Trim the cells and null the missing ones. Most columns of numbers need neither."""
        is_clean = not self._marks and raw.all(numbers.PLAIN)
        return raw if is_clean else raw.each(words.trimmed, self._marks).each(words.without_gaps)

    def _accept(self, column: TextColumn, notation: Notation, is_stored: bool) -> _Read:
        """Require one style to fit every cell, and remember it if the other does not."""
        known = self._styles[notation.option]
        stated = getattr(self._options, notation.option, None)
        settled = stated or known.get(column.name) or self._year_first(column, notation)
        readings = Readings.of(column, notation, settled)
        style, *rivals = readings.best_styles()
        if readings.values[style].count() < column.cells.count():
            self._reject(readings, style, is_stored)
        if not rivals:
            known[column.name] = style
        if not is_stored and (doubt := notation.doubt(column)):
            remedy = f"If the column holds labels, use {self._options.hint('text', column.name)}"
            warn(f"Column {quote(column.name)}: {doubt}. {remedy}.")
        return self._settle(readings, style) if readings.first_disagreement() is None else readings

    def _as_fitted(self, notation: Notation, name: str) -> str | None:
        return self._fitted.get(notation.option, {}).get(name_key(name))

    def _year_first(self, column: TextColumn, notation: Notation) -> str | None:
        """Return "ymd" if the fit had it and the cells allow it, for no cell can show it."""
        if self._as_fitted(notation, column.name) != "ymd":
            return None
        return "ymd" if notation.parse(column, "ymd").count() == column.cells.count() else None

    def _look_further(self, notations: dict[str, Notation]) -> None:
        """Search the whole file for cells that tell the styles of these columns."""
        with warnings.catch_warnings(action="ignore"):  # They are given when the rows are used.
            for cells, _ in self._file.batches():
                for raw in text_columns({name: cells[name].cast(pl.String) for name in notations}):
                    styles = Readings.of(self._present(raw), notations[raw.name]).best_styles()
                    if len(styles) == 1:
                        self._styles[notations.pop(raw.name).option][raw.name] = styles[0]
                if not notations:
                    return

    def _style(self, readings: Readings) -> str:
        """Choose a style for a column whose cells fit two."""
        notation, column, _ = readings
        known = self._styles[notation.option]
        if column.name in known:
            return known[column.name]
        row = readings.first_disagreement() or 0
        cell = column.cells[row]
        fitted = self._as_fitted(notation, column.name)
        is_like_fit = all(
            (self._as_fitted(notation, name) or fitted) == shown for name, shown in known.items()
        )
        if fitted in readings.values and is_like_fit:
            style: str | None = fitted
        elif len(elsewhere := set(known.values()).intersection(readings.values)) == 1:
            style = elsewhere.pop()
        elif notation is DATES:
            style = "dmy" if cell.split(".")[0].isdigit() else None  # as in 03.04.2025
        elif self._file.separator == ";":
            style = "," if "," in cell else None
        else:
            style = "." if self._file.separator == "," or "." in cell else None
            if style and self._file.separator != ",":
                warn(
                    f"Column {quote(column.name)}: {quote(cell)} was read as a fraction. If the "
                    f"point marks thousands, use {self._options.hint('decimal', ',')}."
                )
        known[column.name] = style or self._ask(readings, row)
        return known[column.name]

    def _settle(self, readings: Readings, style: str) -> pl.Series:
        values = readings.values[style]
        is_guess = readings.notation is DATES and self._options.date_order is None
        is_guess &= style != self._as_fitted(DATES, readings.column.name)
        if is_guess and dates.may_start_with_year(readings.column, values):
            rivals = {style: values, "ymd": dates.parse_dates(readings.column, "ymd")}
            self._ask(readings._replace(values=rivals), values.is_not_null().arg_true()[0])
        return _without_marks(values, self._marks)

    def _cell(self, column: TextColumn, row: int) -> str:
        place = f"{'line' if self._file.separator else 'row'} {self._lines[row]}"
        return f"Column {quote(column.name)}, {place}: {quote(column.cells[row])}"

    def _ask(self, readings: Readings, row: int) -> NoReturn:
        meanings = " or ".join(str(values[row]) for values in readings.values.values())
        raise ValueError(
            f"{self._cell(readings.column, row)} could be {meanings}, and no other cell tells. "
            f"Use {self._options.either(readings.notation.option, readings.values)}."
        )

    def _reject(self, readings: Readings, style: str, is_stored: bool) -> NoReturn:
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
        fault = f"{self._cell(column, row)} is not {notation.noun}{like}{also}"
        raise ValueError(f"{fault}, {reason}. {remedies}.")


def _agreed_styles(fitted: Sequence[Styles], option: str, separator: str | None) -> dict[str, str]:
    """Return the styles on which the fits do not differ, by the keys of their columns' names."""
    found = defaultdict(set)
    for styles in fitted:
        for name, style in styles.expected(option, separator).items():
            found[name_key(name)].add(style)
    return {key: styles.pop() for key, styles in found.items() if len(styles) == 1}


def _text_levels(wanted: ColumnType) -> list[str]:
    """Return a column's categories if any of them is text."""
    levels = wanted.categories if isinstance(wanted, Column) else ()
    return list(map(str, levels)) if str in map(type, levels) else []


def _notation(wanted: Column, column: TextColumn) -> Notation:
    if wanted.kind == "boolean" or bool in map(type, wanted.categories):
        return TRUTH
    if wanted.kind == "duration" and column.any(":"):
        return TIMES
    return DATES if wanted.kind == "datetime" else NUMBERS


def _without_marks(values: pl.Series, marks: Sequence[str]) -> pl.Series:
    """Null the values that stand for missing; a number however it was spelt: -999 or -999.0."""
    if not (marks and (values.dtype.is_numeric() or values.dtype == pl.String)):
        return values
    marked = pl.Series(list(marks)).cast(values.dtype, strict=False).drop_nulls()
    return values.set(values.is_in(marked.to_list()), None)
