"""What a worker holds during an exact fit, and how it fits it."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from dask.dataframe.dispatch import concat

from covey import _kernel
from covey._parallel import kernel_pool
from covey.dask.layout import Layout
from covey.data.shard import WHOLE, AllReduce, PartialShard
from covey.data.vectors import as_quantities, relative_weights
from covey.ensembles.boosting.journal import Journal
from covey.ensembles.boosting.sharded import ShardedFit
from covey.trees.binning import BinnedFeatures, Bins, Edges


class BinnedRows(NamedTuple):
    """A partition as its ``bins``, and the values of its exposure and offset."""

    number: int
    bins: Bins
    y: np.ndarray
    weights: np.ndarray | None
    offsets: dict[int, np.ndarray]
    n_nonzero: int


@dataclass(frozen=True, eq=False, repr=False)
class Sharder:
    """Turns partitions into `BinnedRows`, and some of those into a shard."""

    layout: Layout
    fit: ShardedFit
    edges: Edges
    bundle: bool

    def piece(self, partition: pd.DataFrame, number: int) -> BinnedRows:
        """Bin a partition that is not empty. The result keeps no view of it."""
        layout = self.layout
        rows = layout.rows_of(partition, number)
        data = layout.training_data(layout.features(rows), layout.targets(rows).copy())
        for_trees = self.fit.tree_columns(data)
        weights = None if layout.roles.sample_weight is None else layout.roles.weights(rows).copy()
        offsets = {index: data.features.column(index).copy() for index in self.fit.offset_columns}
        bins = self.edges.bins_of(for_trees)
        return BinnedRows(number, bins, data.y, weights, offsets, for_trees.count_nonzero())

    def hold(self, pieces: list[BinnedRows]) -> "BinnedShard":
        """Join some partitions, in their order."""
        return BinnedShard(self, pieces)


class BinnedShard:
    """Some partitions of a table, of which the other shards have the rest."""

    def __init__(self, sharder: Sharder, pieces: list[BinnedRows]) -> None:
        numbers, bins, y, weights, offsets, n_nonzero = zip(*pieces, strict=True)
        self._sharder = sharder
        self._numbers = list(numbers)
        self._y = np.concatenate(y)
        self._weights = None if weights[0] is None else np.concatenate(weights)
        kept = {index: np.concatenate([each[index] for each in offsets]) for index in offsets[0]}
        table = sharder.edges.joined(list(bins))
        self._features = BinnedFeatures(sharder.fit.tree_schema, table, kept, sum(n_nonzero))

    def fit(self, journal: Journal, all_reduce: AllReduce | None) -> Any:
        """Return the booster of the whole table. With no ``all_reduce``, this shard has it all."""
        layout, fit = self._sharder.layout, self._sharder.fit
        shard = (
            WHOLE if all_reduce is None else PartialShard(layout.starts, self._numbers, all_reduce)
        )
        with kernel_pool(fit.n_threads) as pool:
            _kernel.finish_table(self._features.table, shard.in_kernel, self._sharder.bundle, pool)
        if layout.classes is None:
            as_quantities(np.array([shard.min(self._y), shard.max(self._y)]))
        data = layout.training_data(self._features, self._y, relative_weights(self._weights, shard))
        return fit.fit_shard(replace(data, shard=shard), journal)


class WholeTable:
    """All the partitions of a short table, as they came."""

    def __init__(self, layout: Layout, fit: ShardedFit, pieces: list[pd.DataFrame]) -> None:
        self._roles = layout.roles
        self._fit = fit
        self._rows = concat(pieces, ignore_index=True)

    def fit(self, journal: Journal, all_reduce: AllReduce | None) -> Any:
        """Return the booster of the table."""
        roles, rows = self._roles, self._rows
        weights = None if roles.sample_weight is None else roles.weights(rows)
        return self._fit.fit_whole(rows[roles.features], rows[roles.target], weights, journal)
