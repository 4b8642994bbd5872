"""Read Parquet. Arrow does it, as it reads in batches and reports damage as an error."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from covey.data.files.layout import BATCH_CELLS, RawRows, numbered
from covey.data.files.names import distinct_names
from covey.data.files.options import ReadOptions

DAMAGED = "The Parquet file is cut short or damaged. Copy or export it again."
_STREAMED = {"buffer_size": 1 << 20, "pre_buffer": False, "page_checksum_verification": True}
_MONTHS = ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"]
_WEEKDAYS = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"]
# The frequencies of pandas, in their present and former spellings, as units of NumPy.
_UNITS = {"H": "h", "min": "m", "T": "m", "S": "s", "L": "ms", "U": "us", "N": "ns"}


class ParquetFile:
    """A Parquet file."""

    def __init__(self, file: Path, options: ReadOptions) -> None:
        options.refuse("Parquet", "sheet", "encoding", "separator", "header_line", "ragged")
        self._file = file
        self.names = list(distinct_names(dict(enumerate(self._stored_names())), options).values())

    def batches(self) -> Iterator[RawRows]:
        """Yield the rows; at least one batch, which may be empty."""
        return numbered(self._frames(), self.names)

    def _stored_names(self) -> list[str]:
        with self._opened() as reader:
            return reader.schema_arrow.names

    def _frames(self) -> Iterator[pl.DataFrame]:
        n_rows = 0
        with self._opened() as reader:
            batches = [reader.schema_arrow.empty_table()]
            if reader.metadata.num_rows:
                batches = reader.iter_batches(BATCH_CELLS // len(self.names))
            for batch in batches:
                batch.validate(full=True)  # polars trusts what it is given.
                n_rows += len(batch)
                yield pl.DataFrame(plain_types(pa.table(batch).rename_columns(self.names)))
            if n_rows != reader.metadata.num_rows:
                raise ValueError(DAMAGED)

    @contextmanager
    def _opened(self) -> Iterator[pq.ParquetFile]:
        with self._file.open("rb") as file:
            try:
                yield pq.ParquetFile(file, **_STREAMED, coerce_int96_timestamp_unit="us")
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
        elif pa.types.is_timestamp(field.type) and re.match(r"[-+](?!0\d:00)", field.type.tz or ""):
            column = column.cast(pa.timestamp(field.type.unit, "UTC"))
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
