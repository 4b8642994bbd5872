import numpy as np
import pandas as pd
import polars as pl
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy import sparse
from sklearn import ensemble
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris, make_friedman1
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import (
    PredefinedSplit,
    RepeatedKFold,
    TimeSeriesSplit,
    cross_val_predict,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBClassifier, XGBRegressor

from covey import StackingClassifier, StackingRegressor
from covey.ensembles.stacking.weights import Combiner

X, y = make_friedman1(200, noise=1, random_state=0)
NEW, NEW_Y = make_friedman1(1000, noise=1, random_state=1)
IRIS, CODES = load_iris(return_X_y=True)
SPECIES = np.array(["setosa", "versicolor", "virginica"])[CODES]
REGRESSORS = [("ridge", Ridge()), ("tree", DecisionTreeRegressor(max_depth=4, random_state=0))]
CLASSIFIERS = [("bayes", GaussianNB()), ("svm", LinearSVC(random_state=0))]


def test_held_out_predictions_and_their_blend():
    stack = StackingRegressor(REGRESSORS).fit(X, y)
    held_out = np.column_stack([cross_val_predict(m, X, y, cv=5) for _, m in REGRESSORS])
    np.testing.assert_allclose(stack.oof_predictions_, held_out)
    gap, error = held_out[:, 0] - held_out[:, 1], y - held_out[:, 1]
    first = gap @ error / (gap @ gap)
    np.testing.assert_allclose(stack.weights_, [first, 1 - first])
    np.testing.assert_allclose(stack.predict(NEW), stack.transform(NEW) @ stack.weights_)
    score = stack.cv_score_
    assert root_mean_squared_error(NEW_Y, stack.predict(NEW)) < score.high
    assert score.estimate > root_mean_squared_error(y, held_out @ stack.weights_)


def test_of_nested_models_only_training_weights_go_to_the_largest():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (40, 1))
    target = x[:, 0] - x[:, 0] ** 2 + rng.normal(size=40) * 0.3
    nested = [
        (f"d{d}", make_pipeline(PolynomialFeatures(d), LinearRegression())) for d in (1, 2, 9)
    ]
    trained = np.column_stack([model.fit(x, target).predict(x) for _, model in nested])
    flattered = Combiner().solve(Combiner().terms(trained, target))
    np.testing.assert_allclose(flattered, [0, 0, 1], atol=1e-8)
    weights = StackingRegressor(nested, cv="loo").fit(x, target).weights_
    assert weights[1] > 0.6
    assert weights[2] < 0.3


def test_members_without_weight_are_not_kept():
    members = [("far", DummyRegressor(strategy="constant", constant=1e3)), *REGRESSORS]
    stack = StackingRegressor(members, combiner="best").fit(X, y)
    assert stack.weights_.tolist() == [0, 1, 0]
    assert [type(member) for member in stack.estimators_] == [Ridge]
    assert stack.named_estimators_.far == "drop"
    np.testing.assert_allclose(stack.predict(NEW), Ridge().fit(X, y).predict(NEW))


@pytest.mark.parametrize("passthrough", [False, True])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_a_final_regressor_equals_scikit_learn(passthrough, container):
    ours, theirs = (
        kind(REGRESSORS, Ridge(), passthrough=passthrough).fit(container(X), y)
        for kind in (StackingRegressor, ensemble.StackingRegressor)
    )
    np.testing.assert_allclose(ours.predict(container(NEW)), theirs.predict(container(NEW)))
    np.testing.assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())
    assert not hasattr(ours, "weights_")
    assert ours.leaderboard_.entries[0].weight is None


@pytest.mark.parametrize("rows", [slice(None), slice(50, None)], ids=["three", "two"])
def test_a_final_classifier_equals_scikit_learn(rows):
    ours, theirs = (
        kind(CLASSIFIERS, LogisticRegression()).fit(IRIS[rows], SPECIES[rows])
        for kind in (StackingClassifier, ensemble.StackingClassifier)
    )
    for method in ("predict_proba", "decision_function", "transform"):
        np.testing.assert_allclose(getattr(ours, method)(IRIS), getattr(theirs, method)(IRIS))
    np.testing.assert_array_equal(ours.predict(IRIS), theirs.predict(IRIS))


def test_a_final_estimator_is_not_scored_on_its_own_rows():
    noise = np.random.default_rng(0).normal(size=200)
    score = StackingRegressor(REGRESSORS, KNeighborsRegressor(1)).fit(X, noise).cv_score_
    assert score.low > score.baseline


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_pipelines_and_passthrough_keep_frames(frame):
    if frame is pl.DataFrame:
        pytest.importorskip("sklearn", "1.8")  # Before, this ColumnTransformer failed on polars.
    kinds = np.array(["a", "b"])[np.arange(200) % 2]
    table, target = frame({"x": X[:, 3], "kind": kinds}), X[:, 3] + (kinds == "a")
    by_name = make_pipeline(make_column_transformer(("passthrough", ["x"])), LinearRegression())
    encode = make_column_transformer((OneHotEncoder(), ["kind"]), remainder="passthrough")
    final = make_pipeline(encode, LinearRegression())
    stack = StackingRegressor([("x", by_name)], final, passthrough=True).fit(table, target)
    np.testing.assert_allclose(stack.predict(table[["kind", "x"]]), target, atol=1e-6)


