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
from covey.data.files.layout import BATCH_CELLS, RawTable, numbered
from covey.data.files.names import distinct_names
from covey.data.files.options import ReadOptions

# polars gives every row every field, and takes time in proportion even to find them.
MAX_JSON_NAMES = 10_000

_AS_RECORDS = "Save one object for each row, as pandas' to_json(orient='records') does, or use CSV."
_BAD_ARRAY = "It is not a valid JSON array of objects. Export it again."
_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException)
_NOT_STRICT = r"NaN|Infinity|[:,\[]\s*-?\d{19}|^//|^```"
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"?|(NaN|-?Infinity)|(-?\d++)(?![.eE])|[-+.\deE]+')


def open_json(file: Path, options: ReadOptions, scratch: Path) -> RawTable:
    """Copy a file as the strict UTF-8 that polars wants, and find the types of its fields."""
    options.refuse("JSON", but=["encoding"])
    strict = scratch / "lines.json"
    with file.open(encoding=find_encoding(file, options)) as text, strict.open("wb") as copy:
        is_array = re.match(r"\s*((```|//).*\s+)?\[", text.read(1024)) is not None
        text.seek(0)
        copy.writelines(_strict_blocks(text))
    try:
        array = [pl.read_json(strict, infer_schema_length=None)] if is_array else []
        whole = array[0] if array else pl.scan_ndjson(strict, infer_schema_length=None)
        schema = whole.collect_schema()
    except _ERRORS as error:
        raise ValueError(_BAD_ARRAY if is_array else _fault(strict)) from error
    names = distinct_names(schema.names(), options)
    if all(dtype.is_nested() for dtype in schema.dtypes()):
        raise ValueError(f"Every field holds a list or an object. {_AS_RECORDS}")
    return RawTable(names, lambda: numbered(array or _frames(strict, schema), names))


def _frames(file: Path, schema: pl.Schema) -> Iterator[pl.DataFrame]:
    with file.open("rb") as lines:
        while block := list(islice(filter(bytes.strip, lines), BATCH_CELLS // len(schema))):
            try:
                yield pl.read_ndjson(b"".join(block), schema=schema)
            except _ERRORS as error:
                raise ValueError(_fault(file)) from error


def _fault(file: Path) -> str:
    with file.open("rb") as lines:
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
