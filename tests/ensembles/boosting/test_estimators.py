import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from scipy import sparse, special
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from covey import GradientBoostingClassifier, GradientBoostingRegressor

rng = np.random.default_rng(0)
# With so few distinct values, every library has the same bins.
X = rng.integers(12, size=(2000, 4)) / 6 - 1
Y = 2 * X[:, 0] + 3 * X[:, 1] * X[:, 2] + rng.normal(size=2000)
THREE = np.digitize(Y, [-1, 1])
SHARED = {"max_leaf_nodes": 5, "learning_rate": 0.2, "min_samples_leaf": 30}


@pytest.mark.parametrize(
    ("parameters", "y"),
    [
        ({}, Y),
        ({"l2_regularization": 40.0, "max_depth": 2}, Y),
        ({"loss": "poisson"}, np.exp(Y / 3)),
        ({"loss": "gamma"}, np.exp(Y / 3)),
        ({"loss": "log_loss"}, Y > 0),
        ({"loss": "log_loss", "class_weight": "balanced"}, Y > 1),
    ],
)
def test_predictions_match_scikit_learns_histogram_boosting(parameters, y):
    if parameters.get("loss") == "log_loss":
        kinds, method = (
            (GradientBoostingClassifier, HistGradientBoostingClassifier),
            "predict_proba",
        )
    else:
        kinds, method = (GradientBoostingRegressor, HistGradientBoostingRegressor), "predict"
    ours = kinds[0](n_estimators=5, **SHARED | parameters).fit(X, y)
    theirs = kinds[1](max_iter=5, **SHARED | parameters).fit(X, y)
    np.testing.assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=1e-5)


def test_three_classes_take_two_thirds_of_scikit_learns_step():
    ours = GradientBoostingClassifier(n_estimators=5, **SHARED | {"learning_rate": 0.3})
    theirs = HistGradientBoostingClassifier(max_iter=5, **SHARED | {"learning_rate": 0.2})
    probabilities = (model.fit(X, THREE).predict_proba(X) for model in (ours, theirs))
    np.testing.assert_allclose(*probabilities, atol=1e-5)


def test_three_classes_take_lightgbms_step():
    ours = GradientBoostingClassifier(n_estimators=5, **SHARED)
    theirs = LGBMClassifier(
        n_estimators=5, num_leaves=5, learning_rate=0.2, min_child_samples=30, verbose=-1
    )
    probabilities = (model.fit(X, THREE).predict_proba(X) for model in (ours, theirs))
    np.testing.assert_allclose(*probabilities, atol=1e-5)


def test_a_leaf_takes_the_penalised_newton_step():
    column, y = np.repeat([[0], [1]], [30, 10], axis=0), np.repeat([0.0, 4.0], [30, 10])
    model = GradientBoostingRegressor(n_estimators=1, learning_rate=0.5, min_samples_leaf=1)
    model.set_params(l1_regularization=6, l2_regularization=2).fit(column, y)
    np.testing.assert_allclose(model.predict([[0], [1]]), [1 - 12 / 32, 1 + 12 / 12])
    gain = 24**2 / 32 + 24**2 / 12
    for name, limit in [("min_split_gain", gain), ("min_child_weight", 10)]:
        for factor, n_leaves in [(0.99, 2), (1.01, 1)]:
            fitted = clone(model).set_params(**{name: limit * factor}).fit(column, y)
            assert len(np.unique(fitted.apply(column))) == n_leaves


@pytest.mark.parametrize(
    "change",
    [
        {"learning_rate": 0.2},
        {"grow_policy": "depthwise"},
        {"grow_policy": "symmetric"},
        {"max_leaf_nodes": None},
        {"max_depth": 2},
        {"min_samples_leaf": 200},
        {"splitter": "random"},
        {"sampling": "goss"},
        {"subsample": 0.5},
        {"max_features": 0.5},
        {"max_features_per_tree": 0.5},
        {"max_bins": 4},
        {"categorical_features": [1]},
        {"categorical_method": "target"},
        {"categorical_smoothing": 0},
        {"validation_fraction": 0.3},
        {"n_iter_no_change": 3},
        {"tol": 1e-3},
    ],
    ids=str,
)
def test_each_parameter_acts_and_the_model_still_learns(change):
    frame = pd.DataFrame(X).assign(level=(np.arange(2000) % 30).astype(str)).rename(columns=str)
    model = GradientBoostingRegressor(n_estimators=25, random_state=0)
    changed = clone(model).set_params(**change).fit(frame, Y)
    assert not np.array_equal(changed.predict(frame), model.fit(frame, Y).predict(frame))
    assert changed.score(frame, Y) > 0.4


