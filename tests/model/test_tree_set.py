"""Each way to predict, against a plain walk over the stored arrays."""

import copy
import pickle
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from covey import DecisionTreeClassifier, DecisionTreeRegressor
from covey.data.features import Features
from covey.data.training import prepare
from covey.trees.grower import TreeGrower
from tests.trees import naive, tables


def many_levels(rng, n_rows=1500):
    """Lists of levels that reach past the first 16, in bins of one byte and of two."""
    X = np.column_stack([rng.integers(n, size=n_rows) for n in (40, 1200, 9)]).astype(float)
    X[rng.random(X.shape) < 0.05] = np.nan
    return tables.Table(X, np.nansum(np.sin(X * X), axis=1), categorical=(0, 1))


MAKERS = [tables.missing, tables.wide_bins, tables.mostly_zeros, tables.categories, many_levels]


@cache
def grown(make, max_leaves, n_classes=None):
    """Return three trees on different rows, their grower, and the table."""
    rng = np.random.default_rng(0)
    table = make(rng)
    y = table.y if n_classes is None else tables.classes_of(table.y, n_classes)
    kind = DecisionTreeRegressor if n_classes is None else DecisionTreeClassifier
    settings = kind(max_leaf_nodes=max_leaves, **table.settings)
    data = settings._prepare(table.X, y)
    grower = TreeGrower(settings, data, 1)
    trees = [grower.grow(rng.poisson(1.0, len(y)), seed) for seed in range(3)]
    return grower.tree_set(trees), grower, data.features


def shuffled(features, n_rows):
    """Return rows that were never seen, from the values that were."""
    rng = np.random.default_rng(1)
    columns = (features.column(index) for index in range(features.schema.n_columns))
    return Features(features.schema, tuple(rng.choice(column, n_rows) for column in columns))


def assert_as_walked(trees, features, n_threads=1):
    leaves, sums = naive.traverse(trees.to_arrays(), features)
    assert_array_equal(trees.apply(features, n_threads), leaves)
    assert_array_equal(trees.predict(features, n_threads), sums)


@pytest.mark.parametrize("max_leaves", [2, 30, 256, 257, None])
@pytest.mark.parametrize("make", MAKERS)
def test_small_and_large_trees(make, max_leaves):
    trees, _, features = grown(make, max_leaves)
    assert_as_walked(trees, shuffled(features, 2500))


@pytest.mark.parametrize("max_leaves", [30, None])
@pytest.mark.parametrize("n_classes", [2, 5])
def test_leaves_that_hold_classes(n_classes, max_leaves):
    trees, _, features = grown(tables.categories, max_leaves, n_classes)
    assert_as_walked(trees, shuffled(features, 500))
    assert_allclose(trees.predict(features, 1).sum(axis=1), 3)


@pytest.mark.parametrize("max_leaves", [30, None])
@pytest.mark.parametrize("make", MAKERS)
def test_a_row_is_predicted_alike_in_any_batch_and_on_any_threads(make, max_leaves):
    trees, _, features = grown(make, max_leaves)
    features = shuffled(features, 34_000)
    expected = trees.predict(features, 1)
    batches = [slice(row, row + 1) for row in range(60)]
    for rows in batches + [slice(7, 7 + size) for size in (2, 31, 32, 33, 1088, 1089, 16_449)]:
        assert_array_equal(trees.predict(features.take(rows), 1), expected[rows])
    for n_threads in (2, 3, 8):
        assert_array_equal(trees.predict(features, n_threads), expected)


@pytest.mark.parametrize("max_leaves", [30, None])
@pytest.mark.parametrize("make", [tables.wide_bins, tables.mostly_zeros])
@pytest.mark.parametrize(("n_rows", "n_threads"), [(1, 1), (20, 1), (17_000, 1), (17_000, 3)])
def test_sparse_rows(make, max_leaves, n_rows, n_threads):
    trees, _, features = grown(make, max_leaves)
    dense = shuffled(features, n_rows)
    compressed = Features(dense.schema, sparse.csr_array(np.column_stack(dense.values)))
    assert_array_equal(trees.predict(compressed, n_threads), trees.predict(dense, 1))


@pytest.mark.parametrize("make", MAKERS)
def test_binned_rows_reach_the_same_leaves(make):
    trees, grower, features = grown(make, None)
    leaves, _ = naive.traverse(trees.to_arrays(), features)
    some = np.arange(3, features.n_rows, 7)
    for tree, expected in zip(trees.trees, leaves.T, strict=True):
        assert_array_equal(grower.leaves(tree), expected)
        assert_array_equal(grower.predict_rows(tree, some), tree.leaf_values()[expected[some]])


def test_trees_of_one_output_take_turns():
    trees, _, features = grown(tables.missing, 30)
    in_turn = type(trees)(trees.binning, trees.trees, 2)
    assert_as_walked(in_turn, features)
    assert_array_equal(in_turn.predict(features, 1)[:, 1:], trees[1:2].predict(features, 1))


@pytest.mark.parametrize("n_rows", [1, 5, 100])
def test_a_tree_of_one_leaf_and_a_set_of_no_trees(n_rows):
    data = prepare(np.arange(100.0)[:, None], np.full(100, 2.5))
    trees = DecisionTreeRegressor().fit(data, None).trees_
    features = data.features.take(slice(n_rows))
    assert_array_equal(trees.predict(features, 1), np.full((n_rows, 1), 2.5))
    assert_array_equal(trees[:0].predict(features, 1), np.zeros((n_rows, 1)))
    assert_array_equal(trees.importances(), [0])


def test_slices_add_up_to_the_whole():
    trees, _, features = grown(tables.missing, 30)
    sums = trees[:1].predict(features, 1)
    trees[1:].add_to(sums, features, 1)
    assert_array_equal(sums, trees.predict(features, 1))


def test_weighted_importances_average_each_trees_shares():
    trees, *_ = grown(tables.missing, 30)
    weights = np.array([3.0, 0, 1])
    each = [trees[index : index + 1].importances() for index in range(3)]
    assert_allclose(trees.importances(weights), np.average(each, axis=0, weights=weights))


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda it: pickle.loads(pickle.dumps(it))])
@pytest.mark.parametrize("n_classes", [None, 5])
def test_a_copy_predicts_the_same(duplicate, n_classes):
    trees, _, features = grown(many_levels, None, n_classes)
    other = duplicate(trees)
    assert_array_equal(other.predict(features, 1), trees.predict(features, 1))
    assert_array_equal(other.importances(), trees.importances())


def test_a_tree_of_some_columns_predicts_from_those_alone():
    _, grower, features = grown(tables.categories, None)
    columns = np.array([1, 2])
    trees = grower.tree_set([grower.grow(None, 0, columns)])
    narrow = trees.take_columns(columns)
    assert_array_equal(
        narrow.predict(features.take_columns(columns), 1), trees.predict(features, 1)
    )


def test_a_table_of_other_columns_is_refused():
    trees, _, features = grown(tables.categories, 30)
    with pytest.raises(ValueError, match="number of columns"):
        trees.predict(features.take_columns([0, 1]), 1)
    with pytest.raises(ValueError, match="another type"):
        trees.predict(features.take_columns([1, 0, 2]), 1)
