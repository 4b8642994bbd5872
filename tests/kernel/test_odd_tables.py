"""Any mix of settings on tiny, awkward tables gives a sound model."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from covey import DecisionTreeClassifier, DecisionTreeRegressor, GradientBoostingRegressor
from covey.model.tree_set import TreeSet
from tests import sweeps
from tests.trees import naive

pytestmark = pytest.mark.filterwarnings("ignore::covey.DataWarning")


def options(**choices):
    return st.fixed_dictionaries({name: st.sampled_from(each) for name, each in choices.items()})


@st.composite
def problems(draw):
    """Return a table whose first column is categorical, a target and weights."""
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    n_rows = draw(st.sampled_from([1, 2, 3, 9, 40, 300]))
    n_columns = draw(st.sampled_from([2, 3, 40]))
    X = rng.integers(-1, rng.choice([0, 2, 9, 999], n_columns), (n_rows, n_columns)).astype(float)
    for value in (np.nan, np.inf):
        X[rng.random(X.shape) < rng.choice([0, 0, 0.3, 0.9], n_columns)] = value
    X[rng.random(X.shape) < draw(st.sampled_from([0, 0.96]))] = 0
    y = np.round(rng.standard_cauchy(n_rows) ** draw(st.sampled_from([0, 1, 5])))
    return X, y, 10.0 ** (rng.random(n_rows) * draw(st.sampled_from([0, 1, 30])))


def assert_sound(model, X):
    """The trees pass the checks on a file, and predict what a plain walk finds."""
    flat, features = model.trees_.to_arrays(), model._read(X)
    leaves, sums = naive.traverse(flat, features)
    assert_array_equal(TreeSet.from_arrays(flat).predict(features, 1), sums)
    assert np.isfinite(model.feature_importances_).all()
    for tree, own in zip(model.trees_.trees, leaves.T, strict=True):
        assert tree.depth <= (model.max_depth or np.inf)
        assert tree.n_leaves <= (model.max_leaf_nodes or np.inf)
        if tree.n_leaves > 1:
            assert np.bincount(own, minlength=tree.n_leaves).min() >= model.min_samples_leaf
    return leaves


SHARED = {
    "categorical_features": [[0], None],
    "splitter": ["best", "random"],
    "max_depth": [None, 1, 3],
    "max_leaf_nodes": [None, 2, 7],
    "min_samples_leaf": [1, 2, 5],
    "max_features": [1.0, 0.3],
    "max_bins": [255, 2, 1000],
    "random_state": [0, 1],
}


@sweeps.examples(150)
@given(
    problems(),
    st.sampled_from(["squared_error", "poisson", "gini", "entropy"]),
    options(**SHARED, ccp_alpha=[0.0, 0.01], min_weight_fraction_leaf=[0.0, 0.1]),
)
def test_a_trees_leaves_hold_the_means_of_their_rows(problem, criterion, parameters):
    X, y, weights = problem
    if criterion in ("gini", "entropy"):
        classes, y = np.unique(y % 4, return_inverse=True)
        kind, targets = DecisionTreeClassifier, np.eye(len(classes))[y]
    else:
        y = abs(y) + (np.arange(len(y)) == 0)
        kind, targets = DecisionTreeRegressor, y[:, None]
    model = kind(criterion=criterion, **parameters).fit(X, y, weights)
    leaves = assert_sound(model, X)[:, 0]
    for leaf, values in enumerate(model.trees_.trees[0].leaf_values()):
        rows = leaves == leaf
        mean = np.average(targets[rows], axis=0, weights=weights[rows])
        assert_allclose(values, mean, atol=1e-12 * targets[rows].max())


@sweeps.examples(200)
@given(
    problems(),
    options(
        **SHARED,
        grow_policy=["leafwise", "depthwise", "symmetric"],
        loss=["squared_error", "absolute_error"],
        l1_regularization=[0.0, 1.0],
        l2_regularization=[0.0, 1.0],
        min_child_weight=[0.0, 1.0],
        subsample=[1.0, 0.5],
        sampling=["uniform", "goss"],
        max_features_per_tree=[1.0, 0.5],
        monotonic_cst=[None, {1: 1}, {1: -1}],
        interaction_cst=[None, "no_interactions"],
        categorical_smoothing=[0.0, 10.0],
        n_jobs=[1, 3],
    ),
)
def test_a_booster_keeps_its_limits(problem, parameters):
    X, y, weights = problem
    if parameters["subsample"] == 1:
        parameters["sampling"] = "uniform"
    model = GradientBoostingRegressor(n_estimators=3, categorical_method="split", **parameters)
    assert_sound(model.fit(X, y, weights), X)
    if model.monotonic_cst:
        lower, higher = X.copy(), X.copy()
        lower[:, 1], higher[:, 1] = -1, np.arange(len(X))
        assert (model.monotonic_cst[1] * (model.predict(higher) - model.predict(lower)) >= 0).all()
