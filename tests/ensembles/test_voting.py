import numpy as np
import pandas as pd
import pytest
from sklearn import config_context, ensemble
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import load_iris
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from xgboost import XGBClassifier

from covey import VotingClassifier, VotingRegressor

X, y = load_iris(return_X_y=True)
X = X[:, :2]
NAMES = np.array(["setosa", "versicolor", "virginica"])
CLASSIFIERS = [
    ("linear", LogisticRegression()),
    ("bayes", GaussianNB()),
    ("tree", DecisionTreeClassifier(max_depth=3, random_state=0)),
]


@pytest.mark.parametrize("voting", ["hard", "soft"])
@pytest.mark.parametrize("weights", [None, [2, 1, 1]])
def test_classifier_equals_scikit_learn(voting, weights):
    ours, theirs = (
        kind(CLASSIFIERS, voting=voting, weights=weights).fit(X, NAMES[y])
        for kind in (VotingClassifier, ensemble.VotingClassifier)
    )
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))
    np.testing.assert_allclose(ours.transform(X), theirs.transform(X))
    np.testing.assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())
    assert hasattr(ours, "predict_proba") == (voting == "soft")
    if voting == "soft":
        np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X))
        assert ours.set_params(flatten_transform=False).transform(X).shape == (3, 150, 3)


def test_regressor_equals_scikit_learn_with_a_dropped_member():
    members = [("a", LinearRegression()), ("b", "drop"), ("c", DecisionTreeRegressor(max_depth=2))]
    row_weights = np.arange(1, 151)
    ours, theirs = (
        kind(members, weights=[1, 5, 3]).fit(X, y, sample_weight=row_weights)
        for kind in (VotingRegressor, ensemble.VotingRegressor)
    )
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X))
    assert ours.named_estimators_.b == "drop"


def test_a_tie_goes_to_the_first_class_despite_rounding():
    voters = [
        (f"v{i}", DummyClassifier(strategy="constant", constant=c)) for i, c in enumerate("bba")
    ]
    vote = VotingClassifier(voters, weights=[0.1, 0.2, 0.3]).fit(X[:2], ["a", "b"])
    assert vote.predict(X[:1]).tolist() == ["a"]


@pytest.mark.parametrize("voting", ["hard", "soft"])
def test_a_vote_of_one_equals_its_member_with_class_weights(voting):
    member = LogisticRegression(class_weight={1: 20})
    vote = VotingClassifier([("only", member)], voting=voting).fit(X[50:], y[50:])
    np.testing.assert_array_equal(vote.predict(X), clone(member).fit(X[50:], y[50:]).predict(X))


def test_xgboost_takes_any_labels():
    member = XGBClassifier(n_estimators=5, n_jobs=1)
    vote = VotingClassifier([("xgb", member)], voting="soft").fit(X, NAMES[y])
    np.testing.assert_array_equal(vote.predict(X), NAMES[clone(member).fit(X, y).predict(X)])


def test_a_misspelt_class_weight_is_not_retried_on_codes():
    with pytest.raises(ValueError, match="class"):
        VotingClassifier([("a", LogisticRegression(class_weight={1: 20}))]).fit(X, NAMES[y])


def test_fitted_voters_are_aligned_on_their_classes():
    low, high = GaussianNB().fit(X[:100], y[:100]), GaussianNB().fit(X[50:], y[50:])
    vote = VotingClassifier([("low", low), ("high", high)], voting="soft", prefit=True).fit(X, y)
    expected = np.pad(low.predict_proba(X), [(0, 0), (0, 1)])
    expected += np.pad(high.predict_proba(X), [(0, 0), (1, 0)])
    assert vote.classes_.tolist() == [0, 1, 2]
    np.testing.assert_allclose(vote.predict_proba(X), expected / 2)


