"""Random forests and extremely randomised trees: bags of covey's trees."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.base import clone

from covey._parallel import resolve_jobs
from covey.data.parameters import BOOLEAN, CLASS_WEIGHT, Rule, one_of
from covey.data.training import TrainingData
from covey.ensembles.bagging.averaging import (
    DRAWING_DOCS,
    OUT_OF_BAG_DOCS,
    BagClassifier,
    BagRegressor,
)
from covey.ensembles.bagging.bag import Bag
from covey.members.draws import Draws
from covey.model.dates import DATE_PARTS_DOCS, ReadsDateParts
from covey.model.description import Method
from covey.model.estimator import require_fitted
from covey.resampling.seeds import RandomState
from covey.trees.decision_tree import DecisionTreeClassifier, DecisionTreeRegressor
from covey.trees.grower import tree_directions
from covey.trees.paths import node_indicator

_TREE_PARAMETERS = (
    "criterion",
    "max_depth",
    "min_samples_split",
    "min_samples_leaf",
    "min_weight_fraction_leaf",
    "max_features",
    "max_leaf_nodes",
    "min_impurity_decrease",
    "ccp_alpha",
    "max_bins",
    "categorical_features",
    "monotonic_cst",
)

_DOCS = f"""
    Parameters
    ----------
    n_estimators : int, default=100
        The number of trees.
    criterion : str
        The impurity that splits decrease: "gini" (the default), "entropy" or "log_loss" for a
        classifier; "squared_error" (the default), "friedman_mse" or "poisson" for a regressor.
    max_features : int, float, {{"sqrt", "log2"}} or None
        How many columns each split draws; by default "sqrt" for a classifier, all for a regressor.
    max_depth, min_samples_split, min_samples_leaf, min_weight_fraction_leaf, max_leaf_nodes
        Limits on each tree, as in `DecisionTreeClassifier`. By default trees are grown in full.
    min_impurity_decrease, ccp_alpha, categorical_features
        Also as in `DecisionTreeClassifier`.
    max_bins : int, "auto" or None, default="auto"
        The most bins of a numeric column, between which its thresholds lie. None means 65,535.
    {DATE_PARTS_DOCS}
    monotonic_cst : array-like or dict, optional
        For each column, 1 if the prediction may only rise with it, -1 if only fall, else 0. It is
        for one output, or for two classes the probability of the second. A date that is
        constrained gets no parts.
    class_weight : dict, "balanced", "balanced_subsample" or None, default=None
        For a classifier, a factor for the weights in each class. "balanced_subsample" balances
        each tree's own draw. Out-of-bag scores do not use it.
    {DRAWING_DOCS}
    Attributes
    ----------
    feature_importances_ : ndarray of shape (n_columns,)
        Each column's share of the decrease in impurity, averaged over the trees.
    params_ : dict
        What ``max_bins`` came to, and any ``monotonic_cst`` by the columns' positions.
    {OUT_OF_BAG_DOCS}"""


@dataclass(eq=False, repr=False)
class Forest(Bag, ReadsDateParts):
    """What the four forests share."""

    _method: ClassVar[Method] = "random_forest"
    _tree: ClassVar[type]
    _splitter: ClassVar[str] = "best"
    _rules: ClassVar[dict[str, Rule]] = {"date_parts": BOOLEAN}

    n_estimators: int = 100
    _: KW_ONLY
    criterion: str
    max_depth: int | None = None
    min_samples_split: float = 2
    min_samples_leaf: float = 1
    min_weight_fraction_leaf: float = 0.0
    max_features: float | str | None
    max_leaf_nodes: int | None = None
    min_impurity_decrease: float = 0.0
    ccp_alpha: float = 0.0
    max_bins: int | str | None = "auto"
    categorical_features: Any = "from_dtype"
    date_parts: bool = True
    monotonic_cst: Any = None
    max_samples: float | None = None
    bootstrap: bool = True
    oob_score: bool | Callable[..., float] = False
    warm_start: bool = False
    n_jobs: int | None = None
    random_state: RandomState = None
    verbose: int = 0

    def _template(self) -> Any:
        settings = {name: getattr(self, name) for name in _TREE_PARAMETERS}
        return self._tree(splitter=self._splitter, **settings)

    def _fitter(self, template: Any, data: TrainingData, draws: Draws) -> Any:
        directions = tree_directions(template, data)
        # A date's parts rise and fall as it goes on, which would undo its constraint.
        self._choose_dates(self.date_parts, () if directions is None else directions.nonzero()[0])
        if directions is not None:
            template = clone(template).set_params(monotonic_cst=directions[self._sources()])
        return super()._fitter(template, self._with_date_parts(data), draws)

    def apply(self, X: Any) -> np.ndarray:
        """Return the leaf that each row of ``X`` ends in, as (rows, trees)."""
        features = self._derive(self._read(X))
        return self.trees_.apply(features, resolve_jobs(self.n_jobs))

    def decision_path(self, X: Any) -> tuple[sparse.csr_matrix, np.ndarray]:
        """Find the nodes that each row passes in each tree.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
            New rows.

        Returns
        -------
        indicator : sparse matrix of shape (n_rows, n_nodes)
            The trees' `DecisionTreeClassifier.decision_path`, side by side.
        n_nodes_ptr : ndarray of shape (n_trees + 1,)
            Tree ``i`` has the columns from ``n_nodes_ptr[i]`` up to ``n_nodes_ptr[i + 1]``.
        """
        leaves = self.apply(X).T
        each = list(map(node_indicator, self.trees_.trees, leaves))
        return sparse.hstack(each, "csr"), np.cumsum([0, *(one.shape[1] for one in each)])

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of the decrease in impurity, which favours many-valued columns."""
        require_fitted(self)
        shares = self.trees_.importances(np.ones(len(self.trees_)))
        return np.bincount(self._sources(), shares)

    @property
    def n_outputs_(self) -> int:
        """The number of columns in the target."""
        require_fitted(self)
        return self.trees_.n_outputs if self._classes is None else 1


