import numpy as np
import pytest

from covey.resampling.seeds import derive_seed, derive_seeds, member_seed, resolve_seed


def test_derived_seeds_are_the_published_splitmix64_stream():
    assert [derive_seed(1234567, index) for index in range(3)] == [
        6457827717110365317,
        3203168211198807973,
        9817491932198370423,
    ]


def test_many_seeds_at_once_are_the_same():
    seed, indices = 2**64 - 5, [0, 1, 2**40, 2**64 - 1]
    found = derive_seeds(seed, np.array(indices, np.uint64))
    assert found.tolist() == [derive_seed(seed, index) for index in indices]


def test_neighbouring_seeds_share_no_members():
    seeds = {member_seed(seed, index) for seed in range(30) for index in range(30)}
    assert len(seeds) == 900
    assert max(seeds) < 2**31


@pytest.mark.parametrize("make", [np.random.RandomState, np.random.default_rng])
def test_a_generator_gives_repeatable_fresh_seeds(make):
    generator = make(0)
    assert resolve_seed(generator) == resolve_seed(make(0)) != resolve_seed(generator)


def test_integers_stand_and_none_is_fresh():
    assert resolve_seed(np.int8(7)) == 7
    assert len({resolve_seed(None) for _ in range(5)}) > 1


@pytest.mark.parametrize("bad", [-1, 2**64, 0.5, "1"])
def test_bad_random_state(bad):
    with pytest.raises(ValueError, match="random_state"):
        resolve_seed(bad)
