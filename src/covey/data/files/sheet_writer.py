"""Write rows as an xlsx sheet, in which no text is a formula and no long number is rounded."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from tempfile import TemporaryDirectory
from typing import IO, Any

import polars as pl
import xlsxwriter

from covey.data.files.names import quote
from covey.data.files.words import flattened

SHEET_ROWS = 1_048_576
SHEET_COLUMNS = 16_384
SHEET_CELL_CHARACTERS = 32_767
SHEET_DIGITS = 15

_SHOWN_AS = {pl.Date: "yyyy-mm-dd", pl.Datetime: "yyyy-mm-dd hh:mm:ss", pl.Time: "hh:mm:ss"}

Numeric = dict[str, pl.DataType]
"""The columns of text whose cells are numbers, and their types."""


class _Exact(float):
    """A float that keeps its 17th digit, which xlsxwriter's own format would round away."""

    def __format__(self, _: str) -> str:
        return repr(float(self))


def within_sheet(batches: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Pass batches on as plain columns, and raise as soon as a sheet cannot hold them."""
    remedy = "Write .csv or .parquet instead."
    n_rows = 1
    for batch in batches:
        n_rows += batch.height
        if n_rows > SHEET_ROWS or batch.width > SHEET_COLUMNS:
            raise ValueError(
                f"A sheet holds {SHEET_ROWS - 1:,} rows of {SHEET_COLUMNS:,} columns, and this "
                f"table is larger. {remedy}"
            )
        columns = {column.name: flattened(column) for column in batch}
        for name, column in columns.items():
            is_text = column.dtype == pl.String
            is_long = is_text and (column.str.len_chars() > SHEET_CELL_CHARACTERS).any()
            if is_long or len(name) > SHEET_CELL_CHARACTERS:
                raise ValueError(
                    f"Column {quote(name)} has a text of more than {SHEET_CELL_CHARACTERS:,} "
                    f"characters, which a sheet cannot hold. {remedy}"
                )
        yield pl.DataFrame(columns)


def write_sheet(batches: Iterable[tuple[pl.DataFrame, Numeric]], file: IO[bytes]) -> None:
    """Write the rows. In the numeric columns of text, cells that are numbers become numbers."""
    with TemporaryDirectory(prefix="covey-", ignore_cleanup_errors=True) as scratch:
        options = {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}
        book = xlsxwriter.Workbook(file, options)
        formats = {kind: book.add_format({"num_format": code}) for kind, code in _SHOWN_AS.items()}
        sheet = None
        first = 1
        for batch, numeric in batches:
            sheet = sheet or _start_sheet(book, batch.schema)
            styles = [formats.get(dtype.base_type()) for dtype in batch.dtypes]
            columns = (_sheet_values(cells.alias(""), numeric.get(cells.name)) for cells in batch)
            for line, row in enumerate(zip(*columns, strict=True), first):
                for at, value in enumerate(row):
                    exact = _Exact(value) if type(value) is float else value
                    sheet.write(line, at, exact, styles[at])
            first += batch.height
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None


def _start_sheet(book: Any, schema: pl.Schema) -> Any:
    book.set_properties({"created": datetime(2000, 1, 1, tzinfo=UTC)})  # equal rows, equal bytes
    sheet = book.add_worksheet()
    # xlsxwriter would otherwise look in text for formulas and links.
    sheet.add_write_handler(str, _write_text)
    for at, (name, dtype) in enumerate(schema.items()):
        sheet.set_column(at, at, 20 if dtype == pl.Datetime else min(40, max(12, len(name) + 2)))
    sheet.write_row(0, 0, schema.names(), book.add_format({"bold": True}))
    sheet.freeze_panes(1, 0)
    return sheet


def _write_text(sheet: Any, line: int, at: int, text: str, style: Any = None) -> int:
    if text.startswith("<r>") and text.endswith("</r>"):
        # xlsxwriter takes this for its own markup, and would copy it into the sheet unescaped.
        return sheet.write_rich_string(line, at, text[0], text[1], text[2:])
    return sheet.write_string(line, at, text, style)


def _sheet_values(cells: pl.Series, numeric: pl.DataType | None) -> list[object]:
    """Return a column's values, as text where a sheet would change them."""
    column = cells if numeric is None else cells.cast(numeric, strict=False)
    dtype = column.dtype
    if dtype.is_float():
        column = column.fill_nan(None)
        is_unfit = column.is_infinite()
    elif dtype.is_integer():
        is_unfit = column.cast(pl.Float64).abs() >= 10**SHEET_DIGITS
    elif dtype.is_decimal():
        is_unfit = column.cast(pl.String).str.len_bytes() > SHEET_DIGITS + 1
    elif dtype == pl.Date:
        is_unfit = ~column.dt.year().is_between(1901, 9999)
    elif isinstance(dtype, pl.Datetime):
        is_unfit = ~column.dt.year().is_between(1901, 9999) | (dtype.time_zone is not None)
        is_unfit |= column.dt.nanosecond() % 1_000_000 != 0  # A sheet has milliseconds.
    else:
        return column.to_list()
    is_unfit = is_unfit.fill_null(numeric is not None)
    values = column.zip_with(~is_unfit, column.clear(len(column))).to_list()
    for row, text in zip(is_unfit.arg_true(), cells.filter(is_unfit).cast(pl.String), strict=True):
        values[row] = text
    return values