def test_fitted_voters_get_their_own_columns_and_survive_a_search():
    frame = pd.DataFrame(X, columns=["a", "b"])
    members = [(name, LinearRegression().fit(frame[[name]], y)) for name in "ba"]
    search = GridSearchCV(VotingRegressor(members, prefit=True), {"weights": [[1, 0], [0, 1]]})
    search.fit(frame.sample(frac=1, random_state=0), pd.Series(y).sample(frac=1, random_state=0))
    np.testing.assert_allclose(search.predict(frame), members[1][1].predict(frame[["a"]]))


def test_members_may_read_text_and_pipelines_take_weights():
    texts, labels = ["good fine", "bad poor", "good", "good"], ["up", "down", "up", "down"]
    vote = VotingClassifier([("words", make_pipeline(CountVectorizer(), MultinomialNB()))])
    assert vote.fit(texts, labels, [1, 1, 9, 1]).predict(["good"]).tolist() == ["up"]
    assert vote.fit(texts, labels, [1, 1, 1, 9]).predict(["good"]).tolist() == ["down"]


def test_nested_parameters():
    vote = VotingClassifier([("a", make_pipeline(StandardScaler(), LinearSVC())), *CLASSIFIERS])
    vote.set_params(a__linearsvc__C=7, bayes="drop")
    assert clone(vote).get_params()["a__linearsvc__C"] == 7
    assert len(vote.fit(X, y).estimators_) == 3


@pytest.mark.parametrize(
    ("vote", "message"),
    [
        (VotingClassifier([]), "non-empty list"),
        (VotingClassifier([("a", "drop")]), "All estimators are dropped"),
        (VotingClassifier([("a", GaussianNB)]), "must be an estimator object"),
        (VotingClassifier([("a", LinearRegression())]), "should be a classifier"),
        (VotingClassifier(CLASSIFIERS[:1] * 2), "cannot be named 'linear'"),
        (VotingClassifier([("weights", GaussianNB())]), "cannot be named"),
        (VotingClassifier(CLASSIFIERS, weights=[1, 2]), "one number for each"),
        (VotingClassifier(CLASSIFIERS, weights=[1, -1, 1]), "0 or more"),
        (VotingClassifier([("a", LinearSVC())], voting="soft"), "has no predict_proba"),
        (VotingRegressor([("a", KNeighborsRegressor())]), "takes no sample_weight"),
        (VotingRegressor([("a", LinearRegression().fit(X, y))], prefit=True), "already fitted"),
    ],
)
def test_bad_settings_are_refused(vote, message):
    with pytest.raises(ValueError, match=message):
        vote.fit(X, y, np.arange(1, 151))


def test_prefit_names_a_member_that_is_not_fitted():
    with pytest.raises(NotFittedError, match="'linear' is not fitted"):
        VotingClassifier(CLASSIFIERS, prefit=True).fit(X, y)


def test_a_recoded_member_shows_what_it_learnt():
    member = XGBClassifier(n_estimators=2, n_jobs=1)
    wrapped = VotingClassifier([("boost", member)]).fit(X, NAMES[y]).named_estimators_.boost
    assert wrapped.classes_.tolist() == NAMES.tolist()
    np.testing.assert_array_equal(
        wrapped.feature_importances_, member.fit(X, y).feature_importances_
    )


def test_weights_reach_wrapped_members_and_leave_a_frozen_one_alone():
    pytest.importorskip("sklearn", "1.9")  # Before, "b" refused routed weights on its own too.
    weights, frozen = 1 + np.arange(150) % 3, LinearRegression().fit(X, -y)
    with config_context(enable_metadata_routing=True):
        routed = make_pipeline(LinearRegression().set_fit_request(sample_weight=True))
        members = [
            ("a", routed),
            ("b", TransformedTargetRegressor()),
            ("c", FrozenEstimator(frozen)),
        ]
        each = VotingRegressor(members).fit(X, y, weights).transform(X)
    weighted = LinearRegression().fit(X, y, weights).predict(X)
    np.testing.assert_allclose(each, np.c_[weighted, weighted, frozen.predict(X)])
