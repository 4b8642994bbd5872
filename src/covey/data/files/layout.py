"""Find the table in a sheet or a text file: its header, its columns, and the rows that count."""

import re
import statistics
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from covey.data.files.names import check_width, distinct_names, quote
from covey.data.files.options import ReadOptions
from covey.data.warnings import warn

SAMPLE_ROWS = 200

_NUMBER = re.compile(r"[-+]?\d*[.,]?\d+")
_YEAR = re.compile(r"(19|20)\d\d")
_TOTAL = re.compile(r"((grand )?totals?|totale|totaal|sum|summe|gesamt|合計|合计|итого):?", re.I)


class Record(NamedTuple):
    """One row of a file as text, and the line on which it starts."""

    line: int
    cells: Sequence[str]


@dataclass(frozen=True)
class RawRows:
    """Some rows as the file has them, and the line of each, for messages."""

    cells: pl.DataFrame
    lines: pl.Series

    def filter(self, keep: pl.Series) -> "RawRows":
        """Return the rows where ``keep`` is true."""
        return self if keep.all() else RawRows(self.cells.filter(keep), self.lines.filter(keep))


def filled(cells: Sequence[str]) -> list[int]:
    """Return the positions of the cells that hold more than spaces."""
    return [position for position, cell in enumerate(cells) if cell.strip()]


def find_header(sample: Sequence[Record], options: ReadOptions) -> Record:
    """Return the row of names, given the first rows that are not empty."""
    if not sample:
        raise ValueError("The file is empty. Export the table again.")
    if options.header_line == 0:
        return Record(0, [""] * len(sample[0].cells))
    if options.header_line is not None:
        if sample[0].line != options.header_line:
            raise ValueError(f"Line {options.header_line} is empty, so it cannot be the header.")
        return sample[0]
    header = likely_header(sample)
    below = [record for record in sample if record.line > header.line]
    if looks_like_data(header, is_first=header is sample[0]) or _is_like_rows(header, below):
        raise ValueError(
            f"Line {header.line} looks like data, and no line above it names all the columns. "
            f"Give the header's line, as in {options.hint('header_line', 1)}, or "
            f"{options.hint('header_line', 0)} if there is none."
        )
    # Among nothing but words, a header cannot be told from the rows.
    if header is not sample[0] and not any(map(_numbers_in, below)):
        warn(
            f"Line {header.line} was taken for the header, and what is above it was left out. If "
            f"that is wrong, use {options.hint('header_line', sample[0].line)}."
        )
    return header


def likely_header(sample: Sequence[Record]) -> Record:
    """Return the first row that is not a title, a note or a row of group names."""
    usual = statistics.median_high(len(filled(record.cells)) for record in sample)
    for record in sample[:-1]:
        used = filled(record.cells)
        first = record.cells[used[0]].strip()
        is_note = first.endswith(":") and len(used) <= 2
        is_comment = first.startswith("#") and len(used) < usual
        # pandas and R leave the name of their index column empty.
        lacks_only_index = used == list(range(1, usual))
        is_sparse = len(used) < usual and len(used) <= max(2, usual / 2) and not lacks_only_index
        if not (is_note or is_comment or is_sparse):
            return record
    return sample[-1]


def looks_like_data(record: Record, is_first: bool) -> bool:
    """Say whether a row holds numbers that are unlikely names: years and 0, 1, 2 are likely."""
    numbers = list(_numbers_in(record).values())
    if not is_first and not all(map(_YEAR.fullmatch, numbers)):
        return True
    is_fraction = [not number.isdigit() for number in numbers]
    return any(is_fraction) and len(numbers) * 2 >= len(record.cells) and not _rise(numbers, 10)


def _is_like_rows(header: Record, below: Sequence[Record]) -> bool:
    """Say whether every column of numbers starts with a number that is an unlikely name."""
    numbers = _numbers_in(header)
    names = list(numbers.values())
    if (
        all(map(_YEAR.fullmatch, names))
        or _rise(names, 3)
        or names in (["0"], ["0", "1"], ["1", "2"])
    ):
        return False
    return numbers.keys() == {at for record in below[:20] for at in _numbers_in(record)}


def _numbers_in(record: Record) -> dict[int, str]:
    cells = enumerate(map(str.strip, record.cells))
    return {position: cell for position, cell in cells if _NUMBER.fullmatch(cell)}


def _rise(numbers: list[str], fewest: int) -> bool:
    """Recognise a scale, such as the wavelengths that name the columns of spectra."""
    values = [float(number.replace(",", ".")) for number in numbers]
    return len(values) >= fewest and values in (
        sorted(set(values)),
        sorted(set(values), reverse=True),
    )


def column_names(header: Record, used: Iterable[int], options: ReadOptions) -> dict[int, str]:
    """Name the positions that have a name in the header or are ``used`` below it."""
    positions = sorted({*filled(header.cells), *used})
    check_width(len(positions))
    return distinct_names(((at, header.cells[at]) for at in positions), options)


def without_empty_rows(rows: RawRows) -> RawRows:
    """Drop the rows that hold nothing but spaces."""
    empty = pl.repeat(True, rows.cells.height, eager=True)
    for column in rows.cells.iter_columns():
        blank = column.str.strip_chars() == "" if column.dtype == pl.String else column.is_null()
        empty &= blank.fill_null(True)
        if not empty.any():
            break
    return rows.filter(~empty)


def without_headers(rows: RawRows, names: Iterable[str]) -> RawRows:
    """Drop the rows that repeat the header, as in files that were joined end to end."""
    is_header = pl.repeat(rows.cells.width > 1, rows.cells.height, eager=True)
    for column, name in zip(rows.cells.iter_columns(), names, strict=True):
        is_header &= column.fill_null("") == name
        if not is_header.any():
            return rows
    warn(f"Line {rows.lines.filter(is_header)[0]} repeats the header. Such lines were left out.")
    return rows.filter(~is_header)


def without_totals(batches: Iterable[RawRows]) -> Iterator[RawRows]:
    """Pass batches on, but for a last row that sums up the others."""
    last = None
    for rows in batches:
        if last is not None and rows.cells.is_empty():
            continue
        if last is not None and not last.cells.is_empty():
            yield last
        last = rows
    if last is not None and (label := _label_of_totals(last.cells)):
        warn(f"Line {last.lines[-1]} ({quote(label)}) is a row of totals, and was left out.")
        last = RawRows(last.cells.head(-1), last.lines.head(-1))
    if last is not None:
        yield last


def _label_of_totals(cells: pl.DataFrame) -> str | None:
    if cells.height < 3 or cells.width < 2:
        return None
    words = [
        (name, cell)
        for name, cell in cells.row(-1, named=True).items()
        if isinstance(cell, str) and re.search(r"[^\W\d]", cell) and not re.search(r"\d", cell)
    ]
    if len(words) != 1:
        return None
    name, word = words[0]
    return word if _TOTAL.fullmatch(word.strip()) and (cells[name] == word).sum() == 1 else None
