"""Fitted trees that share their bins, and predict together."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from covey import _kernel
from covey.data.features import Features
from covey.model import tree_arrays

Tree = _kernel.Tree


class TreeSet:
    """An unchanging sequence of trees whose values add up.

    Each tree adds to all outputs; or, if the trees have one output and the set has several, tree
    ``i`` adds to output ``i % n_outputs``. A slice of the set shares its trees.
    """

    def __init__(self, binning: _kernel.Binning, trees: Iterable[Tree], n_outputs: int) -> None:
        self.binning = binning
        self.trees = tuple(trees)
        self.n_outputs = n_outputs
        self._compiled = _kernel.TreeSet(binning, self.trees, n_outputs)
        self._layers: dict[bytes, _kernel.Layer] = {}

    def __len__(self) -> int:
        return len(self.trees)

    def __getitem__(self, part: slice) -> "TreeSet":
        return self.with_trees(self.trees[part])

    def __repr__(self) -> str:
        return f"TreeSet({len(self)} trees, {sum(tree.n_leaves for tree in self.trees)} leaves)"

    def __reduce__(self) -> tuple[Any, ...]:
        return TreeSet.from_arrays, (self.to_arrays(),)

    def __deepcopy__(self, memo: dict[int, Any]) -> "TreeSet":
        return self

    def with_trees(self, trees: Iterable[Tree]) -> "TreeSet":
        """Return a set of other trees on the same bins."""
        return TreeSet(self.binning, trees, self.n_outputs)

    def take_columns(self, columns: np.ndarray) -> "TreeSet":
        """Return the set for a table of just these ascending columns, all that it splits on."""
        return TreeSet(*tree_arrays.take_columns(self.binning, self.trees, columns), self.n_outputs)

    def predict(self, features: Features, n_threads: int) -> np.ndarray:
        """Return the sum of the trees' values, of shape (rows, outputs)."""
        sums = np.zeros((features.n_rows, self.n_outputs))
        self._compiled.predict(raw_table(features), sums, n_threads)
        return sums

    def add_to(self, sums: np.ndarray, features: Features, n_threads: int) -> None:
        """Add the trees' values to ``sums``, one tree after another."""
        self._compiled.predict(raw_table(features), sums, n_threads)

    def layer(self, start: np.ndarray | None) -> _kernel.Layer:
        """Return what does the same for one row, from ``start`` or from zeros."""
        start = np.zeros(self.n_outputs) if start is None else start
        # Each root of a model asks, and the layer may be as large as the trees.
        if (key := start.tobytes()) not in self._layers:
            self._layers[key] = _kernel.Layer.trees(self._compiled, start)
        return self._layers[key]

    def add_row_to(self, sums: np.ndarray, row: np.ndarray) -> bool:
        """Add the values for one complete row of floats. For any other array, return False."""
        return self._compiled.predict_complete_row(row, sums)

    def apply(self, features: Features, n_threads: int) -> np.ndarray:
        """Return each row's leaf in each tree, as a row of that tree's ``leaf_values()``."""
        leaves = np.empty((features.n_rows, len(self)), np.int32)
        self._compiled.apply(raw_table(features), leaves, n_threads)
        return leaves

    def shapley_values(
        self, features: Features, sources: np.ndarray, n_sources: int, n_threads: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the expected sums, and what each source adds as (rows, sources, outputs).

        ``sources`` gives for each column the one that it was made from.
        """
        return self._share_out(_kernel.shapley_values, features, sources, n_sources, n_threads)

    def path_values(
        self, features: Features, sources: np.ndarray, n_sources: int, n_threads: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Estimate `shapley_values` from each row's own path through each tree."""
        return self._share_out(_kernel.path_values, features, sources, n_sources, n_threads)

    def _share_out(
        self, method: Any, features: Features, sources: np.ndarray, n_sources: int, n_threads: int
    ) -> tuple[np.ndarray, np.ndarray]:
        base = np.zeros(self.n_outputs)
        values = np.empty((features.n_rows, n_sources, self.n_outputs))
        table = raw_table(features)
        sources = sources.astype(np.uint32)
        method(self._compiled, table, sources, base, values, n_threads)
        return base, values

    def importances(self, tree_weights: np.ndarray | None = None) -> np.ndarray:
        """Return each column's share of the splits' gain.

        With ``tree_weights``, it is the weighted mean of the shares within each tree.
        """
        totals = np.zeros(self.binning.n_columns)
        for index, tree in enumerate(self.trees):
            columns, gains = tree.column_gains()
            if tree_weights is not None and gains.any():
                gains = gains * (tree_weights[index] / gains.sum())
            totals[columns] += gains
        return totals / totals.sum() if totals.any() else totals

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Return the bins and trees as the flat arrays of the model file."""
        return tree_arrays.flatten(self.binning, self.trees, self.n_outputs)

    @staticmethod
    def from_arrays(flat: Mapping[str, np.ndarray]) -> "TreeSet":
        """Rebuild a set. Raise ValueError unless every index in the arrays is sound."""
        return TreeSet(*tree_arrays.rebuild(flat))


def raw_table(features: Features) -> _kernel.RawTable:
    """Let the kernel read the values in place."""
    values = features.values
    if isinstance(values, np.ndarray):
        return _kernel.RawTable.from_matrix(values)
    if isinstance(values, tuple):
        return _kernel.RawTable.from_columns([np.require(v, requirements="A") for v in values])
    return _kernel.RawTable.from_sparse(values.indptr, values.indices, values.data, values.shape[1])
