"""Trees that take a Newton step, against a grower that tries every split."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from covey import GradientBoostingRegressor
from tests import sweeps
from tests.trees import naive, tables

PLAIN = {
    "grow_policy": "leafwise",
    "max_leaf_nodes": 20,
    "max_depth": None,
    "min_samples_leaf": 1,
    "min_child_weight": 0.0,
    "min_split_gain": 0.0,
    "l1_regularization": 0.0,
    "l2_regularization": 0.0,
    "splitter": "best",
    "subsample": 1.0,
    "thin_rows": False,
    "max_features": 1.0,
    "max_bins": 1000,
    "categorical_method": "split",
    "categorical_smoothing": 0.0,
}
POLICIES = {
    "leafwise": {},
    "depthwise": {"grow_policy": "depthwise", "max_leaf_nodes": 13, "max_depth": 4},
    "symmetric": {"grow_policy": "symmetric", "max_leaf_nodes": None, "max_depth": 4},
}


def kernel_steps(table, gradients, hessians, **settings):
    """Return each row's value in one tree that the kernel grows on these derivatives."""
    model = GradientBoostingRegressor(
        loss=lambda rows, raw: (gradients[rows.astype(int)], hessians[rows.astype(int)]),
        n_estimators=1,
        learning_rate=1.0,
        n_jobs=1,
        random_state=0,
        **PLAIN | table.settings | settings,
    )
    return model.fit(table.X, np.arange(len(gradients))).predict(table.X)


def naive_steps(table, gradients, hessians, **settings):
    settings = PLAIN | settings
    l1, l2 = settings["l1_regularization"], settings["l2_regularization"]

    def shrunk(sums):
        return np.sign(sums[:, 1]) * np.maximum(abs(sums[:, 1]) - l1, 0)

    grower = naive.Grower(
        naive.all_questions(table.X, table.categorical),
        np.column_stack([hessians, gradients]),
        lambda sums: shrunk(sums) ** 2 / (sums[:, 0] + l2),
        max_depth=settings["max_depth"],
        max_leaves=settings["max_leaf_nodes"],
        min_leaf_rows=settings["min_samples_leaf"],
        min_leaf_weight=settings["min_child_weight"],
        min_gain=settings["min_split_gain"],
    )
    policy = settings["grow_policy"]
    leaves = grower.grow_symmetric() if policy == "symmetric" else grower.grow(policy != "leafwise")
    sums = grower.row_sums(leaves)
    return -shrunk(sums) / (sums[:, 0] + l2)


def draw(make, seed=0):
    """Return a table, and derivatives that the kernel's fixed-point steps hold exactly.

    Otherwise rounding may choose between two splits that are almost equally good.
    """
    rng = np.random.default_rng(seed)
    table = make(rng)
    hessians = rng.choice([1.0, 2.0, 3.0], len(table.y))
    gradients = (table.y.mean() - table.y) * hessians
    return table, np.round(gradients * 8190 / abs(gradients).max()) / 1024, hessians


def assert_same_tree(problem, **settings):
    expected = naive_steps(*problem, **settings)
    assert len(np.unique(expected)) > 3
    assert_allclose(kernel_steps(*problem, **settings), expected, atol=1e-12)


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("make", tables.NUMERIC)
def test_each_policy_on_each_storage(make, policy):
    assert_same_tree(draw(make), **POLICIES[policy])


@pytest.mark.parametrize("seed", sweeps.seeds(4))
@pytest.mark.parametrize("policy", ["leafwise", "depthwise"])
def test_the_best_subset_of_levels_is_found(policy, seed):
    assert_same_tree(draw(tables.categories, seed), **POLICIES[policy])


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("make", [tables.missing, sweeps.long(tables.mostly_zeros)])
@pytest.mark.parametrize(
    "settings",
    [
        {"l1_regularization": 15.0},
        {"l2_regularization": 40.0},
        {"min_split_gain": 15.0},
        {"min_child_weight": 70.0},
        {"min_samples_leaf": 35},
        {"max_depth": 3},
        {"l1_regularization": 3.0, "l2_regularization": 5.0, "min_samples_leaf": 9},
    ],
    ids="+".join,
)
def test_penalties_and_limits(make, policy, settings):
    problem = draw(make, seed=1)
    unlimited = kernel_steps(*problem, **POLICIES[policy])
    assert_same_tree(problem, **POLICIES[policy] | settings)
    assert not np.allclose(kernel_steps(*problem, **POLICIES[policy] | settings), unlimited)


