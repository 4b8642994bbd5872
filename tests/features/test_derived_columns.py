"""What holds for every family: a row's columns never come from targets that it may not know."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from covey.features.arithmetic import learn_arithmetic
from covey.features.group_offsets import learn_group_offsets
from covey.features.key_means import learn_key_means
from covey.features.neighbours import learn_neighbours
from covey.features.rotation import learn_rotation
from tests.features.studies import best_correlation, for_new_rows, study

RNG = np.random.default_rng(0)
N = 600
X = pd.DataFrame(RNG.uniform(1, 2, (N, 4)), columns=list("abcd"))
X["shop"] = pd.Categorical(RNG.integers(12, size=N))
X["till"] = pd.Categorical(RNG.integers(5, size=N))
NOISE = RNG.normal(size=N) / 20
WAVES = (np.sin(9 * X.a + 5 * X.c) + NOISE).to_numpy()
ROWS = np.arange(N)
FAMILIES = {
    "keys": partial(learn_key_means, n_pairs=1),
    "offsets": partial(learn_group_offsets, most=2),
    "arithmetic": partial(learn_arithmetic, n_pairs=3, n_triples=2),
    "rotation": learn_rotation,
    "neighbours": learn_neighbours,
}
EACH = pytest.mark.parametrize("family", FAMILIES.values(), ids=FAMILIES)


def training_columns(family, of):
    return np.array([column for learnt in family(of) for column in learnt.columns])


@pytest.mark.parametrize("name", ["keys", "neighbours"])
@pytest.mark.parametrize(
    ("roles", "unknown"),
    [
        ({}, ROWS == 300),
        ({"groups": ROWS // 20}, ROWS // 20 == 15),
        ({"time": ROWS}, ROWS >= 300),
        ({"time": ROWS, "groups": ROWS % 40}, (ROWS >= 300) | (ROWS % 40 == 20)),
    ],
    ids=["itself", "its group", "the future", "both"],
)
def test_a_row_learns_nothing_from_targets_that_it_may_not_know(name, roles, unknown):
    of = study(X, WAVES, **roles)
    altered = replace(of, targets=of.targets + 9 * unknown[:, None])
    before, after = (training_columns(FAMILIES[name], one) for one in (of, altered))
    assert_array_equal(before[:, 300], after[:, 300])
    assert not np.array_equal(before, after, equal_nan=True)


@EACH
def test_a_row_gets_the_same_columns_alone_as_among_others(family):
    of = study(X, WAVES)
    for learnt in family(of):
        together = for_new_rows(learnt, of, X)
        assert together.shape == (learnt.step.n_columns, N) == np.shape(learnt.columns)
        assert_array_equal(for_new_rows(learnt, of, X[7:8]), together[:, 7:8])


@EACH
def test_units_do_not_matter(family):
    rescaled = X.assign(a=X.a * 1e-30, c=X.c * 1e30)
    expected = training_columns(family, study(X, WAVES))
    assert_allclose(training_columns(family, study(rescaled, WAVES)), expected, atol=1e-4)


@EACH
@pytest.mark.filterwarnings("error", "ignore::covey.DataWarning")
def test_gaps_zeros_and_infinities_are_survived(family):
    wild = X.assign(a=np.resize([np.nan, 0, np.inf, -1e300, *X.a[:20]], N), shop=X.shop[5:])
    of = study(wild, WAVES)
    for learnt in family(of):
        assert np.isfinite(for_new_rows(learnt, of, wild)).mean() > 0.7


@pytest.mark.parametrize("truth", [X.b / X.d, X.a * X.c / X.d], ids=["pair", "triple"])
def test_arithmetic_finds_the_formula_behind_a_threshold(truth):
    y = np.sign(truth - truth.median()) + NOISE
    assert best_correlation(training_columns(FAMILIES["arithmetic"], study(X, y)), truth) > 0.985


def test_an_offset_is_the_number_less_its_groups_mean():
    prices = X.assign(b=X.b + X.shop.astype(int) / 4)
    truth = prices.b - prices.groupby("shop").b.transform("mean")
    of = study(prices, np.sign(truth))
    [learnt] = learn_group_offsets(of, most=1)
    assert best_correlation(for_new_rows(learnt, of, prices), truth) > 0.99


def test_a_rotation_leaves_the_columns_uncorrelated():
    slanted = X.assign(b=X.a + X.b / 5)
    columns = training_columns(learn_rotation, study(slanted, WAVES))
    assert_allclose(np.corrcoef(columns), np.eye(4), atol=1e-4)


def test_neighbours_are_sought_in_the_columns_that_matter_and_are_no_training_rows():
    of = study(X, WAVES)
    step, columns = learn_neighbours(of)[0]
    assert step.reads().tolist() == [0, 2]
    assert best_correlation(columns, WAVES) > 0.95
    rows = {*map(tuple, step.space.points(of.features))}
    assert not rows & {*map(tuple, step.landmarks)}


def test_noise_has_no_neighbours():
    assert learn_neighbours(study(X, NOISE)) == []


def test_columns_that_add_up_to_another_give_no_axis_of_rounding_errors():
    columns = training_columns(learn_rotation, study(X.assign(b=2 * X.a + 1), WAVES))
    assert len(columns) == 3
    assert columns.std(axis=1).min() > 0.1


def test_on_a_grid_the_order_of_the_search_does_not_matter():
    grid = X[["a", "c"]].round(1)
    of = study(grid, WAVES)
    [learnt] = learn_neighbours(of)
    assert len(np.unique(learnt.step.landmarks, axis=0)) == len(learnt.step.landmarks)
    expected = for_new_rows(learnt, of, grid)
    step = learnt.step
    # With its axes swapped, the tree is cut otherwise, and meets equally near landmarks otherwise.
    swapped = replace(step, landmarks=step.landmarks[:, ::-1]).layer()
    found = swapped.apply(step.space.points(of.features)[:, ::-1])
    assert_allclose(found.T, expected, atol=1e-6)
