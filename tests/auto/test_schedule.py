from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.dummy import DummyRegressor

from covey import AutoClassifier, AutoRegressor, GradientBoostingRegressor
from covey.auto.cross_validation import CrossValidation
from covey.auto.heats import count_heats, winners_of
from covey.auto.learners.base import BoostingLearner
from covey.auto.learners.ridge import Ridge
from covey.auto.plan import plan_folds
from covey.auto.recipe import EFFORTS
from covey.auto.runners import FitRunner
from covey.data.training import prepare
from covey.ensembles.stacking.weights import Combiner
from covey.held_out.cross_fit import FoldFit
from covey.resampling.folds import Fold

RNG = np.random.default_rng(0)
X = RNG.normal(size=(8000, 2))
Y = X[:, 0] * X[:, 1] + RNG.normal(size=8000) / 10


@pytest.fixture
def fits(monkeypatch):
    """Give Auto a good and a useless booster, and count the fits of each by its rounds."""
    counts = Counter()
    fit = BoostingLearner.fit

    def counted(self, *arguments):
        counts[self.template.n_estimators] += 1
        return fit(self, *arguments)

    members = {
        "linear": Ridge(0),
        "useless": BoostingLearner(GradientBoostingRegressor(n_estimators=1, max_depth=1)),
        "good": BoostingLearner(GradientBoostingRegressor(n_estimators=30, learning_rate=0.3)),
    }
    monkeypatch.setattr(BoostingLearner, "fit", counted)
    monkeypatch.setattr("covey.auto.base.recipe", lambda *_: dict(members))
    return counts


def regressor(**parameters):
    return AutoRegressor(effort="fast", random_state=0, n_jobs=1, **parameters)


def test_a_member_that_does_not_help_on_the_first_fold_gets_no_more(fits):
    model = regressor(extra_estimators=[("dummy", DummyRegressor())]).fit(X, Y)
    assert fits == {1: 1, 30: 5}
    assert model.member_names_ == ("good", "dummy")
    assert model.params_["left_out"] == ["linear", "useless"]
    assert np.isfinite(model.oof_predictions_).all()


def test_a_limit_that_is_never_felt_leaves_the_same_winners(fits):
    free, limited = (regressor(time_limit=limit).fit(X, Y) for limit in (None, 1e6))
    assert limited.member_names_ == free.member_names_
    assert limited.cv_score_ == free.cv_score_


@pytest.mark.parametrize(("n_rows", "cv"), [(2000, "auto"), (8000, 4)])
def test_on_few_rows_or_the_users_folds_all_members_get_all_folds(fits, n_rows, cv):
    regressor(cv=cv).fit(X[:n_rows], Y[:n_rows])
    assert fits == {1: 5, 30: 5}


def test_the_default_effort_holds_heats_on_few_rows(fits):
    model = AutoRegressor(random_state=0, n_jobs=1).fit(X[:1700], Y[:1700])
    assert fits == {1: 2, 30: 9}
    assert model.member_names_ == ("good",)


@pytest.mark.parametrize(
    ("n_rows", "y", "roles", "expected"),
    [
        (800, Y, {}, 2),
        (600, Y, {}, 3),
        (390, Y, {}, 0),
        (4000, Y, {"groups": np.arange(4000) // 2}, 4),
        (800, Y, {"groups": np.arange(800) // 2}, 0),
        (800, Y, {"sample_weight": np.tile([1, 1, 1, 99], 200)}, 0),
        (800, np.where(Y > 2, Y, 0), {}, 0),
    ],
)
def test_heats_take_as_many_of_eight_folds_as_hold_enough_evidence(n_rows, y, roles, expected):
    data = prepare(X[:n_rows], y[:n_rows], **roles)
    validation = plan_folds("auto", data, EFFORTS["balanced"], None, FitRunner(1), 0)
    assert count_heats(validation, on_few_rows=True) == expected


def test_on_few_rows_a_member_that_is_nearly_as_good_goes_on():
    data = prepare(X[:200], Y[:200])
    fold = Fold(200, np.arange(200))
    errors, other = np.random.default_rng(1).normal(size=(2, 200))
    other -= errors * (other @ errors) / (errors @ errors)  # so that it cannot help on these rows
    guesses = [data.y + errors, data.y + errors + other / 5, data.y + 2 * errors]
    heats = {at: [FoldFit(fold, None, own, 0)] for at, own in enumerate(guesses)}
    combiner = Combiner()
    assert combiner.solve(combiner.terms(np.transpose(guesses), data.y))[0] > 0.999
    validation = CrossValidation(data, [fold], True, 0, FitRunner(1))
    assert winners_of(heats, validation, combiner) == [0, 1]


@pytest.mark.long
def test_a_rare_class_is_not_judged_on_a_handful_of_rows():
    model = AutoClassifier(effort="fast", random_state=0).fit(X, Y > 4)
    assert model.params_["left_out"] == []


def test_the_folds_models_predict_together_unless_time_matters(fits):
    model = regressor().fit(X[:2000], Y[:2000])
    assert model.weights_[-1] > 0.99
    each = [booster.predict(X) for booster in model.members_["good"]]
    assert len(each) == 5
    assert_allclose(model.predict(X), np.mean(each, axis=0), atol=0.02)
    assert len(regressor().fit(X[:1000], Y[:1000], time=np.arange(1000)).members_["good"]) == 1


def test_on_a_short_table_fits_on_all_rows_join_them(fits):
    boosters = regressor().fit(X[:800], Y[:800]).members_["good"]
    assert [booster.early_stopping for booster in boosters] == ["auto"] * 5 + [False] * 2
    assert len({booster.random_state for booster in boosters}) == 7
