import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import tree as sklearn_tree
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris, make_friedman1
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import mean_absolute_error, r2_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC, LinearSVC
from sklearn.utils.estimator_checks import check_estimator
from xgboost import XGBClassifier

from covey import (
    BaggingClassifier,
    BaggingRegressor,
    DataWarning,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    RandomForestRegressor,
    StackingRegressor,
)
from covey.trees import grower
from tests import sweeps

X, y = make_friedman1(120, n_features=6, noise=1, random_state=0)
IRIS, CODES = load_iris(return_X_y=True)
SPECIES = np.array(["setosa", "versicolor", "virginica"])[CODES]
BOTH_PATHS = pytest.mark.parametrize("estimator", [None, Ridge()], ids=["trees", "other"])


class Spy(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        self.X_, self.y_ = X, y
        return self

    def predict(self, X):
        return np.full(X.shape[0], self.y_.mean())


class WeightSpy(Spy):
    def fit(self, X, y, sample_weight=None):
        self.weights_ = sample_weight
        return super().fit(X, y)


def each_prediction(bag, table):
    pairs = zip(bag.estimators_, bag.estimators_features_, strict=True)
    return np.array([member.predict(table[:, columns]) for member, columns in pairs])


@BOTH_PATHS
@pytest.mark.parametrize(
    ("settings", "rows", "columns"),
    [
        ({}, 120, 6),
        ({"bootstrap": False, "max_samples": 0.5}, 60, 6),
        ({"bootstrap": False, "max_features": 0.5}, 120, 3),
        ({"max_samples": 40, "max_features": 4, "bootstrap_features": True}, 40, 4),
    ],
    ids=["bagging", "pasting", "subspaces", "patches"],
)
def test_the_bag_is_the_mean_of_members_on_their_draws(estimator, settings, rows, columns):
    bag = BaggingRegressor(estimator, 8, random_state=0, **settings).fit(X, y)
    np.testing.assert_allclose(bag.predict(X), each_prediction(bag, X).mean(axis=0))
    draws = zip(bag.estimators_, bag.estimators_samples_, bag.estimators_features_, strict=True)
    for member, drawn, own in draws:
        assert (len(drawn), len(own)) == (rows, columns)
        assert (len(set(drawn)) < rows) == bag.bootstrap
        table = X[drawn][:, own]
        again = clone(member).fit(table, y[drawn])
        np.testing.assert_allclose(member.predict(table), again.predict(table))


def test_draws_go_in_as_weights_or_else_as_repeated_rows():
    rows, weights = np.arange(120.0), np.tile([0.5, 1.5], 60)
    plain = BaggingRegressor(Spy(), 1, random_state=0).fit(X, rows)
    np.testing.assert_array_equal(plain.estimators_[0].y_, plain.estimators_samples_[0])
    member = BaggingRegressor(WeightSpy(), 1, random_state=0).fit(X, rows, weights).estimators_[0]
    drawn, counts = np.unique(plain.estimators_samples_[0], return_counts=True)
    np.testing.assert_array_equal(member.y_, drawn)
    np.testing.assert_allclose(member.weights_, counts * weights[drawn])


def test_weights_reach_a_member_that_takes_none():
    flags = np.arange(120.0) % 2
    bag = BaggingRegressor(Spy(), 50, random_state=0).fit(X, flags, 1 + 3 * flags)
    assert bag.predict(X[:1])[0] == pytest.approx(0.8, abs=0.02)
    for member, drawn in zip(bag.estimators_, bag.estimators_samples_, strict=True):
        assert set(member.X_[:, 0]) <= set(X[drawn, 0])


def test_a_common_weight_does_not_multiply_the_draws():
    bag = BaggingRegressor(max_samples=0.8, n_estimators=2).fit(X, y, np.full(120, 100))
    assert len(bag.estimators_samples_[0]) == 96


def test_our_trees_share_one_binning(monkeypatch):
    calls, bin_table = [], grower.bin_table
    monkeypatch.setattr(grower, "bin_table", lambda *a, **k: calls.append(1) or bin_table(*a, **k))
    BaggingRegressor(DecisionTreeRegressor(max_depth=3), 5, max_features=0.5).fit(X, y)
    assert len(calls) == 1


@pytest.mark.parametrize("tree", [DecisionTreeClassifier, sklearn_tree.DecisionTreeClassifier])
def test_hard_and_soft_votes(tree):
    soft = BaggingClassifier(tree(max_depth=2), 15, random_state=0).fit(IRIS, SPECIES)
    hard = clone(soft).set_params(voting="hard").fit(IRIS, SPECIES)
    shares = np.mean([member.predict_proba(IRIS) for member in soft.estimators_], axis=0)
    votes = (each_prediction(soft, IRIS)[..., None] == soft.classes_).mean(axis=0)
    np.testing.assert_allclose(soft.predict_proba(IRIS), shares)
    np.testing.assert_allclose(hard.predict_proba(IRIS), votes)
    assert not np.allclose(shares, votes)


def test_members_without_probabilities_vote_and_give_margins():
    bag = BaggingClassifier(LinearSVC(), 5, random_state=0).fit(IRIS, SPECIES)
    expected = np.mean([member.decision_function(IRIS) for member in bag.estimators_], axis=0)
    np.testing.assert_allclose(bag.decision_function(IRIS), expected)
    assert set(np.round(bag.predict_proba(IRIS) * 5, 9).ravel()) <= set(range(6))


@pytest.mark.parametrize(
    "member",
    [
        LogisticRegression(class_weight={1: 20}),
        DecisionTreeClassifier(max_depth=1, class_weight={1: 20}),
    ],
)
def test_a_members_class_weight_goes_to_the_class_it_names(member):
    table, labels = IRIS[50:, :1], CODES[50:]
    bag = BaggingClassifier(member, 2, bootstrap=False).fit(table, labels)
    expected = clone(member).fit(table, labels).predict_proba(table)
    np.testing.assert_allclose(bag.predict_proba(table), expected)


@pytest.mark.parametrize(
    "member", [None, LogisticRegression(), XGBClassifier(n_estimators=2, n_jobs=1)]
)
def test_draws_may_lack_classes(member):
    bag = BaggingClassifier(member, 20, max_samples=2, random_state=0).fit(IRIS, SPECIES)
    assert min(len(set(CODES[drawn])) for drawn in bag.estimators_samples_) == 1
    np.testing.assert_allclose(bag.predict_proba(IRIS).sum(axis=1), 1)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames_pass_through(frame):
    table = frame({"note": ["text"] * 120, "x": X[:, 3]})
    by_name = make_pipeline(make_column_transformer(("passthrough", ["x"])), LinearRegression())
    bag = BaggingRegressor(by_name, 25, oob_score=True, random_state=0).fit(table, 2 * X[:, 3])
    np.testing.assert_allclose(bag.predict(table[["x", "note"]]), 2 * X[:, 3])
    assert bag.oob_score_ == pytest.approx(1)


@pytest.mark.parametrize("fitted_on", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("asked_with", [pd.DataFrame, pl.DataFrame])
def test_a_frames_columns_may_be_drawn_twice(fitted_on, asked_with):
    columns = dict(zip("abcdef", X.T, strict=True))
    bag = BaggingRegressor(Ridge(), 3, bootstrap_features=True, random_state=0)
    predictions = bag.fit(fitted_on(columns), y).predict(asked_with(columns))
    np.testing.assert_allclose(predictions, bag.fit(X, y).predict(X))


@pytest.mark.filterwarnings("error")
def test_held_out_rows_do_not_warn_of_categories_that_a_member_missed():
    table = pd.DataFrame({"name": [f"n{row}" for row in range(120)]})
    member = RandomForestRegressor(1)
    assert BaggingRegressor(member, 30, oob_score=True, random_state=0).fit(table, y).oob_score_ < 0
    assert StackingRegressor([("forest", member)]).fit(table, y).weights_.tolist() == [1]


def test_sparse_rows_reach_members_sparse():
    bag = BaggingRegressor(Spy(), 1, max_features=2).fit(sparse.csc_array(X), y)
    assert sparse.issparse(bag.estimators_[0].X_)


@BOTH_PATHS
def test_a_warm_start_equals_one_longer_fit(estimator):
    whole = BaggingRegressor(estimator, 40, max_features=0.7, oob_score=True, random_state=3)
    warm = clone(whole).set_params(n_estimators=25, warm_start=True).fit(X, y)
    warm.set_params(n_estimators=40).fit(X, y)
    whole.fit(X, y)
    np.testing.assert_array_equal(warm.predict_interval(X), whole.predict_interval(X))
    np.testing.assert_array_equal(warm.oob_curve_, whole.oob_curve_)
    with pytest.raises(ValueError, match="below the 40 members"):
        warm.set_params(n_estimators=39).fit(X, y)


@BOTH_PATHS
def test_a_warm_start_on_other_rows_predicts_but_has_no_rows_out_of_bag(estimator):
    bag = BaggingRegressor(estimator, 3, warm_start=True).fit(X[:60], y[:60])
    first = each_prediction(bag, X)
    bag.set_params(n_estimators=5).fit(X[60:], y[60:])
    np.testing.assert_array_equal(each_prediction(bag, X)[:3], first)
    assert not hasattr(bag, "estimators_samples_")
    with pytest.raises(ValueError, match="changed the rows"):
        bag.set_params(n_estimators=6, oob_score=True).fit(X[60:], y[60:])


@BOTH_PATHS
@pytest.mark.parametrize("settings", [{}, {"bootstrap": False, "max_samples": 0.5}])
def test_out_of_bag_results_match_a_direct_count(estimator, settings):
    weights = np.tile([1.0, 3.0], 60)
    bag = BaggingRegressor(estimator, 30, oob_score=True, random_state=0, **settings)
    bag.fit(X, y, weights)
    is_out = np.array([~np.isin(range(120), drawn) for drawn in bag.estimators_samples_])
    with np.errstate(invalid="ignore"):
        running = np.cumsum(each_prediction(bag, X) * is_out, axis=0) / np.cumsum(is_out, axis=0)
    np.testing.assert_allclose(bag.oob_prediction_, running[-1])
    curve = np.ma.average(np.ma.masked_invalid(running - y) ** 2, axis=1, weights=weights) ** 0.5
    np.testing.assert_allclose(bag.oob_curve_, curve)
    assert bag.oob_score_ == pytest.approx(r2_score(y, running[-1], sample_weight=weights))
    assert bag.cv_score_.low < bag.oob_score_ == bag.cv_score_.estimate < bag.cv_score_.high


def test_rows_that_are_never_out_of_bag_are_not_scored():
    with pytest.warns(DataWarning, match=r"\d+ of 120 samples were never out of bag"):
        bag = BaggingRegressor(n_estimators=5, oob_score=True, random_state=0).fit(X, y + 100)
    scored = ~np.isnan(bag.oob_prediction_)
    assert 0 < (~scored).sum() < 25
    assert bag.oob_score_ == pytest.approx(r2_score(y[scored] + 100, bag.oob_prediction_[scored]))


def test_rows_of_no_weight_keep_their_places():
    kept = np.arange(120) % 3 > 0
    bag = BaggingRegressor(n_estimators=30, oob_score=mean_absolute_error, random_state=0)
    full, cut = clone(bag).fit(X, np.where(kept, y, -1e6), kept), bag.fit(X[kept], y[kept])
    assert full.oob_score_ == mean_absolute_error(y[kept], cut.oob_prediction_)
    assert np.isnan(full.oob_prediction_).tolist() == (~kept).tolist()
    drawn = np.flatnonzero(kept)[cut.estimators_samples_[0]]
    np.testing.assert_array_equal(full.estimators_samples_[0], drawn)


def test_groups_are_drawn_whole():
    rng = np.random.default_rng(0)
    groups = np.tile(np.arange(100), 4)
    table, coins = rng.normal(size=(100, 3))[groups], rng.integers(2, size=100)[groups]
    bag = BaggingClassifier(oob_score=True, random_state=0)
    assert bag.fit(table, coins).oob_score_ > 0.97
    score = bag.fit(table, coins, groups=groups).cv_score_
    assert score.low < 0.5 < score.high < score.low + 0.25
    assert bag.oob_curve_[-1] == pytest.approx(1 - score.estimate)
    assert not (np.bincount(groups[bag.estimators_samples_[0]]) % 4).any()


def test_verbose_shows_progress(capsys):
    BaggingRegressor(n_estimators=2, verbose=1).fit(X, y)
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("bag", "message"),
    [
        (BaggingRegressor(bootstrap=False, oob_score=True), "needs rows left out"),
        (BaggingRegressor(bootstrap=False, max_samples=121), "121 of 120"),
        (BaggingRegressor(max_features=7), "7 of 6"),
        (BaggingRegressor(max_samples=0), "max_samples must be"),
        (BaggingRegressor(LogisticRegression()), "should be a regressor"),
        (BaggingRegressor(DecisionTreeRegressor(max_depth=0)), "max_depth must be"),
    ],
)
def test_bad_settings_are_refused(bag, message):
    with pytest.raises(ValueError, match=message):
        bag.fit(X, y)


def test_intervals_need_rows_out_of_bag():
    with pytest.raises(ValueError, match="oob_score=True"):
        BaggingRegressor(n_estimators=2).fit(X, y).predict_interval(X)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "bag",
    [
        BaggingRegressor(KNeighborsRegressor(1), 5),
        sweeps.long(BaggingClassifier(GaussianNB(), 3)),
        # One check wants margins and probabilities in the same order. For the means of several
        # members that is luck, in scikit-learn's bags too.
        BaggingClassifier(LogisticRegression(), 1),
    ],
)
def test_scikit_learns_checks_with_other_members(bag):
    names = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
    check_estimator(bag, expected_failed_checks=dict.fromkeys(names, "Draws count rows."))


