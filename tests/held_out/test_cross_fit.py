from itertools import islice

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, cross_val_predict

from covey.held_out.cross_fit import Job, cross_fit, cross_fit_one
from covey.resampling.folds import Fold, make_folds

X = np.random.default_rng(0).normal(size=(30, 3))
Y = X[:, 0] ** 3
FOLDS = make_folds(KFold(4), 30, seed=0)


def ridge(job):
    model = Ridge(job.member).fit(X[job.fold.train], Y[job.fold.train])
    return model, model.predict(X[job.fold.test])


def test_each_member_gets_scikit_learns_predictions_from_one_queue():
    crossed = cross_fit(ridge, [Job(alpha, fold) for fold in FOLDS for alpha in (1, 100)])
    for alpha in (1, 100):
        assert_allclose(crossed[alpha].predictions(), cross_val_predict(Ridge(alpha), X, Y, cv=4))
        assert [model.alpha for model in crossed[alpha].models] == [alpha] * 4
        assert crossed[alpha].is_complete


def test_a_row_gets_the_mean_of_its_folds_or_nan():
    folds = [Fold(4, np.array([0, 1])), Fold(4, np.array([1, 2]))]
    crossed = cross_fit_one(lambda fold: (None, np.full((2, 2), 2 * fold.test[0])), folds)
    assert_array_equal(crossed.predictions()[:, 1], [0, 1, 2, np.nan])


def test_a_fit_or_a_runner_may_give_up():
    jobs = [Job(1, fold) for fold in FOLDS]
    skipped = cross_fit(lambda job: ridge(job) if job is not jobs[0] else None, jobs)[1]
    stopped = cross_fit(ridge, jobs, lambda fit, jobs: islice(map(fit, jobs), 3))[1]
    for crossed, lost in ((skipped, FOLDS[0]), (stopped, FOLDS[3])):
        assert not crossed.is_complete
        assert_array_equal(np.flatnonzero(np.isnan(crossed.predictions())), lost.test)
