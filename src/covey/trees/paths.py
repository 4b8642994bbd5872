"""The nodes that rows pass on their way to a leaf."""

import numpy as np
from scipy import sparse

from covey.model.tree_set import Tree

_CHILD_IS_SPLIT = np.array([4, 8])  # a split's flags for its left and its right child


def node_indicator(tree: Tree, leaves: np.ndarray) -> sparse.csr_matrix:
    """Return (rows, nodes), with a 1 at each row's leaf and at every node above it."""
    # Nodes are numbered level by level, so split k has the children 2k + 1 and 2k + 2.
    flags = tree.arrays()["flags"]
    is_split = np.append(len(flags) > 0, flags[:, None] & _CHILD_IS_SPLIT).astype(bool)
    splits = np.flatnonzero(is_split)
    reached, of_row = np.unique(leaves, return_inverse=True)
    paths = [np.arange(len(reached))]
    nodes = [np.flatnonzero(~is_split)[reached]]
    while (below_root := nodes[-1] > 0).any():
        paths.append(paths[-1][below_root])
        nodes.append(splits[(nodes[-1][below_root] - 1) // 2])
    cells = np.concatenate(paths), np.concatenate(nodes)
    shape = len(reached), len(is_split)
    return sparse.csr_matrix((np.ones(len(cells[0]), np.intp), cells), shape)[of_row]
