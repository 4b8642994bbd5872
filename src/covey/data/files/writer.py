"""Write batches of rows as CSV, Parquet or xlsx, with every value as it came."""

import gzip
import os
import pickle
import tempfile
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO

import polars as pl

from covey.data.files.atomic import replacing
from covey.data.files.sheet_writer import SHEET_DIGITS, Numeric, within_sheet, write_sheet
from covey.data.files.words import flattened, without_gaps

_SUFFIXES = (".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz", ".parquet", ".xlsx")
_FORMULA = r"^[\t\r]|^\s*(?:[=@＝＠]|[-+＋－]\s*\S)"
_DIGITS = r"(?:\d[\d.,'\s]*|[.,]\d+)(?:[eE][-+]?\d+|[kKMB])?|(?i:inf)"
_NUMBER = rf"^\s*[-+]?\p{{Sc}}?\s?(?:{_DIGITS})\s?[%\p{{Sc}}]?\s*$"


def output_suffix(path: str | os.PathLike[str]) -> str:
    """Return the suffix that chooses the format; a name with none means CSV."""
    name = Path(path).name.lower()
    if "." in name and not name.endswith(_SUFFIXES):
        raise ValueError(f"Cannot write {path}. End its name with .csv, .tsv, .parquet or .xlsx.")
    return next(filter(name.endswith, _SUFFIXES), ".csv")


def write_table(
    batches: Iterable[pl.DataFrame],
    path: str | os.PathLike[str],
    *,
    n_untyped: int = 0,
    escape_formulas: bool = True,
) -> None:
    """Write at least one batch in the format that the name implies, all or nothing.

    The first ``n_untyped`` columns are text only because they came from a text file. In formats
    that have numbers, they become numbers if that loses no digit.
    """
    suffix = output_suffix(path)
    separator = "\t" if suffix.startswith(".tsv") else ","
    with replacing(path) as file:
        if suffix == ".parquet":
            _write_parquet(_with_numeric_types(batches, n_untyped, words_may_stay=False), file)
        elif suffix == ".xlsx":
            write_sheet(_with_numeric_types(within_sheet(batches), n_untyped, True), file)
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
        escaped = map(_escaped, columns) if escape_formulas else columns
        cells = pl.DataFrame({str(at): column for at, column in enumerate(escaped)})
        text = cells.write_csv(separator=separator, include_header=False, time_format="%T%.f")
        stream.write(text.encode())

    for number, batch in enumerate(batches):
        if number == 0:
            write(pl.Series([name]) for name in batch.columns)
        write(map(flattened, batch))


def _write_parquet(batches: Iterable[tuple[pl.DataFrame, Numeric]], file: IO[bytes]) -> None:
    from pyarrow.parquet import ParquetWriter  # Arrow is slow to import.

    typed = ([c.cast(types.get(c.name, c.dtype)) for c in batch] for batch, types in batches)
    tables = (pl.DataFrame(columns).to_arrow() for columns in typed)
    first = next(tables)
    with ParquetWriter(file, first.schema, compression="zstd") as writer:
        for table in chain([first], tables):
            writer.write_table(table)


def _escaped(column: pl.Series) -> pl.Series:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if column.dtype != pl.String or not (is_formula := column.str.contains(_FORMULA)).any():
        return column
    is_formula &= ~column.str.contains(_NUMBER)
    return ("'" + column).zip_with(is_formula.fill_null(False), column)


def _with_numeric_types(
    batches: Iterable[pl.DataFrame], n_untyped: int, words_may_stay: bool
) -> Iterator[tuple[pl.DataFrame, Numeric]]:
    """Park the batches on disk, to find which untyped columns hold numbers in all of them.

    In a sheet, words such as NA may stay among the numbers.
    """
    possible: dict[str, list[pl.DataType]] = {}
    with tempfile.TemporaryFile() as parked:
        for batch in batches:
            for column in batch.get_columns()[:n_untyped]:
                cells = without_gaps(column.alias("")) if words_may_stay else column.alias("")
                dtypes = possible.get(column.name, [pl.Int64(), pl.Float64()])
                possible[column.name] = [dtype for dtype in dtypes if _holds_exactly(cells, dtype)]
            pickle.dump(batch, parked)
        numeric = {name: dtypes[0] for name, dtypes in possible.items() if dtypes}
        parked.seek(0)
        while parked.peek():
            yield pickle.load(parked), numeric


def _holds_exactly(cells: pl.Series, dtype: pl.DataType) -> bool:
    """Say whether a type keeps every digit, and keeps 1.1 and 1.10 apart."""
    numbers = cells.cast(dtype, strict=False)
    is_same = numbers.cast(pl.String) == cells
    if dtype == pl.Float64:
        is_decimal = cells.str.contains(r"^-?(?:0|[1-9]\d*)(?:\.\d+)?$")
        is_same |= is_decimal & (cells.str.len_bytes() <= SHEET_DIGITS)
    return is_same.sum() == cells.count() and numbers.n_unique() == cells.n_unique()
