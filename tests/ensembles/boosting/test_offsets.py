import lightgbm
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit

from covey import GradientBoostingClassifier, GradientBoostingRegressor

RNG = np.random.default_rng(0)
X = pd.DataFrame({"a": RNG.integers(0, 20, 2000), "b": RNG.integers(0, 5, 2000)})
X["known"] = RNG.uniform(0.1, 2, 2000)
RAW = X["a"] / 15 - (X["b"] == 2)
COUNTS = pd.Series(RNG.poisson(X["known"] * np.exp(RAW)), name="claims")
PLAIN = {"n_estimators": 15, "max_leaf_nodes": 4, "learning_rate": 0.3, "min_samples_leaf": 20}


def lightgbm_scores(objective, y, start, **settings):
    rows = lightgbm.Dataset(X[["a", "b"]], y, init_score=start)
    settings |= {"objective": objective, "num_leaves": 4, "learning_rate": 0.3, "verbose": -1}
    return start + lightgbm.train(settings, rows, 15).predict(X[["a", "b"]], raw_score=True)


def test_an_exposure_is_lightgbms_init_score():
    model = GradientBoostingRegressor(loss="poisson", exposure_column="known", **PLAIN)
    found = model.fit(X, COUNTS).predict(X)
    start = np.log(X["known"] * COUNTS.sum() / X["known"].sum())
    theirs = lightgbm_scores("poisson", COUNTS, start, poisson_max_delta_step=1e-9)
    assert_allclose(found, np.exp(theirs), rtol=0.01)
    assert_array_equal(model.predict(X.assign(known=2 * X["known"])), 2 * found)
    assert_allclose(list(model.staged_predict(X))[-1], found)
    assert model.feature_importances_[2] == 0


def test_a_classifiers_offset_is_lightgbms_init_score():
    y = np.random.default_rng(1).random(2000) < expit(RAW - 2 + X["known"])
    model = GradientBoostingClassifier(offset_column="known", **PLAIN).fit(X, y)
    start = model.start_[0] + X["known"]
    assert expit(start).mean() == pytest.approx(y.mean())
    assert_allclose(model.decision_function(X), lightgbm_scores("binary", y, start), atol=0.02)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"loss": "huber", "n_iter_no_change": 3},
        {"loss": "quantile", "quantile": [0.2, 0.7]},
        {"loss": lambda y, raw: (raw - y, 1.0), "n_iter_no_change": 3},
    ],
)
def test_an_offset_is_a_shift_of_the_target(settings):
    table = X.assign(known=(8 * X["known"]).round())  # whole numbers shift without rounding
    y = RAW + np.random.default_rng(2).normal(size=2000)
    plain = GradientBoostingRegressor(random_state=0, **PLAIN, **settings)
    expected = plain.fit(table[["a", "b"]], y).predict(table)
    found = plain.set_params(offset_column=2).fit(table, y + table["known"]).predict(table)
    assert_allclose((found.T - table["known"].to_numpy()).T, expected, atol=1e-6)


def test_every_container_and_every_way_to_go_on_respects_the_exposure():
    def model(**more):
        return GradientBoostingRegressor(loss="tweedie", exposure_column=2, **PLAIN | more)

    rows = X.to_numpy(float)
    expected = model().fit(X, COUNTS).predict(X)
    assert_array_equal(model().fit(sparse.csr_array(rows), COUNTS).predict(rows), expected)
    assert model().fit(rows, COUNTS).predict(rows[:1]) == expected[0]
    warm = model(n_estimators=5, warm_start=True).fit(X, COUNTS)
    assert_allclose(warm.set_params(n_estimators=15).fit(X, COUNTS).predict(X), expected, rtol=1e-3)
    watched = model().fit(X, COUNTS, X_val=X, y_val=COUNTS)
    assert_allclose(watched.validation_score_, watched.train_score_)
    with pytest.raises(ValueError, match="cannot change the exposure or offset"):
        warm.set_params(exposure_column=None).fit(X, COUNTS)


def test_a_row_that_was_never_exposed_teaches_nothing_and_gets_zero():
    table = X.assign(known=X["known"] * (COUNTS + X["b"] > 0))
    model = GradientBoostingRegressor(loss="poisson", exposure_column="known", **PLAIN)
    found = model.fit(table, COUNTS).predict(table)
    assert not found[table["known"] == 0].any()
    assert found.sum() == pytest.approx(COUNTS.sum(), rel=0.01)


def spoilt(value):
    return X.assign(known=X["known"].mask(COUNTS.index.isin(COUNTS.nlargest(3).index), value))


@pytest.mark.parametrize(
    ("settings", "table", "y", "message"),
    [
        ({}, spoilt(0), COUNTS, "'known' is zero in 3 rows whose target is not"),
        ({}, spoilt(-1), COUNTS, "'known' is negative in 3 rows"),
        ({}, spoilt(np.nan), COUNTS, "'known' is missing or infinite in 3 rows"),
        ({}, X.assign(known="a"), COUNTS, "'known' must hold numbers"),
        ({}, X, COUNTS.mask(COUNTS.index < 2, -1), "'claims' is not in 2 rows"),
        ({"loss": "squared_error"}, X, COUNTS, "'known' needs a loss for rates"),
        ({"offset_column": "known"}, X, COUNTS, "both the exposure and the offset"),
        ({"monotonic_cst": {"known": -1}}, X, COUNTS, "rises with its exposure 'known'"),
        ({"offset_column": "unknown"}, X, COUNTS, "no column 'unknown'"),
    ],
)
def test_what_makes_no_sense_is_named_and_counted(settings, table, y, message):
    model = GradientBoostingRegressor(**{"loss": "poisson", "exposure_column": "known"} | settings)
    with pytest.raises(ValueError, match=message):
        model.fit(table, y)


def test_an_offset_cannot_serve_many_classes():
    with pytest.raises(ValueError, match="over two classes"):
        GradientBoostingClassifier(offset_column="known").fit(X, X["b"])


@pytest.mark.parametrize("loss", ["poisson", "gamma", "tweedie"])
def test_by_default_the_predictions_add_up_to_the_target(loss):
    rng = np.random.default_rng(1)
    amounts = X["known"] * np.exp(RAW + 1.5 * rng.normal(size=len(X)))
    weights = rng.integers(0, 3, len(X))
    model = GradientBoostingRegressor(loss=loss, exposure_column="known", random_state=0)
    model.fit(X, amounts, sample_weight=weights)
    assert weights @ model.predict(X) == pytest.approx(weights @ amounts)
