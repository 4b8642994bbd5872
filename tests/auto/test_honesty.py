"""One fit for each promise that benchmarks/auto_coverage.py measures over many."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from sklearn.datasets import make_friedman1
from sklearn.metrics import root_mean_squared_error

from covey import AutoClassifier, AutoRegressor
from tests import sweeps

QUICK = {"effort": "fast", "random_state": 0, "n_jobs": 1}
N, NEW_ROWS = 1000, 8000
WORDS = [start + end for start in ("ba", "ko", "mi", "zu", "re") for end in ("lin", "tor", "sha")]


def draw():
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(N + NEW_ROWS, 3))
    return rng, X, 3 * np.sin(3 * X[:, 0]) + 4 * X[:, 0] * X[:, 1]


def holds(model, X, y):
    score = model.cv_score_
    return score.low < root_mean_squared_error(y[N:], model.predict(X[N:])) < score.high


def test_the_score_holds_and_intervals_follow_the_noise():
    rng, X, signal = draw()
    y = signal + (0.2 + 2 * X[:, 2]) * rng.normal(size=len(X))
    model = AutoRegressor(**QUICK).fit(X[:N], y[:N])
    assert holds(model, X, y)
    low, high = model.predict_interval(X[N:]).T
    hits = (low <= y[N:]) & (y[N:] <= high)
    assert 0.88 < hits.mean() < 0.93
    assert hits[X[N:, 2] > 0.8].mean() > 0.83
    assert np.mean(high - low) < 2 * np.quantile(abs(y[N:] - model.predict(X[N:])), hits.mean())


@pytest.mark.long
def test_the_score_is_that_of_the_model_that_predicts_even_if_noise_is_low():
    ratios = []
    for seed in range(3):
        X, y = make_friedman1(2000 + NEW_ROWS, noise=0.3, random_state=seed)
        model = AutoRegressor(**QUICK).fit(X[:2000], y[:2000])
        error = root_mean_squared_error(y[2000:], model.predict(X[2000:]))
        ratios.append(model.cv_score_.estimate / error)
    assert np.mean(ratios) == pytest.approx(1, abs=0.04)


@pytest.mark.parametrize("effort", ["fast", sweeps.long("balanced")])
@pytest.mark.parametrize("estimator", [AutoRegressor, sweeps.long(AutoClassifier)])
@pytest.mark.filterwarnings("ignore:Likely ID")
def test_levels_ids_and_texts_of_noise_show_no_skill(estimator, effort):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=240), "level": rng.integers(80, size=240).astype(str)})
    X["id"] = [f"u{number}" for number in range(240)]
    X["note"] = [" ".join(words) for words in rng.choice(WORDS, (240, 5))]
    model = estimator(effort=effort, random_state=0, n_jobs=1).fit(X, rng.integers(2, size=240))
    assert model.cv_score_.estimate > 0.985 * model.cv_score_.baseline
    assert model.verdict_.against_baseline.verdict != "a"


@pytest.mark.long
def test_the_score_holds_for_new_groups_only_if_the_groups_are_given():
    rng, X, signal = draw()
    groups = np.arange(len(X)) // 10
    X[:, 2] = X[groups, 2]
    y = signal + rng.normal(size=len(X))[groups] + 0.3 * rng.normal(size=len(X))
    assert holds(AutoRegressor(**QUICK).fit(X[:N], y[:N], groups=groups[:N]), X, y)
    assert not holds(AutoRegressor(**QUICK).fit(X[:N], y[:N]), X, y)


@pytest.mark.filterwarnings("ignore::covey.DataWarning")
def test_the_score_holds_for_the_future_only_if_the_time_is_given():
    rng, X, signal = draw()
    X[:, 2] = time = np.arange(len(X))
    y = signal + lfilter([0.5], [1, -0.85], rng.normal(size=len(X))) + 0.3 * rng.normal(size=len(X))
    assert holds(AutoRegressor(**QUICK).fit(X[:N], y[:N], time=time[:N]), X, y)
    assert not holds(AutoRegressor(**QUICK).fit(X[:N], y[:N]), X, y)
