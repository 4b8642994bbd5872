"""``monotonic_cst`` in single trees, and in the ensembles that grow them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import tree as peer
from sklearn.base import clone, is_classifier

import covey
from tests import sweeps

rng = np.random.default_rng(0)
X = rng.integers(0, 30, (500, 3)).astype(float)
WAVY = np.sin(X[:, 0] / 3) + X[:, 0] / 15 - X[:, 1] * X[:, 2] / 400 + rng.normal(size=500) / 3
FRAME = pd.DataFrame(X, columns=["up", "down", "free"])
BY_NAME = {"down": -1, "up": 1}


def output(model, table):
    return model.predict_proba(table)[:, 1] if is_classifier(model) else model.predict(table)


def target(criterion, y):
    return y > np.median(y) if criterion in ("gini", "entropy") else np.exp(y / 2)


def task(criterion):
    return "Classifier" if criterion in ("gini", "entropy") else "Regressor"


def rises(model, frame, column, values):
    """Return the change in some rows' outputs from each of a column's values to the next."""
    return np.diff([output(model, frame[:40].assign(**{column: one})) for one in values], axis=0)


@pytest.mark.parametrize("criterion", ["squared_error", "poisson", "gini", "entropy"])
@pytest.mark.parametrize("limit", [{"max_depth": 6}, {"max_leaf_nodes": 12}])
def test_a_tree_is_scikit_learns(criterion, limit):
    y = target(criterion, WAVY)
    weights = np.random.default_rng(1).uniform(0.5, 2, len(y))  # so that no two splits tie
    settings = {"criterion": criterion, "monotonic_cst": [1, -1, 0], "min_samples_leaf": 8, **limit}
    ours, theirs = (
        getattr(home, "DecisionTree" + task(criterion))(**settings).fit(X, y, weights)
        for home in (covey, peer)
    )
    assert_allclose(output(ours, X), output(theirs, X), atol=1e-12)
    free = clone(ours).set_params(monotonic_cst=None).fit(X, y, weights)
    assert np.abs(output(free, X) - output(ours, X)).max() > 0.1


@sweeps.examples(400)
@given(
    seed=st.integers(0, 9999),
    method=st.sampled_from(["DecisionTree", "RandomForest", "ExtraTrees"]),
    criterion=st.sampled_from(["squared_error", "poisson", "gini", "entropy"]),
    missing=st.sampled_from([0, 0.05, 0.5]),
    directions=st.sampled_from([(1, 0), (-1, 0), (1, -1), (-1, -1)]),
    limit=st.sampled_from(
        [{}, {"max_leaf_nodes": 9}, {"ccp_alpha": 0.002}, {"max_bins": 5}, {"max_features": 1}]
    ),
)
def test_the_order_is_exact(seed, method, criterion, missing, directions, limit):
    rng = np.random.default_rng(seed)
    table = rng.integers(0, [12, 12, 50, 5], (150, 4)).astype(float)
    y = np.sin(table @ rng.normal(size=4) / 3) + rng.normal(size=150) / 2
    gaps = rng.random(table.shape) < missing
    y += gaps @ rng.normal(size=4)
    table[gaps] = np.nan
    model = getattr(covey, method + task(criterion))(
        criterion=criterion,
        monotonic_cst=[*directions, 0, 0],
        categorical_features=[3],
        random_state=seed,
        **limit,
        **({} if method == "DecisionTree" else {"n_estimators": 3}),
    )
    model.fit(table, target(criterion, y), 10 ** rng.uniform(-3, 3, 150))
    values = np.r_[-np.inf, np.arange(12), np.inf]
    for column, direction in enumerate(directions):
        rows = np.repeat(rng.permuted(table, axis=0), len(values), axis=0)
        rows[:, column] = np.tile(values, 150)
        assert (direction * np.diff(output(model, rows).reshape(150, -1)) >= 0).all()


@pytest.mark.parametrize("level", [-50, 50])
def test_missing_values_stand_outside_the_order(level):
    x = np.r_[np.arange(20.0), [np.nan] * 5][:, None]
    y = np.nan_to_num(x[:, 0], nan=level)
    assert_array_equal(covey.DecisionTreeRegressor(monotonic_cst=[1]).fit(x, y).predict(x), y)


@pytest.mark.parametrize(
    "model",
    [
        covey.RandomForestRegressor(5, monotonic_cst=BY_NAME),
        covey.ExtraTreesClassifier(5, monotonic_cst=BY_NAME),
        covey.DecisionTreeClassifier(monotonic_cst=pd.Series(BY_NAME)),
        covey.BaggingRegressor(covey.DecisionTreeRegressor(monotonic_cst=BY_NAME), 5),
        covey.AdaBoostRegressor(covey.DecisionTreeRegressor(monotonic_cst=BY_NAME), n_estimators=5),
    ],
    ids=lambda model: type(model).__name__,
)
def test_columns_by_name_and_through_a_file(model, tmp_path):
    model = clone(model).fit(FRAME, WAVY > 0.5 if is_classifier(model) else WAVY)
    covey.save(model, tmp_path / "m.covey")
    loaded = covey.load(tmp_path / "m.covey")
    assert_array_equal(output(loaded, FRAME), output(model, FRAME))
    assert loaded.params_ == model.params_
    for column, direction in BY_NAME.items():
        steps = direction * rises(loaded, FRAME, column, range(0, 30, 3))
        assert steps.min() >= 0 < steps.max()


def test_a_member_on_some_columns_has_their_constraints():
    tree = covey.DecisionTreeRegressor(monotonic_cst=BY_NAME)
    bag = covey.BaggingRegressor(tree, 6, max_features=2, random_state=0).fit(FRAME, WAVY)
    assert rises(bag, FRAME, "up", range(0, 30, 3)).min() >= 0
    for member in bag.estimators_:
        expected = [BY_NAME.get(name, 0) for name in member.feature_names_in_]
        assert member.monotonic_cst.tolist() == expected


def test_only_a_constrained_date_loses_its_parts():
    days = pd.date_range("2024-01-01", periods=500)
    frame = pd.DataFrame({"sold": days, "made": days[np.random.default_rng(0).permutation(500)]})
    y = (
        np.arange(500) / 200
        + (frame["sold"].dt.day_of_week > 4)
        + (frame["made"].dt.day_of_week > 4)
    )
    forest = covey.RandomForestRegressor(5, monotonic_cst={"sold": 1}).fit(frame, y)
    assert rises(forest, frame, "sold", days[200:215]).min() >= 0
    assert np.abs(rises(forest, frame, "made", days[200:208]).mean(axis=1)).max() > 0.5


def test_a_warm_start_keeps_the_constraints(tmp_path):
    forest = covey.RandomForestRegressor(4, monotonic_cst=BY_NAME, random_state=0)
    expected = clone(forest).fit(FRAME, WAVY).predict(FRAME)
    covey.save(forest.set_params(n_estimators=2).fit(FRAME, WAVY), tmp_path / "m.covey")
    forest = covey.load(tmp_path / "m.covey").set_params(n_estimators=4, warm_start=True)
    with pytest.raises(ValueError, match="cannot change monotonic_cst"):
        forest.set_params(monotonic_cst=None).fit(FRAME, WAVY)
    forest.set_params(monotonic_cst=[1, -1, 0]).fit(FRAME, WAVY)
    assert_array_equal(forest.predict(FRAME), expected)


@pytest.mark.parametrize("method", ["DecisionTree", "RandomForest"])
@pytest.mark.parametrize(
    ("kind", "directions", "y", "message"),
    [
        ("Regressor", [1, 0], WAVY, "each of the 4 columns"),
        ("Regressor", {"side": 1}, WAVY, "no column 'side'"),
        ("Regressor", {"shop": 1}, WAVY, "'shop': its 2 categories are read in no order"),
        ("Regressor", BY_NAME, X[:, :2], "a target of one column, but y has 2"),
        ("Classifier", BY_NAME, X[:, 0] % 3, "more than two classes"),
    ],
)
def test_constraints_that_make_no_sense(method, kind, directions, y, message):
    with pytest.raises(ValueError, match=message):
        getattr(covey, method + kind)(monotonic_cst=directions).fit(
            FRAME.assign(shop=["a", "b"] * 250), y
        )


@pytest.mark.filterwarnings("error")
def test_with_all_its_columns_a_bag_of_forests_keeps_the_order():
    bag = covey.BaggingRegressor(covey.RandomForestRegressor(2, monotonic_cst={0: 1}), 3)
    assert rises(bag.fit(FRAME, WAVY), FRAME, "up", range(0, 30, 3)).min() >= 0
