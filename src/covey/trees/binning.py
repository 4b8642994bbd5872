"""A training table as the numbers of its values' bins."""

from collections.abc import Iterable, Mapping
from itertools import cycle
from typing import NamedTuple, Self

import numpy as np

from covey import _kernel
from covey._parallel import kernel_pool
from covey.data.features import Features
from covey.data.schema import Schema
from covey.model.tree_set import Tree, TreeSet, raw_table

MAX_BINS = 65_535
_NARROW_BINS = 256

Bins = tuple[np.ndarray, np.ndarray]
"""As (columns, rows): those of the columns whose bins fit a byte, and those of the others."""


class BinnedFeatures(Features):
    """A table of which only the bins are left. But for a few columns, its values read as zeros."""

    __slots__ = ("n_nonzero", "table")

    def __init__(
        self,
        schema: Schema,
        table: _kernel.BinnedTable,
        kept: Mapping[int, np.ndarray],
        n_nonzero: int,
    ) -> None:
        zeros = np.broadcast_to(0.0, table.n_rows)
        super().__init__(schema, tuple(kept.get(index, zeros) for index in range(schema.n_columns)))
        self.table = table
        self.n_nonzero = n_nonzero

    def count_nonzero(self) -> int:
        """Count the cells that were not zero."""
        return self.n_nonzero


class Edges(NamedTuple):
    """The bins of a table that is never in one place, as arrays that can travel."""

    arrays: tuple[np.ndarray, np.ndarray, np.ndarray]
    nonzero_share: list[float]

    @classmethod
    def find(
        cls, sample: Features, max_bins: int, tallies: Mapping[int, tuple[np.ndarray, np.ndarray]]
    ) -> Self:
        """Find what `bin_table` would for a booster, from the rows of `_kernel.rows_for_edges`.

        ``tallies`` has the distinct values and their counts, in the whole table, of at least the
        numeric columns that are constant in those rows.
        """
        counted = {
            column: (_kernel.RawTable.from_columns([values]), counts)
            for column, (values, counts) in tallies.items()
        }
        n_levels = _n_levels(sample.schema)
        binning, shares = _kernel.binning_of_sample(raw_table(sample), n_levels, max_bins, counted)
        return cls(binning.arrays(), shares)

    def bins_of(self, features: Features) -> Bins:
        """Return the bins of some rows."""
        n_rows, n_columns = features.shape
        n_wide = np.count_nonzero(self.arrays[1] > _NARROW_BINS)
        narrow = np.empty((n_columns - n_wide, n_rows), np.uint8)
        wide = np.empty((n_wide, n_rows), np.uint16)
        _kernel.write_bins(_kernel.Binning(*self.arrays), raw_table(features), narrow, wide)
        return narrow, wide

    def joined(self, pieces: list[Bins]) -> _kernel.BinnedTable:
        """Put the bins of some rows end to end, in a table for `_kernel.finish_table`."""
        n_rows = sum(narrow.shape[1] for narrow, _ in pieces)
        table = _kernel.empty_table(_kernel.Binning(*self.arrays), n_rows, self.nonzero_share)
        for narrow, wide in pieces:
            _kernel.append_bins(table, narrow, wide)
        return table


def bin_table(
    features: Features,
    max_bins: int,
    n_threads: int,
    *,
    binning: _kernel.Binning | None = None,
    for_gradients: bool = False,
    bundle: bool = False,
) -> _kernel.BinnedTable:
    """Replace each value by the number of its bin.

    A numeric column gets at most ``max_bins`` bins of about equal counts, unless ``binning``
    gives the bins. Each category is a bin. ``for_gradients`` also prepares what boosting needs of
    sparse columns, and ``bundle`` lets those that exclude each other share their storage.
    """
    if isinstance(features, BinnedFeatures):
        return features.table
    n_levels = _n_levels(features.schema)
    with kernel_pool(n_threads) as pool:
        return _kernel.BinnedTable(
            raw_table(features), n_levels, max_bins, for_gradients, bundle, binning, pool
        )


def add_trees(raw: np.ndarray, trees: TreeSet, features: Features, n_threads: int) -> None:
    """Add a booster's trees to the raw scores of a table, which have the shape (scores, rows)."""
    if not isinstance(features, BinnedFeatures):
        by_row = raw.T.copy()
        trees.add_to(by_row, features, n_threads)
        raw[:] = by_row.T
        return
    with kernel_pool(n_threads) as pool:
        add_rounds(raw, trees.trees, features.table, pool)


def add_rounds(
    raw: np.ndarray, trees: Iterable[Tree], table: _kernel.BinnedTable, pool: _kernel.Pool
) -> None:
    """Add whole rounds, of a tree for each score, to the raw scores of a binned table."""
    for tree, scores in zip(trees, cycle(raw)):
        _kernel.add_tree(tree, table, scores, pool)


def _n_levels(schema: Schema) -> np.ndarray:
    return np.where(schema.n_categories > 0, schema.n_categories, -1)
