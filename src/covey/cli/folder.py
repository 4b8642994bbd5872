"""A folder of Parquet files, in pieces that a worker reads as the command line reads any file."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds

from covey.cli.folder_schema import agree
from covey.data.files.layout import RawTable, numbered
from covey.data.files.names import distinct_names
from covey.data.files.options import ReadOptions
from covey.data.files.parquet import DAMAGED, plain_types
from covey.data.files.reader import TableFile, naming

_PIECE_BYTES = 1 << 25
_LOGS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi"}
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_WHOLE = r"^(0|-?[1-9][0-9]{0,17})$"


@dataclass(frozen=True, eq=False)
class Piece:
    """Some row groups of one file, to be read with the whole folder's types; None for no rows."""

    name: str
    fragment: Any
    schema: pa.Schema
    sources: dict[str, str]
    keys: pl.DataFrame
    reading: ReadOptions

    def open(self) -> TableFile:
        """Return the piece as an open file."""
        with naming(self.name):
            self.reading.refuse("Parquet")
            names = distinct_names([*self.schema.names, *self.keys.columns], self.reading)
        file = RawTable(names, lambda: numbered(self._frames(), names), is_typed=True)
        return TableFile(self.name, file, self.reading)

    def _frames(self) -> Iterator[pl.DataFrame]:
        rows = self.schema.empty_table()
        if self.fragment is not None:
            stored = _read(self.fragment, list(self.sources.values()))
            found = dict(zip(self.sources, stored.columns, strict=True))
            columns = [found.get(name, pa.nulls(len(stored))) for name in self.schema.names]
            rows = pa.table(columns, names=self.schema.names).cast(self.schema)
        keys = (pl.lit(key[0], key.dtype).alias(key.name) for key in self.keys)
        yield pl.DataFrame(rows).with_columns(keys)


def _read(fragment: Any, names: list[str]) -> pa.Table:
    try:
        return plain_types(fragment.to_table(columns=names))
    except (pa.ArrowException, OSError) as error:
        raise ValueError(DAMAGED) from error


def pieces_of(folder: str, reading: ReadOptions) -> tuple[Piece, list[Piece]]:
    """Return a piece with no rows, and all pieces in order. Only the files' footers are read."""
    root = Path(folder).absolute()
    files = sorted(_files_in(root) if root.is_dir() else [root], key=_rank)
    if not files:
        raise ValueError(f"There are no files in {folder}. Give a folder of Parquet files.")
    try:
        fragments = list(ds.dataset(list(map(str, files)), format="parquet").get_fragments())
        for fragment in fragments:
            fragment.ensure_complete_metadata()
    except (pa.ArrowException, OSError) as error:
        raise ValueError(
            f"--scheduler needs a folder that holds only whole Parquet files. {error}"
        ) from None
    filled = {f.relative_to(root): one for f, one in zip(files, fragments, strict=True)}
    filled = {path: fragment for path, fragment in filled.items() if fragment.metadata.num_rows}
    if not filled:
        raise ValueError(f"The files in {folder} have no rows. Export the table again.")
    schema, sources = agree(folder, filled)
    keys = _keys(list(filled)).drop(schema.names, strict=False)
    pieces = [
        Piece(str(folder / path), part, schema, sources[path], keys[number : number + 1], reading)
        for number, (path, fragment) in enumerate(filled.items())
        for part in _split(fragment)
    ]
    return Piece(folder, None, schema, {}, keys[:1], reading), pieces


def _files_in(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Yield the files at any depth, also behind links."""
    if (place := folder.resolve()) in above:
        return
    for path in folder.iterdir():
        if path.name in _LOGS:
            raise ValueError(
                f"{folder} is a {_LOGS[path.name]} table, whose files also hold rows that were "
                "deleted or replaced. Export its current rows as plain Parquet."
            )
        if not path.name.startswith((".", "_")):
            yield from _files_in(path, (*above, place)) if path.is_dir() else [path]


def _keys(paths: list[Path]) -> pl.DataFrame:
    """Return a row for each file, with the columns that folders such as year=2024 give it."""
    pairs = [[part.split("=", 1) for part in path.parent.parts if "=" in part] for path in paths]
    rows = [{unquote(k): unquote(v) for k, v in one if v != _NO_VALUE} for one in pairs]
    names = dict.fromkeys(name for row in rows for name in row)
    texts = (pl.Series(name, [row.get(name) for row in rows]) for name in names)
    return pl.DataFrame([c.cast(int) if c.str.contains(_WHOLE).all() else c for c in texts])


def _rank(file: Path) -> list[Any]:
    """Put part.2 before part.10."""
    return [int(s) if n % 2 else s for n, s in enumerate(re.split(r"([0-9]+)", str(file)))]


def _split(fragment: Any) -> list[Any]:
    """Cut a file into runs of row groups, each just long enough to be worth a task."""
    runs: list[list[int]] = []
    size = _PIECE_BYTES
    for group in filter(lambda group: group.num_rows, fragment.row_groups):
        if size >= _PIECE_BYTES:
            runs.append([])
            size = 0
        runs[-1].append(group.id)
        # Repeated values take hardly any room until they are read.
        size += max(group.total_byte_size, 8 * group.num_rows * fragment.metadata.num_columns)
    return [fragment.subset(row_group_ids=run) for run in runs]
