import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.model_selection import StratifiedKFold

from covey.data.training import prepare
from covey.resampling.splits import folds_for, inner_blocks, limit_folds, overlapping_fold, thinned

X = np.zeros((60, 1))
Y = np.arange(60) // 40
DATA = prepare(X, Y, classify=True)


def test_a_number_shuffles_only_if_it_is_given_a_seed():
    expected = [test.tolist() for _, test in StratifiedKFold(4).split(X, Y)]
    assert [fold.test.tolist() for fold in folds_for(4, DATA)] == expected
    shuffled = folds_for(4, DATA, 0)
    assert [fold.test.tolist() for fold in shuffled] != expected
    assert [Y[fold.test].sum() for fold in shuffled] == [5] * 4


def test_shuffled_folds_follow_time():
    time = np.arange(60)[::-1]
    for train, test in folds_for(3, prepare(X, Y, time=time), 0):
        assert time[train].max() < time[test].min()


def test_folds_are_limited_from_either_end():
    folds = folds_for(4, DATA)
    assert limit_folds(folds, 1.2) == folds[2:]
    assert limit_folds(folds, 0.1, keep="first") == folds[:1]
    assert limit_folds(folds, np.inf) == folds


def test_a_thinned_fold_keeps_its_test_rows_and_the_shares_of_the_classes():
    fold = folds_for(2, DATA)[0]
    thin = thinned(fold, 0.5, DATA, 0)
    assert_array_equal(thin.test, fold.test)
    assert np.bincount(Y[thin.train]).tolist() == [10, 5]
    assert set(thin.train) < set(fold.train)


@pytest.mark.parametrize("groups", [None, np.arange(300) % 37])
@pytest.mark.parametrize("time", [None, np.arange(300)[::-1] // 7])
def test_inner_blocks_see_neither_themselves_nor_their_groups_nor_the_future(groups, time):
    data = prepare(np.zeros((300, 1)), np.zeros(300), groups=groups, time=time)
    blocks = inner_blocks(data, 5, seed=0)
    sees = blocks.sees[blocks.of_row][:, blocks.of_row]
    assert not sees.diagonal().any()
    assert groups is None or not (sees & (groups[:, None] == groups)).any()
    assert time is None or not (sees & (time[:, None] <= time)).any()
    assert sees.mean() > 0.15


def test_an_overlapping_fold_keeps_groups_whole_and_draws_from_all_folds():
    groups = np.arange(400) // 4
    data = prepare(np.zeros((400, 1)), np.zeros(400), groups=groups)
    folds = folds_for(5, data, 0)
    train, test = overlapping_fold(folds, data, seed=1)
    assert len(test) == 80
    assert not set(groups[train]) & set(groups[test])
    assert all(np.isin(fold.test, test).any() for fold in folds)
