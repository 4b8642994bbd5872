import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_friedman1
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import r2_score
from sklearn.model_selection import TimeSeriesSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.utils.estimator_checks import estimator_checks_generator

from covey import AutoClassifier, AutoRegressor, DataWarning, DecisionTreeRegressor
from covey.auto.learners.base import BoostingLearner
from covey.auto.recipe import EFFORTS, Budget
from tests import sweeps


def base(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 3))
    return X, 2 * X[:, 0] + X[:, 1] + 0.3 * rng.normal(size=n_rows)


X, Y = base(300)
NEW_X, NEW_Y = base(1000, seed=1)


def regressor(**parameters):
    return AutoRegressor(**{"effort": "fast", "random_state": 0, "n_jobs": 1} | parameters)


def classifier(**parameters):
    return AutoClassifier(**{"effort": "fast", "random_state": 0, "n_jobs": 1} | parameters)


@pytest.fixture(scope="module", autouse=True)
def _faster():
    """Coarsen the fast effort for the sake of time. The other two are tested as they are."""
    coarse = {"trial_rate": 0.4}
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(EFFORTS, "fast", EFFORTS["fast"]._replace(**coarse))
        yield


@pytest.fixture(scope="module")
def fitted():
    return regressor().fit(X, Y)


def checks_of(model):
    for estimator, check in estimator_checks_generator(model):
        name = check.func.__name__
        marks = []
        if name.startswith("check_sample_weight_equivalence"):
            marks += [pytest.mark.xfail(reason="a repeated row may cross the folds")]
            marks += [pytest.mark.long]
        # These repeat another check in another container.
        if name == "check_estimator_sparse_matrix" or check.keywords.get("readonly_memmap"):
            marks += [pytest.mark.long]
        # The other estimators share the base that the rest check, and are far quicker to fit.
        if "classifier" not in name and "regressor" not in name:
            marks += [pytest.mark.long]
        yield pytest.param(estimator, check, marks=marks, id=f"{type(model).__name__}-{name}")


@pytest.mark.filterwarnings("ignore::covey.DataWarning")
@pytest.mark.parametrize(
    ("estimator", "check"), [*checks_of(regressor()), *checks_of(classifier())]
)
def test_scikit_learns_checks(estimator, check, monkeypatch):
    # The checks fit some 200 times, so each fit is made coarse.
    monkeypatch.setitem(EFFORTS, "fast", Budget(0, 2, 2, trial_rate=0.7, rate=None, n_trees=40))
    monkeypatch.setattr("covey.ensembles.stacking.score._MOST_DRAWS", 20)
    monkeypatch.setattr("covey.auto.learners.ridge._PENALTIES", [1.0])
    monkeypatch.setattr("covey.inference.swaps._BATCHES", (200,))
    check(estimator)


@pytest.mark.parametrize("effort", ["fast", sweeps.long("balanced")])
def test_the_score_and_intervals_foretell_new_rows(effort):
    table, y = make_friedman1(4000, noise=1, random_state=0)
    model = regressor(effort=effort).fit(table[:1000], y[:1000])
    score, errors = model.cv_score_, model.predict(table[1000:]) - y[1000:]
    rmse = np.sqrt(np.mean(errors**2))
    assert rmse < 1.4  # the noise is 1, and the splines alone reach 1.7
    assert 0.85 * score.estimate < rmse < score.high
    assert score.low < score.estimate < score.high
    assert score.baseline == pytest.approx(y[:1000].std())
    assert model.weights_.min() >= 0
    assert model.weights_.sum() == pytest.approx(1)
    weighted = {entry.name for entry in model.leaderboard_ if entry.weight}
    assert weighted == set(model.members_)
    low, high = model.predict_interval(table[1000:]).T
    assert 0.87 < np.mean((low <= y[1000:]) & (y[1000:] <= high)) < 0.96


def test_intervals_widen_with_the_noise():
    rng = np.random.default_rng(0)
    table = rng.uniform(size=(1500, 2))
    model = regressor().fit(table, table[:, 0] + rng.normal(size=1500) * (0.1 + table[:, 1]))
    quiet, noisy = np.ptp(model.predict_interval([[0.5, 0.1], [0.5, 0.9]]), axis=1)
    assert noisy > 2 * quiet


