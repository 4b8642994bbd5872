"""Scores, intervals and sets of fitted models, where groups are few or errors uneven."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression

import covey

FOREST = {"n_estimators": 40, "oob_score": True, "random_state": 0}


def base(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 3))
    return X, 2 * X[:, 0] + X[:, 1] + 0.1 * rng.normal(size=n_rows)


def line():
    return covey.StackingRegressor([("line", LinearRegression())])


@pytest.mark.parametrize(
    ("model", "classify"),
    [
        (line(), False),
        (covey.RandomForestRegressor(**FOREST), False),
        (covey.StackingClassifier([("line", LogisticRegression())]), True),
        (covey.RandomForestClassifier(**FOREST), True),
    ],
)
def test_a_fit_says_that_three_groups_are_too_few(model, classify):
    X, y = base(150)
    with pytest.warns(covey.DataWarning, match="only 3 groups: too few"):
        model.fit(X, y > 0 if classify else y, groups=np.arange(150) % 3)
    assert "only 3 groups" in model.cv_score_.notes[0]


@pytest.mark.parametrize(("n_rare", "noise"), [(20, 0), (80, 0), (20, 0.1)])
def test_intervals_cover_the_few_rows_that_are_not_zero(n_rare, noise):
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(4400, 3))
    is_rare = X[:, 0] > 1 - n_rare / 400
    y = is_rare * rng.gamma(2, 50, 4400) + noise * rng.normal(size=4400)
    forest = covey.RandomForestRegressor(**FOREST).fit(X[:400], y[:400])
    low, high = forest.predict_interval(X[400:]).T
    held = (low <= y[400:]) & (y[400:] <= high)
    assert held[is_rare[400:]].mean() > 0.7
    assert np.median(high - low) < 5


def test_rare_classes_that_are_well_apart_get_small_sets(tmp_path):
    rng = np.random.default_rng(0)
    y = np.repeat(np.arange(33), [100] * 3 + [5] * 30)
    centres = 10 * rng.normal(size=(33, 5))
    X, new = centres[y] + 0.3 * rng.normal(size=(2, 450, 5))
    forest = covey.RandomForestClassifier(**FOREST).fit(X, y)
    sets = forest.predict_set(new)
    assert sets.sum(axis=1).mean() < 1.5
    assert sets[np.arange(450), y][300:].mean() >= 0.9
    covey.save(forest, tmp_path / "model")
    np.testing.assert_array_equal(covey.load(tmp_path / "model").predict_set(new), sets)