@pytest.mark.parametrize("make", [tables.mostly_zeros, tables.one_hot])
def test_bundles_and_containers_leave_the_tree_as_it_is(make):
    table, *derivatives = draw(make)
    expected = kernel_steps(table, *derivatives, bundle_features=False)
    for X in (table.X, sparse.csr_array(table.X), sparse.csc_matrix(table.X.astype(np.float32))):
        assert_array_equal(kernel_steps(table._replace(X=X), *derivatives), expected)


@pytest.mark.parametrize("bundle", [False, True])
def test_a_sparse_column_may_have_more_entries_than_a_packed_sum_can_count(bundle):
    rng = np.random.default_rng(0)
    n_rows = 100_000
    column = np.where(np.arange(n_rows) < 9000, 0, rng.integers(1, 34, n_rows))
    X = sparse.csr_array((np.ones(n_rows), (np.arange(n_rows), column)))
    effects = np.array([1, 0.6, -0.5, 0.3, *np.zeros(30)])
    table = tables.Table(X, effects[column])
    steps = kernel_steps(table, -table.y, np.ones(n_rows), max_leaf_nodes=5, bundle_features=bundle)
    assert_allclose(steps, table.y, atol=1e-12)


@pytest.mark.parametrize("sign", [-1, 1])
def test_the_largest_gradients_cannot_overflow_a_sum(sign):
    X = (np.arange(40_000.0) // 17_000)[:, None]
    gradients = sign * np.choose(X[:, 0].astype(int), [0.3, 0.3, -0.3])
    steps = kernel_steps(tables.Table(X, gradients), gradients, np.full(len(X), 0.1))
    assert_allclose(steps, -10 * gradients)


@pytest.mark.parametrize("policy", POLICIES)
def test_rounding_costs_next_to_nothing(policy):
    rng = np.random.default_rng(2)
    table = tables.missing(rng, 3000)
    hessians = rng.lognormal(size=3000)
    problem = table, (table.y.mean() - table.y) * hessians, hessians
    ours, exact = (grow(*problem, **POLICIES[policy]) for grow in (kernel_steps, naive_steps))
    assert hessians @ ours**2 == pytest.approx(hessians @ exact**2, rel=2e-3)


def test_weights_multiply_the_derivatives():
    table, gradients, weights = draw(tables.missing)
    y = -gradients / weights
    y -= np.average(y, weights=weights)
    model = GradientBoostingRegressor(n_estimators=1, learning_rate=1.0, **PLAIN)
    model.set_params(max_leaf_nodes=8).fit(table.X, y, weights)
    expected = naive_steps(table, -y * weights, weights, max_leaf_nodes=8)
    assert_allclose(model.predict(table.X), expected, atol=1e-12)


def steps_beside(table, gradients, hessians, other, **settings):
    """Grow a tree with one more row, which a first split can take away."""
    X = np.vstack([table.X, np.full(table.X.shape[1], 99)])
    derivatives = np.append(gradients, other[0]), np.append(hessians, other[1])
    return kernel_steps(table._replace(X=X), *derivatives, **settings)[:-1]


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("l2", [0.0, 1.0])
@pytest.mark.parametrize(
    "other", [(1e9, 1), (3e5, 1), (1e4, 1), (1e6, 1e3)], ids=["1e9", "3e5", "1e4", "heavy"]
)
def test_one_huge_row_does_not_round_the_others_to_nothing(policy, l2, other):
    table, gradients, hessians = draw(tables.plain)
    settings = {"grow_policy": policy, "max_leaf_nodes": None, "l2_regularization": l2}
    exact = naive_steps(table, gradients, hessians, **settings, max_depth=3)
    ours = steps_beside(table, gradients, hessians, other, **settings, max_depth=4)
    assert gradients @ ours / (gradients @ exact) == pytest.approx(1, abs=0.06)


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("weight", [1e3, 1e4, 1e7, 1e9])
def test_light_rows_are_learnt_beside_a_heavy_one(policy, weight):
    X = np.random.default_rng(0).normal(size=(400, 3))
    y, weights = X @ [2, 1, 0], np.append(weight, np.ones(399))
    model = GradientBoostingRegressor(n_estimators=60, random_state=0, **PLAIN | POLICIES[policy])
    assert model.fit(X, y, weights).score(X, y) > 0.99


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("l2", [0.0, 1e-6])
def test_a_large_common_gradient_does_not_hide_the_differences(policy, l2):
    table, gradients, _ = draw(tables.plain)
    ones, settings = np.ones(len(gradients)), POLICIES[policy] | {"l2_regularization": l2}
    exact = naive_steps(table, gradients + 1e3, ones, **settings) + 1e3
    ours = kernel_steps(table, gradients + 1e3, ones, **settings) + 1e3
    assert np.var(gradients + ours) == pytest.approx(np.var(gradients + exact), rel=0.02)


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("scale", [2.0**-300, 2.0**-40, 2.0**70, 2.0**300])
def test_the_units_of_the_gradients_do_not_matter(policy, scale):
    table, gradients, hessians = draw(tables.categories)
    expected = kernel_steps(table, gradients, hessians, **POLICIES[policy])
    scaled = kernel_steps(table, gradients * scale, hessians, **POLICIES[policy])
    assert_array_equal(scaled / scale, expected)


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("splitter", ["best", "random"])
@pytest.mark.parametrize("make", tables.ALL)
def test_no_leaf_is_smaller_than_asked(make, splitter, policy):
    table, gradients, hessians = draw(make)
    settings = {"grow_policy": policy, "max_leaf_nodes": None, "max_depth": 12}
    model = GradientBoostingRegressor(n_estimators=2, random_state=0, **PLAIN | settings)
    model.set_params(min_samples_leaf=11, splitter=splitter, **table.settings)
    leaves = model.fit(table.X, gradients, hessians).apply(table.X)
    for tree, own in zip(model.trees_.trees, leaves.T, strict=True):
        assert tree.n_leaves > 4
        assert np.bincount(own, minlength=tree.n_leaves).min() >= 11


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize(("gradient", "hessian", "step"), [(0, 1, 0), (3, 2, -1.5)])
def test_rows_that_agree_all_take_one_step(policy, gradient, hessian, step):
    table, *_ = draw(tables.categories)
    ones = np.ones(len(table.y))
    steps = kernel_steps(table, gradient * ones, hessian * ones, **POLICIES[policy])
    assert_array_equal(steps, step)


@pytest.mark.parametrize("policy", POLICIES)
def test_an_outlier_in_one_level_does_not_hide_the_other_levels(policy):
    levels = np.arange(500) % 8
    y = (levels < 3).astype(float)
    y[7] = 1000
    model = GradientBoostingRegressor(n_estimators=100, categorical_features=[0])
    model.set_params(grow_policy=policy).fit(levels[:, None], y)
    assert model.predict(np.arange(7)[:, None]) == pytest.approx([1, 1, 1, 0, 0, 0, 0], abs=0.01)


def test_a_root_takes_a_faint_signal_before_the_noise_of_many_levels():
    rng = np.random.default_rng(0)
    X = np.column_stack([np.arange(20_000) % 4000, np.arange(20_000) // 10_000])
    noise = rng.normal(size=(2, 10_000))
    y = (noise - noise.mean(axis=1, keepdims=True)).ravel() + 0.01 * X[:, 1]
    stump = GradientBoostingRegressor(n_estimators=1, max_depth=1, categorical_features=[0])
    assert stump.fit(X, y).feature_importances_.tolist() == [0, 1]
