"""Give columns of text their types, and stop where a file could mean two things."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple, NoReturn

import polars as pl

from covey.data.columns import Column
from covey.data.files import dates, numbers, words
from covey.data.files.layout import Rows
from covey.data.files.names import quote, quote_all
from covey.data.files.options import ReadOptions
from covey.data.files.plain_numbers import read_plain

ColumnType = Column | Literal["text"] | None
"""How to read a column: as a model knows it, as any text, or as whatever it looks like."""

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
class _Readings:
    """A column's cells, and their values in each style that is still possible."""

    notation: Notation
    cells: pl.Series
    values: dict[str, pl.Series]

    @classmethod
    def of(cls, cells: pl.Series, notation: Notation, style: str | None = None) -> "_Readings":
        first, second = notation.styles
        values = {style or first: notation.parse(cells, style or first)}
        if style is None and not cells.str.contains(notation.depends_on_style).any():
            values[second] = values[first]
        elif style is None:
            fits = values[first].null_count() == cells.null_count()
            if not fits or not notation.parse(_sample(cells), second).has_nulls():
                values[second] = notation.parse(cells, second)
        return cls(notation, cells, values)

    def best_styles(self) -> list[str]:
        fewest = min(values.null_count() for values in self.values.values())
        return [style for style, values in self.values.items() if values.null_count() == fewest]

    def fit_no_style(self) -> pl.Series:
        unread = self.cells.is_not_null()
        for values in self.values.values():
            unread &= values.is_null()
        return self.cells.filter(unread)

    def first_disagreement(self) -> int | None:
        styles = self.best_styles()
        return _first(self.values[styles[0]] != self.values[styles[-1]])


