"""Read one sheet of a workbook."""

import re
import zipfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import IO, Any

import fastexcel
import polars as pl

from covey.data.files import layout
from covey.data.files.clock import are_times_of_day
from covey.data.files.layout import RawRows, Record
from covey.data.files.names import match_names, quote, quote_all
from covey.data.files.options import ReadOptions
from covey.data.files.source import MAX_PACKING_RATIO, ZIP_ERRORS, is_packed_too_tightly
from covey.data.files.words import without_gaps
from covey.data.warnings import warn

MAX_UNPACKED_BYTES = 2 << 30
MAX_CELLS = 50_000_000

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>/]*>')


class WorkbookFile:
    """A sheet, held in memory: the format cannot be read in parts."""

    separator = None

    def __init__(self, file: Path, options: ReadOptions) -> None:
        options.refuse("a workbook", "encoding", "separator", "ragged")
        try:
            _check_size(file)
            self._book = fastexcel.read_excel(file.read_bytes())
            self._sheet = self._choose_sheet(options)
            self._rows = self._read(options)
        except (fastexcel.FastExcelError, *ZIP_ERRORS) as error:
            raise ValueError(
                "It is not a workbook, or one that is damaged or has a password. "
                "Save the table again as xlsx or CSV."
            ) from error
        self.names = self._rows.cells.columns

    def batches(self) -> Iterator[RawRows]:
        """Yield all rows at once."""
        return layout.without_totals([self._rows])

    def _load(self, skip_rows: int = 0, **how: Any) -> pl.DataFrame:
        return self._book.load_sheet(
            self._sheet, header_row=None, skip_rows=skip_rows, schema_sample_rows=None, **how
        ).to_polars()

    def _choose_sheet(self, options: ReadOptions) -> str:
        names = self._book.sheet_names
        if options.sheet is not None:
            numbered = {str(number): name for number, name in enumerate(names, 1)}
            wanted = str(options.sheet)
            if isinstance(options.sheet, int) or wanted not in names:
                wanted = numbered.get(wanted, wanted)
            [sheet] = match_names([wanted], names, "sheet")
            return sheet
        if len(names) == 1:
            return names[0]
        sheets = [self._book.load_sheet(name, header_row=None, dtypes="string") for name in names]
        shown = [sheet for sheet in sheets if sheet.width and sheet.visible == "visible"] or sheets
        # A sheet of one column before the table is most often a page of notes.
        chosen = next((sheet for sheet in shown if min(sheet.width, sheet.height) > 1), shown[0])
        if others := [sheet.name for sheet in shown if sheet is not chosen and sheet.width]:
            warn(
                f"Read the sheet {quote(chosen.name)} and not {quote_all(others)}. To choose "
                f"another, use {options.hint('sheet', others[0])}."
            )
        return chosen.name

    def _read(self, options: ReadOptions) -> RawRows:
        text = self._load(dtypes="string")
        rows = enumerate(text.fill_null("").iter_rows(), 1)
        records = (Record(*row) for row in islice(rows, (options.header_line or 1) - 1, None))
        sample = list(islice((r for r in records if layout.filled(r.cells)), layout.SAMPLE_ROWS))
        header = layout.find_header(sample, options)
        text = text.slice(header.line)
        used = (at for at, cells in enumerate(text) if (cells.str.strip_chars() != "").any())
        names = layout.column_names(header, used, options)
        typed = text
        numbers = text
        if not text.is_empty():
            # Left to guess the type of a column without values, the reader logs a complaint.
            blank = {at: "string" for at, c in enumerate(text) if without_gaps(c).is_null().all()}
            typed = self._load(header.line, dtypes=blank)
            numbers = self._load(header.line, dtypes="float")
        cells = {
            name: _exact_cells(text[:, at], typed[:, at], numbers[:, at])
            for at, name in names.items()
        }
        lines = pl.int_range(header.line + 1, header.line + 1 + text.height, eager=True)
        return layout.without_empty_rows(RawRows(pl.DataFrame(cells), lines))


def _exact_cells(text: pl.Series, typed: pl.Series, numbers: pl.Series) -> pl.Series:
    """Return a column in its own type if all its cells have that type, and else as text."""
    if typed.dtype not in (pl.String, pl.Null) and typed.null_count() == text.null_count():
        if typed.dtype == pl.Float64 and ((typed % 1 == 0) & (typed.abs() <= 2**53)).all():
            return typed.cast(pl.Int64)
        if typed.dtype == pl.Datetime:
            if are_times_of_day(typed):
                return typed.dt.time()
            is_date = (typed.dt.truncate("1d") == typed).all()
            return typed.cast(pl.Date if is_date else pl.Datetime("us"))
        return typed
    cells = without_gaps(text)
    if cells.count() and cells.str.contains(r"^(1899|1904)-.* ").all():  # times beside "n/a"
        instants = cells.str.to_datetime("%F %T%.f", strict=False)
        if instants.count() == cells.count() and are_times_of_day(instants):
            return instants.dt.time()
    # As text, a number has been rounded to nine decimals.
    was_rounded = (text.cast(pl.Float64, strict=False) != numbers.cast(pl.Float64)).fill_null(False)
    return numbers.cast(pl.String).zip_with(was_rounded, text)


def _check_size(file: Path) -> None:
    """Refuse a small file that would fill the memory: the reader stores empty cells too."""
    if not zipfile.is_zipfile(file):
        return
    with zipfile.ZipFile(file) as archive:
        unpacked = sum(part.file_size for part in archive.infolist())
        if unpacked > MAX_UNPACKED_BYTES or is_packed_too_tightly(unpacked, file.stat().st_size):
            raise ValueError(
                f"It unpacks to {unpacked >> 20:,} MB. The limits are {MAX_UNPACKED_BYTES >> 30} "
                f"GB and {MAX_PACKING_RATIO} times the file's size. Save the table as CSV."
            )
        for part in archive.namelist():
            if part.endswith(".xml"):
                with archive.open(part) as xml:
                    _check_extent(xml)


def _check_extent(xml: IO[bytes]) -> None:
    n_rows = n_columns = 0
    tail = b""
    while block := xml.read(1 << 22):
        if cells := _FILLED_CELL.findall(tail + block):
            n_rows = max(n_rows, *map(int, {row for _, row in cells}))
            n_columns = max(n_columns, *map(_column_number, {letters for letters, _ in cells}))
        tail = block[-200:]
        if n_rows * n_columns > MAX_CELLS:
            raise ValueError(
                f"A sheet spans {n_rows:,} rows and {n_columns:,} columns, and the limit is "
                f"{MAX_CELLS:,} cells. Delete any stray cells, or save the table as CSV."
            )


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(letters[::-1]))
