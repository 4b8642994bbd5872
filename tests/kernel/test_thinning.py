"""Splits that are found on a draw of the rows, and columns that share a byte."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import log_loss

from covey import GradientBoostingClassifier, GradientBoostingRegressor
from tests.kernel.test_gradient import POLICIES, assert_same_tree, draw
from tests.trees import tables

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60_000, 6))
SIGNAL = np.sin(2 * X[:, 0]) + X[:, 1] * (X[:, 2] > 0)
Y = SIGNAL + RNG.normal(size=len(X))
SEEN, NEW = slice(40_000), slice(40_000, None)


def one_tree(**settings):
    return GradientBoostingRegressor(n_estimators=1, learning_rate=1.0, **settings)


@pytest.mark.parametrize("policy", POLICIES)
def test_leaves_are_fitted_to_all_the_rows(policy):
    settings = POLICIES[policy] | {"grow_policy": policy, "min_samples_leaf": 300}
    weights = np.random.default_rng(1).uniform(0.5, 2, len(X))
    model = one_tree(**settings).fit(X, Y, sample_weight=weights)
    whole = one_tree(thin_rows=False, **settings).fit(X, Y, sample_weight=weights)
    leaves = model.apply(X)[:, 0]
    assert not np.array_equal(leaves, whole.apply(X)[:, 0])
    with np.errstate(invalid="ignore"):
        means = np.bincount(leaves, weights * Y) / np.bincount(leaves, weights)
    assert_allclose(model.predict(X), means[leaves], atol=1e-9)
    assert np.bincount(leaves)[leaves].min() >= 300


@pytest.mark.parametrize("cuts", [[0], [3.5], [-2, -1, 0, 1, 2]], ids=["even", "rare", "six"])
def test_it_costs_little_accuracy(cuts):
    y = np.digitize(Y, cuts)

    def loss(thin_rows):
        model = GradientBoostingClassifier(
            n_estimators=40, max_leaf_nodes=12, l2_regularization=1, thin_rows=thin_rows
        )
        return log_loss(y[NEW], model.fit(X[SEEN], y[SEEN]).predict_proba(X[NEW]))

    assert loss(True) != loss(False) == pytest.approx(loss(True), rel=0.01)


def test_a_few_rows_of_great_weight_are_not_lost():
    is_marked = np.arange(len(X)) % 2000 == 7
    table = np.column_stack([X, is_marked])
    weights = np.where(is_marked, 1000, 1)
    model = one_tree(max_leaf_nodes=2).fit(table, Y + 20 * is_marked, sample_weight=weights)
    assert_array_equal(model.apply(table)[:, 0], is_marked)


def test_a_short_table_is_not_thinned():
    fits = [one_tree(thin_rows=thin).fit(X[:8191], Y[:8191]).predict(X) for thin in (True, False)]
    assert_array_equal(*fits)


def test_a_warm_start_draws_what_one_long_fit_does():
    warm = GradientBoostingRegressor(n_estimators=2, warm_start=True).fit(X, Y)
    warm.set_params(n_estimators=4).fit(X, Y)
    long = GradientBoostingRegressor(n_estimators=4).fit(X, Y)
    assert_array_equal(warm.predict(X[NEW]), long.predict(X[NEW]))


def few_values(rng):
    """Long enough for columns to share bytes, which they fill in several ways."""
    values = rng.integers([2, 2, 3, 3, 5, 7, 12, 15, 30], size=(17_000, 9)).astype(float)
    y = sum(rng.normal(size=30)[column.astype(int)] for column in values.T)
    values[:, ::2][rng.random((len(y), 5)) < 0.1] = np.nan
    return tables.Table(values, y + rng.normal(size=len(y)))


@pytest.mark.parametrize("policy", POLICIES)
def test_columns_that_share_a_byte_split_as_any_others(policy):
    assert_same_tree(draw(few_values), **POLICIES[policy])


def test_training_rows_find_the_leaves_that_prediction_gives_them():
    table = few_values(np.random.default_rng(0))
    frame = pd.DataFrame(table.X).astype({7: "category", 8: "category"})
    seen = []

    def squared_error(y, raw):
        if len(y) == len(frame):
            seen.append(raw.copy())
        return raw - y, np.ones(len(y))

    model = GradientBoostingRegressor(loss=squared_error, n_estimators=3, max_leaf_nodes=20)
    stages = list(model.fit(frame, table.y).staged_predict(frame))
    assert_allclose(seen[-1], stages[-2], atol=1e-12)
