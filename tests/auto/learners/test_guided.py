import numpy as np
import pytest
from scipy import sparse

from covey import GradientBoostingRegressor
from covey.auto.learners.base import BoostingLearner
from covey.auto.learners.guided import Guided, Residual, cautious_splines
from covey.data.encode import encode_features
from covey.data.training import prepare

RNG = np.random.default_rng(0)
X = np.exp(RNG.normal(size=(1600, 6)) / 2)
NOISE = RNG.normal(size=1600) / 20
TRAIN, TEST = slice(600), slice(600, None)


def trees(**settings):
    return GradientBoostingRegressor(n_estimators=150, max_leaf_nodes=8, **settings)


def predictions(learner, X, y):
    data = prepare(X[TRAIN], y[TRAIN]).encoded()
    return learner.fit(data, 0, 1).model.outputs(encode_features(data.features.schema, X[TEST]))


def relative_error(kind, y, power=None, **settings):
    helped = predictions(kind(BoostingLearner(trees(**settings)), cautious_splines(power)), X, y)
    alone = trees(**settings).fit(X[TRAIN], y[TRAIN]).predict(X[TEST])
    return np.abs(helped - y[TEST]).mean() / np.abs(alone - y[TEST]).mean()


def test_a_guided_booster_cuts_along_a_ratio_and_a_sum():
    assert relative_error(Guided, np.sin(4 * np.log(X[:, 0] / X[:, 1])) + NOISE) < 0.4
    assert relative_error(Guided, (X.sum(axis=1) > 6.5) + NOISE) < 0.6


def test_a_residual_booster_has_the_trend_and_the_interaction():
    bump = (X[:, 0] > 1) * (X[:, 1] > 1)
    assert relative_error(Residual, X.sum(axis=1) + bump + NOISE) < 0.6
    amounts = X.prod(axis=1) ** 0.7 * (1 + bump + NOISE)
    assert relative_error(Residual, amounts, power=1, loss="poisson") < 0.6


@pytest.mark.parametrize("kind", [Guided, Residual])
def test_units_and_containers_do_not_matter(kind):
    counts, y = np.floor(3 * X), X[:, 0] / X[:, 1] + NOISE  # with zeros, and equal ratios
    learner = kind(BoostingLearner(trees()), cautious_splines(None))
    expected = predictions(learner, counts, y)
    for same in (counts * 10.0 ** np.arange(-40, 20, 10), sparse.csr_array(counts)):
        np.testing.assert_allclose(predictions(learner, same, y), expected, atol=1e-6)
