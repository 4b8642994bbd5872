"""Read JSON: an object on each line, or one array of objects."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TextIO

import polars as pl

from covey.data.files.encoding import find_encoding
from covey.data.files.layout import BATCH_CELLS, RawRows, numbered
from covey.data.files.names import distinct_names
from covey.data.files.options import ReadOptions

# polars gives every row every field, and takes time in proportion even to find them.
MAX_JSON_NAMES = 10_000

_AS_RECORDS = "Save one object for each row, as pandas' to_json(orient='records') does, or use CSV."
_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException)
_NOT_STRICT = r"NaN|Infinity|[:,\[]\s*-?\d{19}|^//|^```"
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"?|(NaN|-?Infinity)|(-?\d++)(?![.eE])|[-+.\deE]+')


class JsonFile:
    """A JSON file, copied as the strict UTF-8 that polars wants."""

    def __init__(self, file: Path, options: ReadOptions, scratch: Path) -> None:
        options.refuse("JSON", "sheet", "separator", "header_line", "ragged")
        self._file = scratch / "lines.json"
        with file.open(encoding=find_encoding(file, options)) as text:
            self._is_array = re.match(r"\s*((```|//).*\s+)?\[", text.read(1024)) is not None
            text.seek(0)
            with self._file.open("wb") as copy:
                copy.writelines(_strict_blocks(text))
        read = pl.read_json if self._is_array else pl.scan_ndjson
        try:
            self._whole = read(self._file, infer_schema_length=None).lazy()
            self._schema = self._whole.collect_schema()
        except _ERRORS as error:
            raise ValueError(self._fault()) from error
        self.names = list(distinct_names(dict(enumerate(self._schema)), options).values())
        if all(dtype.is_nested() for dtype in self._schema.dtypes()):
            raise ValueError(f"Every field holds a list or an object. {_AS_RECORDS}")

    def batches(self) -> Iterator[RawRows]:
        """Yield the rows; at least one batch."""
        return numbered([self._whole.collect()] if self._is_array else self._frames(), self.names)

    def _frames(self) -> Iterator[pl.DataFrame]:
        with self._file.open("rb") as lines:
            while block := list(islice(filter(bytes.strip, lines), BATCH_CELLS // len(self.names))):
                try:
                    yield pl.read_ndjson(b"".join(block), schema=self._schema)
                except _ERRORS as error:
                    raise ValueError(self._fault()) from error

    def _fault(self) -> str:
        if self._is_array:
            return "It is not a valid JSON array of objects. Export it again."
        with self._file.open("rb") as lines:
            for number, line in enumerate(lines, 1):
                with suppress(ValueError, RecursionError):
                    if line.isspace() or isinstance(json.loads(line), dict):
                        continue
                return f"Line {number} is not one whole JSON object. Correct or remove it."
        return "A field has values of types that do not go together. Give each field one type."


def _strict_blocks(text: TextIO) -> Iterator[bytes]:
    """Drop comments and code fences, and quote Python's NaN and whole numbers beyond 64 bits."""

    def quoted(token: re.Match[str]) -> str:
        is_too_long = token[2] and abs(int(token[2])) >= 2**63
        return f'"{token[0]}"' if token[1] or is_too_long else token[0]

    names: set[str] = set()
    while lines := text.readlines(1 << 22):
        block = pl.Series(lines)
        names.update(block.str.extract_all(r'"(?:[^"\\]|\\.)*"\s*:').explode().unique())
        if len(names - {None}) > MAX_JSON_NAMES:
            limit = f"{MAX_JSON_NAMES:,} different field names, which is the limit"
            raise ValueError(f"Its objects have more than {limit}. {_AS_RECORDS}")
        for at in block.str.contains(_NOT_STRICT).arg_true():
            is_remark = lines[at].startswith(("//", "```"))
            lines[at] = "\n" if is_remark else _TOKEN.sub(quoted, lines[at])
        yield "".join(lines).encode()
