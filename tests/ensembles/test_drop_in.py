"""What code that was written for scikit-learn's estimators finds on ours."""

import inspect
import pickle

import numpy as np
import pytest
from sklearn import ensemble, tree
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.naive_bayes import GaussianNB

import covey

X, y = load_iris(return_X_y=True)
METHODS = [
    "DecisionTree",
    "RandomForest",
    "ExtraTrees",
    "Bagging",
    "AdaBoost",
    "Voting",
    "Stacking",
]
MEMBERS = {
    "Classifier": [("bayes", GaussianNB()), ("gone", "drop"), ("ridge", RidgeClassifier())],
    "Regressor": [("ridge", Ridge()), ("gone", "drop")],
}
# The docs name the first three. The others are internals that only look public.
ABSENT = {"tree_", "cost_complexity_pruning_path", "is_categorical_"}
ABSENT |= {"estimator", "estimator_params", "class_weight", "stack_method"}


def build(home, method, task):
    kind = getattr(home, method + task)
    if method == "Stacking":
        return kind(MEMBERS[task], LogisticRegression() if task == "Classifier" else Ridge(), cv=2)
    if method == "Voting":
        return kind(MEMBERS[task])
    return kind() if method == "DecisionTree" else kind(n_estimators=3, random_state=0)


def positional(model):
    parameters = inspect.signature(type(model)).parameters.values()
    return [each.name for each in parameters if each.kind == each.POSITIONAL_OR_KEYWORD]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("task", ["Classifier", "Regressor"])
def test_arguments_and_attributes(method, task):
    peer = tree if method == "DecisionTree" else ensemble
    ours, theirs = (build(home, method, task).fit(X, y) for home in (covey, peer))
    assert positional(ours) == positional(theirs)
    public = {name for name in dir(theirs) if name[0] != "_" and hasattr(theirs, name)}
    assert {name for name in public if not hasattr(ours, name)} <= ABSENT
    for name in public & {"n_classes_", "n_outputs_", "max_features_", "stack_method_"}:
        assert getattr(ours, name) == getattr(theirs, name)
        assert not hasattr(clone(ours), name)


def test_decision_paths_are_scikit_learns_in_another_order():
    rng = np.random.default_rng(0)
    rows, target = rng.permutation(60)[:, None], rng.normal(size=60)
    ours, theirs = (home.DecisionTreeRegressor().fit(rows, target) for home in (covey, tree))
    path, expected = ours.decision_path(rows), theirs.decision_path(rows).toarray()
    by_level = np.argsort(theirs.tree_.compute_node_depths(), kind="stable")
    np.testing.assert_array_equal(path.toarray(), expected[:, by_level])
    assert path.has_sorted_indices
    assert ours.fit(rows, 0 * target).decision_path(rows[:2]).toarray().tolist() == [[1], [1]]


def test_a_forests_decision_path_is_its_trees_side_by_side():
    forest = covey.ExtraTreesClassifier(3, random_state=0)
    with pytest.raises(NotFittedError):
        forest.decision_path(X)
    path, starts = forest.fit(X, y).decision_path(X[::9])
    assert path.shape == (17, starts[-1])
    for member, start, end in zip(forest, starts[:-1], starts[1:], strict=True):
        assert (path[:, start:end] != member.decision_path(X[::9])).nnz == 0


def test_several_outputs_are_counted():
    forest = covey.RandomForestRegressor(2).fit(X, X[:, :3])
    assert forest.n_outputs_ == forest[0].n_outputs_ == 3


def test_the_label_encoder_reads_a_hard_votes_columns():
    vote = build(covey, "Voting", "Classifier").fit(X, np.array(["c", "a", "b"])[y])
    labels = vote.le_.inverse_transform(vote.transform(X)[:, 0])
    np.testing.assert_array_equal(labels, vote.estimators_[0].predict(X))


@pytest.mark.parametrize("method", ["RandomForest", "Bagging", "AdaBoost"])
def test_an_ensemble_is_a_sequence_of_members_that_are_made_once(method):
    model = build(covey, method, "Classifier")
    assert model
    with pytest.raises(NotFittedError):
        len(model)
    size, members = len(pickle.dumps(model.fit(X, y))), model.estimators_
    assert (len(model), list(model), model[-1]) == (3, members, members[2])
    assert len(pickle.dumps(model)) == size
    assert model.fit(X, y)[0] is not members[0]


@pytest.mark.parametrize(
    ("model", "max_features"),
    [
        (covey.RandomForestClassifier(2, max_features=0.8), 4),
        (covey.AdaBoostClassifier(n_estimators=2), 5),
        (covey.BaggingClassifier(n_estimators=2, max_features=1), 1),
    ],
)
def test_a_member_is_a_whole_tree_that_can_be_saved(model, max_features, tmp_path):
    table = np.c_[X, np.ones((150, 2)), np.where(y, 1, np.nan)]  # five columns vary
    member = model.fit(table, y)[1]
    own = table[:, model.estimators_features_[1]] if hasattr(model, "voting") else table
    covey.save(member, tmp_path / "tree.covey")
    loaded = covey.load(tmp_path / "tree.covey")
    assert (loaded.max_features_, loaded.params_) == (max_features, {"max_bins": 2047})
    np.testing.assert_array_equal(loaded.predict_proba(own), member.predict_proba(own))
