"""Split CSV and its relatives into cells of text, a block of lines at a time.

Lines with quotes go through the standard library's reader, because it reports what polars does
not: where a row starts and how many cells it has.
"""

import csv
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import polars as pl

from covey.data.files import header, layout
from covey.data.files.encoding import find_encoding
from covey.data.files.header import Record
from covey.data.files.layout import RawRows
from covey.data.files.names import check_width, distinct_names
from covey.data.files.options import ReadOptions
from covey.data.warnings import warn

BLOCK_CHARACTERS = 1 << 22
MAX_LINE_BYTES = 16 << 20
# In order of preference: a comma is the likeliest to be part of a value.
_SEPARATORS = "\t;|,"
_NO_SEPARATOR = "\x1f"
_JOINT = "\ufdd0"  # Unicode keeps it out of text, for a program's own use.
# A code fence, the "sep=;" line of Excel, or the end mark of DOS.
_DECORATION = re.compile(r'^(```\w*|"?sep=(?P<separator>.)"?|\x1a)\s*$', re.I)


class DelimitedFile:
    """A text file with a row on each line."""

    def __init__(self, file: Path, options: ReadOptions) -> None:
        options.refuse("a text file", but=["encoding", "separator", "header_line", "ragged"])
        self._file = file
        self._options = options
        self._encoding = find_encoding(file, options)
        self._first_line = options.header_line or 1
        with self._open(self._first_line) as stream:
            # A few lines, however long they are, and more if they are short.
            lines = [line for _ in range(3) for line in _read_lines(stream, 1 << 18)]
        stated = _DECORATION.match(lines[0]) if lines else None
        lines = [_DECORATION.sub("\n", line) for line in lines[: 5 * header.SAMPLE_ROWS]]
        separator = options.separator or (stated and stated["separator"])
        self.separator = separator or self._find_separator(lines)
        # Spaces after a separator are part of the value, unless they would hide its quotes.
        self._skips_spaces = self.separator == " " or f'{self.separator} "' in "".join(lines)
        sample = self._sample(lines, self.separator)
        self._header = header.find_header(sample, options)
        below = (record.cells for record in sample if record.line > self._header.line)
        used = {at for cells in below for at in header.filled(cells[: len(self._header.cells)])}
        self._positions = sorted(used.union(header.filled(self._header.cells)))
        self.names = distinct_names(self._header.cells, options, self._positions)

    def _open(self, line: int) -> TextIO:
        stream = self._file.open(encoding=self._encoding, newline="")
        for _ in islice(stream, line - 1):
            pass
        return stream

    def _sample(self, lines: list[str], separator: str) -> list[Record]:
        check_width(max((line.count(separator) + 1 for line in lines), default=0))
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        sample: list[Record] = []
        line = self._first_line
        try:
            for cells in reader:
                if any(map(str.strip, cells)) and len(sample) < header.SAMPLE_ROWS:
                    sample.append(Record(line, cells))
                line = self._first_line + reader.line_num
        except csv.Error:
            # With the right separator, the same fault is met again and reported with its line.
            sample = sample or [Record(line, [""] * 2 + ["?"])]
        return sample

    def _find_separator(self, lines: list[str]) -> str:
        def agreement(separator: str) -> tuple[bool, float]:
            sample = self._sample(lines, separator)
            if not sample or len((names := header.likely_header(sample)).cells) == 1:
                return False, 0.0
            below_title = names is not sample[0] and self._options.header_line != 0
            if below_title and header.looks_like_data(names, is_first=False):
                # "1,5" below the name "weight" is one column with decimal commas.
                return False, float(len(sample[0].cells) != 1 or len(names.cells) != 2)
            return True, sum(len(row.cells) == len(names.cells) for row in sample) / len(sample)

        scores = {one: agreement(one) for one in _SEPARATORS if one in "".join(lines)}
        return max([_NO_SEPARATOR, *scores], key=lambda one: scores.get(one, (False, 0.0)))

    def blocks(self) -> Iterator[RawRows]:
        """Yield the rows below the header; the first block has none."""
        line = self._header.line or 1
        with self._open(line) as stream:
            if self._header.line:
                lines = [stream.readline()]
                self._split_quoted(lines, stream, line)
                line += len(lines)
            yield RawRows(pl.DataFrame(schema=dict.fromkeys(self.names, str)), pl.Series())
            while lines := _read_lines(stream, BLOCK_CHARACTERS):
                lines[-1] = _DECORATION.sub("\n", lines[-1])
                if self._skips_spaces or '"' in "".join(lines):
                    records = self._split_quoted(lines, stream, line)
                    rows = pl.Series(list(records.values())).str.split(_JOINT)
                    yield self._to_columns(rows, pl.Series(list(records)))
                else:
                    rows = pl.Series(lines).str.strip_chars_end("\r\n").str.split(self.separator)
                    yield self._to_columns(rows, pl.int_range(len(lines), eager=True) + line)
                line += len(lines)

    def _split_quoted(self, lines: list[str], stream: TextIO, first_line: int) -> dict[int, str]:
        """Return each row by its line. ``lines`` grows while the last cell's quote is open."""

        def further_lines() -> Iterator[str]:
            for text in iter(stream.readline, ""):
                lines.append(text)
                yield text
            raise csv.Error

        source = chain(lines.copy(), further_lines())
        reader = csv.reader(source, delimiter=self.separator, skipinitialspace=self._skips_spaces)
        records = {}
        try:
            while (start := reader.line_num) < len(lines):
                records[first_line + start] = _JOINT.join(next(reader))
                if reader.line_num > start + 1:
                    spanned = lines[start : reader.line_num]
                    next(csv.reader(spanned, reader.dialect, strict=True))
                    self._check_for_swallowed_rows(spanned, first_line + start)
        except csv.Error:
            raise ValueError(
                f"Line {first_line + start} has a quote that is not closed, or a cell of more "
                f"than {csv.field_size_limit():,} characters. Correct the line."
            ) from None
        return records

    def _check_for_swallowed_rows(self, lines: list[str], first_line: int) -> None:
        """Tell a cell of several lines from whole rows that lie between two stray quotes."""
        width = len(self._header.cells)
        rows = [line.split(self.separator) for line in lines if line.strip()]
        # The cell that opens the quote may hold separators of its own.
        whole = [rows[0], *(row for row in rows[1:] if len(row) == width)]
        if len(rows[0]) < width or 2 * len(whole) <= len(rows):
            return
        fault = (
            f"Line {first_line} has a quote that is not closed until line "
            f"{first_line + len(lines) - 1}, and these lines look like rows."
        )
        remedy = 'If they are, remove the quote, or double it in a quoted cell: """Big pipe".'
        share_numbers = set.intersection(*(set(header.numbers_in(row)) for row in whole))
        n_exact = sum(len(row) == width for row in rows)
        if width > 1 and (share_numbers or n_exact > 3):
            raise ValueError(f"{fault} {remedy} If not, save the table as xlsx or Parquet.")
        if f"{self.separator} " not in "".join(lines):  # as in an address
            warn(f"{fault} They were read as one. {remedy}")

    def _to_columns(self, rows: pl.Series, lines: pl.Series) -> RawRows:
        filled = rows.list.eval(pl.when(pl.element() != "").then(pl.element())).to_frame()
        each = (pl.first().list.get(at, null_on_oob=True).alias(str(at)) for at in self._positions)
        cells = filled.select(each)
        is_ragged = self._ragged(rows, cells, lines)
        cells.columns = self.names
        names = [self._header.cells[at] for at in self._positions]
        return layout.without_blanks_and_headers(RawRows(cells, lines).filter(~is_ragged), names)

    def _ragged(self, rows: pl.Series, cells: pl.DataFrame, lines: pl.Series) -> pl.Series:
        """Mark the rows to leave out for having too few cells, or one outside the columns."""
        width = max(self._positions) + 1
        lengths = rows.list.len()
        if self._options.ragged == "fill" or (width == cells.width and (lengths == width).all()):
            return pl.repeat(False, len(rows), eager=True)
        n_filled = rows.list.eval(pl.element().str.strip_chars() != "").list.sum()
        n_named = cells.select(pl.sum_horizontal(pl.all().str.strip_chars() != "")).to_series()
        is_ragged = (n_filled > n_named) | ((n_filled > 0) & (lengths < width))
        if not is_ragged.any():
            return is_ragged
        line = lines.filter(is_ragged)[0]
        if self._options.ragged == "skip":
            warn(f"Left out {is_ragged.sum():,} ragged row(s), the first on line {line}.")
            return is_ragged
        length = lengths.filter(is_ragged)[0]
        fault = f"{length} {'cell' if length == 1 else 'cells'} where the header has {width}"
        if width <= length <= len(self._header.cells):
            fault = "a value in a column that has no name"
        raise ValueError(
            f"Line {line} has {fault}. Correct it, or use {self._options.hint('ragged', 'skip')} "
            f"to leave such rows out, or {self._options.hint('ragged', 'fill')} to pad or cut them."
        )


def _read_lines(stream: TextIO, n_characters: int) -> list[str]:
    """Read about so many characters as whole lines, and never much more than the limit."""
    text = stream.read(n_characters) + stream.readline(MAX_LINE_BYTES + 2)
    lines = text.encode().splitlines(keepends=True)  # Text would be split at form feeds too.
    if lines and len(lines[-1].rstrip(b"\r\n")) > MAX_LINE_BYTES:
        raise ValueError(
            f"A line is longer than {MAX_LINE_BYTES >> 20} MB, which is the limit. "
            "Check that this is a table."
        )
    return list(map(bytes.decode, lines))
