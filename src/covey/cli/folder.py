"""A folder of Parquet files, in pieces that a worker reads as the command line reads any file."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds

from covey.data.files.options import ReadOptions
from covey.data.files.reader import TableFile
from covey.data.files.typed_formats import ParquetFile

_PIECE_BYTES = 1 << 25
# The names under which pandas and Dask write an index that has none.
_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")


@dataclass(frozen=True, eq=False)
class Piece:
    """Some row groups of one file, to be read with the whole folder's types; None for no rows."""

    name: str
    fragment: Any
    schema: pa.Schema
    reading: ReadOptions

    def open(self) -> TableFile:
        """Return the piece as an open file."""
        return TableFile(self.name, _PieceFile(self), self.reading)


class _PieceFile(ParquetFile):
    def __init__(self, piece: Piece) -> None:
        self._piece = piece
        super().__init__(Path(piece.name), piece.reading)

    def _scan(self) -> pl.LazyFrame:
        fragment, schema = self._piece.fragment, self._piece.schema
        rows = schema.empty_table() if fragment is None else fragment.to_table(schema=schema)
        return pl.DataFrame(rows).lazy()


def pieces_of(folder: str, reading: ReadOptions) -> tuple[Piece, list[Piece]]:
    """Return a piece with no rows, and all pieces in order. Only the files' footers are read."""
    root = Path(folder).absolute()
    files = sorted(filter(Path.is_file, root.rglob("*") if root.is_dir() else [root]), key=_rank)
    files = [f for f in files if not any(p[0] in "._" for p in f.relative_to(root).parts)]
    if not files:
        raise ValueError(f"There are no files in {folder}. Give a folder of Parquet files.")
    try:
        dataset = ds.dataset(
            list(map(str, files)),
            format="parquet",
            partitioning="hive",
            partition_base_dir=str(root),
        )
        fragments = list(dataset.get_fragments())
        schemas = [dataset.schema, *(fragment.physical_schema for fragment in fragments)]
    except (pa.ArrowException, OSError) as error:
        raise ValueError(
            f"--scheduler needs a folder that holds only whole Parquet files. {error}"
        ) from None
    schema = _agreed(folder, schemas)
    pieces = [
        Piece(str(Path(folder, Path(one.path).relative_to(root))), part, schema, reading)
        for one in fragments
        for part in _split(one)
    ]
    if not pieces:
        raise ValueError(f"The files in {folder} have no rows. Export the table again.")
    return Piece(folder, None, schema, reading), pieces


def _rank(file: Path) -> list[Any]:
    """Put part.2 before part.10."""
    return [int(s) if n % 2 else s for n, s in enumerate(re.split(r"([0-9]+)", str(file)))]


def _agreed(folder: str, schemas: list[pa.Schema]) -> pa.Schema:
    def plain(field: pa.Field) -> pa.Field:
        is_coded = pa.types.is_dictionary(field.type)
        return pa.field(field.name, field.type.value_type if is_coded else field.type)

    each = [pa.schema(plain(f) for f in one if not _INDEX.fullmatch(f.name)) for one in schemas]
    try:
        return pa.unify_schemas(each, promote_options="permissive")
    except pa.ArrowException as error:
        raise ValueError(
            f"The files in {folder} disagree. {error}. Write each column with one type."
        ) from None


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
