import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold, TimeSeriesSplit

from covey.data.shard import WHOLE
from covey.resampling.folds import holdout, make_folds, spread_holdout

RNG = np.random.default_rng(0)
CLASSES = RNG.permutation(np.repeat([0, 1, 2, 3], [500, 96, 3, 1]))
GROUPS = RNG.integers(0, 80, 600) * 2


@pytest.mark.parametrize("classes", [None, CLASSES])
@pytest.mark.parametrize("groups", [None, GROUPS])
def test_folds_are_an_even_partition(classes, groups):
    folds = make_folds(5, 600, seed=0, classes=classes, groups=groups)
    assert_array_equal(np.sort(np.concatenate([fold.test for fold in folds])), np.arange(600))
    units = np.arange(600) if groups is None else groups
    for train, test in folds:
        assert len(train) + len(test) == 600
        assert abs(len(test) - 120) <= (0 if groups is None else 10)
        assert not set(units[train]) & set(units[test])
    if classes is not None:
        shares = np.array([np.bincount(classes[fold.test], minlength=4) for fold in folds])
        assert np.ptp(shares[:, 1:], axis=0).max() <= (1 if groups is None else 2)


def test_the_seed_decides_the_folds():
    first, again, other = (make_folds(3, 60, seed=seed)[0].test for seed in (0, 0, 1))
    assert list(first) == list(again) != list(other)


def test_few_rows_or_groups_give_fewer_folds():
    assert len(make_folds(5, 3, seed=0)) == 3
    assert len(make_folds(5, 6, seed=0, groups=np.array([0, 0, 0, 0, 1, 1]))) == 2


def test_leave_one_out():
    assert [list(fold.train) for fold in make_folds("loo", 3, seed=0)] == [[1, 2], [0, 2], [0, 1]]
    assert len(make_folds("loo", 600, seed=0, groups=GROUPS)) == len(set(GROUPS))


def test_time_folds_score_the_future_and_keep_moments_whole():
    folds = make_folds(4, 600, seed=0, time=GROUPS)
    assert len(folds) == 4
    for train, test in folds:
        assert_array_equal(train, np.flatnonzero(GROUPS[test].min() > GROUPS))
        assert abs(len(test) - 120) < 15


def test_time_folds_drop_the_past_of_a_scored_group():
    groups = np.arange(60) // 7
    for train, test in make_folds(3, 60, seed=0, time=np.arange(60), groups=groups):
        assert groups[train].max() < groups[test].min()


@pytest.mark.parametrize(
    ("splitter", "groups"),
    [(TimeSeriesSplit(3), None), (StratifiedKFold(2), None), (GroupKFold(3), GROUPS)],
)
def test_splitters_are_followed(splitter, groups):
    classes = CLASSES.clip(0, 1)
    folds = make_folds(splitter, 600, seed=0, classes=classes, groups=groups)
    for fold, (train, test) in zip(folds, splitter.split(classes, classes, groups), strict=True):
        assert_array_equal(fold.train, train)
        assert_array_equal(fold.test, test)


@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
@pytest.mark.parametrize(
    ("cv", "options", "message"),
    [
        (1, {}, "cv must be"),
        ("ten", {}, "cv must be"),
        ([], {}, "no folds"),
        ([([0, 1], [1])], {}, "same row"),
        ([([0, 1], [600])], {}, "does not fit"),
        (KFold(3), {"groups": GROUPS}, "same group"),
        (3, {"groups": np.zeros(600, int)}, "2 groups"),
        (3, {"time": np.zeros(600)}, "same time"),
        (3, {"time": np.arange(600), "groups": np.arange(600) % 2}, "nothing is left"),
        ("loo", {"time": GROUPS}, "future"),
    ],
)
def test_bad_folds(cv, options, message):
    with pytest.raises(ValueError, match=message):
        make_folds(cv, 600, seed=0, **options)


def test_holdout_takes_its_share_of_each_class():
    test = holdout(600, 0.25, seed=0, classes=CLASSES).test
    assert list(np.bincount(CLASSES[test], minlength=4)) == [125, 24, 1, 0]


@pytest.mark.parametrize("fraction", [0.001, 0.2, 0.9])
def test_holdout_keeps_groups_whole_and_every_class_in_training(fraction):
    train, test = holdout(600, fraction, seed=0, classes=CLASSES, groups=GROUPS)
    assert not set(GROUPS[train]) & set(GROUPS[test])
    assert set(CLASSES[train]) == {0, 1, 2, 3}
    assert 0 < len(test) == pytest.approx(600 * fraction, abs=30)


@pytest.mark.parametrize("fraction", [0.001, 0.1, 0.37, 0.999])
def test_a_spread_holdout_takes_as_many_of_each_class_as_a_shuffled_one(fraction):
    classes = np.append(CLASSES, CLASSES.max() + 1)  # The last class has a single row.
    by_class = [np.flatnonzero(classes == code) for code in range(classes.max() + 1)]
    test = spread_holdout(by_class, fraction, 0, WHOLE).test
    expected = holdout(len(classes), fraction, seed=0, classes=classes).test
    assert len(set(test)) == len(test)
    assert np.bincount(classes[test]).tolist() == np.bincount(classes[expected]).tolist()


def test_a_spread_holdout_gives_each_row_the_same_chance():
    tests = [spread_holdout([np.arange(20)], 0.25, seed, WHOLE).test for seed in range(1000)]
    np.testing.assert_allclose(np.bincount(np.concatenate(tests)) / 1000, 0.25, atol=0.05)
