"""What a program cannot do is left to the nodes, and no program outlives a change to its model."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

import covey
from covey.features.step import Step
from covey.model.description import describe
from covey.model.nodes import Input, Node, Output, Product, Sum
from covey.model.operations import Operation

X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2)), columns=["a", "b"])
Y = X["a"] - X["b"] ** 2
ROW = X.iloc[0].to_dict()


def tree(depth):
    return covey.DecisionTreeRegressor(max_depth=depth)


class FirstColumn(Node):
    def outputs(self, table):
        return np.array(table.column(0))[:, None]


class Negated(Sum):
    def outputs(self, table):
        return -super().outputs(table)


@dataclass
class Scaled(Operation):
    factors: np.ndarray

    def apply(self, values):
        return values * self.factors


class Reversed(Step):
    def apply(self, table):
        return table.take_columns(np.array([1, 0]))


@pytest.mark.parametrize(
    "around",
    [
        lambda node: Product([node, FirstColumn()]),
        lambda node: Negated([node]),
        lambda node: Output(node, Scaled(np.array([2.0, 3.0]))),
        lambda node: Input(node, (Reversed(),)),
    ],
    ids=["a node", "a known node's subclass", "an operation", "a step"],
)
def test_a_part_that_no_program_knows_still_answers(around):
    known = describe(tree(3).fit(X, Y)).output
    root = Input(around(known.child), known.steps)
    expected = root.outputs(X)[:1]
    root.add_shortcut()
    assert_array_equal(root.outputs(ROW), expected)


@pytest.mark.parametrize("has_pandas", [True, None])
def test_another_librarys_member_gets_a_frame_of_the_training_columns(has_pandas, monkeypatch):
    monkeypatch.setattr("covey.data.records.find_spec", lambda _: has_pandas)
    vote = covey.VotingRegressor([("tree", tree(2)), ("ridge", Ridge())]).fit(X, Y)
    row = {"id": "x", "b": ROW["b"], "a": ROW["a"]}
    assert_allclose(vote.predict(row), vote.predict(X)[:1])


def test_so_does_an_extra_estimator_of_auto():
    ridge = make_pipeline(PolynomialFeatures(), Ridge())
    auto = covey.AutoRegressor(effort="fast", cv=2, extra_estimators=[("ridge", ridge)])
    auto.fit(X, X["a"] * X["b"])
    assert "ridge" in auto.members_
    assert_allclose(auto.predict_interval(ROW), auto.predict_interval(X)[:1])


def test_a_gap_in_another_row_does_not_round_a_large_integer():
    serials = pd.DataFrame({"serial": pd.array([None, *(2**60 + np.arange(39))], "Int64")})
    vote = covey.VotingRegressor([("one", tree(9)), ("other", tree(2))]).fit(serials, range(40))
    assert_array_equal(vote.predict(serials.to_dict("records")), vote.predict(serials))


def test_a_row_with_no_exposure_has_nothing_at_any_stage():
    model = covey.GradientBoostingRegressor(loss="poisson", exposure_column="b", n_estimators=2)
    model.fit(X.abs(), Y.abs())
    assert_array_equal(list(model.staged_predict(ROW | {"b": 0})), [[0], [0]])


def test_a_negative_exposure_is_refused_as_in_a_batch():
    model = covey.GradientBoostingRegressor(n_estimators=2, loss="poisson", exposure_column="b")
    model.fit(X.abs(), Y.abs())
    with pytest.raises(ValueError, match="exposure 'b' is negative in 1 row"):
        model.predict({"a": 1, "b": -1})


@pytest.mark.parametrize(
    "change",
    [
        lambda vote: vote.fit(X, -Y),
        lambda vote: vote.set_params(weights=[3, 1]),
        lambda vote: vote.weights.reverse(),
        lambda vote: vote.estimators_[0].fit(X, -Y),
        lambda vote: vote.estimators_.reverse(),
    ],
    ids=["refit", "new weights", "edited weights", "a member's refit", "edited members"],
)
def test_a_change_to_the_model_is_noticed(change):
    vote = covey.VotingRegressor([("a", tree(1)), ("b", tree(4))], weights=[1, 3]).fit(X, Y)
    before = vote.predict(ROW)
    change(vote)
    each = [member.predict(X)[:1] for member in vote.estimators_]
    assert vote.predict(ROW) != before
    assert_allclose(vote.predict(ROW), np.average(each, axis=0, weights=vote.weights))
