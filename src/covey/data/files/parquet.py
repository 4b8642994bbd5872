"""Read Parquet. Arrow does it, since polars aborts on some damage and fails on some zones."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from covey.data.files.layout import BATCH_CELLS, RawTable, numbered
from covey.data.files.names import distinct_names
from covey.data.files.options import ReadOptions

DAMAGED = "The Parquet file is cut short or damaged. Copy or export it again."
_STREAMED = {"buffer_size": 1 << 20, "pre_buffer": False, "page_checksum_verification": True}
_MONTHS = ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"]
_WEEKDAYS = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"]
# The frequencies of pandas, in their present and former spellings, as units of NumPy.
_UNITS = {"H": "h", "min": "m", "T": "m", "S": "s", "L": "ms", "U": "us", "N": "ns"}
# polars knows zones only by name. Those of Etc have the opposite sign, and the others have had
# their offsets since 1986 or earlier.
_ZONES = {f"{hours:+03}:00": f"Etc/GMT{-hours:+}" for hours in range(-12, 15) if hours} | {
    "-09:30": "Pacific/Marquesas",
    "+04:30": "Asia/Kabul",
    "+05:30": "Asia/Kolkata",
    "+05:45": "Asia/Kathmandu",
    "+06:30": "Asia/Yangon",
    "+09:30": "Australia/Darwin",
}


def open_parquet(file: Path, options: ReadOptions) -> RawTable:
    """Read a file's names now, and its rows when they are asked for."""
    options.refuse("Parquet")
    with _opened(file) as reader:
        names = distinct_names(reader.schema_arrow.names, options)
    return RawTable(names, lambda: numbered(_frames(file, names), names), is_typed=True)


def _frames(file: Path, names: list[str]) -> Iterator[pl.DataFrame]:
    with _opened(file) as reader:
        n_unread = reader.metadata.num_rows
        empty = reader.schema_arrow.empty_table()
        for batch in reader.iter_batches(BATCH_CELLS // len(names)) if n_unread else [empty]:
            batch.validate(full=True)  # polars trusts what it is given.
            n_unread -= len(batch)
            yield pl.DataFrame(plain_types(pa.table(batch).rename_columns(names)))
    pa.default_memory_pool().release_unused()  # Nothing else can use Arrow's spare buffers.
    if n_unread:
        raise ValueError(DAMAGED)


@contextmanager
def _opened(file: Path) -> Iterator[pq.ParquetFile]:
    with file.open("rb") as stream:
        try:
            yield pq.ParquetFile(stream, **_STREAMED, coerce_int96_timestamp_unit="us")
        except (NotImplementedError, pl.exceptions.PanicException) as error:
            raise ValueError("A column's type cannot be read. Save it as text.") from error
        except (pa.ArrowException, pl.exceptions.PolarsError, OSError, UnicodeError) as error:
            raise ValueError(DAMAGED) from error


def plain_types(table: pa.Table) -> pa.Table:
    """Replace the types that polars lacks: periods, other extensions and zones such as +05:30."""
    for at, field in enumerate(table.schema):
        column = table.column(at)
        # An extension is a type if its package has been imported, and else a note on the field.
        about = (field.metadata or {}).get(b"ARROW:extension:metadata")
        if isinstance(field.type, pa.BaseExtensionType):
            is_known = isinstance(field.type, pa.ExtensionType)
            about = field.type.__arrow_ext_serialize__() if is_known else b""
            column = column.cast(field.type.storage_type)
        if about and about.startswith(b'{"freq"'):
            column = _period_starts(column, json.loads(about)["freq"])
        elif pa.types.is_timestamp(field.type) and re.match("[-+]", field.type.tz or ""):
            column = column.cast(pa.timestamp(field.type.unit, _ZONES.get(field.type.tz, "UTC")))
        elif about is None:
            continue
        table = table.set_column(at, field.name, column)
    return table


def _period_starts(ordinals: pa.ChunkedArray, frequency: str) -> pa.Array:
    """Return the first instant of each period of pandas, which counts them from 1970."""
    counts = ordinals.fill_null(0).to_numpy()
    unit, _, end = frequency.lstrip("0123456789").partition("-")
    if unit in ("Y", "A", "Q"):
        months = counts * (3 if unit == "Q" else 12) + _MONTHS.index(end) - 11
        starts = months.astype("datetime64[M]")
    elif unit == "W":
        starts = (counts * 7 + _WEEKDAYS.index(end) - 10).astype("datetime64[D]")
    elif unit == "B":
        starts = np.busday_offset(np.datetime64("1970-01-01"), counts)
    else:
        starts = counts.astype(f"datetime64[{_UNITS.get(unit, unit)}]")
    stored = "D" if unit in "YAQMWBD" else "ns" if unit in ("ns", "N") else "us"
    return pa.array(starts.astype(f"datetime64[{stored}]"), mask=ordinals.is_null().to_numpy())
