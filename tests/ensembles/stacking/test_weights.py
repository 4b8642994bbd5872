import numpy as np
import pytest
from scipy.optimize import linprog, minimize
from sklearn.metrics import mean_pinball_loss, mean_tweedie_deviance

from covey.ensembles.stacking.weights import Combiner


def numeric(seed, n=200, members=5):
    rng = np.random.default_rng(seed)
    y = rng.normal(size=n)
    shared = rng.standard_t(3, size=(n, 1))
    errors = shared * rng.uniform(0, 2, members) + rng.normal(size=(n, members)) * 0.6
    return y[:, None] + errors, y, rng.uniform(0.2, 3, n)


def probabilistic(seed, n=300, members=4):
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=n)
    raw = np.eye(3)[y][:, None] * rng.uniform(0, 2, (members, 1)) + rng.normal(size=(n, members, 3))
    return np.exp(raw) / np.exp(raw).sum(axis=2, keepdims=True), y, rng.uniform(0.2, 3, n)


def fit(combiner, predictions, y, weights=None):
    return combiner.solve(combiner.terms(predictions, y), weights)


def general_solver(loss, members):
    return minimize(
        loss,
        np.full(members, 1 / members),
        bounds=[(0, 1)] * members,
        constraints={"type": "eq", "fun": lambda w: w.sum() - 1},
        tol=1e-14,
    ).x


@pytest.mark.parametrize("seed", range(5))
def test_squared_error_matches_a_general_solver(seed):
    p, y, w = numeric(seed)
    expected = general_solver(lambda a: np.average((p @ a - y) ** 2, weights=w), 5)
    np.testing.assert_allclose(fit(Combiner(), p, y, w), expected, atol=1e-6)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("loss", ["squared", "log"])
def test_probabilities_match_a_general_solver(seed, loss):
    p, y, w = probabilistic(seed)

    def objective(a):
        mixed = np.tensordot(p, a, (1, 0))
        if loss == "log":
            return np.average(-np.log(mixed[np.arange(len(y)), y]), weights=w)
        return np.average(((mixed - np.eye(3)[y]) ** 2).sum(axis=1), weights=w)

    np.testing.assert_allclose(
        fit(Combiner(loss), p, y, w), general_solver(objective, 4), atol=1e-5
    )


@pytest.mark.parametrize("seed", range(3))
def test_absolute_error_nears_the_linear_programme(seed):
    p, y, w = numeric(seed)
    eye = np.eye(len(y))
    exact = linprog(
        np.r_[np.zeros(5), w, w],
        A_eq=np.vstack([np.hstack([p, eye, -eye]), np.r_[np.ones(5), np.zeros(2 * len(y))]]),
        b_eq=np.r_[y, 1],
    )
    assert w @ np.abs(p @ fit(Combiner("absolute"), p, y, w) - y) < exact.fun * 1.001


@pytest.mark.parametrize(("factor", "shift"), [(1e-200, 0), (1e200, 0), (1, 1e9)])
def test_units_do_not_matter(factor, shift):
    p, y, w = numeric(0)
    moved = fit(Combiner(), p * factor + shift, y * factor + shift, w * 1e-9)
    np.testing.assert_allclose(moved, fit(Combiner(), p, y, w), atol=1e-6)


def test_a_wild_member_leaves_the_others_alone():
    p, y, _ = numeric(1)
    wild = 1e12 * (p @ fit(Combiner(), p, y) - y) + y
    weights = fit(Combiner(), np.c_[p, wild], y)
    np.testing.assert_allclose(weights[:5], fit(Combiner(), p, y), atol=1e-7)
    assert weights[5] == 0


def test_perfect_and_repeated_members():
    p, y, _ = numeric(2)
    assert fit(Combiner(), np.c_[p, y], y).tolist() == [0, 0, 0, 0, 0, 1]
    twice = fit(Combiner(), np.c_[p, p], y)
    np.testing.assert_allclose(twice[:5] + twice[5:], fit(Combiner(), p, y), atol=1e-7)


def test_best_only_picks_the_member_of_least_loss():
    p, y, w = numeric(3)
    best = np.argmin(w @ (p - y[:, None]) ** 2)
    assert fit(Combiner(best_only=True), p, y, w).tolist() == np.eye(5)[best].tolist()


def test_shrinkage_is_a_normal_prior_on_the_weights():
    p, y, _ = numeric(0)
    noise = np.square(p - y[:, None]).mean(axis=0).min()
    expected = general_solver(lambda a: np.mean((p @ a - y) ** 2) / noise + 40 / 200 * a @ a, 5)
    assert fit(Combiner(shrinkage=40), p, y) == pytest.approx(expected, abs=1e-5)
    p, y, _ = probabilistic(0)
    truth = p[np.arange(300), :, y]
    expected = general_solver(lambda a: 20 / 300 * a @ a - np.log(truth @ a).mean(), 4)
    assert fit(Combiner("log", shrinkage=40), p, y) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("power", [1, 1.5, 2])
def test_a_deviance_is_as_low_as_a_general_solver_gets_it(power):
    rng = np.random.default_rng(0)
    means = rng.lognormal(size=500)
    y, w = rng.gamma(2, means / 2), rng.uniform(0.5, 2, 500)
    p = means[:, None] * rng.lognormal(0, [0.2, 0.3, 0.5, 1], (500, 4))

    def objective(weights):
        return mean_tweedie_deviance(y, p @ weights, sample_weight=w, power=power)

    found = fit(Combiner("deviance", power=power), p, y, w)
    np.testing.assert_allclose(found, general_solver(objective, 4), atol=2e-3)


def test_a_pinball_loss_is_as_low_as_a_general_solver_gets_it():
    rng = np.random.default_rng(0)
    y = rng.normal(size=500)
    p = rng.normal([0, 1, 2, -1], [0.2, 0.3, 0.5, 0.1], (500, 4))

    def objective(weights):
        return mean_pinball_loss(y, p @ weights, alpha=0.9)

    found = fit(Combiner("absolute", level=0.9), p, y)
    assert objective(found) < 1.002 * objective(general_solver(objective, 4))


def test_a_rescaled_blend_has_as_low_a_log_loss_as_a_general_solver_gets():
    p, y, _ = probabilistic(0)
    p = p * np.random.default_rng(1).lognormal(0, 1, (len(p), 1, p.shape[2]))
    combiner = Combiner("log", rescales=True)

    def objective(weights):
        blended = weights @ p
        return -np.log(blended[np.arange(len(y)), y] / blended.sum(axis=1)).mean()

    best = objective(general_solver(objective, p.shape[1]))
    assert objective(fit(combiner, p, y)) == pytest.approx(best, rel=1e-4)


def test_a_member_that_aims_at_the_mean_does_not_slow_a_quantiles_first_steps():
    rng = np.random.default_rng(0)
    y = rng.normal(size=2000)
    p = rng.normal([0, 1.28, 1.28], 0.05, (2000, 3))
    combiner = Combiner("absolute", level=0.9)
    weights = combiner.solve(combiner.terms(p, y), max_steps=2)
    least = mean_pinball_loss(y, np.full(2000, np.quantile(y, 0.9)), alpha=0.9)
    assert mean_pinball_loss(y, p @ weights, alpha=0.9) < 1.01 * least
