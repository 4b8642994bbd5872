"""One set of columns and types for Parquet files that were written at different times."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa

from covey.data.files.names import name_key, quote_all
from covey.data.files.parquet import plain_types
from covey.data.warnings import warn

# The names under which pandas and Dask write an index that has none.
_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")


def agree(folder: str, files: Mapping[Path, Any]) -> tuple[pa.Schema, dict[Path, dict[str, str]]]:
    """Return the folder's schema, and for each file its own names for the columns with values."""
    spellings: dict[str, list[str]] = {}
    fields = {path: _fields(file.physical_schema, spellings) for path, file in files.items()}
    types: dict[str, dict[pa.DataType, None]] = {}
    for own in fields.values():
        for name, field in own.items():
            types.setdefault(name, {})[_plain(field.type)] = None
    _warn_of_absent(list(types), fields)
    for name in [name for name, found in types.items() if len(found) > 1]:
        # pandas gives a column without values any type, most often float.
        having = [path for path in files if name in fields[path]]
        blank = [path for path in having if _is_blank(files[path], fields[path][name].name)]
        for path in blank[len(blank) == len(having) :]:
            del fields[path][name]
        types[name] = {_plain(own[name].type): None for own in fields.values() if name in own}
    schema = pa.schema(_common(folder, name, list(found)) for name, found in types.items())
    return schema, {path: {n: f.name for n, f in own.items()} for path, own in fields.items()}


def _fields(schema: pa.Schema, spellings: dict[str, list[str]]) -> dict[str, pa.Field]:
    """Return a file's fields under the names that earlier files had for them, and note new ones."""
    fields = {}
    own = set(schema.names)
    plain = plain_types(schema.empty_table()).schema
    for field in (field for field in plain if not _INDEX.fullmatch(field.name)):
        alike = spellings.setdefault(name_key(field.name), [])
        free = [name for name in alike if name not in own and name not in fields]
        if field.name not in alike and not free:
            alike.append(field.name)
        fields[field.name if field.name in alike else free[0]] = field
    return fields


def _warn_of_absent(names: list[str], fields: Mapping[Path, Mapping[str, pa.Field]]) -> None:
    if short := [path for path, own in fields.items() if len(own) < len(names)]:
        absent = [name for name in names if any(name not in fields[path] for path in short)]
        warn(
            f"{len(short):,} of {len(fields):,} files, such as {short[0]}, lack columns that the "
            f"others have: {quote_all(absent)}. Their values count as missing there."
        )


def _is_blank(file: Any, name: str) -> bool:
    """Say whether the footer counts a null for every row of the column."""
    footer = file.metadata
    paths = [column.path for column in footer.schema]
    if name not in paths:
        return False
    groups = map(footer.row_group, range(footer.num_row_groups))
    counts = (group.column(paths.index(name)).statistics for group in groups)
    return sum((one and one.null_count) or 0 for one in counts) == footer.num_rows


def _plain(kind: pa.DataType) -> pa.DataType:
    """Leave out how the values are stored."""
    if pa.types.is_dictionary(kind):
        return _plain(kind.value_type)
    return pa.large_string() if pa.types.is_string_view(kind) else kind


def _common(folder: str, name: str, kinds: list[pa.DataType]) -> pa.Field:
    if len({kind.tz for kind in kinds if getattr(kind, "tz", None)}) > 1:
        kinds = [pa.timestamp(k.unit, "UTC") if getattr(k, "tz", None) else k for k in kinds]
    try:
        each = [pa.schema({name: kind}) for kind in kinds]
        return pa.unify_schemas(each, promote_options="permissive").field(0)
    except pa.ArrowException as error:
        raise ValueError(
            f"The files in {folder} disagree. {error}. Write each column with one type."
        ) from None
