"""A wrapper as a member is fitted as it would be by hand."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context, ensemble, get_config
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LassoCV, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import covey

pytestmark = pytest.mark.filterwarnings("error")

RNG = np.random.default_rng(0)
X = RNG.normal(size=(90, 2))
Y = X @ [2, 1] + RNG.normal(size=90)
GROUPS = np.arange(90) // 10
WEIGHTS = np.tile([0.25, 0.75, 2.0], 30)
SEARCH = GridSearchCV(Ridge(), {"alpha": [1, 30]}, cv=GroupKFold(2))


def as_member(member, y=Y, **arguments):
    kind = covey.VotingRegressor if y.dtype == float else covey.VotingClassifier
    vote = kind([("one", member)]).fit(X, y, **arguments)
    assert "_metadata_request" not in vars(member)
    return vote


@pytest.mark.parametrize("is_on", [False, True])
@pytest.mark.parametrize("scoring", [None, "neg_mean_absolute_error"])
@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["even", "weighted"])
def test_a_search_gets_groups_and_weights(is_on, scoring, weights, tmp_path):
    search = clone(SEARCH).set_params(scoring=scoring)
    with config_context(enable_metadata_routing=is_on):
        vote = as_member(search, sample_weight=weights, groups=GROUPS)
        assert get_config()["enable_metadata_routing"] == is_on
    search.fit(X, Y, groups=GROUPS, **{} if weights is None else {"sample_weight": weights})
    assert_allclose(vote.predict(X), search.predict(X))
    covey.save(vote, tmp_path / "model")
    assert_array_equal(covey.load(tmp_path / "model", True).predict(X), vote.predict(X))


def test_groups_reach_a_splitter_or_a_covey_model_at_any_depth():
    folds = list(GroupKFold(2).split(X, Y, GROUPS))
    lasso = make_pipeline(StandardScaler(), LassoCV(cv=GroupKFold(2)))
    expected = clone(lasso).set_params(lassocv__cv=folds).fit(X, Y, lassocv__sample_weight=WEIGHTS)
    found = as_member(lasso, sample_weight=WEIGHTS, groups=GROUPS)
    assert_allclose(found.predict(X), expected.predict(X))
    forest = covey.RandomForestRegressor(3, random_state=0)
    found = as_member(make_pipeline(forest), groups=GROUPS)
    assert_array_equal(found.predict(X), forest.fit(X, Y, groups=GROUPS).predict(X))


def test_stacks_and_bags_pass_on_the_groups_of_their_rows():
    with pytest.warns(covey.DataWarning, match="only 9 groups"):
        stack = covey.StackingRegressor([("search", SEARCH)], cv=2).fit(X, Y, groups=GROUPS)
    assert_allclose(stack.predict(X), clone(SEARCH).fit(X, Y, groups=GROUPS).predict(X))
    bag = covey.BaggingRegressor(SEARCH, 2, random_state=0).fit(X, Y, WEIGHTS, GROUPS)
    assert [member.n_splits_ for member in bag.estimators_] == [SEARCH.cv.n_splits] * 2


@pytest.mark.parametrize("inner", [Ridge(), make_pipeline(Ridge())], ids=["plain", "pipeline"])
def test_scikit_learns_vote_gets_weights(inner):
    found = as_member(ensemble.VotingRegressor([("ridge", inner)]), sample_weight=WEIGHTS)
    assert_allclose(found.predict(X), Ridge().fit(X, Y, WEIGHTS).predict(X))


def test_scikit_learns_other_wrappers_get_weights():
    stack = ensemble.StackingRegressor([("ridge", Ridge())], cv=2)
    found = as_member(stack, sample_weight=WEIGHTS)
    assert_allclose(found.predict(X), stack.fit(X, Y, sample_weight=WEIGHTS).predict(X))
    found = as_member(OneVsRestClassifier(LogisticRegression()), Y > 0, sample_weight=WEIGHTS)
    expected = LogisticRegression().fit(X, Y > 0, WEIGHTS)
    assert_allclose(found.estimators_[0].predict_proba(X), expected.predict_proba(X))


def test_a_wrapper_whose_learner_ignores_weights_gets_repeated_rows():
    member = CalibratedClassifierCV(KNeighborsClassifier(), cv=2)
    bag = covey.BaggingClassifier(member, 1, random_state=0).fit(X, Y > 0)
    rows = bag.estimators_samples_[0]
    assert_allclose(bag.predict_proba(X), member.fit(X[rows], Y[rows] > 0).predict_proba(X))
    share = bag.predict_proba(X)[:, 1].mean()
    assert bag.fit(X, Y > 0, np.where(Y > 0, 6, 1)).predict_proba(X)[:, 1].mean() > share + 0.1
