"""Parameters that point at columns, in a bag whose members draw theirs."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor

import covey
from covey.members.positions import check_for_draws, for_draw

RNG = np.random.default_rng(0)
X = RNG.integers(0, 6, (200, 4)).astype(float)
Y = np.sin(X).sum(axis=1)
FRAME = pd.DataFrame(X, columns=list("abcd"))
NUMBERED = pd.DataFrame(X, columns=[3, 2, 1, 0])


def booster(**settings):
    return covey.GradientBoostingRegressor(n_estimators=3, min_samples_leaf=2, **settings)


def bag_of(member):
    return covey.BaggingRegressor(
        member, 5, max_features=3, bootstrap_features=True, random_state=0
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("member", "table"),
    [
        (covey.RandomForestRegressor(2, monotonic_cst={2: 1}), X),
        (booster(monotonic_cst={"c": 1}), FRAME),
        (booster(monotonic_cst={1: 1}), NUMBERED),
        (DecisionTreeRegressor(monotonic_cst=[0, 0, 1, 0]), X),
        (HistGradientBoostingRegressor(max_iter=3, monotonic_cst={"c": 1}), FRAME),
    ],
)
def test_a_direction_follows_its_column(member, table):
    bag = bag_of(member).fit(table, Y)
    for fitted, columns in zip(bag.estimators_, bag.estimators_features_, strict=True):
        assert fitted.monotonic_cst == [int(column == 2) for column in columns]
    moved = [table.copy() for _ in range(6)]
    for value, rows in enumerate(moved):
        (rows if table is X else rows.iloc)[:, 2] = value
    assert np.diff([bag.predict(rows) for rows in moved], axis=0).min() >= 0


@pytest.mark.parametrize("given", [[1], ["b"], [False, True, False, False]])
def test_categories_follow_their_column(given):
    bag = bag_of(covey.ExtraTreesRegressor(2, categorical_features=given)).fit(FRAME, Y)
    for fitted, columns in zip(bag.estimators_, bag.estimators_features_, strict=True):
        assert (fitted.schema_.n_categories > 0).tolist() == (columns == 1).tolist()


@pytest.mark.parametrize(
    ("member", "table", "name", "expected"),
    [
        (booster(interaction_cst=[[0], [1, 3]]), X, "interaction_cst", [[0, 2]]),
        (booster(interaction_cst=[["a"]]), FRAME, "interaction_cst", None),
        (booster(interaction_cst=[[0, 1]]), NUMBERED, "interaction_cst", [["1", "0"]]),
        (booster(interaction_cst="pairwise"), X, "interaction_cst", "pairwise"),
        (booster(monotonic_cst=[1, 0, 1]), X, "monotonic_cst", [1, 0, 1]),
        (
            HistGradientBoostingRegressor(interaction_cst=[[0, 1]]),
            NUMBERED,
            "interaction_cst",
            [[0]],
        ),
        (covey.AutoRegressor(text_features=["a", "d"]), FRAME, "text_features", ["d"]),
    ],
)
def test_parameters_without_the_first_column(member, table, name, expected):
    drawn = table[:, 1:] if table is X else table.iloc[:, 1:]
    assert for_draw(member, table, np.arange(1, 4), drawn).get_params()[name] == expected


@pytest.mark.parametrize(
    "member",
    [
        make_pipeline(DecisionTreeRegressor(monotonic_cst=[1, -1, 0])),
        LGBMRegressor(monotone_constraints=[1, -1, 0]),
    ],
)
def test_positions_that_cannot_be_moved_are_warned_of(member):
    with pytest.warns(covey.DataWarning, match=r"monoton.* will fall on other columns"):
        check_for_draws(member)


def test_an_offset_cannot_be_left_to_a_draw():
    with pytest.raises(ValueError, match="may not draw the estimator's offset_column"):
        bag_of(booster(offset_column=0)).fit(X, Y)
