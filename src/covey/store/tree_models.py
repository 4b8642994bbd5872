"""Sets of trees, and the models that consist of one."""

from typing import Any

from covey.features.date_parts import date_columns, date_sources
from covey.model.dates import ReadsDateParts
from covey.model.description import classes_of
from covey.model.tree_set import TreeSet
from covey.store.estimator import estimator_kinds, optional
from covey.store.kind import Fields, Kind, require, typed
from covey.trees.decision_tree import DecisionTreeClassifier, DecisionTreeRegressor


def restore_dates(model: Any, fields: Fields) -> int:
    """Set which dates have parts, and return the number of the model's columns with those."""
    if "dated_columns" not in fields:
        return model.schema_.n_columns
    require(isinstance(model, ReadsDateParts), "a model that reads no parts of dates has some")
    stored = typed(fields, "dated_columns", tuple)
    dated = tuple(index for index in date_columns(model.schema_) if index in stored)
    require(dated == stored, "a column with a date's parts is no date")
    model.dated_columns_ = dated
    return len(date_sources(model.schema_, dated))


def trees_of(model: Any, fields: Fields, n_outputs: int | None = None) -> TreeSet:
    """Return a model's trees, which must have its columns and, if given, so many outputs."""
    trees = typed(fields, "trees", TreeSet)
    n_columns = restore_dates(model, fields)
    require(trees.binning.n_columns == n_columns, "the trees have other columns")
    require(len(trees), "there are no trees")
    width = trees.trees[0].distinct_values().shape[1]
    require(n_outputs in (None, width) and trees.n_outputs == width, "the trees have other outputs")
    return trees


def n_classes(model: Any) -> int | None:
    """Return the number of a classifier's classes, and None for a regressor."""
    classes = classes_of(model)
    return None if classes is None else len(classes)


def _tree_fields(tree: Any) -> Fields:
    return optional(tree, "trees", "max_features", "params", "dated_columns")


def _restore_tree(tree: Any, fields: Fields) -> None:
    tree.trees_ = trees_of(tree, fields, n_classes(tree))
    require(len(tree.trees_) == 1, "a decision tree is not one tree")
    tree.max_features_ = typed(fields, "max_features", int)
    tree.params_ = typed(fields, "params", dict)


KINDS = [
    Kind("TreeSet", TreeSet, TreeSet.to_arrays, TreeSet.from_arrays),
    *estimator_kinds((DecisionTreeClassifier, DecisionTreeRegressor), _tree_fields, _restore_tree),
]
