"""Bags of any estimator: bagging, pasting, random subspaces and random patches."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn.utils.metaestimators import available_if

from covey.data.parameters import BOOLEAN, NONE, Rule, one_of
from covey.ensembles.bagging.averaging import (
    DRAWING_DOCS,
    OUT_OF_BAG_DOCS,
    BagClassifier,
    BagRegressor,
)
from covey.ensembles.bagging.bag import Bag
from covey.members.draws import COLUMNS, SIZE, Draws, repeated
from covey.members.fitting import ESTIMATOR
from covey.members.positions import check_for_draws
from covey.model.description import Method, describe
from covey.model.estimator import require_fitted
from covey.model.nodes import Node, Output
from covey.model.operations import Second
from covey.resampling.seeds import RandomState, derive_seed
from covey.trees.decision_tree import DecisionTreeClassifier, DecisionTreeRegressor

_DOCS = f"""
    Parameters
    ----------
    estimator : estimator, optional
        What is copied; by default a full covey tree. Its ``random_state`` is set for each copy.
    n_estimators : int, default=100
        The number of members.
    max_features : int or float, default=1.0
        How many columns each member draws: a count or a share.
    bootstrap_features : bool, default=False
        Whether columns are drawn with replacement.
    voting : {{"soft", "hard"}}, default="soft"
        Whether a classifier averages its members' probabilities, or counts their labels. A member
        without probabilities always gives its label.
    {DRAWING_DOCS}
    Attributes
    ----------
    estimators_features_ : list of ndarray
        The columns that each member drew, and takes as its ``X``.
    {OUT_OF_BAG_DOCS}"""


@dataclass(eq=False, repr=False)
class Bagging(Bag):
    """What the classifier and the regressor share."""

    _method: ClassVar[Method] = "bag"
    _tree: ClassVar[type]
    _rules: ClassVar[dict[str, Rule]] = {
        "estimator": ESTIMATOR | NONE,
        "max_features": SIZE,
        "bootstrap_features": BOOLEAN,
    }

    estimator: Any = None
    n_estimators: int = 100
    _: KW_ONLY
    max_samples: float | None = None
    max_features: float = 1.0
    bootstrap: bool = True
    bootstrap_features: bool = False
    oob_score: bool | Callable[..., float] = False
    warm_start: bool = False
    n_jobs: int | None = None
    random_state: RandomState = None
    verbose: int = 0

    def _template(self) -> Any:
        return self._tree(max_bins="auto") if self.estimator is None else self.estimator

    def _class_weight(self, template: Any) -> Any:
        given = getattr(template, "class_weight", None)
        return "balanced_subsample" if given == "balanced" else given  # a member sees its own draw

    def _plan_columns(self, n_old: int) -> list[np.ndarray] | None:
        n_columns = getattr(self, "n_features_in_", 1)
        seed = derive_seed(self.seed_, COLUMNS)
        size = self.max_features
        replace = self.bootstrap_features
        if not hasattr(self, "n_features_in_") and (size != 1 or replace):
            raise ValueError("max_features and bootstrap_features need an X that has columns.")
        draws = Draws.sized("max_features", size, n_columns, replace, seed)
        if draws.n_draws > n_columns:
            raise ValueError(f"max_features={size} is more than the {n_columns} columns; lower it.")
        if draws.takes_all and (not n_old or self.columns_ is None):
            return None
        check_for_draws(self._template())
        old = self.estimators_features_ if n_old else []
        return old + [repeated(draws.counts(index)) for index in range(n_old, self.n_estimators)]

    @property
    def estimators_features_(self) -> list[np.ndarray]:
        """The columns that each member drew, in order."""
        require_fitted(self)
        return self.columns_ or [np.arange(self.n_features_in_)] * len(self)


@dataclass(kw_only=True, eq=False, repr=False)
class BaggingClassifier(BagClassifier, Bagging):
    """A vote of copies of a classifier, each fitted on a random draw of rows and columns."""

    __doc__ = f"{__doc__}\n{_DOCS}"
    _tree: ClassVar[type] = DecisionTreeClassifier
    _rules: ClassVar[dict[str, Rule]] = {"voting": one_of("soft", "hard")}

    voting: str = "soft"

    def _has_margins(self) -> bool:
        return hasattr(self.estimator, "decision_function")

    def _margin(self) -> Node | None:
        if not self._has_margins():
            return None
        classes = self.classes_
        mean = self._mean_of(lambda _, one: one.reading(describe(one.model).margins_for(classes)))
        return Output(mean, Second()) if len(classes) == 2 else mean

    @available_if(_has_margins)
    def decision_function(self, X: Any) -> np.ndarray:
        """Return the members' mean score for each class, or for the second of two."""
        return self._description.decision_function(X)


class BaggingRegressor(BagRegressor, Bagging):
    """The mean of copies of a regressor, each fitted on a random draw of rows and columns."""

    __doc__ = f"{__doc__}\n{_DOCS}"
    _tree: ClassVar[type] = DecisionTreeRegressor