@pytest.mark.long
def test_pure_noise_shows_no_skill():
    gains = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        model = regressor(metric="r2").fit(rng.normal(size=(150, 8)), rng.normal(size=150))
        gains.append(model.cv_score_.estimate)
        assert model.cv_score_.low < 0
    assert np.mean(gains) < 0


def test_held_out_predictions_ignore_their_own_targets():
    rows = np.arange(300)
    folds = [(rows[rows % 3 != k], rows[rows % 3 == k]) for k in range(3)]
    altered = np.where(rows % 3 == 0, Y[::-1], Y)
    one, other = (regressor(cv=folds).fit(X, y).oof_predictions_ for y in (Y, altered))
    assert_array_equal(one[::3], other[::3])
    assert (one[1::3] != other[1::3]).all()


def test_sets_cover_a_rare_class():
    def sample(seed):
        table, y = base(3000, seed)
        return table, np.where(y + 2 * base(3000, seed + 9)[0][:, 0] > 5, "fraud", "ok")

    model, (table, labels) = classifier().fit(*sample(0)), sample(1)
    assert model.pos_label_ == "fraud"
    sets = model.predict_set(table)
    for column, label in enumerate(model.classes_):
        assert 0.84 < sets[labels == label, column].mean() < 0.97


def test_a_real_looking_table_with_a_class_of_one_row():
    frame = pd.DataFrame(
        {
            "w [kg]": np.where(np.arange(300) % 7, X[:, 2], np.nan),
            "x<3": np.where(X[:, 0] > 0, "up", "down"),
            "$a$": pd.Timestamp("2024") + pd.to_timedelta(X[:, 1].round(2), "D"),
            "empty": np.nan,
            "constant": 1,
            "wild": np.where(X[:, 2] > 2, np.inf, X[:, 2]),
        }
    )
    labels = np.array(["a", "b", "c"])[(X[:, 0] > 0) + 1 * (X[:, 1] > 0)]
    labels[0] = "z"
    model = classifier().fit(frame, labels)
    assert np.mean(model.predict(frame) == labels) > 0.97
    assert model.pos_label_ is None
    other = pl.from_pandas(frame.assign(id=1).iloc[:, ::-1])
    assert_array_equal(model.predict_proba(other), model.predict_proba(frame))
    assert_allclose(model.predict_proba(frame).sum(axis=1), 1)
    with pytest.warns(DataWarning, match="300 in 'x<3'") as caught:
        model.predict_set(frame.assign(**{"x<3": "sideways"}))
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("x_scale", "y_scale", "shift"),
    [(1e-40, 1, 0), sweeps.long(1, 1e-12, 0), (1, 1e20, 0), sweeps.long(1, 1, 1e9)],
)
def test_units_do_not_matter(fitted, x_scale, y_scale, shift):
    model = regressor().fit(X * x_scale, Y * y_scale + shift)
    r2 = model.score(NEW_X * x_scale, NEW_Y * y_scale + shift)
    assert r2 == pytest.approx(fitted.score(NEW_X, NEW_Y), abs=1e-4)


@pytest.mark.long
def test_threads_containers_and_weightless_rows_change_nothing(fitted):
    junk = np.vstack([X, 9 * X]), np.append(Y, -Y), np.repeat([1e-9, 0], 300)
    for model in (
        regressor(n_jobs=2).fit(X, Y),
        regressor().fit(*junk),
        regressor().fit(sparse.csr_array(X), Y),
    ):
        assert_array_equal(model.predict_interval(NEW_X), fitted.predict_interval(NEW_X))
        assert model.cv_score_ == fitted.cv_score_


@pytest.mark.long
def test_thirty_rows_are_enough():
    assert r2_score(NEW_Y, AutoRegressor(random_state=0).fit(X[:30], Y[:30]).predict(NEW_X)) > 0.9


@pytest.mark.parametrize("n_rows", [2, sweeps.long(3), sweeps.long(5)])
def test_a_handful_of_rows_still_gives_a_model(n_rows):
    assert np.isfinite(regressor().fit(X[:n_rows], Y[:n_rows]).predict(X)).all()
    assert np.isfinite(classifier().fit(X[:n_rows], np.arange(n_rows) % 2).predict_proba(X)).all()


def test_a_constant_target_or_table():
    assert_allclose(regressor().fit(X, np.full(300, 7.0)).predict_interval(X), 7)
    assert_allclose(regressor().fit(np.ones((300, 1)), Y).predict([[1]]), Y.mean(), atol=0.1)


