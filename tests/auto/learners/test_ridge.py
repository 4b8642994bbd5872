from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import linear_model
from sklearn.metrics import r2_score

from covey.auto.learners import ridge, splines
from covey.auto.learners.ridge import Ridge
from covey.data.features import Features
from covey.data.training import prepare

RNG = np.random.default_rng(0)
X = RNG.normal(size=(600, 3))
NOISE = RNG.normal(size=600)


def fitted_values(table, y, n_waves=8, **options):
    data = prepare(table, y, **options).encoded()
    return Ridge(n_waves).fit(data, seed=0).model.outputs(data.features)


@pytest.mark.parametrize("classify", [False, True])
def test_straight_lines_and_levels_equal_scikit_learns(classify, monkeypatch):
    monkeypatch.setattr(ridge, "_PENALTIES", [20.0])
    level, weights = np.arange(600) % 4, np.linspace(0.5, 1.5, 600)
    y = X[:, 0] - X[:, 1] + (level == 2) + NOISE
    design = np.column_stack([X / X.std(axis=0), np.eye(4)[level]])
    if classify:
        y = np.digitize(y, [-1, 1])
        peer = linear_model.LogisticRegression(C=1 / 20, tol=1e-9).fit(design, y, weights)
        expected = peer.predict_proba(design)
    else:
        expected = linear_model.Ridge(20).fit(design, y, weights).predict(design)
    table = pd.DataFrame(X).assign(level=pd.Categorical(level))
    ours = fitted_values(table, y, 0, sample_weight=weights, classify=classify)
    assert_allclose(ours, expected, atol=0.01)


def test_splines_find_curves_and_what_missing_means():
    gone = np.arange(600) % 10 == 0
    truth = np.sin(2 * X[:, 0]) + np.where(gone, 3, np.abs(X[:, 1]))
    table = np.column_stack([X[:, 0], np.where(gone, np.nan, X[:, 1]), X[:, 2]])
    assert r2_score(truth, fitted_values(table, truth + 0.2 * NOISE)) > 0.95
    assert r2_score(truth, fitted_values(table, truth + 0.2 * NOISE, n_waves=0)) < 0.7


@pytest.mark.parametrize("scale", [1e-140, 1e140])
def test_units_do_not_matter(scale):
    y = X[:, 0] ** 2 + NOISE
    assert_allclose(fitted_values(X * scale, y * scale) / scale, fitted_values(X, y), atol=1e-6)


def test_of_many_sparse_columns_the_telling_ones_are_kept():
    table = sparse.random_array((400, 1000), density=0.05, format="csr", rng=0)
    y = 5 * table[:, [900]].toarray()[:, 0]
    assert r2_score(y, fitted_values(table, y)) > 0.99
    assert_allclose(fitted_values(table, y), fitted_values(table.toarray(), y), atol=1e-12)


def test_arrays_that_do_not_fit_together_are_refused():
    model = Ridge(8).fit(prepare(X, NOISE), seed=0).model.curves
    for damage in ({"knots": model.knots[1:]}, {"starts": model.starts[::-1]}):
        with pytest.raises(ValueError, match="do not fit together"):
            replace(model, **damage)


@pytest.mark.parametrize("n_waves", [0, 8])
def test_a_trend_goes_on_for_one_more_range(n_waves):
    table = np.column_stack([np.linspace(0, 10, 600), X[:, 0]])
    data = prepare(table, 2 * table[:, 0] + 0.3 * NOISE).encoded()
    new = Features(data.features.schema, np.array([[-5, 0], [15, 0], [20, 0], [np.inf, 0]]))
    assert_allclose(Ridge(n_waves).fit(data, 0).model.outputs(new), [-10, 30, 40, 40], atol=0.6)


def test_columns_are_ranked_by_their_correlation(monkeypatch):
    monkeypatch.setattr(splines, "_MOST_TERMS", 10)
    rng = np.random.default_rng(1)
    table = rng.normal(size=(600, 40)) * (rng.random((600, 40)) < np.linspace(0.1, 2, 40))
    table[rng.random(table.shape) < 0.1] = np.nan
    table[:, 30:] += 1e9
    filled = np.where(np.isnan(table), np.nanmean(table, axis=0), table)
    strongest = np.argsort(-np.abs(np.corrcoef(NOISE, filled.T)[0, 1:]))[:10]
    for given in (table, sparse.csr_array(table)):
        design = splines.Design(prepare(given, NOISE).features, NOISE[:, None], splines.Bends(0))
        assert design.ordered.tolist() == sorted(strongest)
