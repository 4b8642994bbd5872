import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import stats

from covey import _kernel
from covey.resampling import schemes

LABELS = np.random.default_rng(0).integers(0, 40, 1500) * 3
SCHEMES = {
    "plain": schemes.plain(1500),
    "larger": schemes.plain(1500, 2001),
    "pasting": schemes.plain(1500, 700, replace=False),
    "stratified": schemes.stratified(LABELS),
    "grouped": schemes.grouped(LABELS),
    "some groups": schemes.grouped(LABELS, 10),
    "groups in strata": schemes.grouped(LABELS, strata=LABELS % 2),
    "blocks": schemes.blocks(1500, 7),
    "blocks of moments": schemes.blocks(40, 3, LABELS // 3),
}


def splitmix(seed, index):
    z = (seed + (index + 1) * 0x9E3779B97F4A7C15) % 2**64
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
    return z ^ z >> 31


def stream(seed, index):
    return splitmix(splitmix(seed ^ int.from_bytes(b"covey"), index), 0)


@pytest.mark.parametrize(("n_rows", "per_word"), [(977, 4), (2**14, 4), (50_000, 3), (10**9, 2)])
def test_draws_with_replacement_follow_the_format(n_rows, per_word):
    # The draws are the leading digits, in base n_rows, of each word read as a fraction.
    words = [splitmix(stream(5, 3), i) for i in range(601)]
    digits = [(w * n_rows ** (k + 1) >> 64) % n_rows for w in words for k in range(per_word)]
    assert_array_equal(schemes.plain(n_rows, 1201).rows(5, 3), digits[:1201])


def test_draws_without_replacement_follow_the_format():
    rows = list(range(900))
    for i in range(600):
        j = i + ((splitmix(stream(5, 3), i) >> 32) * (900 - i) >> 32)
        rows[i], rows[j] = rows[j], rows[i]
    assert_array_equal(schemes.plain(900, 600, replace=False).rows(5, 3), rows[:600])


@pytest.mark.parametrize("scheme", SCHEMES.values(), ids=SCHEMES)
def test_counts_batches_copies_and_the_portable_path_agree(scheme):
    rows = scheme.rows(1, 4)
    assert_array_equal(scheme.counts(1, 4), np.bincount(rows, minlength=1500))
    assert_array_equal(pickle.loads(pickle.dumps(scheme)).rows(1, 4), rows)
    if scheme.size is not None:
        assert_array_equal(scheme.row_batch(1, 2, 3)[2], rows)
    _kernel.use_avx2(False)
    try:
        assert_array_equal(scheme.rows(1, 4), rows)
    finally:
        _kernel.use_avx2(True)


@pytest.mark.parametrize("scheme", SCHEMES.values(), ids=SCHEMES)
def test_every_row_is_equally_likely(scheme):
    counts = np.array([scheme.counts(2, index) for index in range(400)])
    errors = (counts.mean(axis=0) - counts.mean()) / stats.sem(counts)
    assert np.abs(errors).max() < 5


def test_consecutive_draws_are_independent():
    first, second = schemes.plain(10, 100_000).rows(0, 0).reshape(-1, 2).T
    assert stats.chisquare(np.bincount(10 * first + second)).pvalue > 0.01


def test_each_place_keeps_its_stratum():
    assert_array_equal(LABELS[SCHEMES["stratified"].rows(0, 0)], LABELS)


def test_groups_are_drawn_whole_and_within_their_strata():
    counts = SCHEMES["groups in strata"].counts(0, 0)
    draws = {label: set(counts[label == LABELS]) for label in np.unique(LABELS)}
    assert all(len(times) == 1 for times in draws.values())
    assert sum(min(times) for label, times in draws.items() if label % 2) == 20


def test_a_group_in_two_strata_is_refused():
    with pytest.raises(ValueError, match="1 of the groups"):
        schemes.grouped(np.array([0, 0, 1]), strata=np.array([0, 1, 1]))


def test_blocks_keep_their_order_and_wrap():
    rows = schemes.blocks(10, 4).row_batch(0, 0, 50)
    steps = np.diff(rows)[:, [0, 1, 2, 4, 5, 6, 8]]
    assert set(steps.ravel()) == {1, -9}


def test_simultaneous_rows_share_their_blocks():
    moments = np.array([2, 0, 1, 0, 3, 2])
    runs = {(1, 3, 2), (2, 0, 5), (0, 5, 4), (4, 1, 3)}
    drawn = [schemes.blocks(4, 2, moments).rows(0, index).tolist() for index in range(30)]
    assert {tuple(rows[:3]) for rows in drawn} == {tuple(rows[3:]) for rows in drawn} == runs


def test_given_indices_come_back():
    indices = np.array([[0, 2, 2], [1, 1, 0]])
    assert_array_equal(schemes.given(3, indices).row_batch(9, 0, 2), indices)


@pytest.mark.parametrize(
    "scheme",
    [
        schemes.plain(0),
        schemes.plain(3, 4, replace=False),
        schemes.given(3, np.array([[0, 3]])),
        schemes.given(3, np.array([[0, -1]])),
        schemes.Scheme(3, 4, [4], [4]),
        schemes.Scheme(3, 4, [1], [1], begin=np.array([0]), end=np.array([4])),
        schemes.Scheme(3, 4, [2], [1], begin=np.array([0]), end=np.array([1])),
    ],
)
def test_the_kernel_refuses_a_scheme_that_leaves_the_table(scheme):
    with pytest.raises(ValueError, match=r"unit|row|stratum"):
        scheme.counts(0, 0)
