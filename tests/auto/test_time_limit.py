"""The clock here is a fake one, which only work moves."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import make_friedman1
from sklearn.linear_model import LinearRegression

from covey import AutoClassifier, AutoRegressor
from covey._deadline import finishing_by
from covey.auto import weighing
from covey.auto.cross_validation import CrossValidation
from covey.auto.learners import network, ridge, splines
from covey.auto.learners.network import Network
from covey.auto.learners.ridge import Ridge
from covey.data.training import prepare
from covey.ensembles.boosting.rounds import Booster
from covey.trees.grower import TreeGrower

TABLE, TARGET = make_friedman1(1200, n_features=6, noise=0.5, random_state=0)
X, Y, NEW_X, NEW_Y = TABLE[:200], TARGET[:200], TABLE[200:], TARGET[200:]
COSTS = [
    (Booster, "add_round", 0.05),
    (TreeGrower, "grow", 0.02),
    (network, "_backpropagate", 0.02),
    (ridge._Problem, "loss", 0.01),
    (weighing, "assess_stack", 1.0),
    (LinearRegression, "fit", 40.0),
]


@pytest.fixture
def clock(monkeypatch):
    now = [0.0]

    def charged(function, seconds):
        def call(*arguments, **keywords):
            now[0] += seconds
            return function(*arguments, **keywords)

        return call

    for owner, name, seconds in COSTS:
        monkeypatch.setattr(owner, name, charged(getattr(owner, name), seconds))
    monkeypatch.setattr("time.monotonic", lambda: now[0])
    return now


def regressor(**parameters):
    return AutoRegressor(random_state=0, n_jobs=1, **parameters)


@pytest.mark.parametrize("time", [None, np.arange(200)])
@pytest.mark.parametrize("limit", [5, 20, 80])
def test_the_limit_is_kept_and_the_model_is_usable(clock, limit, time):
    model = regressor(time_limit=limit).fit(X, Y, time=time)
    assert 0.4 * limit < clock[0] <= 1.1 * limit
    assert model.score(NEW_X, NEW_Y) > (0.5 if limit < 80 else 0.8)
    assert np.isfinite(model.predict_interval(NEW_X)).all()


def test_no_time_at_all_still_gives_a_model(clock):
    model = AutoClassifier(time_limit=1e-9, random_state=0, n_jobs=1).fit(X, Y > 14)
    assert model.member_names_ == ("splines",)
    assert np.isnan(model.oof_predictions_).any()  # one fold was enough
    assert model.score(NEW_X, NEW_Y > 14) > 0.75


def test_a_limit_that_is_never_felt_changes_nothing(clock):
    free, limited = (regressor(effort="fast", time_limit=t).fit(X, Y) for t in (None, 1e6))
    assert_array_equal(limited.predict_interval(NEW_X), free.predict_interval(NEW_X))


def test_an_extra_estimator_that_is_too_slow_is_left_out(clock):
    extras = [("slow", LinearRegression())]
    model = regressor(effort="fast", time_limit=250, extra_estimators=extras).fit(X, Y)
    assert "slow" not in model.member_names_
    assert clock[0] <= 250


def test_with_no_time_to_fit_all_rows_the_folds_models_stand_in(clock, monkeypatch):
    def use_up(self, learners, trials, end, final_models=CrossValidation.final_models):
        clock[0] = end
        return final_models(self, learners, trials, end)

    monkeypatch.setattr(CrossValidation, "final_models", use_up)
    model = regressor(effort="fast", time_limit=1e6).fit(X, Y)
    assert len(model.members_["splines"]) == 5
    assert model.score(NEW_X, NEW_Y) > 0.8


@pytest.mark.parametrize(
    "learner",
    [Ridge(8), Network(widths=(4,), most_steps=1, rate=0.01, decay=0, bends=splines.Bends(8))],
)
def test_a_design_is_no_larger_than_the_time_allows(clock, monkeypatch, learner):
    sizes, spline = [], splines._spline
    monkeypatch.setattr(
        splines, "_spline", lambda v, *rest: sizes.append(len(v)) or spline(v, *rest)
    )
    values = np.random.default_rng(0).random((9000, 1))
    for seconds in (0, 0.01, 100):
        with finishing_by(clock[0] + seconds):
            learner.fit(prepare(values, values[:, 0]), 0, 1)
    assert 2000 == sizes[0] < sizes[1] < sizes[2] == 9000


@pytest.mark.parametrize(("affordable", "share_scored"), [(5.5, 1), (3.5, 1), (1.5, 0.5)])
def test_few_affordable_folds_score_as_many_rows_as_they_can(affordable, share_scored, monkeypatch):
    monkeypatch.setattr("covey.auto.plan.affordable_folds", lambda *_: affordable)
    monkeypatch.setattr("covey.auto.base.recipe", lambda *_, **__: {"linear": Ridge(0)})
    rows = np.random.default_rng(0).normal(size=(240, 2))
    model = AutoRegressor(effort="best", time_limit=60).fit(rows, rows.sum(axis=1))
    assert model.params_["cv"] == np.ceil(affordable)
    assert np.isfinite(model.oof_predictions_).mean() == share_scored
