import numpy as np
import pytest
from sklearn import ensemble
from sklearn import tree as sklearn_tree
from sklearn.datasets import make_classification, make_friedman1
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.svm import LinearSVC

from covey import AdaBoostClassifier, AdaBoostRegressor, DataWarning, DecisionTreeClassifier

X, y = make_friedman1(300, noise=1, random_state=0)


def classes(n_classes):
    table, codes = make_classification(
        300, 6, n_informative=4, n_classes=n_classes, random_state=n_classes
    )
    return table.astype(np.float32), np.array(list("abcd"))[codes]


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("stump", [None, sklearn_tree.DecisionTreeClassifier(max_depth=1)])
def test_samme_equals_scikit_learn(n_classes, stump):
    table, labels = classes(n_classes)
    ours, theirs = (
        kind(stump, n_estimators=15, learning_rate=0.7).fit(table, labels, np.arange(300) % 5 + 1)
        for kind in (AdaBoostClassifier, ensemble.AdaBoostClassifier)
    )
    np.testing.assert_allclose(ours.estimator_weights_, theirs.estimator_weights_)
    np.testing.assert_allclose(ours.estimator_errors_, theirs.estimator_errors_)
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_)
    for method in ("decision_function", "predict_proba", "predict_log_proba"):
        np.testing.assert_allclose(getattr(ours, method)(table), getattr(theirs, method)(table))
    for method in ("staged_decision_function", "staged_predict_proba"):
        stages = (list(getattr(model, method)(table)) for model in (ours, theirs))
        np.testing.assert_allclose(*stages, atol=1e-12)
    assert list(ours.staged_score(table, labels)) == list(theirs.staged_score(table, labels))
    for mine, other in zip(ours.estimators_, theirs.estimators_, strict=True):
        np.testing.assert_array_equal(mine.predict(table), other.predict(table))


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "member", [DecisionTreeClassifier(max_depth=1, min_samples_leaf=60), GaussianNB()]
)
def test_samme_real_follows_the_paper(n_classes, member):
    table, labels = classes(n_classes)
    model = AdaBoostClassifier(member, n_estimators=6, algorithm="SAMME.R", learning_rate=0.5)
    model.fit(table, labels)
    coding = np.where(labels[:, None] == model.classes_, 1, -1 / (n_classes - 1))
    weights, scores = np.ones(300), 0
    for fitted in model.estimators_:
        shares = member.fit(table, labels, weights / weights.mean()).predict_proba(table)
        np.testing.assert_allclose(fitted.predict_proba(table), shares, atol=1e-5)
        logs = np.log(shares.clip(np.finfo(float).eps))
        scores += (n_classes - 1) * (logs - logs.mean(axis=1, keepdims=True)) / 6
        weights *= np.exp(-0.5 * (n_classes - 1) / n_classes * (coding * logs).sum(axis=1))
    expected = scores @ [-1, 1] if n_classes == 2 else scores
    np.testing.assert_allclose(model.decision_function(table), expected, atol=1e-4)


@pytest.mark.parametrize("loss", ["linear", "square", "exponential"])
@pytest.mark.parametrize("member", [None, KNeighborsRegressor(15)])
def test_r2_follows_the_paper(loss, member):
    model = AdaBoostRegressor(member, n_estimators=8, loss=loss, learning_rate=0.8, random_state=0)
    each = np.array([fitted.predict(X) for fitted in model.fit(X, y).estimators_])
    weights = np.ones(300)
    for guesses, say in zip(each, model.estimator_weights_, strict=True):
        share = np.abs(guesses - y) / np.abs(guesses - y).max()
        losses = {"linear": share, "square": share**2, "exponential": 1 - np.exp(-share)}[loss]
        error = np.average(losses, weights=weights)
        assert say == pytest.approx(0.8 * np.log((1 - error) / error))
        weights *= (error / (1 - error)) ** (0.8 * (1 - losses))
    says = model.estimator_weights_
    for n, staged in enumerate(model.staged_predict(X), 1):
        median = np.quantile(each[:n], 0.5, axis=0, weights=says[:n], method="inverted_cdf")
        np.testing.assert_array_equal(staged, median)
    np.testing.assert_array_equal(model.predict(X), median)


def test_r2_is_nearly_as_accurate_as_scikit_learn():
    new = make_friedman1(2000, noise=1, random_state=1)
    ours, theirs = (
        np.mean([kind(random_state=seed).fit(X, y).score(*new) for seed in range(3)])
        for kind in (AdaBoostRegressor, ensemble.AdaBoostRegressor)
    )
    assert ours > theirs - 0.03


class Unweighted(sklearn_tree.DecisionTreeClassifier):
    def fit(self, X, y):
        return super().fit(X, y)


def test_a_member_that_takes_no_weights_gets_drawn_rows():
    table, labels = X, y > 14
    model = AdaBoostClassifier(Unweighted(max_depth=1), n_estimators=30, random_state=0)
    scores = list(model.fit(table, labels).staged_score(table, labels))
    assert scores[-1] > scores[0] + 0.05


def test_a_perfect_member_ends_the_fit():
    model = AdaBoostClassifier().fit(X, X[:, 0] > 0.5)
    assert (model.estimator_weights_.tolist(), model.estimator_errors_.tolist()) == ([1], [0])


def test_a_useless_first_member_stands_alone():
    with pytest.warns(DataWarning, match="too weak"):
        model = AdaBoostClassifier().fit(np.zeros((4, 1)), [0, 1, 0, 1])
    assert model.predict([[0.0]]).tolist() == [0]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("algorithm", ["SAMME", "SAMME.R"])
def test_a_huge_rate_does_not_overflow(algorithm):
    table, labels = classes(3)
    model = AdaBoostClassifier(learning_rate=1e4, algorithm=algorithm).fit(table, labels)
    np.testing.assert_allclose(model.predict_proba(table).sum(axis=1), 1)


def test_samme_real_needs_probabilities():
    with pytest.raises(ValueError, match="predict_proba"):
        AdaBoostClassifier(LinearSVC(), algorithm="SAMME.R").fit(*classes(2))
