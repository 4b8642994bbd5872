"""Read the formats whose values have types of their own: Parquet and JSON Lines."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from covey.data.files.encoding import find_encoding
from covey.data.files.layout import RawRows
from covey.data.files.names import MAX_FILE_COLUMNS, check_width, distinct_names
from covey.data.files.options import ReadOptions
from covey.data.files.trial import fails_to_read

BATCH_CELLS = 2_000_000
# polars gives every row every field, and takes time in proportion even to find them.
MAX_JSON_NAMES = 10_000

_AS_RECORDS = "Save one object for each row, as pandas' to_json(orient='records') does, or use CSV."
_STRING_OR_CONSTANT = re.compile(r'("(?:[^"\\]|\\.)*+"?)|NaN|-?Infinity')


class _ScannedFile:
    """A file that polars reads in batches."""

    separator = None

    def __init__(self, options: ReadOptions) -> None:
        with self._explained():
            self._frame = self._scan()
            stored = self._frame.collect_schema().names()
        if not stored:
            raise ValueError("The file is empty. Export the table again.")
        check_width(len(stored))
        self.names = list(distinct_names(enumerate(stored), options).values())
        self._frame = self._frame.rename(dict(zip(stored, self.names, strict=True)))

    def batches(self) -> Iterator[RawRows]:
        """Yield the rows; at least one batch, which may be empty."""
        first = 1
        with self._explained():
            for cells in self._frame.collect_batches(chunk_size=BATCH_CELLS // len(self.names)):
                yield RawRows(cells, pl.int_range(first, first + cells.height, eager=True))
                first += cells.height
            # After a panic in one of its threads, polars ends the batches as if all were well.
            if first - 1 != self._frame.select(pl.len()).collect().item():
                raise ValueError(self._fault())
            if first == 1:
                yield RawRows(self._frame.clear().collect(), pl.Series(dtype=pl.Int64))

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            raise ValueError(self._fault()) from error

    def _scan(self) -> pl.LazyFrame:
        raise NotImplementedError

    def _fault(self) -> str:
        raise NotImplementedError


class ParquetFile(_ScannedFile):
    """A Parquet file."""

    def __init__(self, file: Path, options: ReadOptions) -> None:
        options.refuse("Parquet", "sheet", "encoding", "separator", "header_line", "ragged")
        self._file = file
        super().__init__(options)

    def _scan(self) -> pl.LazyFrame:
        if fails_to_read(self._file, BATCH_CELLS, MAX_FILE_COLUMNS):
            raise ValueError(self._fault())
        return pl.scan_parquet(self._file.absolute(), glob=False, hive_partitioning=False)

    def _fault(self) -> str:
        return "The Parquet file is cut short or damaged. Copy or export it again."


class JsonFile(_ScannedFile):
    """An object on each line, or one array of objects."""

    def __init__(self, file: Path, options: ReadOptions, scratch: Path) -> None:
        options.refuse("JSON", "sheet", "separator", "header_line", "ragged")
        encoding = find_encoding(file, options, check_lines=False)
        # polars wants UTF-8 with no mark, and takes brackets in a path for a pattern.
        self._file = scratch / "lines.json"
        with (
            file.open(encoding=encoding) as text,
            self._file.open("w", encoding="utf-8", newline="") as copy,
        ):
            self._is_array = re.match(r"\s*((```|//).*\s+)?\[", text.read(1024)) is not None
            text.seek(0)
            names: set[str] = set()
            while lines := list(map(_strict_json, text.readlines(1 << 22))):
                names.update(_field_names(lines))
                if len(names) > MAX_JSON_NAMES:
                    raise ValueError(
                        f"Its objects have more than {MAX_JSON_NAMES:,} different field names, "
                        f"which is the limit. {_AS_RECORDS}"
                    )
                copy.writelines(lines)
        super().__init__(options)
        if all(dtype.is_nested() for dtype in self._frame.collect_schema().dtypes()):
            raise ValueError(f"Every field holds a list or an object. {_AS_RECORDS}")

    def _scan(self) -> pl.LazyFrame:
        if self._is_array:
            return pl.read_json(self._file, infer_schema_length=None).lazy()
        return pl.scan_ndjson(self._file, infer_schema_length=None)

    def _fault(self) -> str:
        if self._is_array:
            return "It is not a valid JSON array of objects. Export it again."
        with self._file.open(encoding="utf-8") as lines:
            for number, line in enumerate(lines, 1):
                if line.strip() and not _is_json_object(line):
                    return f"Line {number} is not one whole JSON object. Correct or remove it."
        return "A field has values of types that do not go together. Give each field one type."


def _strict_json(line: str) -> str:
    """Drop a comment or a code fence, and put in quotes the NaN and Infinity that Python writes."""
    if line.startswith(("//", "```")):
        return "\n"
    if "NaN" in line or "Infinity" in line:
        return _STRING_OR_CONSTANT.sub(lambda match: match[1] or f'"{match[0]}"', line)
    return line


def _field_names(lines: list[str]) -> list[str]:
    found = pl.Series(lines).str.extract_all(r'"(?:[^"\\]|\\.)*"\s*:')
    return found.explode().drop_nulls().unique().to_list()


def _is_json_object(line: str) -> bool:
    try:
        return isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False
