"""Read a table from any supported file, whole or in batches."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from covey._moved import lost_names
from covey.data.files.conversion import ColumnType, Converter
from covey.data.files.delimited import DelimitedFile
from covey.data.files.json_lines import open_json
from covey.data.files.layout import RawRows, RawTable, without_totals
from covey.data.files.names import match_names
from covey.data.files.options import ReadOptions
from covey.data.files.source import Source, plain_file, source_name
from covey.data.files.styles import Styles
from covey.data.files.workbook import open_workbook

__getattr__ = lost_names(__name__)

_JSON = re.compile(rb'\s*((```|//).*\n\s*)?(\[\s*)?\{\s*["}]')
_OTHER_FORMATS = re.compile(
    rb"%PDF-|\x89PNG|\xff\xd8\xff|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|ARROW1|SQLite format|\x93NUMPY"
    rb"|\x80[\x02-\x05]|\x1f\x8b"
)


class TableFile:
    """An open file: its rows as they were written, and their values."""

    def __init__(self, name: str, file: RawTable, options: ReadOptions) -> None:
        self.name = name
        self.names = file.names
        self.is_all_text = file.separator is not None
        self._file = file
        self._is_whole = False
        self._converter = Converter(file, options)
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
            values = self._converter.convert(rows, wanted, self._is_whole)
        return values.rename(dict(zip(wanted, types, strict=True)))

    def styles(self) -> Styles:
        """Return the order of dates and the decimal mark of the columns converted so far."""
        return self._converter.styles()

    def with_labels(self, values: pl.DataFrame, features: Sequence[str]) -> pl.DataFrame:
        """Make the features that were named as text categorical, so that no fit doubts them."""
        labels = self._text.intersection(features)
        return pl.DataFrame([c.cast(pl.Categorical) if c.name in labels else c for c in values])


@contextmanager
def open_table(source: Source, options: ReadOptions) -> Iterator[TableFile]:
    """Open a file, and find its header."""
    name = source_name(source)
    with ExitStack() as stack:
        folder = stack.enter_context(TemporaryDirectory("", "covey-", ignore_cleanup_errors=True))
        with naming(name):
            file = _open_format(plain_file(source, Path(folder)), options, Path(folder))
        # Windows cannot delete a file whose batches were begun and not finished.
        watched = file._replace(batches=lambda: stack.enter_context(closing(file.batches())))
        yield TableFile(name, watched, options)


def _open_format(file: Path, options: ReadOptions, scratch: Path) -> RawTable:
    """Choose a reader by the content: names often lie."""
    with file.open("rb") as stream:
        start = stream.read(1024)
    if start.startswith(b"PAR1"):
        from covey.data.files.parquet import open_parquet  # Arrow is slow to import.

        return open_parquet(file, options)
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return open_workbook(file, options)
    if _OTHER_FORMATS.match(start):
        raise ValueError("This format cannot be read. Save it as CSV, xlsx, Parquet or JSON Lines.")
    if _JSON.match(start.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")):
        return open_json(file, options, scratch)
    text = DelimitedFile(file, options)
    return RawTable(text.names, lambda: without_totals(text.blocks()), text.separator)


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Put the file's name before an error's message."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from error.__cause__
