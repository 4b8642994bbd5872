"""Properties that every loss has, and what each one estimates."""

import numpy as np
import pytest
from scipy import special
from sklearn import ensemble, metrics

from covey import GradientBoostingClassifier, GradientBoostingRegressor, _kernel
from covey.objectives import losses
from covey.objectives.custom_loss import Custom

rng = np.random.default_rng(0)
N = 201
REAL, POSITIVE, COUNTS = rng.normal(size=N), rng.gamma(2, size=N), 1.0 * rng.poisson(1.5, N)
TWO, FOUR = (rng.integers(k, size=N, dtype=np.int32) for k in (2, 4))
WEIGHTS = rng.uniform(0.2, 3, N)


def poisson(y, raw):
    return np.exp(raw) - y, np.exp(raw)


def logistic(y, raw):
    p = special.expit(raw)
    return p - y, p * (1 - p)


def softmax(y, raw):
    p = special.softmax(raw, axis=1)
    n_classes = raw.shape[1]
    return p - np.eye(n_classes)[y], p * (1 - p) * n_classes / (n_classes - 1)


CASES = {
    "squared": (losses.SquaredError(), REAL),
    "absolute": (losses.AbsoluteError(), REAL),
    "quantiles": (losses.Pinball((0.9, 0.2), as_columns=True), REAL),
    "huber": (losses.Huber(0.9, delta=0.8), REAL),
    "poisson": (losses.Tweedie(1, unit=1.7), COUNTS),
    "tweedie": (losses.Tweedie(1.3, unit=1.7), COUNTS),
    "gamma": (losses.Tweedie(2, unit=1.7), POSITIVE),
    "binary": (losses.LogLoss(2), TWO),
    "multiclass": (losses.LogLoss(4), FOUR),
    "exponential": (losses.Exponential(2), TWO),
    "custom": (Custom(poisson, losses.SquaredError()), COUNTS),
    "custom multiclass": (Custom(softmax, losses.LogLoss(4)), FOUR),
}
WITH_A_KINK = {"absolute", "quantiles", "huber"}
each_loss = pytest.mark.parametrize("name", CASES)


def derivatives(loss, y, raw):
    out = np.ones((2, *raw.shape))
    loss.derive(y, raw, out, _kernel.Pool(1))
    return out


def values(loss, y, raw):
    losses_at = loss.follow(y, np.zeros((loss.n_scores, 1)))
    return [losses_at(raw * share).copy() for share in np.linspace(0, 1, 30)][-1]


def slope(function, raw, score):
    step = 1e-6 * np.eye(len(raw))[:, [score]]
    return (function(raw + step) - function(raw - step)) / 2e-6


@each_loss
def test_gradients_and_hessians_match_numerical_ones(name):
    loss, y = CASES[name]
    raw = np.random.default_rng(1).normal(size=(loss.n_scores, N))
    gradients, hessians = derivatives(loss, y, raw)
    for score in range(loss.n_scores):
        expected = slope(lambda at: values(loss, y, at), raw, score)
        np.testing.assert_allclose(gradients[score], expected, atol=1e-5)
        curvature = slope(lambda at: derivatives(loss, y, at)[0], raw, score)[score]
        if name in WITH_A_KINK:
            assert (hessians[score] >= curvature - 1e-6).all()
        else:
            inflation = loss.n_scores / (loss.n_scores - 1) if "multiclass" in name else 1
            np.testing.assert_allclose(hessians[score], inflation * curvature, atol=1e-6)


@pytest.mark.parametrize("name", sorted(set(CASES) - {"huber"}))
@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["even", "weighted"])
def test_no_constant_beats_the_start(name, weights):
    loss, y = CASES[name]
    start = loss.start(y, weights)

    def mean_loss(constant):
        return np.average(values(loss, y, np.repeat(constant[:, None], N, axis=1)), weights=weights)

    for step in np.vstack([np.eye(len(start)), -np.eye(len(start))]):
        assert mean_loss(start + 0.01 * step) > mean_loss(start)


