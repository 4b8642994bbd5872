import numpy as np
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.pipeline import make_pipeline

from covey import (
    AutoRegressor,
    BaggingRegressor,
    DataWarning,
    RandomForestRegressor,
    StackingRegressor,
)


def fan(n, seed, slope=2.0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(size=(n, 4))
    return X, 3 * X[:, 0] + (0.2 + slope * X[:, 1]) * rng.normal(size=n)


def covered(intervals, y):
    return (intervals[:, 0] <= y) & (y <= intervals[:, 1])


def line():
    return StackingRegressor([("line", LinearRegression())])


@pytest.mark.parametrize(
    "model",
    [
        RandomForestRegressor(oob_score=True, min_samples_leaf=5, random_state=0),
        BaggingRegressor(Ridge(), 30, oob_score=True, random_state=0),
        line(),
    ],
)
def test_intervals_cover_the_noisiest_fifth_and_are_narrower_than_constant_ones(model):
    (X, y), (new, truth) = fan(3000, 0), fan(10_000, 1)
    intervals = model.fit(X, y).predict_interval(new)
    hits = covered(intervals, truth)
    assert hits.mean() == pytest.approx(0.9, abs=0.02)
    assert hits[new[:, 1] > 0.8].mean() > 0.85
    assert np.ptp(intervals, axis=1).mean() < 2 * np.quantile(abs(truth - model.predict(new)), 0.9)


def test_even_noise_gives_nearly_even_widths():
    (X, y), (new, truth) = fan(2000, 0, slope=0), fan(5000, 1, slope=0)
    model = line().fit(X, y)
    widths = np.ptp(model.predict_interval(new), axis=1)
    assert widths.mean() == pytest.approx(2 * 1.645 * 0.2, rel=0.06)
    assert widths.std() < 0.05 * widths.mean()
    assert covered(model.predict_interval(new, 0.5), truth).mean() == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize("factor", [2.0**-300, 2.0**300])
def test_intervals_follow_the_units_of_the_target(factor):
    X, y = fan(400, 0)
    plain, scaled = (line().fit(X, y * unit).predict_interval(X) / unit for unit in (1, factor))
    np.testing.assert_allclose(scaled, plain, rtol=1e-6)


def test_sparse_and_dense_tables_give_the_same_intervals():
    X, y = fan(400, 0)
    X[X < 0.3] = 0
    forest = RandomForestRegressor(30, oob_score=True, random_state=0)
    expected = forest.fit(X, y).predict_interval(X)
    np.testing.assert_array_equal(forest.predict_interval(sparse.csr_array(X)), expected)
    np.testing.assert_array_equal(forest.fit(sparse.csr_array(X), y).predict_interval(X), expected)


def test_without_a_table_the_width_follows_the_prediction():
    rng = np.random.default_rng(0)
    is_large = np.arange(400) % 2
    texts = [["small thing", "large thing"][flag] for flag in is_large]
    y = 10 * is_large + (0.1 + is_large) * rng.normal(size=400)
    stack = StackingRegressor([("words", make_pipeline(CountVectorizer(), Ridge()))]).fit(texts, y)
    small, large = np.ptp(stack.predict_interval(texts[:2]), axis=1)
    assert large > 4 * small


def test_a_constant_target_has_intervals_of_no_width():
    X, _ = fan(100, 0)
    forest = RandomForestRegressor(40, oob_score=True, random_state=0).fit(X, np.full(100, 2.0))
    assert forest.predict_interval(X[:1]).tolist() == [[2, 2]]


def policies(n, seed, shortest, longest):
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.normal(size=(n, 2)), rng.uniform(shortest, longest, n)])
    return X, rng.poisson(20 * X[:, 2] * np.exp(X[:, 0] / 2))


@pytest.fixture(scope="module")
def partly_unexposed():
    X, y = policies(1000, 0, 0.1, 1)
    X[:200, 2] = y[:200] = 0
    return AutoRegressor(exposure_column=2, effort="fast", random_state=0).fit(X, y)


@pytest.mark.parametrize("exposures", [(0.01, 0.05), (0.1, 1)])
def test_rows_with_no_exposure_do_not_narrow_the_others_intervals(partly_unexposed, exposures):
    new, truth = policies(4000, 1, *exposures)
    assert 0.87 < covered(partly_unexposed.predict_interval(new), truth).mean() < 0.96


def test_with_no_exposure_even_an_infinite_interval_is_zero(partly_unexposed):
    with pytest.warns(DataWarning, match="infinite"):
        found = partly_unexposed.predict_interval([[0, 0, 0], [0, 0, 1]], 0.9999)
    assert found.tolist() == [[0, 0], [0, np.inf]]
