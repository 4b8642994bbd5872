from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.dummy import DummyRegressor

from covey import AutoClassifier, AutoRegressor, GradientBoostingRegressor
from covey.auto.learners.base import BoostingLearner
from covey.auto.learners.ridge import Ridge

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