@pytest.mark.parametrize("power", [1, 1.3, 2])
def test_deviances_differ_as_scikit_learns_do(power):
    a, b = np.random.default_rng(2).normal(size=(2, 1, N))
    loss = losses.Tweedie(power)
    first, second = (
        metrics.mean_tweedie_deviance(POSITIVE, np.exp(raw[0]), power=power) for raw in (a, b)
    )
    ours = np.mean(loss.values(POSITIVE, a) - loss.values(POSITIVE, b))
    assert 2 * ours == pytest.approx(first - second)


@pytest.mark.parametrize("name", ["binary", "multiclass"])
def test_log_loss_survives_huge_scores(name):
    loss, y = CASES[name]
    raw = 1e4 * np.random.default_rng(3).normal(size=(loss.n_scores, N))
    assert np.isfinite(loss.values(y, raw)).all()
    assert np.isfinite(derivatives(loss, y, raw)).all()
    np.testing.assert_allclose(loss.predict(raw.T.copy()).sum(axis=1), 1)


X = rng.uniform(-1, 1, (3000, 2))
MEAN = np.exp(1 + X[:, 0])
QUICK = {"n_estimators": 60, "max_leaf_nodes": 4, "random_state": 0}


@pytest.mark.parametrize("loss", ["poisson", "gamma", "tweedie"])
def test_log_links_find_the_mean_in_any_units(loss):
    y = np.random.default_rng(4).gamma(8, MEAN / 8)
    model = GradientBoostingRegressor(loss=loss, l2_regularization=5.0, **QUICK)
    predictions = model.fit(X, y).predict(X)
    assert np.abs(predictions / MEAN - 1).mean() < 0.05
    np.testing.assert_allclose(model.fit(X, y * 1e-12).predict(X) * 1e12, predictions, rtol=1e-6)


@pytest.mark.parametrize("loss", ["absolute_error", "huber"])
def test_robust_losses_ignore_outliers(loss):
    y = MEAN + 1e4 * (np.arange(3000) % 50 == 0)
    predictions = GradientBoostingRegressor(loss=loss, **QUICK).fit(X, y).predict(X)
    assert np.median(np.abs(predictions - MEAN)) < 0.1


def test_huber_reaches_a_marked_group_that_lies_far_off():
    is_marked = np.arange(1000) % 20 == 0
    table = np.column_stack([X[:1000], is_marked])
    y = MEAN[:1000] + 1000 * is_marked
    model = GradientBoostingRegressor(loss="huber", n_estimators=100)
    errors = model.fit(table, y).predict(table) - y
    assert abs(errors[is_marked].mean()) < 50
    assert np.abs(errors[~is_marked]).mean() < 0.3


def test_hubers_leaves_are_scikit_learns():
    y = np.random.default_rng(0).standard_cauchy(301) + 50 * (X[:301, 0] > 0)
    table = X[:301, :1] > 0
    settings = {"loss": "huber", "n_estimators": 5, "min_samples_leaf": 1}
    ours = GradientBoostingRegressor(**settings).fit(table, y)
    theirs = ensemble.GradientBoostingRegressor(**settings).fit(table, y)
    np.testing.assert_allclose(ours.predict(table), theirs.predict(table), rtol=1e-3)


@pytest.mark.parametrize("loss", ["log_loss", "exponential"])
def test_probabilities_are_calibrated(loss):
    chance = special.expit(2 * X[:, 0])
    y = np.random.default_rng(5).random(3000) < chance
    model = GradientBoostingClassifier(loss=loss, **QUICK).fit(X, y)
    assert np.abs(model.predict_proba(X)[:, 1] - chance).mean() < 0.04


def test_quantiles_never_cross_and_cover():
    table = np.random.default_rng(6).normal(size=(4400, 3))
    y = table @ [2, 1, 0] + 2 * np.random.default_rng(7).normal(size=4400)
    model = GradientBoostingRegressor(loss="quantile", quantile=[0.9, 0.1, 0.5], random_state=0)
    predictions = model.fit(table[:400], y[:400]).predict(table[400:])
    high, low, middle = predictions.T
    assert ((low <= middle) & (middle <= high)).all()
    below = (y[400:, None] <= predictions).mean(axis=0)
    np.testing.assert_allclose(below, [0.9, 0.1, 0.5], atol=0.08)


