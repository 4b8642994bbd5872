"""Split CSV and its relatives into cells of text, a block of lines at a time.

Lines with quotes go through the standard library's reader, because it reports what polars does
not: where a row starts and how many cells it has.
"""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import numpy as np
import polars as pl

from covey.data.files import layout
from covey.data.files.encoding import find_encoding
from covey.data.files.layout import RawRows, Record
from covey.data.files.names import check_width
from covey.data.files.options import ReadOptions
from covey.data.warnings import warn

BLOCK_CHARACTERS = 1 << 22
# In order of preference: a comma is the likeliest to be part of a value.
_SEPARATORS = "\t;|,"
_NO_SEPARATOR = "\x1f"
_DECORATION = re.compile(r'(```\w*|"?sep=(?P<separator>.)"?|\x1a)\s*', re.I)


class _Block(NamedTuple):
    """Rows of any length: all their cells end to end, each row's length, and its line."""

    cells: pl.Series
    lengths: np.ndarray
    lines: np.ndarray


class DelimitedFile:
    """A text file with a row on each line."""

    def __init__(self, file: Path, options: ReadOptions) -> None:
        options.refuse("a text file", "sheet")
        self._file = file
        self._options = options
        self._encoding = find_encoding(file, options)
        self._first_line = options.header_line or 1
        with self._open(self._first_line) as stream:
            head = "".join(islice(stream.readlines(1 << 20), 5 * layout.SAMPLE_ROWS))
            head += "".join(islice(stream, 2))
        if head.count("\0") > len(head) / 2:
            raise ValueError("It is not text. Save it as CSV, xlsx, Parquet or JSON Lines.")
        self.separator = options.separator or self._find_separator(head)
        # Spaces after a separator are part of the value, unless they would hide its quotes.
        self._skips_spaces = self.separator == " " or f'{self.separator} "' in head
        sample = self._sample(head, self.separator)
        self._header = layout.find_header(sample, options)
        width = len(self._header.cells)
        below = (record.cells for record in sample if record.line > self._header.line)
        used = {at for cells in below for at in layout.filled(cells) if at < width}
        self._names = layout.column_names(self._header, used, options)
        self.names = list(self._names.values())

    def batches(self) -> Iterator[RawRows]:
        """Yield the rows below the header; at least one batch, which may be empty."""
        return layout.without_totals(map(self._to_rows, self._blocks()))

    def _open(self, line: int) -> TextIO:
        stream = self._file.open(encoding=self._encoding, newline="")
        for _ in islice(stream, line - 1):
            pass
        return stream

    def _sample(self, head: str, separator: str) -> list[Record]:
        lines = [_undecorated(line) for line in io.StringIO(head, newline="")]
        check_width(max((line.count(separator) + 1 for line in lines), default=0))
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        sample: list[Record] = []
        line = self._first_line
        try:
            for cells in reader:
                if len(sample) == layout.SAMPLE_ROWS:
                    break
                if any(map(str.strip, cells)):
                    sample.append(Record(line, cells))
                line = self._first_line + reader.line_num
        except csv.Error:
            # With the right separator, the same fault is met again and reported with its line.
            sample = sample or [Record(line, [""] * 2 + ["?"])]
        return sample

    def _find_separator(self, head: str) -> str:
        if (stated := _DECORATION.match(head)) and stated["separator"]:
            return stated["separator"]

        def agreement(separator: str) -> tuple[bool, float]:
            sample = self._sample(head, separator)
            if not sample or len((header := layout.likely_header(sample)).cells) == 1:
                return False, 0.0
            below_title = header is not sample[0] and self._options.header_line != 0
            if below_title and layout.looks_like_data(header, is_first=False):
                # "1,5" below the name "weight" is one column with decimal commas.
                if len(sample[0].cells) == 1 and len(header.cells) == 2:
                    return False, 0.0
                return False, 1.0
            return True, sum(len(row.cells) == len(header.cells) for row in sample) / len(sample)

        scores = {separator: agreement(separator) for separator in _SEPARATORS if separator in head}
        best = max(scores, key=scores.__getitem__, default=None)
        return best if best is not None and scores[best][1] > 0 else _NO_SEPARATOR

    def _blocks(self) -> Iterator[_Block]:
        line = self._header.line or 1
        with self._open(line) as stream:
            if self._header.line:
                lines = [stream.readline()]
                self._split_quoted(lines, stream, line)
                line += len(lines)
            yield _Block(pl.Series([], dtype=pl.String), np.empty(0, int), np.empty(0, int))
            while lines := stream.readlines(BLOCK_CHARACTERS):
                lines[-1] = _undecorated(lines[-1])
                if self._skips_spaces or '"' in "".join(lines):
                    yield self._split_quoted(lines, stream, line)
                else:
                    rows = pl.Series(lines).str.strip_chars_end("\r\n").str.split(self.separator)
                    lengths = rows.list.len().to_numpy().astype(int)
                    yield _Block(rows.explode(), lengths, line + np.arange(len(lines)))
                line += len(lines)

    def _split_quoted(self, lines: list[str], stream: TextIO, first_line: int) -> _Block:
        """Split the lines, and add to them from the stream while the last cell's quote is open."""

        def further_lines() -> Iterator[str]:
            for text in iter(stream.readline, ""):
                lines.append(text)
                yield text
            raise csv.Error

        def split(source: Iterator[str], strict: bool) -> Any:
            return csv.reader(
                source, delimiter=self.separator, skipinitialspace=self._skips_spaces, strict=strict
            )

        reader = split(chain(lines.copy(), further_lines()), strict=False)
        cells: list[str] = []
        lengths = []
        starts = []
        start = 0
        try:
            while start < len(lines):
                row = next(reader) or [""]
                if reader.line_num > start + 1:
                    # A stray quote must not swallow the rows up to the next one.
                    next(split(iter(lines[start : reader.line_num]), strict=True))
                cells += row
                lengths.append(len(row))
                starts.append(start)
                start = reader.line_num
        except csv.Error:
            raise ValueError(
                f"Line {first_line + start} has a quote that is not closed, or a cell of more "
                f"than {csv.field_size_limit():,} characters. Correct the line."
            ) from None
        return _Block(pl.Series(cells), np.array(lengths), first_line + np.array(starts))

    def _to_rows(self, block: _Block) -> RawRows:
        cells = block.cells.set(block.cells == "", None)
        starts = np.cumsum(block.lengths) - block.lengths
        keep = self._rows_to_keep(block, starts)
        # A short row takes its last cells from a null that is put after all the others.
        absent = len(cells)
        cells = cells.extend_constant(None, 1).rechunk()
        starts = starts[keep]
        lengths = block.lengths[keep]
        at = np.array(list(self._names))[:, None]
        n_rows = len(starts)
        by_column = cells.gather(np.where(at < lengths, starts + at, absent).ravel())
        columns = {name: by_column.slice(k * n_rows, n_rows) for k, name in enumerate(self.names)}
        rows = layout.without_empty_rows(
            RawRows(pl.DataFrame(columns), pl.Series(block.lines[keep]))
        )
        return layout.without_headers(rows, (self._header.cells[at] for at in self._names))

    def _rows_to_keep(self, block: _Block, starts: np.ndarray) -> np.ndarray:
        width = max(self._names) + 1
        if (block.lengths == len(self._names)).all() and width == len(self._names):
            return np.ones(len(starts), dtype=bool)
        is_filled = (block.cells.str.strip_chars() != "").to_numpy()
        positions = np.arange(len(is_filled)) - np.repeat(starts, block.lengths)
        is_stray = is_filled & ~np.isin(positions, list(self._names))
        has_content = np.logical_or.reduceat(is_filled, starts) if len(starts) else is_filled
        has_stray = np.logical_or.reduceat(is_stray, starts) if len(starts) else is_stray
        is_ragged = has_content & (has_stray | (block.lengths < width))
        if not is_ragged.any() or self._options.ragged == "fill":
            return has_content
        row = is_ragged.argmax()
        if self._options.ragged == "skip":
            warn(
                f"Left out {is_ragged.sum():,} ragged row(s), the first on line {block.lines[row]}."
            )
            return has_content & ~is_ragged
        length = block.lengths[row]
        fault = (
            "a value in a column that has no name"
            if width <= length <= len(self._header.cells)
            else f"{length} {'cell' if length == 1 else 'cells'} where the header has {width}"
        )
        raise ValueError(
            f"Line {block.lines[row]} has {fault}. Correct it, or use "
            f"{self._options.hint('ragged', 'skip')} to leave such rows out, or "
            f"{self._options.hint('ragged', 'fill')} to pad or cut them."
        )


def _undecorated(line: str) -> str:
    """Blank a code fence, Excel's "sep=;" line, or the end mark of DOS."""
    return "\n" if _DECORATION.fullmatch(line) else line
