from functools import partial

import numpy as np
import pytest
from sklearn.metrics import log_loss, root_mean_squared_error

from covey import AutoRegressor
from covey.auto.learners.ridge import Ridge
from covey.auto.pruning import pruned

RNG = np.random.default_rng(0)
Y = RNG.normal(size=5000)


def rmse_of(members, weights):
    return root_mean_squared_error(Y, members @ weights)


def test_a_slight_member_that_is_like_the_others_is_left_out():
    members = Y[:, None] + RNG.normal(size=(5000, 1)) + 0.1 * RNG.normal(size=(5000, 4))
    weights = pruned(np.array([0.594, 0.01, 0.396, 0.0]), partial(rmse_of, members))
    assert weights == pytest.approx([0.6, 0, 0.4, 0])


def test_a_weighty_member_stays_even_if_it_is_a_copy():
    members = np.repeat(Y[:, None] + RNG.normal(size=(5000, 1)), 2, axis=1)
    assert pruned(np.array([0.9, 0.1]), partial(rmse_of, members)).tolist() == [0.9, 0.1]


def test_a_slight_member_stays_if_it_keeps_a_probability_from_zero():
    labels = np.arange(1000) % 2
    certain = labels.astype(float)
    certain[:5] = 1 - certain[:5]
    members = np.column_stack([certain, np.full(1000, 0.5)])
    weights = pruned(np.array([0.99, 0.01]), lambda own: log_loss(labels, members @ own))
    assert weights.tolist() == [0.99, 0.01]


def test_the_allowance_is_for_all_that_are_left_out_together():
    def loss(weights):
        return 1 + 1.5e-4 * np.count_nonzero(weights == 0)

    weights = pruned(np.array([0.02, 0.97, 0.01]), loss)
    assert (weights > 0).tolist() == [True, True, False]


def test_one_of_many_equal_members_is_always_kept():
    weights = pruned(np.full(50, 0.02), lambda own: 1.0)
    assert sorted(weights)[-2:] == [0, 1]


def test_auto_keeps_no_model_of_a_member_that_was_left_out(monkeypatch):
    X = RNG.normal(size=(200, 1))
    y = X[:, 0] + RNG.normal(size=200)
    members = {"line": Ridge(0), "splines": Ridge(8)}
    monkeypatch.setattr("covey.auto.base.recipe", lambda *_: members)
    assert AutoRegressor(effort="fast", random_state=0).fit(X, y).weights_.all()

    monkeypatch.setattr("covey.auto.pruning._SLIGHT_WEIGHT", 0.5)
    monkeypatch.setattr("covey.auto.pruning._MOST_RISE", 1.0)
    model = AutoRegressor(effort="fast", random_state=0).fit(X, y)
    [kept] = model.members_
    weights = {entry.name: entry.weight for entry in model.leaderboard_}
    assert weights == {name: float(name == kept) for name in members}
