"""Single trees, against scikit-learn's."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import tree as peer

import covey
from covey import DecisionTreeClassifier, DecisionTreeRegressor
from covey.trees.grower import TreeGrower
from tests.trees import tables

LIMITS = [
    {"max_depth": 4},
    {"min_samples_leaf": 12},
    {"min_samples_leaf": 0.05},
    {"min_samples_split": 0.2},
    {"min_weight_fraction_leaf": 0.05},
    {"max_leaf_nodes": 11},
    {"min_impurity_decrease": 0.006},
    {"ccp_alpha": 0.008},
]


def draw(make):
    rng = np.random.default_rng(3)
    X, y, _ = make(rng)
    return X, y, rng.uniform(0.2, 3, len(y))


def fit_both(name, settings, *data):
    return [getattr(home, name)(random_state=0, **settings).fit(*data) for home in (covey, peer)]


@pytest.mark.parametrize("limit", LIMITS, ids=str)
@pytest.mark.parametrize("criterion", ["squared_error", "poisson"])
@pytest.mark.parametrize("n_outputs", [1, 2])
def test_regression(n_outputs, criterion, limit):
    X, y, weights = draw(tables.plain)
    y = np.exp(y / 2 if n_outputs == 1 else np.column_stack([y / 2, np.sin(y)]))
    ours, theirs = fit_both(
        "DecisionTreeRegressor", limit | {"criterion": criterion}, X, y, weights
    )
    assert_allclose(ours.predict(X), theirs.predict(X))
    assert (ours.get_n_leaves(), ours.get_depth()) == (theirs.get_n_leaves(), theirs.get_depth())


@pytest.mark.parametrize("limit", LIMITS, ids=str)
@pytest.mark.parametrize("criterion", ["gini", "entropy"])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_classification(n_classes, criterion, limit):
    X, y, weights = draw(tables.plain)
    y = np.array(list("dcba"))[tables.classes_of(y, n_classes)]
    settings = limit | {"criterion": criterion}
    ours, theirs = fit_both("DecisionTreeClassifier", settings, X, y, weights)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-12)
    assert_array_equal(ours.predict(X), theirs.predict(X))


def test_missing_values_and_importances():
    X, y, weights = draw(tables.missing)
    ours, theirs = fit_both("DecisionTreeRegressor", {"min_samples_leaf": 15}, X, y, weights)
    assert_allclose(ours.predict(X), theirs.predict(X))
    assert_allclose(ours.feature_importances_, theirs.feature_importances_)


@pytest.mark.parametrize("class_weight", ["balanced", {0: 5.5}])
def test_class_weights(class_weight):
    X, y, _ = draw(tables.plain)
    y = (y > np.quantile(y, 0.2)).astype(int)
    settings = {"max_depth": 2, "class_weight": class_weight}
    ours, theirs = fit_both("DecisionTreeClassifier", settings, X, y)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X))


def test_a_threshold_lies_midway_between_the_values_of_its_node():
    X = np.array([[0, 0], [0, 9], *([1, value] for value in range(10))])
    tree = DecisionTreeRegressor().fit(X, [0, 1, *[100] * 10])
    assert_array_equal(tree.predict([[0, 4.4], [0, 4.6]]), [0, 1])


def test_a_split_that_gains_nothing_opens_the_way_to_others():
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    assert_array_equal(DecisionTreeClassifier().fit(X, y).predict(X), y)


@pytest.mark.parametrize("heavier", [0, 1])
@pytest.mark.parametrize(("values", "new"), [([1.0, 2.0], np.nan), (["a", "b"], "c")])
def test_a_new_value_follows_the_heavier_side(values, new, heavier):
    tree = DecisionTreeRegressor().fit(pd.DataFrame({"x": values}), [0, 1], 1 + np.eye(2)[heavier])
    with pytest.warns(covey.DataWarning):
        assert tree.predict(pd.DataFrame({"x": [new]})) == heavier


def test_an_unseen_level_goes_where_missing_values_went():
    frame = pd.DataFrame({"x": ["a"] * 5 + ["b"] * 5 + [None]})
    tree = DecisionTreeRegressor().fit(frame, [0] * 5 + [1] * 5 + [9])
    with pytest.warns(covey.DataWarning):
        assert tree.predict(pd.DataFrame({"x": ["c"]})) == 9


def test_one_split_learns_the_parity_of_300_levels():
    levels = np.repeat(np.arange(300), 5)
    frame = pd.DataFrame({"x": levels.astype(str)})
    tree = DecisionTreeClassifier().fit(frame, levels % 2)
    assert tree.get_n_leaves() == 2
    assert_array_equal(tree.predict(frame), levels % 2)


def roots(X, y, n_trees, **settings):
    """Return the column and threshold of the first split, for many seeds."""
    template = DecisionTreeRegressor(max_depth=1, **settings)
    grower = TreeGrower(template, template._prepare(X, y), 1)
    flat = grower.tree_set([grower.grow(None, seed) for seed in range(n_trees)]).to_arrays()
    return flat["columns"], flat["thresholds"]


def test_the_best_of_the_drawn_columns_is_chosen():
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(500, 4))
    columns, _ = roots(X, X @ [27, 9, 3, 0], 1200, max_features=2)
    # Of the six pairs, column 0 is the better in three, column 1 in two.
    assert_allclose(np.bincount(columns)[:2] / 1200, [3 / 6, 2 / 6], atol=0.04)


def test_random_thresholds_are_spread_evenly():
    x = np.arange(11.0)
    _, thresholds = roots(x[:, None], x, 2000, splitter="random")
    assert_allclose(np.bincount(thresholds)[1:] / 2000, np.full(10, 0.1), atol=0.025)


def test_random_thresholds_stay_among_a_nodes_own_values_beside_missing_ones():
    x = np.append(np.arange(200.0), np.nan)
    template = DecisionTreeRegressor(max_depth=1, splitter="random")
    grower = TreeGrower(template, template._prepare(x[:, None], np.arange(201)), 1)
    last_rows = np.arange(201) >= 190
    flat = grower.tree_set([grower.grow(last_rows, seed) for seed in range(200)]).to_arrays()
    assert np.mean(flat["thresholds"] > 190) > 0.8


def test_a_very_deep_tree_needs_no_recursion():
    x = np.arange(3000)[:, None]
    tree = DecisionTreeClassifier().fit(x, x[:, 0] % 2)
    assert tree.get_depth() == 2999
    assert_array_equal(tree.predict(x), x[:, 0] % 2)


@pytest.mark.parametrize("y", [[1, -1], [0, 0]])
def test_poisson_needs_counts(y):
    with pytest.raises(ValueError, match="poisson"):
        DecisionTreeRegressor(criterion="poisson").fit([[0], [1]], y)
