"""Trees that lower an impurity, against a grower that tries every split."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from covey import DecisionTreeClassifier, DecisionTreeRegressor
from tests.trees import naive, tables


def naive_means(table, targets, weights, score=naive.squares_score, **limits):
    statistics = np.column_stack([np.ones(len(targets)), targets]) * weights[:, None]
    questions = naive.all_questions(table.X, table.categorical)
    grower = naive.Grower(questions, statistics, score, **limits)
    sums = grower.row_sums(grower.grow())
    return np.squeeze(sums[:, 1:] / sums[:, :1])


def draw(make, seed=0):
    """Return a table, and weights of mean 1 that leave no two splits equally good."""
    rng = np.random.default_rng(seed)
    table = make(rng)
    weights = rng.uniform(0.2, 3, len(table.y))
    return table, weights / weights.mean()


@pytest.mark.parametrize("make", tables.ALL)
def test_squared_error(make):
    table, weights = draw(make)
    tree = DecisionTreeRegressor(max_depth=6, **table.settings).fit(table.X, table.y, weights)
    expected = naive_means(table, table.y, weights, max_depth=6)
    assert_allclose(tree.predict(table.X), expected, atol=1e-12)


@pytest.mark.parametrize("leaf_rows", [1, 3])
def test_tiny_nodes_of_many_columns(leaf_rows):
    rng = np.random.default_rng(0)
    for n_rows in [*range(6, 17), 40] * 3:
        X = rng.integers(12, size=(n_rows, 19)).astype(float)
        X[:, :5][rng.random((n_rows, 5)) < 0.2] = np.nan
        table, weights = tables.Table(X, rng.normal(size=n_rows)), rng.uniform(0.2, 3, n_rows)
        tree = DecisionTreeRegressor(max_depth=2, min_samples_leaf=leaf_rows)
        expected = naive_means(table, table.y, weights, max_depth=2, min_leaf_rows=leaf_rows)
        assert_allclose(tree.fit(X, table.y, weights).predict(X), expected, atol=1e-12)


@pytest.mark.parametrize("spread", [0, 1, 12], ids=["equal", "unequal", "beyond the screen"])
@pytest.mark.parametrize("n_values", [12, 400])
def test_the_screen_keeps_the_best_of_columns_that_nearly_tie(n_values, spread):
    rng = np.random.default_rng(0)
    first = rng.integers(n_values, size=(900, 1))
    X = np.where(rng.random((900, 11)) < 0.02, rng.integers(n_values, size=(900, 11)), first) * 1.0
    X[rng.random(X.shape) < 0.01] = np.nan
    table = tables.Table(X, np.sin(7 * first[:, 0] / n_values) + rng.normal(size=900) + 1e4)
    weights = np.exp(spread * rng.random(900))
    tree = DecisionTreeRegressor(max_depth=3).fit(X, table.y, weights)
    assert_allclose(tree.predict(X), naive_means(table, table.y, weights, max_depth=3), atol=1e-8)


@pytest.mark.parametrize("make", [tables.missing, tables.mostly_zeros, tables.wide_bins])
def test_several_outputs(make):
    table, weights = draw(make)
    y = np.column_stack([table.y, np.sin(table.y), np.isnan(table.X[:, 0])])
    tree = DecisionTreeRegressor(max_depth=5).fit(table.X, y, weights)
    assert_allclose(tree.predict(table.X), naive_means(table, y, weights, max_depth=5), atol=1e-12)


@pytest.mark.parametrize("make", [tables.missing, tables.mostly_zeros, tables.categories])
def test_poisson(make):
    table, weights = draw(make)
    y = np.exp(table.y / 2)
    tree = DecisionTreeRegressor(criterion="poisson", max_depth=5, **table.settings)
    expected = naive_means(table, y, weights, naive.entropy_score, max_depth=5)
    assert_allclose(tree.fit(table.X, y, weights).predict(table.X), expected)


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
@pytest.mark.parametrize(
    ("make", "n_classes"),
    [(make, 2) for make in tables.ALL] + [(make, 5) for make in tables.NUMERIC],
)
def test_classes(make, n_classes, criterion):
    table, weights = draw(make)
    y = tables.classes_of(table.y, n_classes)
    tree = DecisionTreeClassifier(criterion=criterion, max_depth=4, **table.settings)
    score = naive.squares_score if criterion == "gini" else naive.entropy_score
    expected = naive_means(table, np.eye(n_classes)[y], weights, score, max_depth=4)
    assert_allclose(tree.fit(table.X, y, weights).predict_proba(table.X), expected, atol=1e-12)


@pytest.mark.parametrize("make", [tables.missing, tables.mostly_zeros])
@pytest.mark.parametrize(
    ("parameter", "value", "limit", "is_share"),
    [
        ("min_samples_leaf", 17, "min_leaf_rows", False),
        ("min_samples_split", 61, "min_split_rows", False),
        ("max_leaf_nodes", 13, "max_leaves", False),
        ("min_weight_fraction_leaf", 0.04, "min_leaf_weight", True),
        ("min_impurity_decrease", 0.01, "min_gain", True),
    ],
)
def test_limits(make, parameter, value, limit, is_share):
    table, weights = draw(make, seed=1)
    tree = DecisionTreeRegressor(**{parameter: value}).fit(table.X, table.y, weights)
    limits = {limit: value * len(weights) if is_share else value}
    expected = naive_means(table, table.y, weights, **limits)
    assert_allclose(tree.predict(table.X), expected, atol=1e-12)


@pytest.mark.parametrize("splitter", ["best", "random"])
@pytest.mark.parametrize("make", tables.ALL)
def test_a_full_tree_gives_each_distinct_row_its_own_mean(make, splitter):
    table, _ = draw(make)
    tree = DecisionTreeRegressor(splitter=splitter, max_features=1, random_state=0)
    tree.set_params(**table.settings).fit(table.X, table.y)
    _, group = np.unique(np.nan_to_num(table.X, nan=-999), axis=0, return_inverse=True)
    means = np.bincount(group, table.y) / np.bincount(group)
    assert_allclose(tree.predict(table.X), means[group], atol=1e-12)


@pytest.mark.parametrize("splitter", ["best", "random"])
@pytest.mark.parametrize("make", tables.ALL)
def test_no_leaf_is_smaller_than_asked(make, splitter):
    table, weights = draw(make)
    tree = DecisionTreeRegressor(min_samples_leaf=7, splitter=splitter, random_state=0)
    tree.set_params(**table.settings).fit(table.X, table.y, weights)
    sizes = np.bincount(tree.apply(table.X))
    assert len(sizes) == tree.get_n_leaves() > 10
    assert sizes.min() >= 7


def test_an_outlier_leaves_the_other_rows_their_tree():
    table, _ = draw(tables.plain)
    X, y = np.vstack([table.X, np.full(4, 99)]), np.append(table.y, 1e9)
    alone = DecisionTreeRegressor(max_depth=4).fit(table.X, table.y)
    beside = DecisionTreeRegressor(max_depth=5).fit(X, y)
    assert_allclose(beside.predict(table.X), alone.predict(table.X), atol=1e-12)


@pytest.mark.parametrize("make", [tables.plain, tables.mostly_zeros])
def test_light_rows_are_learnt_beside_heavy_ones(make):
    table, _ = draw(make)
    is_light = table.X[:, 0] > 1
    y = np.where(is_light, table.y, 100)
    alone = DecisionTreeRegressor(max_depth=4).fit(table.X[is_light], y[is_light])
    beside = DecisionTreeRegressor(max_depth=5).fit(table.X, y, np.where(is_light, 1e-9, 1))
    assert_allclose(beside.predict(table.X[is_light]), alone.predict(table.X[is_light]), atol=1e-9)


@pytest.mark.parametrize("make", [tables.missing, tables.categories])
@pytest.mark.parametrize(("scale", "offset"), [(1e-12, 0), (1e20, 0), (1e-120, 0), (1, 1e9)])
def test_the_units_of_the_target_do_not_matter(make, scale, offset):
    table, _ = draw(make)
    y = np.round(table.y * 1024) / 1024
    tree = DecisionTreeRegressor(max_depth=6, random_state=0, **table.settings)
    expected = tree.fit(table.X, y).apply(table.X)
    assert_array_equal(tree.fit(table.X, y * scale + offset).apply(table.X), expected)
