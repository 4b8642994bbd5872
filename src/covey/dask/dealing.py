"""Deal rows at random among parts, and bring each part's rows together on one worker."""

import pickle
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import dask.dataframe as dd
import numpy as np
import pandas as pd

from covey.data.cells import as_categories, read_cells

# Given a partition and its number, it returns a piece for each part.
Cutter = Callable[[Any, int], list[Any]]


def group_keys(groups: pd.Series) -> np.ndarray:
    """Return a 64-bit hash of each row's group, which does not depend on the column's type."""
    cells = as_categories(read_cells(groups))
    if cells.missing().any():
        raise ValueError(
            f"The groups, {groups.name!r}, are missing in some rows; drop those or fill them in."
        )
    return pd.util.hash_array(np.array(list(map(str, cells.levels)), object))[cells.values]


def split(rows: Any, parts: np.ndarray, n_parts: int) -> list[Any]:
    """Return each part's rows of a pandas frame or series, in their order."""
    parts = parts.astype(np.intp)
    ends = np.cumsum(np.bincount(parts, minlength=n_parts)).tolist()
    ordered = rows.take(np.argsort(parts, kind="stable"))
    return [ordered.iloc[start:end] for start, end in pairwise([0, *ends])]


def deal(frame: dd.DataFrame, cut: Cutter, n_parts: int) -> list[Any]:
    """Cut every partition, and return each part as a delayed parcel for `unpack`.

    The pieces travel as bytes through Dask's own shuffle. It passes them by way of the workers'
    disks, starts again if a worker is lost, and needs no task for each piece.
    """
    meta = _parcel([], 0)
    packed = frame.map_partitions(_pack, cut, meta=meta, clear_divisions=True)
    divisions = [*range(n_parts), n_parts]
    return list(packed.set_index("part", divisions=divisions).to_delayed())


def unpack(parcel: pd.DataFrame) -> list[Any]:
    """Return a part's pieces in the order of the partitions, whichever arrived first."""
    return [pickle.loads(piece) for piece in parcel.sort_values("partition")["piece"]]


def _pack(partition: Any, cut: Cutter, partition_info: Any = None) -> pd.DataFrame:
    number = partition_info["number"]
    return _parcel(cut(partition, number), number)


def _parcel(pieces: list[Any], number: int) -> pd.DataFrame:
    packed = pd.Series([pickle.dumps(piece, protocol=5) for piece in pieces], dtype=object)
    return pd.DataFrame({"part": np.arange(len(pieces)), "partition": number, "piece": packed})
