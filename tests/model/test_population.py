import numpy as np
import pandas as pd
import pytest

import covey
from covey.model.population import FEWEST_ROWS


def test_the_summary_counts_the_rows_and_keeps_no_rare_value():
    rng = np.random.default_rng(0)
    amounts = np.append(rng.lognormal(size=995), [np.nan] * 5)
    X = pd.DataFrame({"amount": amounts, "town": ["Oslo"] * 996 + ["Lima"] * 4})
    population = covey.DecisionTreeRegressor(max_depth=2).fit(X, np.arange(1000)).population_
    edges, points, counts = population.histograms.bins(0)
    inside = (amounts[:, None] >= edges[:, 0]) & (amounts[:, None] <= edges[:, 1])
    assert np.array_equal(inside.sum(axis=0), counts)
    assert counts.sum() == 995
    assert counts.min() >= FEWEST_ROWS
    assert points @ counts == pytest.approx(np.nansum(amounts))
    assert edges[[0, -1], [0, 1]].tolist() == [-np.inf, np.inf]
    assert population.tallies[1].levels == ("Oslo",)


def test_a_vote_of_fitted_members_has_no_summary_and_a_refit_a_new_one():
    X = np.arange(100.0)[:, None]
    tree = covey.DecisionTreeRegressor().fit(X, X[:, 0])
    assert covey.VotingRegressor([("tree", tree)], prefit=True).fit(X, X[:, 0]).population_ is None
    assert tree.fit(X + 1000, X[:, 0]).population_.histograms.points.min() > 1000
