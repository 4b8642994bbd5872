"""What bags, forests and AdaBoost share: many fitted copies of one estimator."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from sklearn.utils import Tags

from covey._parallel import resolve_jobs
from covey.data.features import Features
from covey.data.training import TrainingData
from covey.members.fitting import inherit_tags, require_readable, require_same_task
from covey.model.estimator import TableEstimator
from covey.model.tree_set import TreeSet
from covey.trees.decision_tree import DecisionTreeClassifier, DecisionTreeRegressor

_VALUES_AT_ONCE = 1 << 22

# Kept outside the ensembles, so that reading ``estimators_`` adds nothing to a pickle.
_trees_as_estimators = WeakKeyDictionary[TreeSet, list[Any]]()


def is_own_tree(estimator: Any) -> bool:
    """Tell whether copies can be grown on one binned table. A subclass may have its own ``fit``."""
    return type(estimator) in (DecisionTreeClassifier, DecisionTreeRegressor)


class Homogeneous(TableEstimator):
    """An ensemble that keeps covey's trees together in ``trees_``, or others in ``members_``."""

    trees_: TreeSet
    members_: list[Any]

    def _template(self) -> Any:
        """Return the estimator that is copied."""
        raise NotImplementedError

    def _tree_member(self, template: Any, index: int) -> Any:
        """Return one of ``trees_`` as an estimator of its own."""
        return template._holding(self.trees_[index : index + 1], self)

    def __sklearn_tags__(self) -> Tags:
        return inherit_tags(super().__sklearn_tags__(), [self._template()])

    @property
    def estimator_(self) -> Any:
        """The estimator of which the members are copies."""
        self._require_fitted()
        return self._template()

    @property
    def estimators_(self) -> list[Any]:
        """The fitted members."""
        template = self.estimator_
        if not hasattr(self, "trees_"):
            return self.members_
        if self.trees_ not in _trees_as_estimators:
            members = [self._tree_member(template, index) for index in range(len(self))]
            _trees_as_estimators[self.trees_] = members
        return list(_trees_as_estimators[self.trees_])

    @property
    def n_classes_(self) -> int:
        """The number of a classifier's classes."""
        self._require_fitted()
        return len(self.classes_)

    def __len__(self) -> int:
        self._require_fitted()
        return self._n_members()

    def __getitem__(self, index: int | slice) -> Any:
        return self.estimators_[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.estimators_)

    def __bool__(self) -> bool:
        """Keep ``estimator or default`` from asking an unfitted ensemble for its length."""
        return True

    def _n_members(self) -> int:
        return len(self.trees_ if hasattr(self, "trees_") else getattr(self, "members_", ()))

    def _prepare_for(
        self, template: Any, X: Any, y: Any, sample_weight: Any, groups: Any = None
    ) -> TrainingData:
        """Check the arguments of a fit, and encode the table if the members are covey's trees."""
        require_same_task(self, template)
        data = self._prepare(X, y, sample_weight, groups, encode=False)
        if is_own_tree(template):
            template._check_parameters()
            if not isinstance(data.X, Features):
                data = replace(data, categorical_features=template.categorical_features)
            self._set_schema(data.features.schema)
        else:
            require_readable(template, data.X)
        return data

    def _read(self, X: Any) -> Any:
        """Return new rows as the members take them."""
        return self._encode(X) if hasattr(self, "trees_") else self._align(X)

    def _threads(self) -> int:
        return resolve_jobs(getattr(self, "n_jobs", None))

    def _row_blocks(self, n_rows: int) -> Iterator[np.ndarray]:
        """Cut the rows into blocks for which all members' outputs fit in memory."""
        width = self._n_members() * max(len(getattr(self, "classes_", ())), 1)
        step = max(1, _VALUES_AT_ONCE // width)
        return (np.arange(at, min(at + step, n_rows)) for at in range(0, max(n_rows, 1), step))

    def _tree_outputs(self, features: Features) -> np.ndarray:
        """Return each tree's values, as (rows, outputs, trees)."""
        leaves = self.trees_.apply(features, self._threads())
        pairs = zip(self.trees_.trees, leaves.T, strict=True)
        return np.stack([tree.leaf_values().take(own, axis=0) for tree, own in pairs], axis=-1)