def test_other_libraries_as_regressors():
    stack = StackingRegressor(
        [
            ("xgboost", XGBRegressor(n_estimators=30, max_depth=2, n_jobs=1)),
            ("lightgbm", LGBMRegressor(n_estimators=30, verbose=-1, n_jobs=1)),
            ("pipeline", make_pipeline(StandardScaler(), Ridge())),
        ]
    ).fit(pd.DataFrame(X).add_prefix("x"), y)
    new = pd.DataFrame(NEW).add_prefix("x")
    assert stack.score(new, NEW_Y) > max(m.score(new, NEW_Y) for m in stack.estimators_) - 0.01


@pytest.mark.filterwarnings("ignore:The least populated class")
def test_other_libraries_as_classifiers_with_a_class_of_one_row():
    labels = np.where(np.arange(150) == 0, "a stray", SPECIES)
    stack = StackingClassifier(
        [
            ("xgboost", XGBClassifier(n_estimators=10, n_jobs=1)),
            ("lightgbm", LGBMClassifier(n_estimators=10, verbose=-1, n_jobs=1)),
            ("pipeline", make_pipeline(StandardScaler(), LogisticRegression())),
        ]
    ).fit(pd.DataFrame(IRIS).add_prefix("x"), labels)
    assert stack.oof_predictions_[0, :, 0].tolist() == [0, 0, 0]
    np.testing.assert_allclose(stack.oof_predictions_.sum(axis=2), 1, atol=1e-6)
    assert stack.score(pd.DataFrame(IRIS).add_prefix("x"), labels) > 0.94


@pytest.mark.parametrize("final", [None, Ridge()])
def test_time_order_uses_the_rows_that_have_a_held_out_value(final):
    stack = StackingRegressor(REGRESSORS, final, cv=TimeSeriesSplit(4)).fit(X, y)
    assert np.isnan(stack.oof_predictions_).all(axis=1).tolist() == [True] * 40 + [False] * 160
    first = Ridge().fit(X[:40], y[:40]).predict(X[40:80])
    np.testing.assert_allclose(stack.oof_predictions_[40:80, 0], first)
    assert stack.score(NEW, NEW_Y) > 0.6


def test_repeated_folds_are_averaged():
    folds = list(RepeatedKFold(n_splits=2, n_repeats=2, random_state=0).split(X))
    each = [cross_val_predict(Ridge(), X, y, cv=half) for half in (folds[:2], folds[2:])]
    stack = StackingRegressor(REGRESSORS, cv=folds).fit(X, y)
    np.testing.assert_allclose(stack.oof_predictions_[:, 0], np.mean(each, axis=0))


def test_groups_stay_on_one_side():
    rng = np.random.default_rng(0)
    groups = np.tile(np.arange(100), 4)
    table, coins = rng.normal(size=(100, 3))[groups], rng.integers(2, size=100)[groups]
    stack = StackingClassifier([("memory", KNeighborsClassifier(1))])
    assert stack.fit(table, coins).cv_score_.estimate == 0
    assert stack.fit(table, coins, groups=groups).cv_score_.estimate == pytest.approx(0.5, abs=0.15)


def test_folds_that_name_rows_allow_for_those_of_no_weight():
    numbers, weights = np.arange(200) % 3, np.arange(200) % 4 > 0
    full = StackingRegressor(REGRESSORS, cv=PredefinedSplit(numbers)).fit(X, y, weights)
    cut = StackingRegressor(REGRESSORS, cv=PredefinedSplit(numbers[weights]))
    cut.fit(X[weights], y[weights])
    np.testing.assert_array_equal(full.oof_predictions_[weights], cut.oof_predictions_)


def test_prefit_members_are_only_weighed():
    fitted = [("ridge", Ridge().fit(NEW, NEW_Y)), ("near", KNeighborsRegressor().fit(NEW, NEW_Y))]
    stack = StackingRegressor(fitted, cv="prefit").fit(X, y)
    assert stack.estimators_[0] is fitted[0][1]
    np.testing.assert_allclose(stack.oof_predictions_[:, 1], fitted[1][1].predict(X))


def test_predicted_labels_count_as_sure_probabilities():
    stack = StackingClassifier(CLASSIFIERS, stack_method="predict").fit(IRIS, SPECIES)
    assert set(stack.transform(IRIS).ravel()) == {0, 1}
    np.testing.assert_allclose(stack.predict_proba(IRIS).sum(axis=1), 1)


class Broken(Ridge):
    def predict(self, X):
        return np.full(len(X), np.nan)


@pytest.mark.parametrize(
    ("stack", "message"),
    [
        (StackingRegressor(REGRESSORS, passthrough=True), "needs a final_estimator"),
        (StackingRegressor(REGRESSORS, Ridge(), combiner="best"), "not both"),
        (StackingRegressor(REGRESSORS, GaussianNB()), "should be a regressor"),
        (StackingRegressor(REGRESSORS, cv=1), "cv must be"),
        (StackingRegressor(REGRESSORS, cv=[([0, 1, 2], [2, 3])]), "on both sides"),
        (StackingRegressor([("odd", Broken())]), "'odd' predicted NaN"),
        (StackingClassifier(CLASSIFIERS, stack_method="predict_proba"), "'svm' has no"),
        (StackingClassifier(CLASSIFIERS, stack_method="decision_function"), "needs a final"),
    ],
)
def test_bad_settings_are_refused(stack, message):
    with pytest.raises(ValueError, match=message):
        stack.fit(IRIS, CODES)


def test_a_dropped_member_keeps_its_place_in_the_weights():
    plain = StackingRegressor(REGRESSORS).fit(X, y)
    gapped = StackingRegressor([("gone", "drop"), *REGRESSORS]).fit(X, y)
    np.testing.assert_array_equal(gapped.weights_, [0, *plain.weights_])
    np.testing.assert_array_equal(gapped.predict(NEW), plain.predict(NEW))
