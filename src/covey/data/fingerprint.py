"""Hashes of rows, by which a model tells its training table from new rows.

A hash depends on a row's values alone: not on its place, its container or a schema. Numbers are
rounded to float32 first, so that a table is still known after a change of precision.
"""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import bdtrc

from covey import _kernel
from covey.data.cells import read_cells
from covey.data.columns import to_floats
from covey.data.containers import as_table, iter_columns, shape_of
from covey.data.features import Features
from covey.data.matrices import as_matrix
from covey.data.training import TrainingData

_MOST_KEPT = 2048
_BY_CHANCE = 0.01
_LARGEST = 2**32 - 1
_TICKS_A_SECOND = {"us": 1e6, "ns": 1e9}


@dataclass(frozen=True, eq=False, repr=False)
class Fingerprint:
    """What is kept of a training table: enough to recognise it, and too little to read it.

    Attributes
    ----------
    n_rows : int
        The number of rows.
    digest : int or None
        The sum of their hashes; None after a warm start on other rows.
    order : int
        The CRC-32 of their hashes, in their order.
    sample : ndarray of uint32
        The upper halves of the hashes, as far as they do not exceed ``limit``. The hash itself thus
        picks the sample, and it is known of any row whether it would be in it.
    limit : int
        The greatest that could be in the sample.
    repeat_share : float
        The share of the rows that equal another. So many new rows will equal one by chance.
    roles : tuple of str
        Which of "sample_weight", "groups" and "time" the fit was given.
    """

    n_rows: int
    digest: int | None
    order: int
    sample: np.ndarray
    limit: int
    repeat_share: float
    roles: tuple[str, ...]

    @classmethod
    def of(cls, hashes: np.ndarray, roles: tuple[str, ...], earlier: Self | None = None) -> Self:
        """Summarise a table's hashes, and those of the ``earlier`` fit that a warm start keeps."""
        ordered = np.sort(hashes)
        is_first = np.r_[True, ordered[1:] != ordered[:-1], True]
        repeat_share = 1 - float(np.mean(is_first[:-1] & is_first[1:]))
        sample = _upper_half(ordered[is_first[:-1]][: _MOST_KEPT + 1])
        limit = _LARGEST
        digest: int | None = int(hashes.sum())
        if earlier is not None and earlier.digest != digest:
            sample = np.union1d(sample, earlier.sample)
            limit = earlier.limit
            digest = None
        if len(sample) > _MOST_KEPT:
            limit = min(limit, int(sample[_MOST_KEPT - 1]))
        sample = sample[sample <= limit]
        return cls(len(hashes), digest, _order(hashes), sample, limit, repeat_share, roles)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Return the fingerprint of tables put end to end. Its ``repeat_share`` is an estimate."""
        limit = min(part.limit for part in parts)
        halves = np.concatenate([part.sample for part in parts])
        sample, counts = np.unique(halves[halves <= limit], return_counts=True)
        if len(sample) > _MOST_KEPT:
            limit = int(sample[_MOST_KEPT - 1])
        lengths = [part.n_rows for part in parts]
        within = np.average([part.repeat_share for part in parts], weights=lengths)
        across = counts[counts > 1].sum() / counts.sum()
        repeat_share = float(1 - (1 - within) * (1 - across))
        digest = sum(part.digest or 0 for part in parts) % 2**64
        order = 0
        for part in parts:  # A CRC is affine in its starting value, whatever the bytes.
            zeros = bytes(8 * part.n_rows)
            order = zlib.crc32(zeros, order) ^ zlib.crc32(zeros) ^ part.order
        roles = parts[0].roles
        return cls(sum(lengths), digest, order, sample[:_MOST_KEPT], limit, repeat_share, roles)

    def is_of(self, hashes: np.ndarray) -> bool:
        """Tell whether these are the training rows, in any order."""
        return (len(hashes), int(hashes.sum())) == (self.n_rows, self.digest)

    def in_order(self, hashes: np.ndarray) -> bool:
        """Tell whether these are the training rows, in the order of the fit."""
        return self.is_of(hashes) and _order(hashes) == self.order

    def overlaps(self, hashes: np.ndarray) -> bool:
        """Tell whether more of these rows equal a training row than chance explains."""
        n_checked, n_found = map(np.count_nonzero, self.look_up(hashes))
        chance = min(1, self.repeat_share + len(self.sample) / (self.limit + 1))
        return bool(n_found and bdtrc(n_found - 1, n_checked, chance) < _BY_CHANCE)

    def look_up(self, hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return masks of the rows that can be checked, and of those that equal a training row."""
        halves = _upper_half(hashes)
        return halves <= self.limit, np.isin(halves, self.sample)

    def __repr__(self) -> str:
        return f"Fingerprint({self.n_rows:,} rows, digest {self.digest})"


