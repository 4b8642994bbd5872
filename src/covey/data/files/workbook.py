"""Read one sheet of a workbook."""

import re
import zipfile
from collections.abc import Sequence
from datetime import date, datetime, time
from itertools import islice
from pathlib import Path
from types import NoneType
from typing import IO, Any

import numpy as np
import polars as pl
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetVisibleEnum,
)
from xlsxwriter.utility import xl_cell_to_rowcol

from covey.data.files import header, layout
from covey.data.files.header import Record
from covey.data.files.layout import RawRows, RawTable
from covey.data.files.names import distinct_names, match_names, quote, quote_all
from covey.data.files.options import ReadOptions
from covey.data.files.source import MAX_PACKING_RATIO, ZIP_ERRORS, is_packed_too_tightly
from covey.data.files.words import as_strings, without_gaps
from covey.data.warnings import warn

MAX_UNPACKED_BYTES = 2 << 30
MAX_CELLS = 50_000_000

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]{1,3})(\d+)"[^>/]*>')
_NO_RESULT = re.compile(rb'<c r="(\w+)"(?: s="\d+")?><f>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')


def open_workbook(file: Path, options: ReadOptions) -> RawTable:
    """Hold a sheet in memory: the format cannot be read in parts."""
    options.refuse("a workbook", but=["sheet", "header_line"])
    try:
        _check_parts(file)
        with file.open("rb") as stream:
            rows = _read(_choose_sheet(CalamineWorkbook.from_filelike(stream), options), options)
    except OverflowError as error:
        raise ValueError("A duration is too long. Format its cell as a number.") from error
    except (CalamineError, *ZIP_ERRORS) as error:
        raise ValueError(
            "It is not a workbook, or one that is damaged or has a password. "
            "Save the table again as xlsx or CSV."
        ) from error
    return RawTable(rows.cells.columns, lambda: layout.without_totals(iter([rows])))


def _choose_sheet(book: CalamineWorkbook, options: ReadOptions) -> CalamineSheet:
    names = book.sheet_names
    if options.sheet is not None:
        wanted = str(options.sheet)
        if isinstance(options.sheet, int) or wanted not in names:
            wanted = {str(number): name for number, name in enumerate(names, 1)}.get(wanted, wanted)
        return _sheet(book, *match_names([wanted], names, "sheet"))
    visible = [one.name for one in book.sheets_metadata if one.visible == SheetVisibleEnum.Visible]
    shown = [sheet for name in visible if (sheet := _sheet(book, name)).width]
    shown = shown or [_sheet(book, names[0] if names else "")]
    # A sheet of one column before the table is most often a page of notes.
    chosen = next((sheet for sheet in shown if min(sheet.width, sheet.height) > 1), shown[0])
    if others := [sheet.name for sheet in shown if sheet is not chosen]:
        warn(
            f"Read the sheet {quote(chosen.name)} and not {quote_all(others)}. To choose another, "
            f"use {options.hint('sheet', others[0])}."
        )
    return chosen


def _sheet(book: CalamineWorkbook, name: str) -> CalamineSheet:
    try:
        return book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:  # in OpenDocument
        return book.get_sheet_by_name(name, load_merged_cells=False)


def _merged_ranges(sheet: CalamineSheet) -> list[tuple[tuple[int, int], tuple[int, int]]]:
    try:
        return sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        return []


def _read(sheet: CalamineSheet, options: ReadOptions) -> RawRows:
    grid = np.array(sheet.to_python(False) or [[""]], dtype=object)
    grid[grid == ""] = None  # An error such as #N/A comes as no text too.
    merged = [
        (top, grid[top : bottom + 1, left : right + 1])
        for (top, left), (bottom, right) in _merged_ranges(sheet)
    ]
    for _, area in merged:
        area[:, :1] = area[:1, :1]
    grid = grid[:, (sheet.start or (0, 0))[1] :]
    first = options.header_line or 1
    records = (Record(n, list(map(_text, row))) for n, row in enumerate(grid[first - 1 :], first))
    sample = list(islice((r for r in records if header.filled(r.cells)), header.SAMPLE_ROWS))
    names = header.find_header(sample, options)
    for top, area in merged:
        # Across the header or alone in its row, a merged cell is a heading and no value.
        if top >= names.line and area.size and sum(cell is not None for cell in grid[top]) > 1:
            area[:] = area[0, 0]
    columns = grid[names.line :].T
    used = (at for at, cells in enumerate(columns) if any(_text(cell).strip() for cell in cells))
    positions = sorted({*header.filled(names.cells), *used})
    named = zip(distinct_names(names.cells, options, positions), columns[positions], strict=True)
    cells = pl.DataFrame({name: _typed(values.tolist()) for name, values in named})
    rows = RawRows(cells, pl.int_range(names.line, len(grid), eager=True) + 1)
    return layout.without_blanks_and_headers(rows, [names.cells[at] for at in positions])


def _text(value: Any) -> str:
    return "" if value is None else f"{value:.15g}" if type(value) is float else str(value)


def _typed(values: Sequence[Any]) -> pl.Series:
    """Return a column in its own type if all its cells have that type, and else as text."""
    kinds = set(map(type, values)) - {NoneType}
    if kinds in ({float}, {int, float}):
        is_whole = all(v is None or (v % 1 == 0 and abs(v) <= 2**53) for v in values)
        return pl.Series(values, dtype=pl.Float64).cast(pl.Int64 if is_whole else pl.Float64)
    if len(kinds) == 1 or kinds == {date, datetime}:
        return pl.Series(values, strict=False)
    parts = {kind: pl.Series([v if type(v) is kind else None for v in values]) for kind in kinds}
    if kinds == {time, str} and not without_gaps(parts[str]).count():
        return parts[time]
    nothing = pl.Series([None] * len(values), dtype=pl.String)
    return pl.select(pl.coalesce(nothing, *map(as_strings, parts.values()))).to_series()


def _check_parts(file: Path) -> None:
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
        for part in (name for name in archive.namelist() if name.endswith(".xml")):
            with archive.open(part) as xml:
                _check_cells(xml)


def _check_cells(xml: IO[bytes]) -> None:
    n_rows = 0
    n_columns = 0
    formula = None
    block = b""
    while more := xml.read(1 << 22):
        block = block[-200:] + more
        formula = formula or (b"<f>" in block and _NO_RESULT.search(block))
        if cells := _FILLED_CELL.findall(block):
            n_rows = max(n_rows, *map(int, {row for _, row in cells}))
            last = max(letters.rjust(3) for letters, _ in cells).strip()
            n_columns = max(n_columns, xl_cell_to_rowcol(f"{last.decode()}1")[1] + 1)
        if n_rows * n_columns > MAX_CELLS:
            raise ValueError(
                f"A sheet spans {n_rows:,} rows and {n_columns:,} columns, and the limit is "
                f"{MAX_CELLS:,} cells. Delete any stray cells, or save the table as CSV."
            )
    if formula:
        warn(
            f"Formulas such as that in {formula[1].decode()} were saved with no result, and count "
            "as missing. Open the workbook in a spreadsheet, and save it again."
        )
