"""Counts, amounts, quantiles and bounds."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm
from sklearn.linear_model import PoissonRegressor, TweedieRegressor
from sklearn.metrics import mean_pinball_loss, mean_poisson_deviance, mean_tweedie_deviance

import covey
from covey.auto.bounds import bounds_for
from covey.auto.learners.ridge import Ridge
from covey.data.training import prepare
from covey.objectives.losses import SquaredError
from tests import sweeps


def auto(**parameters):
    return covey.AutoRegressor(**{"effort": "fast", "random_state": 0} | parameters)


def policies(n_rows, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"a": rng.normal(size=n_rows), "b": rng.normal(size=n_rows)})
    X["years"] = rng.uniform(0.05, 1, n_rows) * np.exp(X["b"] / 2)
    means = X["years"] * np.exp(np.sin(2 * X["a"]) + X["b"] / 4)
    return X, rng.poisson(means), means


X, COUNTS, _ = policies(1200, 0)
NEW_X, NEW_COUNTS, NEW_MEANS = policies(4000, 1)
EXPOSED = covey.GradientBoostingRegressor(loss="poisson", exposure_column="years")


@pytest.fixture(scope="module")
def claims():
    return auto(exposure_column="years").fit(X, COUNTS)


def test_a_rate_is_learnt_nearly_as_well_as_the_truth_predicts(claims):
    found = mean_poisson_deviance(NEW_COUNTS, claims.predict(NEW_X))
    assert found < 1.05 * mean_poisson_deviance(NEW_COUNTS, NEW_MEANS)
    assert (claims.params_["loss"], claims.cv_score_.metric) == ("poisson", "poisson_deviance")
    assert claims.cv_score_.low < found < claims.cv_score_.high


def test_the_baseline_knows_the_exposure(claims):
    flat = X["years"] * COUNTS.sum() / X["years"].sum()
    assert claims.cv_score_.baseline == pytest.approx(mean_poisson_deviance(COUNTS, flat))
    assert claims.verdict_.against_baseline.score_b == pytest.approx(claims.cv_score_.baseline)


def test_predictions_follow_the_exposure_and_add_up(claims):
    found = claims.predict(X)
    assert_array_equal(claims.predict(X.assign(years=1024 * X["years"])), 1024 * found)
    assert found.sum() == pytest.approx(COUNTS.sum())
    assert claims.predict_interval(NEW_X).min() == 0


@pytest.mark.parametrize("factor", [1, 4, 12])
def test_intervals_follow_the_exposure(claims, factor):
    counts = np.random.default_rng(2).poisson(factor * NEW_MEANS)
    low, high = claims.predict_interval(NEW_X.assign(years=factor * NEW_X["years"])).T
    assert 0.8 < np.mean((low <= counts) & (counts <= high)) < 0.94


def test_with_no_exposure_the_interval_is_zero(claims):
    assert_array_equal(claims.predict_interval(NEW_X[:3].assign(years=0.0)), 0)


def test_an_offset_of_the_logarithm_is_an_exposure(claims):
    logged = X.assign(years=np.log(X["years"]))
    model = auto(loss="poisson", offset_column="years").fit(logged, COUNTS)
    assert_allclose(model.predict(logged), claims.predict(X), rtol=1e-6)


def test_an_extra_estimator_learns_the_rate_without_the_exposure():
    model = auto(exposure_column="years", extra_estimators=[("glm", PoissonRegressor(alpha=0))])
    y = np.random.default_rng(0).poisson(X["years"] * np.exp(X["a"] - X["b"]))
    found = model.fit(X, y).predict(X)
    assert_allclose(model.members_["glm"][0].coef_, [1, -1], atol=0.08)
    assert_array_equal(model.predict(X.assign(years=2 * X["years"])), 2 * found)


@pytest.mark.parametrize("power", [1.4, 2])
def test_a_linear_member_is_scikit_learns_glm(power):
    rows = X[["a", "b"]].to_numpy()
    y = np.random.default_rng(0).gamma(1, np.exp(rows @ [0.5, -0.2]))
    ours = Ridge(0, power, penalty=1e-6).fit(prepare(rows, y).encoded(), 0).model
    theirs = TweedieRegressor(power=power, link="log", alpha=0).fit(rows, y)
    assert_allclose(ours.outputs(prepare(rows, y).features), theirs.predict(rows), rtol=0.01)


@pytest.mark.parametrize("effort", ["fast", sweeps.long("balanced")])
@pytest.mark.parametrize(("loss", "power"), [("gamma", 2), ("tweedie", 1.5)])
def test_every_member_lowers_an_amounts_loss(loss, power, effort):
    rng = np.random.default_rng(0)
    means = 900 * np.exp(X["a"] / 2 + X["b"] / 2)
    y = rng.gamma(1 if loss == "gamma" else rng.poisson(1, len(X)), means)
    model = auto(loss=loss, effort=effort).fit(X[:600], y[:600])
    assert model.predict(X[:600]).sum() == pytest.approx(y[:600].sum())
    found, best = (
        mean_tweedie_deviance(y[600:], p[600:], power=power) for p in (model.predict(X), means)
    )
    assert found < 1.08 * best
    scores = [entry.score.estimate for entry in model.leaderboard_ if "trees" not in entry.name]
    assert max(scores) < model.cv_score_.baseline


def uneven(n_rows, seed):
    rng = np.random.default_rng(seed)
    rows = rng.uniform(-2, 2, (n_rows, 3))
    return rows, 3 * rows[:, 0], np.exp(rows[:, 1] / 2), rng


def test_a_quantile_is_fitted_under_its_own_loss():
    (rows, y), (new, new_y) = (
        (r, g.normal(m, s)) for r, m, s, g in (uneven(1500, 0), uneven(6000, 1))
    )
    model = auto(quantile=0.9).fit(rows, y)
    found = model.predict(new)
    truth = norm.ppf(0.9, *uneven(6000, 1)[1:3])
    losses = [mean_pinball_loss(new_y, one, alpha=0.9) for one in (found, truth)]
    assert losses[0] < 1.08 * losses[1]
    assert model.cv_score_.low < losses[0] < model.cv_score_.high
    assert np.mean(new_y <= found) == pytest.approx(0.9, abs=0.02)
    low, high = model.predict_interval(new, 0.8).T
    assert [np.mean(new_y < low), np.mean(new_y > high)] == pytest.approx([0.1, 0.1], abs=0.025)


@pytest.mark.parametrize(
    "model",
    [auto(), covey.RandomForestRegressor(30, min_samples_leaf=5, oob_score=True, random_state=0)],
)
def test_quantiles_of_lopsided_errors_hold_their_levels_and_never_cross(model):
    (rows, y), (new, new_y) = (
        (r, m + g.exponential(s)) for r, m, s, g in (uneven(4000, 0), uneven(6000, 1))
    )
    levels = [0.5, 0.05, 0.25, 0.9, 0.99]
    found = model.fit(rows, y).predict_quantiles(new, levels)
    assert (new_y[:, None] <= found).mean(axis=0) == pytest.approx(levels, abs=0.02)
    assert (np.diff(found[:, np.argsort(levels)]) >= 0).all()
    with pytest.warns(covey.DataWarning, match="show quantiles only from"):
        model.predict_quantiles(new, [1e-6])
    for wrong in ([], [10, 90], [[0.5]], "median"):
        with pytest.raises(ValueError, match="numbers between 0 and 1"):
            model.predict_quantiles(new, wrong)


def test_ratings_stay_on_their_scale_and_a_trend_goes_on():
    rows, means, _, rng = uneven(400, 0)
    far = 1.5 * rows
    model = auto().fit(rows, rng.normal(3 + means, 0.5).round().clip(1, 5))
    for found in (
        model.predict(far),
        model.predict_interval(far),
        model.predict_quantiles(far, [0.1, 0.9]),
    ):
        assert (found.min(), found.max()) == (1, 5)
    sales = rng.normal(7 + means, 0.1)
    found = auto().fit(rows, sales).predict(far)
    assert found.min() == 0
    assert found.max() > sales.max() + 1
    assert auto(target_bounds=None).fit(rows, sales).predict(far).min() < 0


STEPS = np.arange(200.0) // 20 + 1


@pytest.mark.parametrize(
    ("given", "y", "time", "expected"),
    [
        ("auto", np.arange(-5.0, 195), None, (-np.inf, np.inf)),
        ("auto", -np.arange(1.0, 201), None, (-np.inf, 0)),
        ("auto", STEPS, None, (1, 10)),
        ("auto", STEPS, np.arange(200), (1, np.inf)),
        ((None, 12), STEPS, None, (-np.inf, 12)),
    ],
)
def test_bounds_are_piles_and_signs(given, y, time, expected):
    assert bounds_for(given, prepare(y[:, None], y, time=time), SquaredError()) == expected


def test_a_pile_that_one_offset_makes_is_no_bound():
    data = prepare(STEPS[:, None], STEPS)
    assert bounds_for("auto", data.with_values(offset=STEPS), SquaredError()) == (0, np.inf)
    varied = data.with_values(offset=np.arange(200.0))
    assert bounds_for("auto", varied, SquaredError()) == (1, 10)


def test_an_offset_that_is_no_logarithm_is_refused():
    days = X.assign(years=365 * X["years"])
    with pytest.raises(ValueError, match=r"'years' is added to a logarithm.* in \d+ rows"):
        auto(loss="poisson", offset_column="years").fit(days, COUNTS)


def test_ndcg_is_scored_by_query():
    model = auto(metric="ndcg").fit(X, COUNTS, groups=np.arange(1200) // 12)
    queries = np.arange(3996) // 12
    new = covey.evaluate(NEW_COUNTS[:3996], model.predict(NEW_X[:3996]), "ndcg", groups=queries)
    assert model.cv_score_.low < new.estimate < model.cv_score_.high
    assert model.verdict_.against_baseline.verdict == "a"


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"loss": "gamma"}, r"positive, but 'claims' is not in \d+ rows"),
        ({"loss": "quantile"}, "needs a level"),
        ({"loss": "poisson", "quantile": 0.9}, "quantile needs loss='quantile'"),
        ({"loss": "poisson", "tweedie_power": 1.5}, "tweedie_power needs"),
        ({"quantile": 0.9, "exposure_column": "years"}, "needs a loss for rates"),
        ({"target_bounds": (0, 3)}, r"'claims' lies outside the bounds 0 to 3 in \d+ rows"),
        ({"target_bounds": (3, 0)}, "a lower and then a higher"),
        ({"target_bounds": 5}, "target_bounds must be"),
        ({"metric": "ndcg"}, "needs each row's query"),
        ({"exposure_column": 2, "monotonic_cst": {"years": -1}}, "rises with its exposure 'years'"),
        ({"exposure_column": 2, "extra_estimators": [("own", EXPOSED)]}, "Remove its own exposure"),
    ],
)
def test_what_makes_no_sense_is_refused(parameters, message):
    with pytest.raises(ValueError, match=message):
        auto(**parameters).fit(X, pd.Series(COUNTS, name="claims"))
