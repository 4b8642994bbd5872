import functools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression

import covey
from tests import sweeps

DIRECTIONS = {"up": 1, "down": -1, "day": 1}
CASES = {
    "classes": lambda y: y > 0.5,
    "numbers": lambda y: y,
    "poisson": lambda y: np.exp(y / 2).round(),
    "quantile": lambda y: np.exp(y / 2),
}


def table(n_rows, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 4)), columns=["up", "down", "free", "other"])
    X["down"] = X["down"].round(1)
    X["shop"] = rng.choice(list("abcdefg"), n_rows)
    X["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 200, n_rows), "D")
    # Nothing about this is monotone, so that every member is tempted.
    y = X["up"] * (1 + X["free"]) + np.sin(3 * X["up"]) + np.cos(2 * X["down"]) - X["down"] / 2
    return X, y + (X["day"].dt.dayofweek > 4) + (X["shop"] == "a") * X["down"]


@functools.cache
def fitted(case):
    X, y = table(300, 0)
    settings = {"monotonic_cst": DIRECTIONS, "cv": 2, "random_state": 0}
    if case == "classes":
        return covey.AutoClassifier(**settings).fit(X, CASES[case](y))
    settings |= {"poisson": {"loss": "poisson"}, "quantile": {"quantile": 0.8}}.get(case, {})
    return covey.AutoRegressor(**settings).fit(X, CASES[case](y))


@pytest.mark.filterwarnings("ignore::covey.DataWarning")
@pytest.mark.parametrize("case", ["classes", "numbers", *map(sweeps.long, ["poisson", "quantile"])])
@sweeps.examples(60)
@given(
    seed=st.integers(1, 1000),
    column=st.sampled_from(list(DIRECTIONS)),
    values=st.lists(st.integers(-600, 600), min_size=30, max_size=30),
)
def test_the_prediction_is_exactly_monotone(case, seed, column, values):
    model = fitted(case)
    rows = table(1, seed)[0].loc[[0] * 30]
    steps = np.sort(values)
    rows[column] = rows["day"] + pd.to_timedelta(steps, "D") if column == "day" else steps / 150
    found = model.predict_proba(rows)[:, 1] if case == "classes" else model.predict(rows)
    assert (DIRECTIONS[column] * np.diff(found) >= 0).all()


def test_members_that_cannot_promise_it_are_named_and_the_rest_still_learn():
    model = fitted("numbers")
    assert {"kernel", "network", "guided_boosting"} <= {*model.params_["not_monotone"]}
    assert {*model.params_["not_monotone"]} <= {*model.params_["left_out"]} - {*model.member_names_}
    assert {"splines", "crosses_boosting", "residual_boosting"} <= {*model.member_names_}
    assert model.score(*table(1000, 1)) > 0.4


def test_an_extra_estimator_needs_the_same_constraints():
    X, y = table(100, 0)
    booster = covey.GradientBoostingRegressor(n_estimators=5, monotonic_cst={"up": 1, "down": -1})
    extras = [("line", LinearRegression()), ("bound", booster)]
    model = covey.AutoRegressor(effort="fast", monotonic_cst={"up": 1}, extra_estimators=extras)
    with pytest.warns(covey.DataWarning, match="'line' is left out"):
        model.fit(X, y)
    assert "bound" in model.member_names_
    assert "line" in model.params_["not_monotone"]


def test_a_category_cannot_be_constrained():
    with pytest.raises(ValueError, match="'shop': its 7 categories are read in no order"):
        covey.AutoRegressor(monotonic_cst={"shop": 1}).fit(*table(100, 0))
