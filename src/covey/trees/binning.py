"""A training table as the numbers of its values' bins."""

import numpy as np

from covey import _kernel
from covey._parallel import kernel_pool
from covey.data.features import Features
from covey.model.tree_set import raw_table

MAX_BINS = 65_535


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
    n_categories = features.schema.n_categories
    n_levels = np.where(n_categories > 0, n_categories, -1)
    with kernel_pool(n_threads) as pool:
        return _kernel.BinnedTable(
            raw_table(features), n_levels, max_bins, for_gradients, bundle, binning, pool
        )
