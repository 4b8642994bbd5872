"""Trees that were grown on some columns of a table, as trees of a table of just those columns."""

import numpy as np

from covey import _kernel
from covey.trees.arrays import _edge_counts
from covey.trees.tree_set import TreeSet


def take_columns(trees: TreeSet, columns: np.ndarray) -> TreeSet:
    """Renumber the trees for the ascending ``columns``, which include all that they split on."""
    kinds, n_bins, edges = trees.binning.arrays()
    each = np.split(edges, np.cumsum(_edge_counts(kinds, n_bins))[:-1])
    own_edges = np.concatenate([each[column] for column in columns])
    binning = _kernel.Binning(kinds[columns], n_bins[columns], own_edges)
    narrow = []
    for tree in trees.trees:
        parts = tree.arrays()
        parts["columns"] = np.searchsorted(columns, parts["columns"]).astype(np.uint32)
        narrow.append(_kernel.Tree(binning, **parts))
    return TreeSet(binning, narrow, trees.n_outputs)
