"""Read a table from any supported file, whole or in batches."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

import polars as pl

from covey._moved import lost_names
from covey.data.files.conversion import ColumnType, Converter
from covey.data.files.delimited import DelimitedFile
from covey.data.files.layout import RawRows
from covey.data.files.names import match_names
from covey.data.files.options import ReadOptions
from covey.data.files.source import Source, file_format, plain_file, scratch_folder, source_name
from covey.data.files.typed_formats import JsonFile, ParquetFile
from covey.data.files.workbook import WorkbookFile

__getattr__ = lost_names(__name__)


class _Format(Protocol):
    names: list[str]

    @property
    def separator(self) -> str | None: ...

    def batches(self) -> Iterator[RawRows]: ...


class TableFile:
    """An open file: its rows as they were written, and their values."""

    def __init__(self, name: str, file: _Format, options: ReadOptions) -> None:
        self.name = name
        self.names = file.names
        self._file = file
        self.is_all_text = isinstance(file, DelimitedFile)
        self._is_whole = False
        is_typed = isinstance(file, ParquetFile)
        self._converter = Converter(options, file.separator, is_typed, self._reread)
        self._text = set(self.find(options.text))

    def find(self, wanted: Sequence[str]) -> list[str]:
        """Return the file's own spelling of each name."""
        with naming(self.name):
            return match_names(wanted, self.names)

    def batches(self) -> Iterator[RawRows]:
        """Yield the rows in batches of bounded size; at least one, which may be empty."""
        with naming(self.name):
            yield from self._file.batches()

    def all_rows(self) -> RawRows:
        """Return the rows as one batch."""
        batches = list(self.batches())
        self._is_whole = True
        return RawRows(pl.concat(b.cells for b in batches), pl.concat(b.lines for b in batches))

    def convert(self, rows: RawRows, types: Mapping[str, ColumnType]) -> pl.DataFrame:
        """Return the values of some columns, under the names by which they were asked for."""
        wanted = {
            name: column or ("text" if name in self._text else None)
            for name, column in zip(self.find(list(types)), types.values(), strict=True)
        }
        with naming(self.name):
            values = self._converter.convert(rows, wanted)
        return values.rename(dict(zip(wanted, types, strict=True)))

    def _reread(self, name: str) -> Iterator[pl.Series]:
        if self._is_whole:
            return
        batches = self._file.batches()
        while True:
            with warnings.catch_warnings(action="ignore"):
                rows = next(batches, None)
            if rows is None:
                return
            yield rows.cells[name].cast(pl.String)


@contextmanager
def open_table(source: Source, options: ReadOptions) -> Iterator[TableFile]:
    """Open a file, and find its header."""
    name = source_name(source)
    with scratch_folder() as scratch:
        with naming(name):
            file = _open_format(source, options, scratch)
        yield TableFile(name, file, options)


def _open_format(source: Source, options: ReadOptions, scratch: Path) -> _Format:
    file = plain_file(source, scratch)
    match file_format(file):
        case "parquet":
            return ParquetFile(file, options)
        case "workbook":
            return WorkbookFile(file, options)
        case "json":
            return JsonFile(file, options, scratch)
    return DelimitedFile(file, options)


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Put the file's name before an error's message."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from error.__cause__