def test_many_levels_are_learnt():
    level = np.arange(1500) % 300
    model = regressor(metric="r2").fit(level.astype(str)[:, None], level % 2)
    assert model.cv_score_.estimate > 0.95


def test_repeated_rows_warn_unless_they_are_grouped():
    groups = np.arange(400) % 100
    table, flips = X[groups], np.random.default_rng(0).integers(2, size=100)[groups]
    with pytest.warns(DataWarning, match="300 of 400 rows repeat"):
        classifier().fit(table, flips)
    score = classifier(metric="accuracy").fit(table, flips, groups=groups).cv_score_
    assert score.low < 0.55


@pytest.mark.filterwarnings("error")
def test_coarse_columns_repeat_innocently():
    classifier().fit(np.sign(X), Y > 0)


def test_time_scores_the_future_from_the_past():
    moments = np.random.default_rng(0).permutation(300)
    drifting = Y + 20 * (moments >= 250)
    model = regressor().fit(np.column_stack([X, moments]), drifting, time=moments)
    assert np.isnan(model.oof_predictions_[moments < 50]).all()
    assert model.oof_predictions_[moments >= 250].max() < 10
    assert model.predict([[0, 0, 0, 299]]) > 10  # yet the final model has seen all rows
    assert regressor(cv=TimeSeriesSplit(3)).fit(X, Y).score(NEW_X, NEW_Y) > 0.95


def test_an_extra_estimator_gets_the_frame_and_can_win():
    frame, y = pd.DataFrame(X, columns=list("abc")), X[:, 0] * X[:, 1]
    terms = make_column_transformer((PolynomialFeatures(), ["a", "b"]))
    extra, cv = make_pipeline(terms, LinearRegression()), [np.split(np.arange(300), 2)]
    cv.append(cv[0][::-1])
    model = regressor(extra_estimators=[("products", extra)], cv=cv).fit(frame, y)
    assert model.weights_[-1] == pytest.approx(1)
    assert_allclose(model.oof_predictions_[:, -1], cross_val_predict(extra, frame, y, cv=2))
    assert_allclose(model.predict(frame[["c", "b", "a"]]), y, atol=1e-9)


@pytest.mark.filterwarnings("error", "ignore:Likely ID")
def test_an_extra_tree_model_shares_the_schema_and_so_sees_no_new_levels():
    names = np.array([[f"n{row}"] for row in range(60)])
    regressor(extra_estimators=[("tree", DecisionTreeRegressor())]).fit(names, Y[:60])


@pytest.mark.long
def test_more_effort_tries_more_members(fitted):
    best = regressor(effort="best", cv=2).fit(X[:60], Y[:60])
    assert set(fitted.member_names_) < set(best.member_names_)


@pytest.mark.long
def test_the_positive_class_decides_the_score():
    labels = np.where(Y + 3 * NEW_X[:300, 0] > 4, 1, 2)
    rare, common = (classifier(metric="recall", pos_label=p).fit(X, labels) for p in (None, 2))
    assert (rare.pos_label_, common.pos_label_) == (1, 2)
    assert rare.cv_score_.estimate < 0.5 < 0.9 < common.cv_score_.estimate


def test_progress_goes_to_standard_error(capsys):
    regressor(verbose=1).fit(X[:40], Y[:40])
    out, err = capsys.readouterr()
    assert not out
    assert "Fitting members" in err


def test_an_interrupted_fit_leaves_no_model(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(BoostingLearner, "fit", interrupt)
    model = regressor(n_jobs=2)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, Y)
    with pytest.raises(NotFittedError):
        model.predict(X)


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (classifier(), np.ones(300), "only one class"),
        (classifier(pos_label="yes"), Y > 0, "target has False, True"),
        (classifier(metric="rmse"), Y > 0, "not a metric for classification"),
        (regressor(effort="hard"), Y, "effort must be"),
        (regressor(time_limit=0), Y, "time_limit must be"),
        (regressor(cv=1), Y, "cv must be"),
        (regressor(extra_estimators=[LinearRegression()]), Y, "must hold"),
        (regressor(extra_estimators=[("splines", LinearRegression())]), Y, "already named"),
        (regressor(extra_estimators=[("a", LogisticRegression())]), Y, "should be a regressor"),
    ],
)
def test_bad_input_is_explained(model, y, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)
