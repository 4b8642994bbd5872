"""Hands a table to the kernel, as it is or as bin numbers."""

import numpy as np

from covey import _kernel
from covey._parallel import kernel_pool
from covey.data.features import Features

MAX_BINS = 65_535


def raw_table(features: Features) -> _kernel.RawTable:
    """Let the kernel read the values in place."""
    values = features.values
    if isinstance(values, np.ndarray):
        return _kernel.RawTable.from_matrix(values)
    if isinstance(values, tuple):
        return _kernel.RawTable.from_columns([np.require(v, requirements="A") for v in values])
    return _kernel.RawTable.from_sparse(values.indptr, values.indices, values.data, values.shape[1])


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
