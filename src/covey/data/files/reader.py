"""Read a table from any supported file, whole or in batches."""

import warnings
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Protocol

import polars as pl

from covey._moved import lost_names
from covey.data.files.conversion import ColumnType, Converter
from covey.data.files.delimited import DelimitedFile
from covey.data.files.json_lines import JsonFile
from covey.data.files.layout import RawRows
from covey.data.files.names import match_names
from covey.data.files.options import ReadOptions
from covey.data.files.source import Source, file_format, plain_file, scratch_folder, source_name
from covey.data.files.workbook import WorkbookFile

__getattr__ = lost_names(__name__)


class _Format(Protocol):
    names: list[str]

    def batches(self) -> Iterator[RawRows]: ...


class TableFile:
    """An open file: its rows as they were written, and their values."""

    def __init__(self, name: str, file: _Format, options: ReadOptions, is_typed: bool) -> None:
        self.name = name
        self.names = file.names
        self._file = file
        separator = file.separator if isinstance(file, DelimitedFile) else None
        self.is_all_text = separator is not None
        self._is_whole = False
        self._readers = ExitStack()
        self._converter = Converter(options, separator, is_typed, self._reread)
        self._text = set(self.find(options.text))

    def find(self, wanted: Sequence[str]) -> list[str]:
        """Return the file's own spelling of each name."""
        with naming(self.name):
            return match_names(wanted, self.names)

    def batches(self) -> Iterator[RawRows]:
        """Yield the rows in batches of bounded size; at least one, which may be empty."""
        return self._readers.enter_context(closing(self._named_batches()))

    def close(self) -> None:
        """Let go of the file, even if its batches were not all read: Windows cannot delete it."""
        self._readers.close()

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

    def _named_batches(self) -> Generator[RawRows]:
        with naming(self.name):
            yield from self._file.batches()

    def _reread(self) -> Iterator[pl.DataFrame]:
        batches = iter(()) if self._is_whole else self._file.batches()
        while True:
            with warnings.catch_warnings(action="ignore"):
                rows = next(batches, None)
            if rows is None:
                return
            yield rows.cells


@contextmanager
def open_table(source: Source, options: ReadOptions) -> Iterator[TableFile]:
    """Open a file, and find its header."""
    name = source_name(source)
    with scratch_folder() as scratch:
        with naming(name):
            file = plain_file(source, scratch)
            form = file_format(file)
            opened = _open_format(form, file, options, scratch)
        with closing(TableFile(name, opened, options, is_typed=form == "parquet")) as table:
            yield table


def _open_format(form: str, file: Path, options: ReadOptions, scratch: Path) -> _Format:
    if form == "parquet":
        from covey.data.files.parquet import ParquetFile  # Arrow is slow to import.

        return ParquetFile(file, options)
    if form == "json":
        return JsonFile(file, options, scratch)
    return WorkbookFile(file, options) if form == "workbook" else DelimitedFile(file, options)


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Put the file's name before an error's message."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from error.__cause__
