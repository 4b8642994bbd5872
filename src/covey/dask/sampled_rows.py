"""An exact fit's second pass over the partitions: the rows that decide the bins."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from covey.dask.layout import Layout
from covey.data.columns import is_missing
from covey.data.features import Features
from covey.data.fingerprint import Fingerprint, row_hashes
from covey.ensembles.boosting.sharded import ShardedFit
from covey.trees.binning import Edges

Tally = tuple[np.ndarray, np.ndarray]  # distinct values, and their counts


class SampledRows(NamedTuple):
    """What consecutive partitions add to the sample, and what must be known of all their rows.

    ``tallies`` has the trees' numeric columns that are constant in each partition's sampled rows.
    """

    columns: list[np.ndarray]
    y: np.ndarray
    tallies: dict[int, Tally]
    fingerprint: Fingerprint | None

    @classmethod
    def of(
        cls,
        partition: pd.DataFrame,
        number: int,
        wanted: np.ndarray,
        layout: Layout,
        fit: ShardedFit,
    ) -> Self:
        """Take the ``wanted`` rows of a partition that is not empty."""
        rows = layout.rows_of(partition, number)
        data = layout.training_data(layout.features(rows), layout.targets(rows))
        for_trees = fit.tree_columns(data)
        numeric = np.flatnonzero(for_trees.schema.n_categories == 0).tolist()
        tallies = {
            index: np.unique(column, return_counts=True)
            for index in numeric
            if _is_constant((column := for_trees.column(index))[wanted])
        }
        columns = [data.features.column(index)[wanted] for index in range(layout.schema.n_columns)]
        hashes = row_hashes(layout.training_data(rows[layout.roles.features], data.y))
        roles = () if layout.roles.sample_weight is None else ("sample_weight",)
        fingerprint = None if hashes is None else Fingerprint.of(hashes, roles)
        return cls(columns, data.y[wanted], tallies, fingerprint)

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        """Put partitions end to end."""
        columns, y, tallies, fingerprints = zip(*parts, strict=True)
        in_all = set(tallies[0]).intersection(*tallies)
        return cls(
            list(map(np.concatenate, zip(*columns, strict=True))),
            np.concatenate(y),
            {index: _added([each[index] for each in tallies]) for index in in_all},
            None if None in fingerprints else Fingerprint.joined(fingerprints),
        )

    def features(self, layout: Layout) -> Features:
        """Return the sampled rows."""
        return Features(layout.schema, tuple(self.columns))

    def edges(self, layout: Layout, fit: ShardedFit) -> tuple[Edges, bool]:
        """Return the bins of the whole table, and whether its sparse columns are to be bundled."""
        sample = layout.training_data(self.features(layout), self.y)
        settings = fit.settings_for_bins(sample)
        edges = Edges.find(fit.tree_columns(sample), settings.max_bins, self.tallies)
        return edges, settings.bundle_features


def _is_constant(values: np.ndarray) -> bool:
    present = values[~is_missing(values)]
    return bool((present == present[:1]).all())


def _added(tallies: list[Tally]) -> Tally:
    values, counts = map(np.concatenate, zip(*tallies, strict=True))
    distinct, codes = np.unique(values, return_inverse=True)
    return distinct, np.bincount(codes, counts).astype(np.int64)
