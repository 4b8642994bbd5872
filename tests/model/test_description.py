"""Models that are not quite the usual: other libraries' habits, and users' subclasses."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import VotingRegressor
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor

import covey

X = np.random.default_rng(0).normal(size=(80, 3))
Y = 2 * X[:, 0] + X[:, 1]
LABELS = np.where(X[:, 0] > 0, "up", "down")


def tree(depth):
    return covey.DecisionTreeRegressor(max_depth=depth, random_state=0)


class RidgeWithClasses(Ridge):
    """Shows an empty ``classes_``, as CatBoost's regressor does."""

    classes_ = np.array([])


class OrdinalRidge(Ridge):
    classes_ = np.arange(3)


class ListOfClasses(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.classes_ = sorted(set(y))
        return self

    def predict_proba(self, X):
        return np.column_stack([X[:, 0] <= 0, X[:, 0] > 0]) * 1.0

    def predict(self, X):
        return np.take(self.classes_, self.predict_proba(X).argmax(axis=1))


class OwnStack(covey.StackingRegressor):
    def __init__(self):
        super().__init__([("a", tree(1)), ("b", tree(3))])


class OwnForest(covey.RandomForestRegressor):
    def __init__(self, size=3):
        super().__init__(n_estimators=size)


@pytest.mark.parametrize(
    "ensemble_of",
    [
        lambda member: covey.VotingRegressor([("a", member)]),
        lambda member: covey.StackingRegressor([("a", member)], member),
        lambda member: covey.BaggingRegressor(member, 3, random_state=0),
        lambda member: covey.AdaBoostRegressor(member, n_estimators=3, random_state=0),
    ],
    ids=["vote", "stack", "bag", "adaboost"],
)
@pytest.mark.parametrize("kind", [RidgeWithClasses, OrdinalRidge])
def test_a_regressor_that_shows_classes_is_still_a_regressor(ensemble_of, kind):
    expected = ensemble_of(Ridge()).fit(X, Y).predict(X)
    assert_allclose(ensemble_of(kind()).fit(X, Y).predict(X), expected)


def test_a_regressor_that_shows_classes_is_explained_as_a_regressor():
    model = RidgeWithClasses().fit(X, Y)
    assert_allclose(covey.contributions(model, X, n_samples=2).output, model.predict(X))


def test_a_member_may_keep_its_classes_in_a_list():
    vote = covey.VotingClassifier([("a", ListOfClasses())], voting="soft").fit(X, LABELS)
    assert_array_equal(vote.predict(X), LABELS)


def test_a_method_that_was_replaced_on_one_member_is_called():
    member = tree(2).fit(X, Y)
    member.predict = lambda X: np.full(len(X), 7.0)
    vote = covey.VotingRegressor([("a", member)], prefit=True).fit(X)
    assert_array_equal(vote.predict(X), 7)


def test_a_subclass_that_fixes_its_parameters_gets_a_report(tmp_path):
    covey.write_report(OwnStack().fit(X[:40], Y[:40]), X[40:], Y[40:], tmp_path / "report.html")
    assert "is a stack" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_subclass_that_cannot_be_cloned_shows_its_members_and_is_explained():
    forest = OwnForest().fit(X, Y)
    assert len(forest.estimators_) == 3
    assert_allclose(covey.contributions(forest, X).output, forest.predict(X))


def test_a_parameter_that_a_subclass_adds_is_not_taken_for_one_of_ours():
    class Neighbours(covey.BaggingRegressor):
        def __init__(self, metric="manhattan"):
            super().__init__(KNeighborsRegressor(metric=metric), 2)
            self.metric = metric

    bag = Neighbours().fit(X[:40], Y[:40])
    assert covey.permutation_importance(bag, X[40:], Y[40:], n_repeats=1).metric == "rmse"


def test_a_file_is_read_with_the_types_of_our_members_in_a_foreign_ensemble(tmp_path):
    frame = pd.DataFrame({"code": ["01", "a"] * 40})
    vote = VotingRegressor([("a", tree(1))]).fit(frame, Y)
    (tmp_path / "new.csv").write_text("code\n1\n2\n")
    expected = covey.read_table(tmp_path / "new.csv", model=vote.estimators_[0])
    assert covey.read_table(tmp_path / "new.csv", model=vote).schema == expected.schema


def test_a_single_class_keeps_its_column_of_margins():
    model = covey.AdaBoostClassifier(n_estimators=2).fit(X, np.zeros(len(X), int))
    assert model.decision_function(X).shape == (len(X), 1)
    assert_array_equal(model.decision_function(X), [*model.staged_decision_function(X)][-1])
