"""The kernel's NDCG and LambdaMART derivatives, against their definitions."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

from covey import _kernel
from covey._parallel import kernel_pool
from covey.inference.queries import Queries
from covey.objectives.ranking import ranked_queries

rng = np.random.default_rng(0)
SIZES = [1, 2, 3, 4, 5, 9, 33, 70]
GROUPS = rng.permutation(np.repeat(np.arange(len(SIZES)), SIZES))
RELEVANCE = rng.choice([0, 0, 1, 2, 3.5], len(GROUPS)) * (GROUPS != 4)


def derivatives(relevance, groups, scores, depth, n_threads=1):
    queries = ranked_queries(relevance, groups, np.arange(len(groups)), depth)
    out = np.full((2, len(groups)), np.nan)
    with kernel_pool(n_threads) as pool:
        queries.derive(scores, *out, pool)
    return out


def naive_derivatives(relevance, scores, depth):
    """Take one query's pairs one by one."""
    gains = 2**relevance - 1
    order = np.lexsort((relevance, -scores))
    discounts = 1 / np.log2(np.arange(len(gains)) + 2)
    ideal = (np.sort(gains)[::-1] * discounts)[:depth].sum()
    out = np.zeros((2, len(gains)))
    pulls = 0
    for a, b in itertools.permutations(range(len(gains)), 2):
        better, worse = order[a], order[b]
        if gains[better] <= gains[worse] or min(a, b) >= depth:
            continue
        lead = scores[better] - scores[worse]
        weight = (gains[better] - gains[worse]) * abs(discounts[a] - discounts[b]) / ideal
        weight /= 0.01 + abs(lead) if np.ptp(scores) else 1
        pull = weight * expit(-lead)
        out[:, better] += -pull, pull * expit(lead)
        out[:, worse] += pull, pull * expit(lead)
        pulls += 2 * pull
    are_twins = (scores[:, None] == scores) & (gains[:, None] == gains)
    out = out @ are_twins / are_twins.sum(axis=0)
    return out * np.log2(1 + pulls) / pulls if pulls else out


SCORES = {
    "apart": rng.normal(size=len(GROUPS)),
    "far apart": 1e3 + 30 * rng.normal(size=len(GROUPS)),
    "some tied": rng.integers(0, 3, len(GROUPS)) / 2,
    "all tied": np.zeros(len(GROUPS)),
}


@pytest.mark.parametrize("depth", [1, 6, 100])
@pytest.mark.parametrize("case", SCORES)
def test_derivatives(case, depth):
    found = derivatives(RELEVANCE, GROUPS, SCORES[case], depth)
    for query in range(len(SIZES)):
        rows = query == GROUPS
        expected = naive_derivatives(RELEVANCE[rows], SCORES[case][rows], depth)
        assert_allclose(found[:, rows], expected, rtol=1e-9, atol=1e-14)


@pytest.mark.parametrize("depth", [1, 6, 100])
@pytest.mark.parametrize("case", SCORES)
def test_ndcg(case, depth):
    found = ranked_queries(RELEVANCE, GROUPS, np.arange(len(GROUPS)), depth).ndcg(SCORES[case])
    assert_allclose(found, Queries(RELEVANCE, GROUPS, depth).ndcg(SCORES[case]))


def test_scores_too_far_apart_for_their_odds_give_finite_derivatives():
    assert np.isfinite(derivatives(RELEVANCE, GROUPS, 1e90 * SCORES["some tied"], 30)).all()
    with pytest.raises(ValueError, match="diverged"):
        derivatives(RELEVANCE, GROUPS, np.full(len(GROUPS), np.nan), 30)


def test_the_same_bits_for_any_threads_instructions_and_order_of_rows():
    rng = np.random.default_rng(1)
    columns = rng.integers(0, [4, 200, 30], (9000, 3)).T / [[1], [1], [7]]
    expected = derivatives(*columns, 30)
    order = rng.permutation(9000)
    assert_array_equal(derivatives(*columns[:, order].copy(), 30, 3), expected[:, order])
    try:
        _kernel.use_avx2(False)
        assert_array_equal(derivatives(*columns, 30), expected)
    finally:
        _kernel.use_avx2(True)


@pytest.mark.parametrize(
    ("rows", "sizes", "gains", "message"),
    [
        ([0, 1], [2, 0], [0, 1], "needs a row"),
        ([0, 1], [2**32 - 1], [0, 1], "needs a query and a gain"),
        ([0, 1], [2], [0], "needs a query and a gain"),
        ([0, 1], [2], [0, np.nan], "from 0 to 1"),
        ([0, 2], [2], [0, 1], "needs a score"),
    ],
)
def test_arrays_that_do_not_fit_are_refused(rows, sizes, gains, message):
    arrays = np.array(rows, np.uint32), np.array(sizes, np.uint32), np.array(gains, float)
    with pytest.raises(ValueError, match=message):
        _kernel.RankedQueries(*arrays, 10).ndcg(np.zeros(2))
