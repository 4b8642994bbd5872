import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import make_friedman1

from covey import GradientBoostingRegressor

X, Y = make_friedman1(300, n_features=5, noise=1, random_state=0)


@pytest.mark.parametrize("settings", [{}, {"n_iter_no_change": 5}, {"n_estimators": 20}])
def test_a_callback_hears_every_round_and_changes_nothing(settings):
    heard = []
    model = GradientBoostingRegressor(random_state=0, **settings)
    expected = model.fit(X, Y).predict(X)
    assert_array_equal(model.set_params(callback=heard.append).fit(X, Y).predict(X), expected)
    assert [one.round for one in heard] == list(range(1, len(model.train_score_)))
    assert [-one.train_loss for one in heard] == model.train_score_[1:].tolist()
    held_out = [-one.validation_loss for one in heard if one.validation_loss is not None]
    assert held_out == model.validation_score_[1:].tolist()
    assert bool(held_out) == ("n_estimators" not in settings)


def test_a_callback_stops_the_fit():
    model = GradientBoostingRegressor(n_estimators=50, callback=lambda now: now.round == 7)
    short = GradientBoostingRegressor(n_estimators=7)
    assert_array_equal(model.fit(X, Y).predict(X), short.fit(X, Y).predict(X))


def test_the_band_between_two_quantiles_holds_its_share_of_new_rows():
    new_X, new_y = make_friedman1(3000, n_features=5, noise=1, random_state=99)
    held = []
    for seed in range(4):
        model = GradientBoostingRegressor(loss="quantile", quantile=[0.1, 0.9], random_state=seed)
        model.fit(*make_friedman1(200, n_features=5, noise=1, random_state=seed))
        low, high = model.predict(new_X).T
        held.append(np.mean((low <= new_y) & (new_y <= high)))
    assert 0.77 <= np.mean(held) <= 0.83
