"""Each estimator's nodes, beside what its public parts say that it should predict."""

import pickle
from copy import copy
from dataclasses import FrozenInstanceError

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor

import covey
from covey.features.step import NO_SOURCE
from covey.model import operations
from covey.model.description import describe, members_of
from covey.model.leaves import Opaque, Smooth, Trees
from covey.model.nodes import Feed, Input
from covey.store.archive import FORMAT_VERSION
from tests.store.models import ESTIMATORS, VARIANTS, rich_table
from tests.store.test_fixtures import FIXTURES

RNG = np.random.default_rng(0)
X = RNG.normal(size=(120, 4))
Y = 2 * X[:, 0] + X[:, 1] * X[:, 2]


def stored(name):
    return covey.load(FIXTURES / f"version_{FORMAT_VERSION}" / f"{name}.covey")


def tree(depth):
    return covey.DecisionTreeRegressor(max_depth=depth, random_state=0)


@pytest.mark.parametrize("name", ESTIMATORS + VARIANTS)
def test_a_model_of_our_own_is_data_all_the_way_down(name):
    model = stored(name)
    root = describe(model).output
    kinds = {type(node) for node in root.nodes()}
    assert kinds & {Trees, Smooth}
    assert Opaque not in kinds
    assert root.outputs(rich_table(7, seed=2)[0]).shape == (7, len(getattr(model, "classes_", [0])))
    assert b"covey.model.nodes" not in pickle.dumps(model)
    with pytest.raises(FrozenInstanceError):
        root.child = None


def test_a_change_after_the_fit_reaches_the_prediction():
    vote = covey.VotingRegressor([("a", tree(1)), ("b", tree(4))], weights=[1, 1]).fit(X, Y)
    first, second = (member.predict(X) for member in vote.estimators_)
    assert_allclose(vote.predict(X), (first + second) / 2)
    assert_array_equal(vote.set_params(weights=[0, 1]).predict(X), second)
    vote.weights[0] = 3
    assert_allclose(vote.predict(X), (3 * first + second) / 4)
    vote.estimators_[0].fit(X, -Y)
    assert_allclose(vote.predict(X), (second - 3 * first) / 4)


def test_kept_nodes_follow_a_warm_start_a_new_fit_and_a_copy():
    forest = covey.RandomForestRegressor(2, warm_start=True, random_state=0).fit(X, Y)
    before = forest.predict(X)
    twin = copy(forest)
    forest.set_params(n_estimators=5).fit(X, Y)
    assert_allclose(forest.predict(X), np.mean([one.predict(X) for one in forest], axis=0))
    assert_array_equal(twin.predict(X), before)
    assert_allclose(twin.set_params(warm_start=False).fit(X, -Y).predict(X), -before)


def test_a_subclass_is_opaque_only_if_it_predicts_in_its_own_way():
    class Renamed(covey.DecisionTreeRegressor):
        pass

    class Doubled(covey.DecisionTreeRegressor):
        def predict(self, X):
            return 2 * super().predict(X)

    members = [("renamed", Renamed(random_state=0)), ("doubled", Doubled(random_state=0))]
    vote = covey.VotingRegressor(members).fit(X, Y)
    assert [type(describe(one.model).output) for one in members_of(vote)] == [Input, Opaque]
    assert_allclose(vote.predict(X), 1.5 * Y)


def test_a_member_that_returns_its_input_does_not_get_it_changed():
    class FirstColumn(Ridge):
        def predict(self, X):
            return X[:, 0]

    given = X.copy()
    vote = covey.VotingRegressor([("a", FirstColumn()), ("b", FirstColumn())]).fit(given, Y)
    assert_allclose(vote.predict(given), X[:, 0])
    assert_array_equal(given, X)


def test_members_of_unequal_width_are_not_added_up():
    two = covey.GradientBoostingRegressor(loss="quantile", quantile=[0.1, 0.9], n_estimators=2)
    with pytest.raises(ValueError, match="predicts 2 value"):
        covey.VotingRegressor([("two", two), ("one", tree(1))]).fit(X, Y).predict(X)


@pytest.mark.parametrize("final", [Ridge(), KNeighborsRegressor()])
def test_a_final_estimator_gets_the_members_outputs(final):
    stack = covey.StackingRegressor([("a", tree(1)), ("b", tree(4))], final).fit(X, Y)
    each = np.column_stack([member.predict(X) for member in stack.estimators_])
    assert_allclose(stack.predict(X), stack.final_estimator_.predict(each), rtol=0, atol=1e-14)
    is_fed = any(isinstance(node, Feed) for node in describe(stack).output.nodes())
    assert is_fed != isinstance(final, Ridge)


def test_the_nodes_can_be_listed_from_any_of_them():
    bag = covey.BaggingRegressor(covey.ExtraTreesRegressor(2), 3, max_features=2).fit(X, Y)
    found = [node.trees for node in describe(bag).output.child.nodes() if type(node) is Trees]
    assert found == [member.trees_ for member in bag.estimators_]


def test_each_column_of_a_tree_is_traced_to_the_users():
    bag = covey.BaggingRegressor(covey.ExtraTreesRegressor(2), 3, max_features=2).fit(X, Y)
    found = [own for node, own in describe(bag).output.walk(np.arange(4)) if type(node) is Trees]
    assert_array_equal(found, bag.estimators_features_)
    guided = describe(stored("AutoRegressor_guided")).output
    [sources] = [own for node, own in guided.walk(np.arange(5)) if type(node) is Trees]
    assert sources[:9].tolist() == [0, 1, 2, 3, 4, 2, 2, 2, 2]  # the date, then its parts
    assert set(sources[9:]) == {NO_SOURCE}


@pytest.mark.parametrize(
    "operation",
    [
        operations.Affine(-2.0, 0.5),
        operations.AlignProbabilities(np.array([2, 0]), 3),
        operations.Lead(),
    ],
    ids=lambda operation: type(operation).__name__,
)
def test_an_affine_operation_is_pulled_back_through_a_readout(operation):
    values = operation.apply(X[:, :2])
    readout = RNG.normal(size=(values.shape[1], 3))
    matrix, constant = operation.pull_back(readout)
    assert_allclose(X[:, :2] @ matrix + constant, values @ readout)
