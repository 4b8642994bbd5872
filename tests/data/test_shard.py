import math
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from covey.data.shard import WHOLE, PartialShard
from tests import sweeps
from tests.dask.exactly import in_step

VALUES = st.lists(st.floats(-1e300, 1e300), max_size=30).map(lambda values: np.array(values, float))


@sweeps.examples(200)
@given(VALUES)
def test_a_sum_is_nearly_exact_and_the_same_in_any_order(values):
    total = WHOLE.sum(values)
    slack = max(len(values) * 2**-61 * np.abs(values).max(initial=0), 1e-280)
    assert total == pytest.approx(math.fsum(values), rel=2**-51, abs=slack)
    assert total == WHOLE.sum(values[::-1]) == WHOLE.sum(np.sort(values))


def test_each_code_has_a_scale_of_its_own():
    weights = np.array([1e100, 1e-100, 3e-100])
    assert WHOLE.tally(np.array([0, 2, 2]), weights, 3).tolist() == [1e100, 0, 4e-100]


def test_terms_that_are_not_finite_show():
    assert WHOLE.sum(np.array([1, np.inf])) == np.inf
    assert np.isnan(WHOLE.sum(np.array([np.nan, np.inf])))


def test_shards_agree_with_the_whole_table():
    rng = np.random.default_rng(0)
    values = rng.normal(size=100) * 10.0 ** rng.integers(-8, 8, 100)
    codes = rng.integers(3, size=100)
    starts = np.array([0, 1, 40, 40, 55, 100])
    positions = [np.arange(*ends) for ends in pairwise(starts)]

    def facts(shard, own):
        runs, n_ranked = shard.ranked(np.flatnonzero(codes[own] == 1))
        ranks = {own[row]: first + i for first, rows in runs for i, row in enumerate(rows)}
        x = values[own]
        tallies = [shard.tally(codes[own], weights, 3).tolist() for weights in (None, np.abs(x))]
        return ranks, (n_ranked, shard.mean(x), shard.min(x), shard.max(x), tallies)

    def member(rank, all_reduce):
        numbers = [[0], [1, 4], [2, 3]][rank]
        own = np.concatenate([positions[number] for number in numbers])
        return facts(PartialShard(starts, numbers, all_reduce), own)

    ranks, expected = facts(WHOLE, np.arange(100))
    assert expected[:4] == pytest.approx([sum(codes == 1), values.mean(), min(values), max(values)])
    found = in_step(member, 3)
    assert [one for _, one in found] == [expected] * 3
    assert found[0][0] | found[1][0] | found[2][0] == ranks