def row_hashes(data: TrainingData) -> np.ndarray | None:
    """Return a uint64 for each row and its target; None if ``X`` is not a table of plain values."""
    if len(shape := shape_of(data.X)) != 2:
        return None
    targets = data.y if data.classes is None else _stand_ins(data.classes.tolist())[data.y]
    targets = targets.reshape(data.n_rows, -1)
    factors = _mixed(np.arange(1, 1 + shape[1] + targets.shape[1], dtype=np.uint64)) | np.uint64(1)
    try:
        with np.errstate(over="ignore", invalid="ignore"):
            sums = _sums(targets, factors[shape[1] :]) + _table_sums(data.X, factors[: shape[1]])
    except (TypeError, ValueError, OverflowError):
        return None
    return _mixed(sums)


def _table_sums(X: Any, factors: np.ndarray) -> np.ndarray:
    """Add up each cell's bits times its column's factor. A zero adds nothing, as if sparse."""
    table = as_table(X)
    if (matrix := None if isinstance(table, Features) else as_matrix(table)) is not None:
        return _sums(matrix, factors)
    if isinstance(table, Features) and not isinstance(table.values, tuple):
        return _sums(table.values, factors)
    columns = _encoded_columns(table) if isinstance(table, Features) else _given_columns(table)
    return np.asarray(sum(_bits(c) * f for c, f in zip(columns, factors, strict=True)))


def _sums(matrix: Any, factors: np.ndarray) -> np.ndarray:
    if not sparse.issparse(matrix):
        return _kernel.row_sums(matrix, factors)
    terms = np.r_[np.uint64(0), _bits(matrix.data) * factors[matrix.indices]]
    return np.diff(np.cumsum(terms)[matrix.indptr])


def _given_columns(table: Any) -> Iterator[np.ndarray]:
    for cells in map(read_cells, iter_columns(table)):
        if cells.kind == "category":
            yield np.r_[_stand_ins(cells.levels), np.nan][cells.values]
        elif cells.kind == "datetime":
            yield (cells.values - np.datetime64(0, "s")) / np.timedelta64(1, "s")
        else:
            yield to_floats(cells.values)


def _encoded_columns(features: Features) -> Iterator[np.ndarray]:
    for column, values in zip(features.schema.columns, features.values, strict=True):
        if column.kind == "category":
            yield np.r_[np.nan, _stand_ins(column.categories)][np.maximum(values, -1) + 1]
        else:
            yield to_floats(values) / _TICKS_A_SECOND.get(column.unit or "", 1)


def _stand_ins(levels: Sequence[Any]) -> np.ndarray:
    """Return a number for each category: its own if it spells one, else a hash of its text."""

    def stand_in(level: Any) -> float:
        try:
            return float(level)
        except (TypeError, ValueError):
            return zlib.crc32(str(level).encode(errors="replace"))

    return np.array([stand_in(level) for level in levels], float)


def _bits(values: np.ndarray) -> np.ndarray:
    """Return the bits of each value as a float32, with one zero and one NaN."""
    return _kernel.row_sums(values[:, None], np.ones(1, np.uint64))


def _mixed(words: np.ndarray) -> np.ndarray:
    """Apply SplitMix64's finaliser."""
    words = (words ^ words >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ words >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return words ^ words >> np.uint64(31)


def _order(hashes: np.ndarray) -> int:
    return zlib.crc32(np.ascontiguousarray(hashes, "<u8").data)


def _upper_half(hashes: np.ndarray) -> np.ndarray:
    return (hashes >> np.uint64(32)).astype(np.uint32)
