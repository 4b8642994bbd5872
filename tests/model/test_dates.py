"""Boosters and forests read the parts of dates, and speak only of the user's columns."""

import copy

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import covey
from tests.store import outsider

RNG = np.random.default_rng(0)
WHEN = pd.Series(pd.date_range("2024-02-01", periods=500, freq="5h", tz="Europe/Paris"))
X = pd.DataFrame({"when": WHEN, "shop": RNG.integers(0, 6, 500), "x": RNG.normal(size=500)})
Y = 5.0 * (WHEN.dt.hour == 8).to_numpy() + X["x"].to_numpy()
# The same table with the parts made by pandas.
BY_HAND = X.assign(
    of_year=WHEN.dt.day_of_year - 1,
    of_month=WHEN.dt.day - 1,
    of_week=WHEN.dt.day_of_week,
    hour=WHEN.dt.hour,
)
SOURCES = [0, 1, 2, 0, 0, 0, 0]
METHODS = ["GradientBoosting", "RandomForest", "ExtraTrees"]
NAMES = [method + task for method in METHODS for task in ("Regressor", "Classifier")]
each_family = pytest.mark.parametrize(
    "name", ["GradientBoostingRegressor", "RandomForestRegressor"]
)


def make(name, **parameters):
    usual = {"n_estimators": 8, "random_state": 0, "categorical_features": ["shop"]}
    return getattr(covey, name)(**usual | parameters)


@pytest.mark.parametrize("name", NAMES)
def test_the_model_is_that_of_parts_made_by_hand(name):
    y = Y if name.endswith("Regressor") else Y > 1
    model = make(name).fit(X, y)
    twin = make(name, date_parts=False).fit(BY_HAND, y)
    elsewhere = X.assign(when=WHEN.dt.tz_convert("Asia/Tokyo"))
    assert_array_equal(model.predict(elsewhere), twin.predict(BY_HAND))
    assert_array_equal(model.apply(X), twin.apply(BY_HAND))
    assert_allclose(model.feature_importances_, np.bincount(SOURCES, twin.feature_importances_))
    shares = covey.contributions(model, X[:20])
    assert shares.method == "tree"
    assert shares.columns == ("when", "shop", "x")
    assert_allclose(shares.base + shares.values.sum(axis=1), shares.output, atol=1e-6)


def test_a_forests_trees_and_out_of_bag_rows_read_the_parts(tmp_path):
    settings = {"n_estimators": 30, "max_depth": 5, "oob_score": True}
    forest = make("RandomForestRegressor", **settings).fit(X, Y)
    twin = make("RandomForestRegressor", date_parts=False, **settings).fit(BY_HAND, Y)
    assert_array_equal(forest.oob_prediction_, twin.oob_prediction_)
    assert_array_equal(forest.predict_variance(X[:5]), twin.predict_variance(BY_HAND[:5]))
    assert (forest.decision_path(X)[0] != twin.decision_path(BY_HAND)[0]).nnz == 0
    assert forest.predict_interval(X[:5]).shape == (5, 2)
    assert "when" in covey.permutation_importance(forest, X, Y, rows="out_of_bag").columns[:2]
    covey.save(forest[0], tmp_path / "tree")
    for tree in (forest[0], covey.load(tmp_path / "tree")):
        assert_array_equal(tree.predict(X), twin[0].predict(BY_HAND))
        assert_array_equal(tree.apply(X), twin[0].apply(BY_HAND))
        assert tree.feature_importances_.shape == (3,)


def test_validation_rows_and_target_statistics_go_with_the_parts():
    model = make("GradientBoostingRegressor", categorical_method="target")
    model.fit(X[:400], Y[:400], X_val=X[400:], y_val=Y[400:])
    errors = [np.mean((guess - Y[400:]) ** 2) / 2 for guess in model.staged_predict(X[400:])]
    assert_allclose(-model.validation_score_[1 : model.n_iter_ + 1], errors)


def test_constraints_count_the_parts_as_their_date():
    hours = X.assign(x=0.0, shop=0)
    rising = make("GradientBoostingRegressor", monotonic_cst={"when": 1}).fit(X, Y)
    assert np.diff(rising.predict(hours)).min() >= 0
    apart = make("GradientBoostingRegressor", n_estimators=40, interaction_cst=[["when"]])
    apart.fit(X, Y * (X["x"] > 0))
    assert np.ptp(apart.predict(hours.assign(x=1.0)) - apart.predict(hours)) < 1e-9
    assert apart.predict(hours)[WHEN.dt.hour == 8].mean() > apart.predict(hours).mean() + 0.2


@each_family
def test_a_warm_start_keeps_the_parts(name):
    model = make(name, n_estimators=4, warm_start=True).fit(X, Y)
    model.set_params(n_estimators=8).fit(X, Y)
    assert_array_equal(model.predict(X), make(name).fit(X, Y).predict(X))
    with pytest.raises(ValueError, match="cannot change date_parts"):
        model.set_params(n_estimators=9, date_parts=False).fit(X, Y)


@each_family
def test_a_model_from_before_the_parameter_goes_on_without_parts(name):
    model = make(name, n_estimators=4, warm_start=True, date_parts=False).fit(X, Y)
    old = copy.copy(model)
    del old.date_parts, old.dated_columns_
    for one in (model, old):
        one.set_params(n_estimators=8).fit(X, Y)
    assert_array_equal(old.predict(X), model.predict(X))


@each_family
def test_a_file_holds_the_zone_and_the_parts(name, tmp_path):
    model = make(name, max_depth=4).fit(X, Y)
    covey.save(model, tmp_path / "model")
    assert_array_equal(covey.load(tmp_path / "model").predict(X), model.predict(X))
    stored = outsider.read(tmp_path / "model")
    answers = [outsider.outputs(stored, row)[0] for row in X[::7].to_dict("records")]
    assert_allclose(answers, model.predict(X[::7]))