@pytest.mark.parametrize(
    ("cell", "error", "message"),
    [
        ({"a": 1}, TypeError, "must be a string, a number"),
        (np.nan, ValueError, "contains NaN"),
        (np.inf, ValueError, "contains infinity"),
    ],
)
def test_a_bad_cell_is_refused_though_no_member_draws_it(cell, error, message):
    bag = BaggingRegressor(KNeighborsRegressor(1), 1, max_samples=3, random_state=0)
    assert 0 not in bag.fit(X, y).estimators_samples_[0]
    cells = X.astype(type(cell))
    cells[0, 0] = cell
    with pytest.raises(error, match=message):
        bag.fit(cells, y)


def test_a_pipeline_may_read_cells_that_are_lists():
    cells = np.frompyfunc(lambda length: [0] * length, 1, 1)(np.arange(120)[:, None] % 7)
    lengths = make_pipeline(FunctionTransformer(np.vectorize(len)), LinearRegression())
    bag = BaggingRegressor(lengths, 3, random_state=0).fit(cells, np.arange(120) % 7)
    np.testing.assert_allclose(bag.predict(cells[:7]), np.arange(7), atol=1e-9)


def test_a_callable_score_gets_the_weights_if_it_takes_them():
    bag, weights = BaggingRegressor(n_estimators=30, random_state=0), 1 + np.arange(120) % 3
    bag.set_params(oob_score=mean_absolute_error).fit(X, y, weights)
    errors = np.abs(bag.oob_prediction_ - y)
    assert bag.oob_score_ == pytest.approx(np.average(errors, weights=weights))
    bag.set_params(oob_score=lambda truth, guess: np.abs(truth - guess).max()).fit(X, y, weights)
    assert bag.oob_score_ == errors.max()


def test_margins_between_pairs_of_classes_are_refused():
    bag = BaggingClassifier(SVC(decision_function_shape="ovo"), 1).fit(IRIS, np.arange(150) % 4)
    with pytest.raises(ValueError, match="6 columns for 4 classes"):
        bag.decision_function(IRIS)