def test_several_quantiles_are_scored_by_the_pinball_loss_that_they_explain():
    model = GradientBoostingRegressor(loss="quantile", quantile=[0.8, 0.3], n_estimators=10)
    table, y, levels = X[:N], MEAN[:N] + REAL, np.array([0.8, 0.3])
    fitted, constant = (
        np.maximum(levels * errors, (levels - 1) * errors).sum(axis=0)
        for errors in (
            y[:, None] - model.fit(table, y).predict(table),
            y[:, None] - np.quantile(y, levels),
        )
    )
    assert model.score(table, y) == pytest.approx(np.mean(1 - fitted / constant))


def pseudo_huber(y, raw):
    scale = np.hypot(1, raw - y)
    return (raw - y) / scale, scale**-3


@pytest.mark.parametrize(
    ("function", "link"),
    [
        (lambda y, raw: (np.sign(raw - y), 1), float),
        (pseudo_huber, float),
        (lambda y, raw: (1 - y * np.exp(-raw), y * np.exp(-raw)), np.exp),
    ],
)
def test_a_callers_loss_starts_near_a_target_far_from_zero(function, link):
    (start,) = Custom(function, losses.SquaredError()).start(500 + REAL, None)
    assert link(start) == pytest.approx(500, abs=0.3)


def test_one_quantile_is_flat_unless_it_is_in_a_list():
    for quantile, shape in [(0.3, (3000,)), ([0.3], (3000, 1))]:
        model = GradientBoostingRegressor(loss="quantile", quantile=quantile, n_estimators=2)
        assert model.fit(X, MEAN).predict(X).shape == shape


@pytest.mark.parametrize(("function", "n_classes"), [(logistic, 2), (softmax, 3)])
def test_a_callers_log_loss_equals_ours(function, n_classes):
    y = np.random.default_rng(8).poisson(MEAN).clip(0, 2 * n_classes - 1) // 2
    ours, theirs = (
        GradientBoostingClassifier(loss=loss, **QUICK | {"n_estimators": 15}).fit(X, y)
        for loss in ("log_loss", function)
    )
    np.testing.assert_allclose(theirs.predict_proba(X), ours.predict_proba(X), atol=1e-6)
    np.testing.assert_allclose(
        theirs.train_score_, ours.train_score_ - ours.train_score_[0], atol=1e-6
    )


def test_a_callers_loss_with_its_own_link_stops_early():
    y = np.random.default_rng(9).poisson(500 * MEAN[:500])
    model = GradientBoostingRegressor(loss=poisson, random_state=0).fit(X[:500], y)
    assert np.abs(np.exp(model.predict(X)) / (500 * MEAN) - 1).mean() < 0.03


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"loss": "quantile"}, "needs a level"),
        ({"quantile": 0.5}, "quantile needs loss"),
        ({"loss": "huber", "quantile": [0.5]}, "quantile needs loss"),
        ({"loss": "quantile", "quantile": [0.1, 0.9], "scoring": "mae"}, "only by scoring='loss'"),
        ({"loss": "poisson", "tweedie_power": 1.2}, "tweedie_power needs"),
        ({"loss": "poisson"}, "0 or more, but y is not in 1 row"),
        ({"loss": "gamma"}, "positive, but y is not in 2 rows"),
        ({"loss": lambda y, raw: raw - y}, r"must return \(gradient, hessian\)"),
        ({"loss": lambda y, raw: (raw - y, 0)}, "nor all zero"),
        ({"loss": lambda y, raw: (raw * np.nan, 1)}, "finite gradients"),
    ],
)
def test_losses_that_cannot_work_are_refused(parameters, message):
    with pytest.raises(ValueError, match=message):
        GradientBoostingRegressor(**parameters).fit(X[:50], np.r_[-1, 0, MEAN[2:50]])
