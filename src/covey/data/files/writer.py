"""Write batches of rows as CSV, Parquet or xlsx, with every value as it came."""

import gzip
import os
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import IO

import polars as pl
import xlsxwriter

from covey.data.files.atomic import replacing
from covey.data.files.conversion import as_json
from covey.data.files.names import quote
from covey.data.files.numbers import reads_as_number

SHEET_ROWS, SHEET_COLUMNS, SHEET_CELL_CHARACTERS = 1_048_576, 16_384, 32_767
_SHEET_DIGITS = 15
_SUFFIXES = (".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz", ".parquet", ".xlsx")


def output_suffix(path: str | os.PathLike[str]) -> str:
    """Return the suffix that chooses the format; a name with none means CSV."""
    name = Path(path).name.lower()
    for suffix in _SUFFIXES:
        if name.endswith(suffix):
            return suffix
    if "." in name:
        raise ValueError(f"Cannot write {path}. End its name with .csv, .tsv, .parquet or .xlsx.")
    return ".csv"


def write_table(
    batches: Iterable[pl.DataFrame],
    path: str | os.PathLike[str],
    *,
    untyped: Collection[str] = (),
    escape_formulas: bool = True,
) -> None:
    """Write at least one batch in the format that the name implies, all or nothing.

    The ``untyped`` columns are text only because they came from a text file. In formats that have
    numbers, they become numbers if that loses no digit.
    """
    suffix = output_suffix(path)
    separator = "\t" if suffix.startswith(".tsv") else ","
    with replacing(path) as file:
        if suffix == ".parquet":
            with _spooled(batches, untyped) as rows:
                rows.sink_parquet(file)
        elif suffix == ".xlsx":
            with _spooled(_within_sheet(batches), untyped) as rows:
                _write_sheet(rows, file)
        elif suffix.endswith(".gz"):
            with gzip.GzipFile("", "wb", 6, file, mtime=0) as packed:
                write_csv(batches, packed, separator, escape_formulas)
        else:
            write_csv(batches, file, separator, escape_formulas)


def write_csv(
    batches: Iterable[pl.DataFrame],
    stream: IO[bytes] | gzip.GzipFile,
    separator: str = ",",
    escape_formulas: bool = True,
) -> None:
    """Write batches as UTF-8, each as soon as it arrives."""

    def write(columns: Iterable[pl.Series]) -> None:
        cells = pl.DataFrame([_escaped(c) if escape_formulas else c for c in columns])
        stream.write(cells.write_csv(separator=separator, include_header=False).encode())

    for number, batch in enumerate(batches):
        if number == 0:
            write(pl.Series(name, [name]) for name in batch.columns)
        write(map(_flat, batch))


def _flat(column: pl.Series) -> pl.Series:
    """Return as text what CSV and sheets have no cell for."""
    if column.dtype.is_nested():
        return as_json(column)
    if column.dtype == pl.Binary:
        return column.bin.encode("hex")
    if column.dtype == pl.Duration:
        return column.dt.to_string("iso")
    return column.cast(pl.String) if column.dtype in (pl.Categorical, pl.Enum) else column


def _escaped(column: pl.Series) -> pl.Series:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if column.dtype != pl.String:
        return column
    is_formula = column.str.contains(r"^[\t\r]|^\s*(?:[=@＝＠]|[-+＋－]\s*\S)")
    if not is_formula.any():
        return column
    is_formula &= ~reads_as_number(column)
    return ("'" + column).zip_with(is_formula.fill_null(False), column).alias(column.name)


@contextmanager
def _spooled(batches: Iterable[pl.DataFrame], untyped: Collection[str]) -> Iterator[pl.LazyFrame]:
    """Park the batches on disk: a column's type is known only after the last of them."""
    possible = {name: [pl.Int64(), pl.Float64()] for name in untyped}
    with tempfile.TemporaryDirectory(prefix="covey-", ignore_cleanup_errors=True) as scratch:
        parts: list[Path] = []
        for batch in batches:
            for name, dtypes in possible.items():
                possible[name] = [dtype for dtype in dtypes if _holds_exactly(batch[name], dtype)]
            parts.append(Path(scratch, f"{len(parts)}.parquet"))
            batch.write_parquet(parts[-1], compression="lz4")
        rows = pl.scan_parquet(parts, glob=False)
        yield rows.cast({name: dtypes[0] for name, dtypes in possible.items() if dtypes})


