"""The loops that a booster runs between its trees, against NumPy and SciPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax

from covey import _kernel
from covey._parallel import kernel_pool

N_ROWS = 40_003  # Several blocks, and a short one.
ROWS = np.arange(N_ROWS, dtype=np.uint32)


@pytest.fixture
def pool():
    with kernel_pool(2) as pool:
        yield pool


def derivatives(classes, raw, pool):
    gradients, hessians = np.empty((2, *raw.shape))
    _kernel.log_loss_derivatives(classes.astype(np.int32), raw, gradients, hessians, pool)
    return gradients, hessians


def test_the_logistic_loss_keeps_its_digits_far_into_the_tails(pool):
    raw, classes = np.linspace(-690, 690, N_ROWS)[None], ROWS % 2
    gradients, hessians = derivatives(classes, raw, pool)
    assert_allclose(gradients, np.where(classes, -expit(-raw), expit(raw)), rtol=1e-14)
    assert_allclose(hessians, expit(raw) * expit(-raw), rtol=1e-14)
    assert_allclose(_kernel.logistic_pairs(raw), expit(raw.T * [-1, 1]), rtol=1e-14)
    extremes = _kernel.logistic_pairs(np.array([[-np.inf, 1e300]]))
    assert_allclose(extremes, [[1, 0], [0, 1]], atol=1e-300)


def test_the_softmax_loss(pool):
    raw, classes = 1e4 + np.random.default_rng(0).normal(0, 5, (4, N_ROWS)), ROWS % 4
    gradients, hessians = derivatives(classes, raw, pool)
    probabilities = softmax(raw, axis=0)
    assert_allclose(gradients, probabilities - np.eye(4)[classes].T, atol=1e-15)
    assert_allclose(hessians, 4 / 3 * probabilities * (1 - probabilities), atol=1e-15)


@pytest.mark.parametrize("level", [0.1, 0.5, 0.75])
@pytest.mark.parametrize("n_leaves", [3, 200])
def test_a_weight_counts_as_repeats_in_a_leafs_quantile(pool, n_leaves, level):
    rng = np.random.default_rng(0)
    values, repeats = rng.normal(size=9000).round(2), rng.integers(1, 4, 9000)
    leaves, rows = ROWS[:9000] // 2 % n_leaves, ROWS[:9000:2].copy()
    found = _kernel.leaf_quantiles(values, repeats / 7, rows, leaves, n_leaves, level, pool)
    for leaf, quantile in enumerate(found):
        own = rows[leaves[rows] == leaf]
        repeated = np.repeat(values[own], repeats[own])
        assert quantile == pytest.approx(
            np.quantile(repeated, level, method="averaged_inverted_cdf")
        )


def test_a_uniform_sample_is_even_and_never_empty():
    sample = _kernel.sample_uniformly(ROWS, 0.3, 0)
    assert (np.diff(sample.astype(int)) > 0).all()
    assert_allclose(np.bincount(sample % 4) * 4 / N_ROWS, 0.3, atol=0.015)
    assert_array_equal(_kernel.sample_uniformly(ROWS[5:6], 1e-9, 0), [5])


def test_one_side_sampling_keeps_the_large_gradients_and_the_sums(pool):
    original = np.random.default_rng(0).exponential(size=N_ROWS)
    gradients, hessians = original[None].copy(), np.ones((1, N_ROWS))
    sample = _kernel.sample_one_side(ROWS, 0.2, 0.1, 0, gradients, hessians, pool)
    assert len(sample) / N_ROWS == pytest.approx(0.3, abs=0.02)
    assert np.isin(ROWS[original > np.quantile(original, 0.83)], sample).all()
    assert gradients[0, sample].sum() == pytest.approx(original.sum(), rel=0.03)
    assert hessians[0, sample].sum() == pytest.approx(N_ROWS, rel=0.04)
