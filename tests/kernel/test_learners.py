"""The loops of Auto's networks and derived columns, each against NumPy or SciPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.special import expit

from covey import _kernel


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


def on_both_paths(function):
    """Return the function's arrays, which must have the same bits without AVX2."""
    try:
        _kernel.use_avx2(False)
        plain = function()
    finally:
        _kernel.use_avx2(True)
    assert_array_equal(function(), plain)
    return plain


@pytest.mark.parametrize("is_masked", [False, True])
def test_gates_and_their_slopes(is_masked):
    sums = np.linspace(-40, 40, 999, dtype=np.float32).reshape(-1, 37)
    bias = normal(37)
    mask = np.float32(2) * (normal(999) > 0) if is_masked else None

    def gated():
        values, slopes = sums.copy(), np.empty_like(sums)
        _kernel.pass_gates(values, bias, 2.5, mask, slopes)
        return values, slopes

    def exact(shift):
        x = (sums + bias).astype(float) + shift
        return x * expit(2.5 * x) * (mask.reshape(sums.shape) if is_masked else 1)

    values, slopes = on_both_paths(gated)
    assert_allclose(values, exact(0), rtol=1e-6, atol=2e-6)
    assert_allclose(slopes, (exact(1e-6) - exact(-1e-6)) / 2e-6, atol=1e-5)
    assert not values[sums < -12].any()


def test_adams_moments_and_the_step():
    gradient, momentum, squares, start, average = normal(5, 7, 11)
    squares **= 2

    def stepped():
        step, first, second, end, mean = map(np.copy, (gradient, momentum, squares, start, average))
        _kernel.adam_step(step, first, second, 0.9, 0.99, 0.3)
        _kernel.take_step(end, step, mean, 0.8, 0.25)
        return first, second, end, mean

    first = 0.9 * momentum + 0.1 * gradient
    second = 0.99 * squares + 0.01 * gradient**2
    end = 0.8 * start - 0.3 * first / np.sqrt(second)
    expected = first, second, end, 0.75 * average + 0.25 * end
    assert_allclose(on_both_paths(stepped), expected, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("n_terms", [2, 3])
def test_sums_by_bin(n_terms):
    candidates = normal(3, 700).round(1)
    candidates[0, :3] = np.nan, np.inf, -np.inf
    edges = np.sort(normal(3, _kernel.SCREEN_BINS - 1).round(1))
    terms = normal(700, n_terms).astype(float)
    bins = (candidates[..., None] > edges[:, None]).sum(axis=2)
    expected = np.eye(_kernel.SCREEN_BINS)[bins].transpose(0, 2, 1) @ terms
    assert_allclose(on_both_paths(lambda: _kernel.sums_by_bin(candidates, edges, terms)), expected)


@pytest.mark.parametrize("slack", [0, 1])
@pytest.mark.parametrize("shape", [(8, 1), (333, 2), (500, 7)])
@pytest.mark.parametrize("places", [0, 6])
def test_nearest_points_are_within_the_slack_of_the_true_ones(shape, places, slack):
    points = normal(*shape).round(places)
    found = on_both_paths(lambda: _kernel.nearest_points(points, 8, slack))
    distances = cdist(points, points)
    reached = np.take_along_axis(distances, found, 1)
    assert (reached <= (1 + slack + 1e-9) * np.sort(distances)[:, :8]).all()
    assert (np.diff(np.sort(found)) > 0).all()


def test_arrays_that_do_not_fit_together_are_refused():
    three, four, table = normal(3), normal(4), normal(2, 3)
    for function, arguments in [
        (_kernel.pass_gates, (table, four, 1, None, table)),
        (_kernel.pass_gates, (table, three, 1, three, table)),
        (_kernel.pass_gates, (table, three, 1, None, three)),
        (_kernel.adam_step, (three, three, four, 1, 1, 1)),
        (_kernel.take_step, (three, four, three, 1, 1)),
        (_kernel.sums_by_bin, (table, table, table.T.astype(float))),
        (_kernel.nearest_points, (table, 3, 0)),
        (_kernel.nearest_points, (table * np.nan, 1, 0)),
    ]:
        with pytest.raises(ValueError, match=r"needs|too few|not finite"):
            function(*arguments)
