import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from covey.features.key_means import learn_key_means
from tests.features.studies import best_correlation, for_new_rows, study

RNG = np.random.default_rng(0)
N = 1500
X = pd.DataFrame(RNG.integers(8, size=(N, 5)), columns=list("abcde")).astype("category")
Y = RNG.normal(size=N)
WEIGHTS = RNG.integers(1, 4, N) / 2


def smoothed(weights, keys):
    return pd.Series(weights * Y).groupby(keys.to_numpy()).sum() / (np.bincount(keys, weights) + 5)


def test_new_rows_get_the_weighted_and_smoothed_mean_of_their_level():
    of = study(X[["a"]], Y, sample_weight=WEIGHTS)
    [learnt] = learn_key_means(of)
    expected = smoothed(of.data.row_weights, X["a"])[X["a"].to_numpy()]
    assert_allclose(for_new_rows(learnt, of, X[["a"]])[0], expected, rtol=1e-5)


def test_training_rows_get_the_mean_of_the_other_blocks():
    of = study(X[["a"]], Y, sample_weight=WEIGHTS)
    [learnt] = learn_key_means(of)
    blocks = of.blocks(10).of_row
    for block in range(10):
        expected = smoothed(of.data.row_weights * (blocks != block), X["a"])[X["a"].to_numpy()]
        assert_allclose(learnt.columns[0][blocks == block], expected[blocks == block], rtol=1e-5)


@pytest.mark.filterwarnings("ignore::covey.DataWarning")
def test_an_unknown_level_gets_the_mean_and_a_count_of_zero():
    shops = pd.DataFrame({"shop": (np.arange(N) % 50).astype(str)})
    of = study(shops, Y)
    [learnt] = learn_key_means(of)
    means, counts = for_new_rows(learnt, of, pd.DataFrame({"shop": ["7", "new"]}))
    assert_array_equal(counts, [N / 50, 0])
    assert means[0] != means[1] == 0


@pytest.mark.parametrize("columns", ["bd", "ace"])
def test_the_screen_finds_the_cross_that_matters(columns):
    codes = X[list(columns)].astype(int)
    truth = RNG.normal(size=(8, 8))[codes.iloc[:, 0], codes.iloc[:, 1]]
    if len(columns) == 3:
        truth *= 1 + 2 * (-1) ** codes.iloc[:, 2].to_numpy()
    [learnt] = learn_key_means(study(X, truth + Y / 4), n_pairs=1, n_triples=1)
    chosen = ["".join(X.columns[learnt.step.positions[cross]]) for cross in learnt.step.crosses]
    assert columns in chosen
    assert best_correlation(learnt.columns, truth) > 0.75


def test_rows_that_are_equal_in_all_keys_are_found_even_if_their_targets_are_opposite():
    twins = pd.concat([X.drop_duplicates()] * 2, ignore_index=True)
    half = Y[: len(twins) // 2]
    y = np.append(half, -half)
    [learnt] = learn_key_means(study(twins, y + twins.a.astype(int) / 9), n_pairs=1)
    assert max(map(len, learnt.step.crosses)) == 5
    assert best_correlation(learnt.columns, y) > 0.8
    [plain] = learn_key_means(study(X, Y + X.a.astype(int) / 9), n_pairs=1)
    assert max(map(len, plain.step.crosses)) == 2