def test_a_fit_that_draws_nothing_does_not_depend_on_the_seed():
    first, second = (
        GradientBoostingRegressor(n_estimators=30, random_state=seed).fit(X, Y) for seed in (1, 2)
    )
    np.testing.assert_array_equal(first.predict(X), second.predict(X))


def test_bundling_does_not_change_the_model():
    levels = np.random.default_rng(1).integers(60, size=(2000, 2))
    table = sparse.csr_array(np.hstack([np.eye(60)[column] for column in levels.T]))
    model = GradientBoostingRegressor(n_estimators=20, min_samples_leaf=5)
    apart, bundled = (
        model.set_params(bundle_features=bundle).fit(table, Y + levels[:, 0] % 3).predict(table)
        for bundle in (False, True)
    )
    np.testing.assert_array_equal(apart, bundled)


def test_one_side_sampling_is_unbiased():
    skewed = np.random.default_rng(2).exponential(size=2000)
    model = GradientBoostingRegressor(n_estimators=200, learning_rate=0.03, max_leaf_nodes=2)
    model.set_params(sampling="goss", random_state=0).fit(X, skewed)
    assert model.predict(X).mean() == pytest.approx(skewed.mean(), abs=0.02)


@pytest.mark.parametrize("y", [Y > 0, np.array(["x", "y", "z"])[THREE]], ids=["two", "three"])
def test_stages_equal_shorter_fits(y):
    long, short = (
        GradientBoostingClassifier(n_estimators=n, subsample=0.8, random_state=0).fit(X, y)
        for n in (6, 4)
    )
    for method in ("predict", "predict_proba", "decision_function"):
        stages = list(getattr(long, f"staged_{method}")(X))
        assert len(stages) == 6
        np.testing.assert_array_equal(stages[3], getattr(short, method)(X))
        np.testing.assert_array_equal(stages[5], getattr(long, method)(X))


def test_probabilities_and_labels_follow_from_the_raw_scores():
    model = GradientBoostingClassifier(n_estimators=5).fit(X, np.where(Y > 0, "yes", "no"))
    raw = model.decision_function(X)
    np.testing.assert_allclose(model.predict_proba(X)[:, 1], special.expit(raw))
    np.testing.assert_array_equal(model.predict(X) == "yes", raw > 0)


def test_class_weights_go_to_the_named_label():
    labels = np.where(Y > 1, 1, 2)
    model = GradientBoostingClassifier(n_estimators=10)
    by_rows = clone(model).fit(X, labels, sample_weight=np.where(labels == 1, 20, 1))
    by_class = clone(model).set_params(class_weight={1: 20}).fit(X, labels)
    np.testing.assert_array_equal(by_class.predict_proba(X), by_rows.predict_proba(X))
    assert (by_class.predict(X) == 1).sum() > 2 * (model.fit(X, labels).predict(X) == 1).sum()


def test_missing_values_go_where_they_fit():
    gaps = np.where((Y > 1)[:, None], np.nan, X)
    assert GradientBoostingClassifier(n_estimators=10).fit(gaps, Y > 1).score(gaps, Y > 1) == 1


def test_importances_find_the_signal():
    shares = GradientBoostingRegressor(n_estimators=30).fit(X, Y).feature_importances_
    assert shares.sum() == pytest.approx(1)
    assert shares[3] < 0.05 < shares[:3].min()


@pytest.mark.parametrize(
    ("loss", "y", "message"),
    [("log_loss", np.zeros(2000), "only one class"), ("exponential", THREE, "for two classes")],
)
def test_the_number_of_classes_must_suit_the_loss(loss, y, message):
    with pytest.raises(ValueError, match=message):
        GradientBoostingClassifier(loss=loss).fit(X, y)
