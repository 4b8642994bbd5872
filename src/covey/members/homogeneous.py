"""What bags, forests and AdaBoost share: many fitted copies of one estimator."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

from sklearn.utils import Tags

from covey.data.features import Features
from covey.data.training import TrainingData
from covey.members.fitting import inherit_tags, require_readable, require_same_task
from covey.members.held import EstimatorMembers, TreeMembers
from covey.model.description import Member
from covey.model.estimator import TableEstimator, check_parameters, require_fitted, set_schema
from covey.model.leaves import Trees
from covey.model.record import FitRecord
from covey.model.tree_set import TreeSet
from covey.trees.decision_tree import DecisionTreeClassifier, DecisionTreeRegressor, tree_estimator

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

    def _tree_member(self, template: Any, record: FitRecord, index: int) -> Any:
        """Return one of ``trees_`` as an estimator of its own."""
        return tree_estimator(template, self.trees_[index : index + 1], record)

    @property
    def _held(self) -> TreeMembers | EstimatorMembers:
        """The members, of which there are none before a fit."""
        own = vars(self)
        if "trees_" not in own:
            return EstimatorMembers(own.get("members_", ()), own.get("columns_"))
        is_narrow = own.get("max_features") == "sqrt"
        return TreeMembers(Trees(self.trees_, n_jobs=own.get("n_jobs"), is_narrow=is_narrow))

    def _members(self) -> list[Member]:
        return self._held.members()

    def __sklearn_tags__(self) -> Tags:
        return inherit_tags(super().__sklearn_tags__(), [self._template()])

    @property
    def estimator_(self) -> Any:
        """The estimator of which the members are copies."""
        require_fitted(self)
        return self._template()

    @property
    def estimators_(self) -> list[Any]:
        """The fitted members."""
        template = self.estimator_
        if isinstance(self._held, EstimatorMembers):
            return self.members_
        if self.trees_ not in _trees_as_estimators:
            record = FitRecord.of(self)
            members = [self._tree_member(template, record, index) for index in range(len(self))]
            _trees_as_estimators[self.trees_] = members
        return list(_trees_as_estimators[self.trees_])

    @property
    def n_classes_(self) -> int:
        """The number of a classifier's classes."""
        require_fitted(self)
        return len(self.classes_)

    def __len__(self) -> int:
        require_fitted(self)
        return self._held.size

    def __getitem__(self, index: int | slice) -> Any:
        return self.estimators_[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.estimators_)

    def __bool__(self) -> bool:
        """Keep ``estimator or default`` from asking an unfitted ensemble for its length."""
        return True

    def _prepare_for(
        self, template: Any, X: Any, y: Any, sample_weight: Any, groups: Any = None
    ) -> TrainingData:
        """Check the arguments of a fit, and encode the table if the members are covey's trees."""
        require_same_task(self, template)
        data = self._prepare(X, y, sample_weight, groups, encode=False)
        if is_own_tree(template):
            check_parameters(template)
            if not isinstance(data.X, Features):
                data = replace(data, categorical_features=template.categorical_features)
            set_schema(self, data.features.schema)
        else:
            require_readable(template, data.X)
        return data
