"""Experiments whose outcome is known from the literature, or from other implementations."""

import numpy as np
import pytest
from sklearn.datasets import make_friedman1, make_hastie_10_2

from covey import AdaBoostClassifier, BaggingClassifier, BaggingRegressor, DecisionTreeClassifier


def waveform(n, rng):
    waves = np.maximum(6 - np.abs(np.arange(1, 22) - np.array([[11], [15], [7]])), 0)
    y, mix = rng.integers(3, size=n), rng.random((n, 1))
    first, second = np.array([[0, 1], [0, 2], [1, 2]])[y].T
    return mix * waves[first] + (1 - mix) * waves[second] + rng.normal(size=(n, 21)), y


def noisy_xor(n, rng):
    corners = rng.integers(2, size=(n, 2))
    return 4 * corners - 2 + rng.normal(size=(n, 2)), corners[:, 0] ^ corners[:, 1]


def test_breimans_friedman_1():
    errors = []
    for seed in range(20):
        X, y = make_friedman1(1200, noise=1, random_state=seed)
        bag = BaggingRegressor(n_estimators=25, random_state=seed).fit(X[:200], y[:200])
        errors.append(np.mean((bag.predict(X[200:]) - y[200:]) ** 2))
    assert 5.8 < np.mean(errors) < 7.0


def test_breimans_waveform():
    errors = []
    for seed in range(20):
        X, y = waveform(1800, np.random.default_rng(seed))
        bag = BaggingClassifier(n_estimators=50, random_state=seed).fit(X[:300], y[:300])
        errors.append(1 - bag.score(X[300:], y[300:]))
    assert 0.18 < np.mean(errors) < 0.215


def test_the_bagged_sine():
    x = np.linspace(0, 2 * np.pi, 100)[:, None]
    y, scores = np.sin(x[:, 0]), []
    for seed in range(20):
        rows = np.random.default_rng(seed).choice(100, 30, replace=False)
        bag = BaggingRegressor(n_estimators=200, random_state=seed).fit(x[rows], y[rows])
        scores.append(bag.score(x, y))
    assert np.mean(scores) == pytest.approx(0.984, abs=0.013)


def test_the_noisy_xor():
    short = DecisionTreeClassifier(max_depth=2)
    models = [
        DecisionTreeClassifier(),
        BaggingClassifier(n_estimators=200),
        BaggingClassifier(short, 200, voting="hard"),
        BaggingClassifier(short, 200),
    ]
    scores = []
    for seed in range(12):
        X, y = noisy_xor(3500, np.random.default_rng(seed))
        fitted = [model.set_params(random_state=seed).fit(X[:500], y[:500]) for model in models]
        scores.append([model.score(X[500:], y[500:]) for model in fitted])
    one, full, hard, soft = np.mean(scores, axis=0)
    assert one == pytest.approx(0.923, abs=0.01)
    assert full == pytest.approx(0.938, abs=0.008)
    assert hard == pytest.approx(0.79, abs=0.09)
    assert soft == pytest.approx(0.88, abs=0.05)
    assert hard < soft < one < full < 0.9555


@pytest.mark.parametrize(
    ("algorithm", "low", "high"), [("SAMME", 0.095, 0.135), ("SAMME.R", 0.043, 0.073)]
)
def test_adaboost_on_nested_spheres(algorithm, low, high):
    X, y = make_hastie_10_2(12_000, random_state=1)
    model = AdaBoostClassifier(n_estimators=400, algorithm=algorithm).fit(X[:2000], y[:2000])
    assert 0.44 < 1 - model.estimators_[0].score(X[2000:], y[2000:]) < 0.48
    assert low < 1 - model.score(X[2000:], y[2000:]) < high