def _holds_exactly(cells: pl.Series, dtype: pl.DataType) -> bool:
    numbers = cells.cast(dtype, strict=False)
    if numbers.null_count() > cells.null_count():
        return False
    is_same = numbers.cast(pl.String) == cells
    if dtype == pl.Float64:
        is_decimal = cells.str.contains(r"^-?(?:0|[1-9]\d*)(?:\.\d+)?$")
        is_same |= is_decimal & (cells.str.len_bytes() <= _SHEET_DIGITS)
    return is_same.all()


def _within_sheet(batches: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    n_rows = 1
    for batch in batches:
        n_rows += batch.height
        if n_rows > SHEET_ROWS or batch.width > SHEET_COLUMNS:
            raise ValueError(
                f"A sheet holds {SHEET_ROWS - 1:,} rows of {SHEET_COLUMNS:,} columns, and this "
                "table is larger. Write .csv or .parquet instead."
            )
        yield batch


def _write_sheet(rows: pl.LazyFrame, file: IO[bytes]) -> None:
    with tempfile.TemporaryDirectory(prefix="covey-", ignore_cleanup_errors=True) as scratch:
        book = xlsxwriter.Workbook(file, {"constant_memory": True, "tmpdir": scratch})
        book.set_properties({"created": datetime(2000, 1, 1, tzinfo=UTC)})
        sheet = book.add_worksheet()
        # xlsxwriter would otherwise look in text for formulas and links.
        sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
        shown_as = {pl.Date: "yyyy-mm-dd", pl.Datetime: "yyyy-mm-dd hh:mm:ss", pl.Time: "hh:mm:ss"}
        formats = {kind: book.add_format({"num_format": code}) for kind, code in shown_as.items()}
        schema = rows.collect_schema()
        for at, (name, dtype) in enumerate(schema.items()):
            width = 20 if dtype == pl.Datetime else min(40, max(12, len(name) + 2))
            sheet.set_column(at, at, width)
        sheet.write_row(0, 0, schema.names(), book.add_format({"bold": True}))
        sheet.freeze_panes(1, 0)
        first = 1
        for batch in rows.collect_batches():
            for column in batch:
                _require_short_cells(column)
            styles = [formats.get(dtype.base_type()) for dtype in batch.dtypes]
            for line, row in enumerate(zip(*map(_sheet_values, batch), strict=True), first):
                for at, value in enumerate(row):
                    sheet.write(line, at, value, styles[at])
            first += batch.height
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None


def _sheet_values(column: pl.Series) -> list[object]:
    """Return a column's values, as text where a sheet would change them."""
    column = _flat(column)
    dtype = column.dtype
    if dtype.is_float():
        column = column.fill_nan(None)
        is_unfit = column.is_infinite()
    elif dtype.is_integer():
        is_unfit = column.cast(pl.Float64).abs() >= 10**_SHEET_DIGITS
    elif dtype.is_decimal():
        is_unfit = column.cast(pl.String).str.len_bytes() > _SHEET_DIGITS + 1
    elif dtype in (pl.Date, pl.Datetime):
        is_unfit = (column.dt.year() < 1900) | (getattr(dtype, "time_zone", None) is not None)
    else:
        return column.to_list()
    values = column.to_list()
    for row, text in zip(is_unfit.arg_true(), column.filter(is_unfit).cast(pl.String), strict=True):
        values[row] = text
    return values


def _require_short_cells(column: pl.Series) -> None:
    text = _flat(column)
    if text.dtype == pl.String and (text.str.len_chars() > SHEET_CELL_CHARACTERS).any():
        raise ValueError(
            f"Column {quote(column.name)} has a text of more than {SHEET_CELL_CHARACTERS:,} "
            "characters, which a sheet cannot hold. Write .csv or .parquet instead."
        )