class Converter:
    """Types the batches of one file, and remembers what earlier batches showed of its styles."""

    def __init__(
        self,
        options: ReadOptions,
        separator: str | None,
        is_typed: bool,
        reread: Callable[[str], Iterator[pl.Series]],
    ) -> None:
        self._options, self._separator, self._is_typed = options, separator, is_typed
        self._place = "line" if separator else "row"
        self._reread = reread
        self._styles: dict[tuple[str, Notation], str] = {}

    def convert(self, rows: Rows, types: Mapping[str, ColumnType]) -> pl.DataFrame:
        """Return the named columns, each with its given type or else the one that it shows."""
        # All columns are read before any is settled, since one may tell the style of another.
        read: dict[str, pl.Series | _Readings] = {**self._read_plain(rows.cells, types)}
        for name, column in types.items():
            if name not in read:
                read[name] = self._read(rows.cells[name], column, rows.lines)
        return pl.DataFrame(
            {
                name: self._settle(one, rows.lines)
                if isinstance(one := read[name], _Readings)
                else one
                for name in types
            }
        )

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

    def _read(
        self, cells: pl.Series, column: ColumnType, lines: pl.Series
    ) -> pl.Series | _Readings:
        if cells.dtype.is_nested():
            return words.flattened(cells)
        marks = self._options.missing
        if cells.dtype.is_numeric() and marks:
            marked = pl.Series(list(marks)).cast(cells.dtype, strict=False).drop_nulls()
            cells = cells.set(cells.is_in(marked.to_list()), None)
        if column == "text":
            return words.as_text(words.trimmed(_as_strings(cells), marks))
        if column is not None and str in map(type, column.categories):
            levels = list(map(str, column.categories))
            return words.as_categories(words.trimmed(_as_strings(cells), marks), levels)
        if cells.dtype != pl.String:
            return cells
        if column is None and self._is_typed:
            return cells.set(cells.is_in(list(marks)), None)
        text = words.trimmed(cells, marks)
        return self._infer(text, lines) if column is None else self._parse(text, column, lines)

    def _parse(self, text: pl.Series, column: Column, lines: pl.Series) -> pl.Series | _Readings:
        values = words.without_gaps(text)
        if column.kind == "boolean" or any(type(level) is bool for level in column.categories):
            truth = words.parse_truth(values)
            if (row := _first(truth.is_null() & values.is_not_null())) is not None:
                self._reject(values, row, lines, "yes or no", is_stored=True)
            return truth
        readings = self._readings(values, DATES if column.kind == "datetime" else NUMBERS)
        return self._accept(readings, lines, is_stored=True)

    def _infer(self, text: pl.Series, lines: pl.Series) -> pl.Series | _Readings:
        values = words.without_gaps(text)
        if values.null_count() == len(values):
            return values.cast(pl.Float64)
        if words.are_true_or_false(values):
            return words.parse_truth(values)
        sample = _sample(values)
        for notation in (NUMBERS, DATES) if sample.str.contains(r"\d").any() else ():
            n_unread = len(_Readings.of(sample, notation).fit_no_style())
            if n_unread > 0.9 * len(sample) or (notation is NUMBERS and numbers.are_codes(values)):
                continue
            readings = self._readings(values, notation)
            stated = getattr(self._options, notation.option)
            if _few_are_words(_Readings.of(values, notation) if stated else readings):
                return self._accept(readings, lines, is_stored=False)
        return words.warn_of_twins(words.as_text(text))

    def _readings(self, cells: pl.Series, notation: Notation) -> _Readings:
        style = getattr(self._options, notation.option) or self._styles.get((cells.name, notation))
        return _Readings.of(cells, notation, style)

    def _accept(self, readings: _Readings, lines: pl.Series, is_stored: bool) -> _Readings:
        """Require one style to fit every cell, and remember it if the other does not."""
        cells, notation, styles = readings.cells, readings.notation, readings.best_styles()
        row = _first(readings.values[styles[0]].is_null() & cells.is_not_null())
        if row is not None:
            cell = cells.slice(row, 1)
            is_other_style = _Readings.of(cell, notation).fit_no_style().is_empty()
            like = f" with {self._options.hint(notation.option, styles[0])}" * is_other_style
            self._reject(cells, row, lines, f"a {notation.noun}{like}", is_stored, readings)
        if len(styles) == 1:
            self._styles[cells.name, notation] = styles[0]
        return readings

    def _settle(self, readings: _Readings, lines: pl.Series) -> pl.Series:
        row = readings.first_disagreement()
        if row is None:
            return readings.values[readings.best_styles()[0]]
        notation, name, cell = readings.notation, readings.cells.name, readings.cells[row]
        elsewhere = {style for (_, kind), style in self._styles.items() if kind is notation}
        style = (
            self._style_further_on(name, notation)
            or (elsewhere.pop() if len(elsewhere) == 1 else None)
            or notation.presume(cell, self._separator)
        )
        if style is None:
            meanings = " or ".join(str(values[row]) for values in readings.values.values())
            raise ValueError(
                f"Column {quote(name)}, {self._place} {lines[row]}: {quote(cell)} could be "
                f"{meanings}, and no other cell tells. Use {self._options.either(notation.option)}."
            )
        self._styles[name, notation] = style
        return readings.values[style]

    def _style_further_on(self, name: str, notation: Notation) -> str | None:
        for cells in self._reread(name):
            values = words.without_gaps(words.trimmed(cells, self._options.missing))
            if len(styles := _Readings.of(values, notation).best_styles()) == 1:
                return styles[0]
        return None

    def _reject(
        self,
        cells: pl.Series,
        row: int,
        lines: pl.Series,
        expected: str,
        is_stored: bool,
        readings: _Readings | None = None,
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


def _as_strings(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_float():
        # A code such as 12345 becomes 12345.0 when pandas stores it beside a blank.
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return words.flattened(cells).cast(pl.String)


def _few_are_words(readings: _Readings) -> bool:
    """Tell values with a few words among them from words with a few values among them."""
    strays, cells = readings.fit_no_style(), readings.cells.drop_nulls()
    if len(strays) <= 0.1 * len(cells):
        return True
    n_words = strays.n_unique()
    return n_words <= 3 and cells.n_unique() > 2 * n_words


def _sample(cells: pl.Series) -> pl.Series:
    present = cells.drop_nulls()
    return present.gather_every(max(1, len(present) // _SAMPLE_CELLS))


def _first(mask: pl.Series) -> int | None:
    return mask.arg_true()[0] if mask.any() else None