@dataclass(kw_only=True, eq=False, repr=False)
class _ForestClassifier(BagClassifier, Forest):
    _tree: ClassVar[type] = DecisionTreeClassifier
    _rules: ClassVar[dict[str, Rule]] = {
        "class_weight": CLASS_WEIGHT | one_of("balanced_subsample")
    }

    criterion: str = "gini"
    max_features: float | str | None = "sqrt"
    class_weight: dict[Any, float] | str | None = None


@dataclass(kw_only=True, eq=False, repr=False)
class _ForestRegressor(BagRegressor, Forest):
    _tree: ClassVar[type] = DecisionTreeRegressor

    criterion: str = "squared_error"
    max_features: float | str | None = 1.0


@dataclass(kw_only=True, eq=False, repr=False)
class RandomForestClassifier(_ForestClassifier):
    """The mean class shares of trees that each draw their rows, and columns at every split."""

    __doc__ = f"{__doc__}\n{_DOCS}"


@dataclass(kw_only=True, eq=False, repr=False)
class RandomForestRegressor(_ForestRegressor):
    """The mean of trees that each draw their rows, and optionally columns at every split."""

    __doc__ = f"{__doc__}\n{_DOCS}"


@dataclass(kw_only=True, eq=False, repr=False)
class ExtraTreesClassifier(_ForestClassifier):
    """The mean class shares of trees that choose among random thresholds."""

    __doc__ = f"{__doc__}\n{_DOCS}"
    _method: ClassVar[Method] = "extra_trees"
    _splitter: ClassVar[str] = "random"

    bootstrap: bool = False


@dataclass(kw_only=True, eq=False, repr=False)
class ExtraTreesRegressor(_ForestRegressor):
    """The mean of trees that choose among random thresholds."""

    __doc__ = f"{__doc__}\n{_DOCS}"
    _method: ClassVar[Method] = "extra_trees"
    _splitter: ClassVar[str] = "random"

    bootstrap: bool = False
