import pickle
import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn import ensemble
from sklearn.base import clone
from sklearn.datasets import make_friedman1
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import recall_score

import covey
from covey import ExtraTreesRegressor, RandomForestClassifier, RandomForestRegressor

X, y = make_friedman1(600, noise=1, random_state=0)
NEW, NEW_Y = make_friedman1(2000, noise=1, random_state=1)


def rare_class(n, seed):
    rng = np.random.default_rng(seed)
    table = rng.normal(size=(n, 3))
    return table, np.where(table[:, 0] + rng.normal(size=n) > 2.33, "rare", "usual")


@pytest.mark.parametrize("kind", ["RandomForest", "ExtraTrees"])
@pytest.mark.parametrize("task", ["Regressor", "Classifier"])
def test_forests_agree_with_scikit_learn(kind, task):
    target, truth = (y, NEW_Y) if task == "Regressor" else (y > 14, NEW_Y > 14)
    ours, theirs = (getattr(m, kind + task)(60, random_state=0) for m in (covey, ensemble))
    shared = ours.get_params().keys() & theirs.get_params().keys()
    assert shared == theirs.get_params().keys()
    shared -= {"categorical_features"}  # Theirs, new in 1.10, ignores the types by default.
    assert all(getattr(ours, name) == getattr(theirs, name) for name in shared)
    ours.fit(X, target)
    theirs.fit(X, target)
    assert ours.score(NEW, truth) == pytest.approx(theirs.score(NEW, truth), abs=0.02)
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=0.035)


@pytest.mark.parametrize(
    "setting",
    [
        {"criterion": "poisson"},
        {"max_depth": 3},
        {"min_samples_split": 30},
        {"min_samples_leaf": 10},
        {"min_weight_fraction_leaf": 0.1},
        {"max_features": 2},
        {"max_leaf_nodes": 9},
        {"min_impurity_decrease": 0.1},
        {"ccp_alpha": 0.1},
        {"max_bins": 4},
        {"categorical_features": [0]},
    ],
    ids=lambda setting: next(iter(setting)),
)
def test_each_tree_is_the_tree_of_its_draw(setting):
    table = np.round(X * 20)
    near = table + np.where(np.arange(10), 0.6, 0)
    forest = RandomForestRegressor(2, bootstrap=False, random_state=0)
    plain = forest.fit(table, y).predict(near)
    member = forest.set_params(**setting).fit(table, y).estimators_[1]
    assert setting.items() <= member.get_params().items()
    np.testing.assert_array_equal(member.predict(table), clone(member).fit(table, y).predict(table))
    assert not np.array_equal(forest.predict(near), plain)


def test_apply_gives_each_trees_leaves():
    forest = ExtraTreesRegressor(3, random_state=0).fit(X, y)
    expected = np.column_stack([tree.apply(NEW) for tree in forest.estimators_])
    np.testing.assert_array_equal(forest.apply(NEW), expected)


def test_several_outputs():
    forest = RandomForestRegressor(40, oob_score=True, random_state=0).fit(X, np.c_[y, -2 * y])
    first, second = forest.predict(NEW).T
    np.testing.assert_allclose(second, -2 * first)
    assert forest.oob_prediction_.shape == forest.predict_variance(X).shape == (600, 2)
    assert forest.oob_score_ == pytest.approx(forest.score(NEW, np.c_[NEW_Y, -2 * NEW_Y]), abs=0.05)


@pytest.mark.parametrize("class_weight", ["balanced", "balanced_subsample", {"rare": 19}])
def test_class_weights_find_a_rare_class_and_leave_the_score_unweighted(class_weight):
    table, labels = rare_class(2000, 0)
    forest = RandomForestClassifier(40, max_depth=3, oob_score=True, class_weight=class_weight)
    forest.set_params(random_state=0).fit(table, labels)
    guesses = forest.classes_[forest.oob_decision_function_.argmax(axis=1)]
    assert recall_score(labels, guesses, pos_label="rare") > 0.65
    assert forest.oob_score_ == pytest.approx(np.mean(guesses == labels))


@pytest.mark.parametrize(
    "model",
    [
        RandomForestClassifier(min_samples_leaf=10, oob_score=True, random_state=0),
        covey.StackingClassifier([("linear", LogisticRegression())]),
    ],
)
def test_prediction_sets_cover_a_rare_class(model):
    new, truth = rare_class(10_000, 1)
    sets = model.fit(*rare_class(4000, 0)).predict_set(new)
    for column, label in enumerate(model.classes_):
        assert sets[truth == label, column].mean() == pytest.approx(0.9, abs=0.05)


def test_a_pickle_is_no_larger_than_the_trees():
    forest = RandomForestRegressor(5).fit(NEW, NEW_Y)
    arrays = sum(array.nbytes for array in forest.trees_.to_arrays().values())
    summaries = len(pickle.dumps((forest.fingerprint_, forest.population_)))
    assert summaries < 25_000
    assert len(pickle.dumps(forest)) < arrays + summaries + 3000


def test_a_sparse_table_is_not_made_dense():
    table = sparse.random_array((2000, 5000), density=0.001, format="csr", rng=0)
    tracemalloc.start()
    forest = RandomForestRegressor(30, max_depth=3, max_features=50, oob_score=True, random_state=0)
    forest.fit(table, NEW_Y).predict_interval(table)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2000 * 5000


def test_a_warm_start_refuses_other_bins_or_outputs():
    forest = RandomForestRegressor(1, warm_start=True).fit(X, y).set_params(n_estimators=2)
    with pytest.raises(ValueError, match=r"the 1 column.* not 2"):
        forest.fit(X, np.c_[y, y])
    with pytest.raises(ValueError, match="max_bins=2047"):
        forest.set_params(max_bins=8).fit(X, y)
    assert len(forest) == 1
