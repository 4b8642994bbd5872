import numpy as np
import pytest
from scipy.stats import truncnorm
from sklearn.base import BaseEstimator, RegressorMixin

from covey import (
    BaggingRegressor,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from covey.ensembles.bagging.variance import _mean_within

rng = np.random.default_rng(0)
X, y = rng.normal(size=(100, 2)), rng.normal(size=100)


class Mean(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        self.mean_ = y.mean()
        return self

    def predict(self, X):
        return np.full(len(X), self.mean_)


def test_a_bagged_mean_has_the_variance_of_a_mean():
    bag = BaggingRegressor(Mean(), 2000, n_jobs=1, random_state=0).fit(X, y)
    assert bag.predict_variance(X[:1])[0] == pytest.approx(y.var() / 100, rel=0.15)


@pytest.mark.parametrize("bootstrap", [True, False])
def test_so_has_one_of_smaller_draws_or_of_repeated_rows_in_groups(bootstrap):
    groups = np.tile(np.arange(100), 3)
    roots = RandomForestRegressor(2000, max_samples=0.3, bootstrap=bootstrap, random_state=0)
    roots.fit(np.zeros((300, 1)), y[groups], groups=groups)
    assert roots.predict_variance([[0.0]])[0] == pytest.approx(y.var() / 100, rel=0.15)


def test_it_is_near_the_variance_over_training_sets():
    rng = np.random.default_rng(1)
    new, predictions, variances = rng.uniform(size=(20, 2)), [], []
    for seed in range(25):
        table = rng.uniform(size=(100, 2))
        forest = RandomForestRegressor(500, min_samples_leaf=5, random_state=seed)
        forest.fit(table, 3 * table[:, 0] + rng.normal(size=100))
        predictions.append(forest.predict(new))
        variances.append(forest.predict_variance(new))
    # Over ten seeds of these tables, the ratio ran from 0.72 to 0.99.
    assert 0.6 < np.mean(variances) / np.var(predictions, axis=0, ddof=1).mean() < 1.3


@pytest.mark.parametrize("kind", [RandomForestRegressor, RandomForestClassifier])
def test_it_is_never_negative_and_ignores_the_batch(kind):
    rng = np.random.default_rng(1)
    forest, new = kind(70, random_state=0).fit(X, np.sign(y)), rng.normal(size=(500, 2))
    variance = forest.predict_variance(new)
    assert variance.shape == ((500,) if kind is RandomForestRegressor else (500, 2))
    assert variance.min() >= 0
    np.testing.assert_array_equal(forest.predict_variance(new[7:8])[0], variance[7])
    np.testing.assert_array_equal(forest.predict_variance(new[::-3]), variance[::-3])


def test_the_cut_normal_mean_matches_scipy_far_into_the_tails():
    centre, deviation = np.array([-30, -1, 0.2, 0.9, 4, 0.5]), np.array([1, 0.1, 2, 0.01, 0.2, 500])
    expected = truncnorm.mean(-centre / deviation, (1 - centre) / deviation, centre, deviation)
    np.testing.assert_allclose(_mean_within(centre, deviation, 1.0), expected, rtol=1e-6)


def test_members_that_all_saw_every_row_tell_nothing():
    with pytest.raises(ValueError, match="drew different rows"):
        ExtraTreesRegressor(3).fit(X, y).predict_variance(X)
