"""Single decision trees."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import RegressorMixin, clone
from sklearn.utils import Tags

from covey._parallel import resolve_jobs
from covey.data.directions import read_directions
from covey.data.limits import MAX_ROWS
from covey.data.parameters import NONE, Rule, integer, one_of, real
from covey.model.dates import ReadsDateParts
from covey.model.description import Description
from covey.model.estimator import atomic_fit, require_fitted, set_schema
from covey.model.leaves import Trees
from covey.model.record import FitRecord
from covey.model.shares import ShareClassifier
from covey.model.tree_set import TreeSet
from covey.resampling.seeds import RandomState, resolve_seed
from covey.trees.binning import MAX_BINS
from covey.trees.grower import TreeGrower, columns_per_split
from covey.trees.paths import node_indicator


@dataclass(kw_only=True, eq=False, repr=False)
class DecisionTree(ReadsDateParts):
    """What the classifier and the regressor share. Only a forest's trees read dates' parts."""

    _rules: ClassVar[dict[str, Rule]] = {
        "splitter": one_of("best", "random"),
        "max_depth": integer(1, MAX_ROWS) | NONE,
        "min_samples_split": integer(2, MAX_ROWS)
        | Rule("a fraction in (0, 1]", lambda value: isinstance(value, float) and 0 < value <= 1),
        "min_samples_leaf": integer(1, MAX_ROWS) | real(0, 1, "neither"),
        "min_weight_fraction_leaf": real(0, 0.5),
        "max_features": integer(1, MAX_ROWS) | real(0, 1, "right") | one_of("sqrt", "log2", None),
        "max_leaf_nodes": integer(2, MAX_ROWS) | NONE,
        "min_impurity_decrease": real(0),
        "ccp_alpha": real(0),
        "max_bins": integer(2, MAX_BINS) | one_of("auto", None),
    }

    criterion: str
    splitter: str = "best"
    max_depth: int | None = None
    min_samples_split: float = 2
    min_samples_leaf: float = 1
    min_weight_fraction_leaf: float = 0.0
    max_features: float | str | None = None
    random_state: RandomState = None
    max_leaf_nodes: int | None = None
    min_impurity_decrease: float = 0.0
    ccp_alpha: float = 0.0
    max_bins: int | str | None = None
    categorical_features: Any = "from_dtype"
    monotonic_cst: Any = None

    @atomic_fit
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the tree.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
            An array, a data frame or a sparse matrix.
        y : array-like of shape (n_rows,)
            The target. For regression it may have several columns.
        sample_weight : array-like of shape (n_rows,), optional
            Relative weights. Rows of weight zero are dropped.

        Returns
        -------
        self
        """
        data = self._prepare(X, y, sample_weight, class_weight=getattr(self, "class_weight", None))
        grower = TreeGrower(self, data, resolve_jobs(None))
        tree = grower.grow(data.weights, resolve_seed(self.random_state))
        self.trees_ = grower.tree_set([tree])
        self.max_features_ = columns_per_split(self.max_features, len(grower.informative))
        self.params_ = {"max_bins": grower.max_bins}
        return self

    def _describe(self) -> Description:
        return self._described_by("tree", Trees(self.trees_, is_narrow=self.max_features == "sqrt"))

    def apply(self, X: Any) -> np.ndarray:
        """Find the leaf that each row ends in.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
            New rows.

        Returns
        -------
        ndarray of shape (n_rows,)
            Leaves are numbered from 0, level by level.
        """
        features = self._derive(self._read(X))
        return self.trees_.apply(features, resolve_jobs(None))[:, 0]

    def decision_path(self, X: Any) -> sparse.csr_matrix:
        """Find the nodes that each row passes, from the root to its leaf.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
            New rows.

        Returns
        -------
        sparse matrix of shape (n_rows, n_nodes)
            1 where a row passes a node. Splits and leaves are numbered together, level by level
            from the root's 0, so a leaf has another number here than in `apply`.
        """
        leaves = self.apply(X)
        return node_indicator(self.trees_.trees[0], leaves)

    def get_depth(self) -> int:
        """Return the greatest number of splits between the root and a leaf."""
        require_fitted(self)
        return self.trees_.trees[0].depth

    def get_n_leaves(self) -> int:
        """Return the number of leaves."""
        require_fitted(self)
        return self.trees_.trees[0].n_leaves

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of the decrease in impurity, which favours many-valued columns."""
        require_fitted(self)
        return np.bincount(self._sources(), self.trees_.importances())

    @property
    def n_outputs_(self) -> int:
        """The number of columns in the target."""
        require_fitted(self)
        return self.trees_.n_outputs if self._classes is None else 1


_SHARED_DOCS = """splitter : {"best", "random"}, default="best"
        Whether a column offers its best threshold or a random one.
    max_depth : int, optional
        The most splits between the root and a leaf.
    min_samples_split : int or float, default=2
        The fewest rows that a node needs to be split; a float is a share of the table.
    min_samples_leaf : int or float, default=1
        The fewest rows in a leaf; a float is a share of the table.
    min_weight_fraction_leaf : float, default=0.0
        The least share of the total weight in a leaf.
    max_features : int, float, {"sqrt", "log2"} or None, default=None
        How many columns each split draws, of those that are not constant. None means all.
    random_state : int, Generator or None, default=None
        Seeds the order in which columns are tried, and random thresholds.
    max_leaf_nodes : int, optional
        If given, the best splits are made first, up to this many leaves.
    min_impurity_decrease : float, default=0.0
        The least decrease in the tree's weighted impurity that a split must bring.
    ccp_alpha : float, default=0.0
        Subtrees that decrease the impurity by at most this much for each split are pruned.
    max_bins : int, "auto" or None, default=None
        The most bins of a numeric column, between which its thresholds lie. None means 65,535;
        "auto" is the forests' quicker choice.
    categorical_features : "from_dtype", None or array-like, default="from_dtype"
        The columns to split by sets of levels: names, positions or a mask. By default, those that
        hold text or categories.
    monotonic_cst : array-like or dict, optional
        For each column, 1 if the prediction may only rise with it, -1 if only fall, else 0. It is
        for one output, or for two classes the probability of the second.

    Attributes
    ----------
    feature_importances_ : ndarray of shape (n_columns,)
        Each column's share of the decrease in impurity.
    max_features_ : int
        What ``max_features`` came to.
    params_ : dict
        What ``max_bins`` came to.
    """


@dataclass(kw_only=True, eq=False, repr=False)
class DecisionTreeClassifier(ShareClassifier, DecisionTree):
    """A decision tree whose leaves hold the shares of the classes.

    Parameters
    ----------
    criterion : {"gini", "entropy", "log_loss"}, default="gini"
        The impurity that splits decrease. The last two are the same.
    class_weight : dict, "balanced" or None, default=None
        A factor for the weights in each class.
    """

    __doc__ = (__doc__ or "") + _SHARED_DOCS
    _rules: ClassVar[dict[str, Rule]] = {"criterion": one_of("gini", "entropy", "log_loss")}

    criterion: str = "gini"
    class_weight: dict[Any, float] | str | None = None

    @property
    def n_classes_(self) -> int:
        """The number of classes."""
        require_fitted(self)
        return len(self.classes_)


@dataclass(kw_only=True, eq=False, repr=False)
class DecisionTreeRegressor(RegressorMixin, DecisionTree):
    """A decision tree whose leaves hold the mean of one or several outputs.

    Parameters
    ----------
    criterion : {"squared_error", "friedman_mse", "poisson"}, default="squared_error"
        The impurity that splits decrease. The first two choose the same splits.
    """

    __doc__ = (__doc__ or "") + _SHARED_DOCS
    _rules: ClassVar[dict[str, Rule]] = {
        "criterion": one_of("squared_error", "friedman_mse", "poisson")
    }

    criterion: str = "squared_error"

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def predict(self, X: Any) -> np.ndarray:
        """Return the mean of each row's leaf, with a column for each of several outputs."""
        return self._description.predict(X)


def tree_estimator(
    template: DecisionTree, trees: TreeSet, ensemble: FitRecord, columns: np.ndarray | None = None
) -> DecisionTree:
    """Return a fitted copy of ``template``, whose tree an ensemble grew on ``columns``."""
    member = clone(template)
    schema = ensemble.schema
    assert schema is not None
    if columns is not None:
        directions = read_directions(template.monotonic_cst, schema)
        member.monotonic_cst = None if directions is None else directions[columns]
        trees = trees.take_columns(columns)
        schema = schema.take_columns(columns)
    set_schema(member, schema)
    if ensemble.classes is not None:
        member.classes_ = ensemble.classes
    if ensemble.dated_columns:
        member.dated_columns_ = ensemble.dated_columns
    member.trees_ = trees
    member.params_ = {"max_bins": ensemble.params["max_bins"]}
    varies = trees.binning.arrays()[1] > 2  # the first bin is for missing values
    varies[list(schema.incomplete - schema.empty)] = True
    member.max_features_ = columns_per_split(template.max_features, int(varies.sum()))
    return member
