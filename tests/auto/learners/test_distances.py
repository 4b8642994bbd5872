import time

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import approx_fprime
from sklearn.gaussian_process.kernels import Matern
from sklearn.metrics import r2_score

from covey._deadline import finishing_by
from covey.auto.learners.distances import gradients, learn_distances
from covey.auto.learners.kernel import Kernel
from covey.data.training import prepare

RNG = np.random.default_rng(0)
X = RNG.normal(size=(500, 12))
NOISE = RNG.normal(size=500)


@pytest.mark.parametrize("n_targets", [1, 3])
def test_the_gradients_are_those_of_the_marginal_likelihood(n_targets):
    points, targets = X[:15, :2], X[:15, -n_targets:]

    def loss(vector):
        covariance = Matern(3**0.5, nu=1.5)(vector[1:].reshape(15, 2))
        covariance += np.exp(vector[0]) * np.eye(15)
        misfit = np.vdot(targets, np.linalg.solve(covariance, targets))
        return (np.linalg.slogdet(covariance)[1] + 15 * np.log(misfit)) / 2

    of_points, of_noise = gradients(points, targets, 0.3)
    expected = approx_fprime(np.append(np.log(0.3), points), loss)
    assert_allclose(np.append(of_noise, of_points), expected, atol=1e-3)


def held_out_r2(learner, y):
    data = prepare(X, y).encoded()
    model = learner.fit(data.take(np.arange(200)), 0).model
    return r2_score(y[200:], model.outputs(data.features)[200:])


@pytest.mark.parametrize("shear", [0.0, 1.0])
def test_columns_that_matter_only_together_are_found_among_noise(shear):
    y = X[:, 0] * X[:, 1] + 0.1 * NOISE
    assert (
        held_out_r2(Kernel(100, 0, shear), y) < 0.5 < 0.85 < held_out_r2(Kernel(100, 20, shear), y)
    )


def test_shear_finds_a_direction_across_the_columns():
    y = np.sin(X[:, :6].sum(axis=1)) + 0.1 * NOISE
    assert held_out_r2(Kernel(100, 40, 0.0), y) < 0.5 < 0.8 < held_out_r2(Kernel(100, 40, 5.0), y)


def test_no_step_is_taken_after_the_deadline():
    with finishing_by(time.monotonic()):
        matrix, _ = learn_distances(X, np.arange(12), X[:, :1], 1.0, 20, 0)
    assert_array_equal(matrix, np.eye(12))


@pytest.mark.parametrize(("table", "y"), [(X[:40], np.ones(40)), (np.ones((40, 2)), NOISE[:40])])
def test_with_nothing_to_learn_the_mean_is_predicted(table, y):
    data = prepare(table, y)
    assert_allclose(Kernel(20).fit(data, 0).model.outputs(data.features), y.mean())
