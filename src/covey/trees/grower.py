"""Grows any number of decision trees on one binned table."""

import math
import numbers
from typing import Any, Protocol

import numpy as np

from covey import _kernel
from covey.data.directions import read_directions
from covey.data.training import TrainingData
from covey.model.tree_set import Tree, TreeSet
from covey.trees.binning import MAX_BINS, bin_table

_CRITERIA = {"log_loss": "entropy", "friedman_mse": "squared_error"}
# A smaller table is binned, or a tree grown on it, sooner than work is handed to a thread.
_CELLS_WORTH_THREADS = 4000


class TreeSettings(Protocol):
    """The parameters of a ``DecisionTree…`` that say how it grows."""

    criterion: str
    splitter: str
    max_depth: int | None
    min_samples_split: float
    min_samples_leaf: float
    min_weight_fraction_leaf: float
    max_features: float | str | None
    max_leaf_nodes: int | None
    min_impurity_decrease: float
    ccp_alpha: float
    max_bins: int | str | None
    monotonic_cst: Any


class TreeGrower:
    """A training table as bins, with the parameters of a ``DecisionTree…``.

    Its methods release the interpreter's lock, and threads may call them at once.

    Parameters
    ----------
    settings : TreeSettings
        The parameters, which have been checked.
    data : TrainingData
        The table and target. Its weights are not read; each tree is given its own.
    n_threads : int
        The most threads to use. The attribute of this name is how many the table repays.
    binning : Binning, optional
        The bins of earlier trees that the new ones are to join.
    """

    def __init__(
        self,
        settings: TreeSettings,
        data: TrainingData,
        n_threads: int,
        binning: _kernel.Binning | None = None,
    ) -> None:
        n_rows, n_columns = data.features.shape
        self.settings = settings
        given = settings.max_bins
        self.max_bins = default_bins(n_rows, n_columns) if isinstance(given, str) else given
        directions = tree_directions(settings, data)
        self._directions = [] if directions is None else directions.tolist()
        self.n_threads = n_threads if n_rows * n_columns >= _CELLS_WORTH_THREADS else 1
        self.table = bin_table(
            data.features, self.max_bins or MAX_BINS, self.n_threads, binning=binning
        )
        self.informative = self.table.informative
        if data.classes is not None:
            self.n_outputs = len(data.classes)
            self._targets: tuple[Any, Any] = np.ascontiguousarray(data.y, np.int32), None
        else:
            values = np.ascontiguousarray(data.y.reshape(n_rows, -1))
            if settings.criterion == "poisson" and (values.min() < 0 or not values.any()):
                raise ValueError("criterion='poisson' needs a y that is not negative, nor all 0.")
            self.n_outputs = values.shape[1]
            self._targets = None, values
        self._limits = _kernel.Limits(
            settings.max_depth,
            settings.max_leaf_nodes,
            _as_rows(settings.min_samples_split, n_rows),
            _as_rows(settings.min_samples_leaf, n_rows),
        )

    def grow(
        self, weights: np.ndarray | None, seed: int, columns: np.ndarray | None = None
    ) -> Tree:
        """Grow a tree on the rows of positive weight, and on the given columns or all."""
        usable = self.informative
        if columns is not None:
            usable = np.intersect1d(usable, columns).astype(np.uint32)
        settings = self.settings
        return _kernel.grow_by_impurity(
            self.table,
            _CRITERIA.get(settings.criterion, settings.criterion),
            self.n_outputs,
            *self._targets,
            np.ones(self.table.n_rows) if weights is None else np.asarray(weights, np.float64),
            usable,
            self._limits,
            columns_per_split=columns_per_split(settings.max_features, len(usable)),
            random_thresholds=settings.splitter == "random",
            min_leaf_weight=settings.min_weight_fraction_leaf,
            min_gain=settings.min_impurity_decrease,
            pruning_cost=settings.ccp_alpha,
            directions=self._directions,
            seed=seed,
        )

    def leaves(self, tree: Tree, rows: np.ndarray | None = None) -> np.ndarray:
        """Return the leaf of each training row, or of the given ascending ones."""
        n_rows = self.table.n_rows
        chosen = np.arange(n_rows, dtype=np.uint32) if rows is None else rows.astype(np.uint32)
        leaves = np.empty(n_rows, np.uint32)
        tree.route(self.table, chosen, leaves, _kernel.Pool(1))
        return leaves if rows is None else leaves[rows]

    def predict_rows(self, tree: Tree, rows: np.ndarray | None = None) -> np.ndarray:
        """Return the tree's values for those rows, of shape (rows, outputs)."""
        return tree.leaf_values().take(self.leaves(tree, rows), axis=0)

    def tree_set(self, trees: list[Tree]) -> TreeSet:
        """Join trees that were grown here, to predict new rows."""
        return TreeSet(self.table.binning, trees, self.n_outputs)


def tree_directions(settings: TreeSettings, data: TrainingData) -> np.ndarray | None:
    """Return what ``monotonic_cst`` asks of each column, if it suits the target."""
    directions = read_directions(settings.monotonic_cst, data.features.schema, data.classes)
    if directions is not None and data.y[0].size > 1:
        raise ValueError(
            f"monotonic_cst needs a target of one column, but y has {data.y[0].size}. Fit a model "
            "for each."
        )
    return directions


def columns_per_split(max_features: float | str | None, n_columns: int) -> int:
    """Resolve ``max_features``, given how many columns are not constant."""
    if isinstance(max_features, numbers.Integral):
        return int(max_features)
    if isinstance(max_features, str):
        return max(1, int({"sqrt": math.sqrt, "log2": math.log2}[max_features](max(1, n_columns))))
    return max(1, int(n_columns * (1 if max_features is None else max_features)))


def default_bins(n_rows: int, n_columns: int) -> int:
    """Choose ``max_bins``: small or narrow tables can afford, and need, finer thresholds.

    A full tree on d columns cuts each of them about ``n_rows ** (1 / d)`` times. The bins should
    be well finer than that, even if only a few of the columns matter.
    """
    if n_rows <= 2047:
        return 2047
    return 255 if n_columns > 12 else 1023 if n_columns > 3 else 8191


def _as_rows(size: float, n_rows: int) -> int:
    return int(size) if isinstance(size, numbers.Integral) else math.ceil(size * n_rows)
