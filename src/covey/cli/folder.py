"""A folder of Parquet files, in pieces that a worker reads as the command line reads any file."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds

from covey.data.files.options import ReadOptions
from covey.data.files.reader import TableFile
from covey.data.files.typed_formats import ParquetFile

_PIECE_BYTES = 1 << 25
# The names under which pandas and Dask write an index that has none.
_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")
_NO_VALUE, _WHOLE = "__HIVE_DEFAULT_PARTITION__", r"^(0|-?[1-9][0-9]{0,17})$"


@dataclass(frozen=True, eq=False)
class Piece:
    """Some row groups of one file, to be read with the whole folder's types; None for no rows."""

    name: str
    fragment: Any
    schema: pa.Schema
    keys: pl.DataFrame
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
        keys = (pl.lit(key[0], key.dtype).alias(key.name) for key in self._piece.keys)
        return pl.DataFrame(rows).lazy().with_columns(keys)


def pieces_of(folder: str, reading: ReadOptions) -> tuple[Piece, list[Piece]]:
    """Return a piece with no rows, and all pieces in order. Only the files' footers are read."""
    root = Path(folder).absolute()
    files = sorted(filter(Path.is_file, root.rglob("*") if root.is_dir() else [root]), key=_rank)
    files = [f for f in files if not any(p[0] in "._" for p in f.relative_to(root).parts)]
    if not files:
        raise ValueError(f"There are no files in {folder}. Give a folder of Parquet files.")
    try:
        fragments = list(ds.dataset(list(map(str, files)), format="parquet").get_fragments())
        schemas = [fragment.physical_schema for fragment in fragments]
    except (pa.ArrowException, OSError) as error:
        raise ValueError(
            f"--scheduler needs a folder that holds only whole Parquet files. {error}"
        ) from None
    schema, paths = _agreed(folder, schemas), [file.relative_to(root) for file in files]
    keys = _keys(paths).drop(schema.names, strict=False)
    pieces = [
        Piece(str(folder / path), part, schema, keys[number : number + 1], reading)
        for number, (path, fragment) in enumerate(zip(paths, fragments, strict=True))
        for part in _split(fragment)
    ]
    if not pieces:
        raise ValueError(f"The files in {folder} have no rows. Export the table again.")
    return Piece(folder, None, schema, keys[:1], reading), pieces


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
