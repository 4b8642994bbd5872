import numpy as np
from numpy.testing import assert_array_equal
from sklearn.model_selection import StratifiedKFold

from covey.data.training import prepare
from covey.resampling.splits import folds_for, limit_folds, thinned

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
