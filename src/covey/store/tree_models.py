"""Sets of trees, and the models that consist of one."""

from typing import Any

from covey.model.record import FitRecord
from covey.model.tree_set import TreeSet
from covey.store.estimator import estimator_kinds
from covey.store.kind import Fields, Kind, require, typed
from covey.trees.decision_tree import DecisionTreeClassifier, DecisionTreeRegressor


def trees_of(model: Any, fields: Fields, n_outputs: int | None = None) -> TreeSet:
    """Return a model's trees, which must have its columns and, if given, so many outputs."""
    trees = typed(fields, "trees", TreeSet)
    require(trees.binning.n_columns == model.schema_.n_columns, "the trees have other columns")
    require(len(trees), "there are no trees")
    width = trees.trees[0].distinct_values().shape[1]
    require(n_outputs in (None, width) and trees.n_outputs == width, "the trees have other outputs")
    return trees


def n_classes(model: Any) -> int | None:
    """Return the number of a classifier's classes, and None for a regressor."""
    classes = FitRecord.of(model).classes
    return None if classes is None else len(classes)


def _describe_tree(tree: Any) -> Fields:
    return {"trees": tree.trees_, "max_features": tree.max_features_, "params": tree.params_}


def _restore_tree(tree: Any, fields: Fields) -> None:
    tree.trees_ = trees_of(tree, fields, n_classes(tree))
    require(len(tree.trees_) == 1, "a decision tree is not one tree")
    tree.max_features_ = typed(fields, "max_features", int)
    tree.params_ = typed(fields, "params", dict)


KINDS = [
    Kind("TreeSet", TreeSet, TreeSet.to_arrays, TreeSet.from_arrays),
    *estimator_kinds(
        (DecisionTreeClassifier, DecisionTreeRegressor), _describe_tree, _restore_tree
    ),
]
