"""Trees whose splits speak of values, and not of bins."""

from typing import Any, NamedTuple

import numpy as np

from covey.data.cells import LARGEST
from covey.model.tree_set import Tree, TreeSet

_MISSING_GOES_RIGHT = 1
_IS_CATEGORICAL = 2
_CHILD_IS_SPLIT = np.array([4, 8])


class PlainTree(NamedTuple):
    """A tree, whose root is its first split if it has any.

    Attributes
    ----------
    columns : ndarray of shape (splits,)
    tests : list
        For each split, the greatest value that goes left; or a tuple of the categories that do.
    missing_goes_left : ndarray of bool, of shape (splits,)
        Never at a split on categories.
    children : ndarray of shape (splits, 2)
        The number of a later split, or the complement (``~``) of that of a leaf.
    values : ndarray of shape (leaves, outputs)
    covers : ndarray of shape (leaves,)
        The training weight in each leaf.
    """

    columns: np.ndarray
    tests: list[Any]
    missing_goes_left: np.ndarray
    children: np.ndarray
    values: np.ndarray
    covers: np.ndarray

    @property
    def root(self) -> int:
        """The root, numbered as the children are."""
        return 0 if self.tests else ~0


class Forest(NamedTuple):
    """Trees that add up: each to all outputs or, if it has one value, to each output in turn."""

    trees: list[PlainTree]
    n_outputs: int

    @property
    def take_turns(self) -> bool:
        """Whether each tree adds to just one output."""
        return self.trees[0].values.shape[1] == 1

    def adding_to(self, output: int) -> tuple[list[PlainTree], int]:
        """Return the trees that add to an output, and which of their values they add."""
        return (
            (self.trees[output :: self.n_outputs], 0) if self.take_turns else (self.trees, output)
        )


def plain_trees(trees: TreeSet) -> list[PlainTree]:
    """Replace the bins in some trees by the values at which they end."""
    kinds, n_bins, edges = trees.binning.arrays()
    is_float, is_integer = kinds == 0, kinds == 1
    counts = np.where(is_float | is_integer, np.maximum(n_bins, 2).astype(np.intp) - 2, 0)
    limits = np.where(
        np.repeat(is_float, counts), edges.view(np.float64).astype(object), edges.astype(object)
    )
    ends = np.cumsum(counts)
    limits = np.insert(limits, ends, np.array([LARGEST, np.inf], object)[is_float.astype(int)])
    starts = ends - counts + np.arange(len(counts))
    return [_plain(tree, limits, starts, counts) for tree in trees.trees]


def _plain(tree: Tree, limits: np.ndarray, starts: np.ndarray, counts: np.ndarray) -> PlainTree:
    """A column's ``limits`` begin at its entry of ``starts``: so many edges, and then infinity."""
    arrays = tree.arrays()
    flags, columns = arrays["flags"], arrays["columns"].astype(np.intp)
    bins = arrays["thresholds"].astype(np.intp)
    is_split = (flags[:, None] & _CHILD_IS_SPLIT).ravel() > 0
    children = np.where(is_split, np.cumsum(is_split), -np.cumsum(~is_split)).reshape(-1, 2)
    is_categorical = flags & _IS_CATEGORICAL > 0
    missing_goes_left = flags & _MISSING_GOES_RIGHT == 0
    # With the threshold at bin 0 every number goes right, which no limit could say of -inf.
    is_mirrored = np.where(is_categorical, missing_goes_left, bins == 0)
    children[is_mirrored] = children[is_mirrored, ::-1]
    places = np.where(bins == 0, counts[columns], np.minimum(bins - 1, counts[columns]))
    tests = limits[starts[columns] + places].tolist()
    lists = np.split(arrays["categories"].astype(np.intp) - 1, np.cumsum(bins[is_categorical]))
    for split, codes in zip(np.flatnonzero(is_categorical), lists, strict=False):
        tests[split] = tuple(codes.tolist())
    missing_goes_left ^= is_mirrored
    values = tree.leaf_values()
    return PlainTree(columns, tests, missing_goes_left, children, values, arrays["covers"])
