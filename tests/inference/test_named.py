from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import covey
from covey import _kernel
from covey.inference.named import error_of_mean
from covey.resampling.schemes import plain

pytestmark = pytest.mark.filterwarnings("ignore::covey.DataWarning")

RNG = np.random.default_rng(0)
X, Y = RNG.lognormal(size=(2, 61)).round(1) + 0.1
LABELS = RNG.integers(0, 12, 61)

TWINS = {
    "mean": ("mean", lambda x: x.mean()),
    "sum": ("sum", lambda x: x.sum()),
    "variance": ("variance", lambda x: x.var(ddof=1)),
    "std": ("std", lambda x: x.std(ddof=1)),
    "np.var": (np.var, lambda x: x.var()),
    "np.std": (np.std, lambda x: x.std()),
    "median": (np.median, lambda x: np.median(x)),
    **{str(q): (covey.quantile(q), partial(np.quantile, q=q)) for q in (0, 0.13, 0.9, 1)},
    "correlation": ("correlation", lambda x, y: np.corrcoef(x, y)[0, 1]),
    "ratio": ("ratio", lambda x, y: x.sum() / y.sum()),
}
DESIGNS = {
    "plain": {},
    "strata": {"strata": LABELS % 3},
    "groups": {"groups": LABELS},
    "both": {"groups": LABELS, "strata": LABELS % 2},
    "blocks": {"block_length": 7},
    "indices": {"indices": RNG.integers(0, 61, (60, 30))},
}


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("name", TWINS)
def test_the_kernel_and_the_closed_forms_equal_a_plain_function(name, design):
    data = (X, Y) if name in ("correlation", "ratio") else X
    fast, slow = (
        covey.bootstrap(data, one, paired=True, n_resamples=60, random_state=1, **DESIGNS[design])
        for one in TWINS[name]
    )
    assert fast.estimate == pytest.approx(slow.estimate, rel=1e-13)
    assert_allclose(fast.replicates, slow.replicates, rtol=1e-11)
    assert_allclose(*(one._distribution.influence.get() for one in (fast, slow)), atol=1e-11)
    assert_allclose(fast.confidence_interval, slow.confidence_interval, rtol=1e-9)


@pytest.mark.parametrize("name", ["mean", "median"])
def test_threads_and_instructions_change_no_bit(name):
    data = np.random.default_rng(0).normal(size=3001)
    run = partial(covey.bootstrap, data, name, n_resamples=500, random_state=0)
    threaded = run(n_jobs=3)
    _kernel.use_avx2(False)
    try:
        assert_array_equal(run(n_jobs=1).replicates, threaded.replicates)
    finally:
        _kernel.use_avx2(True)
    assert_allclose(threaded.replicates[:50], run_slowly(data, name), atol=1e-14)


def run_slowly(data, name):
    function = partial(getattr(np, name))
    return covey.bootstrap(
        data, function, n_resamples=50, method="basic", random_state=0
    ).replicates


@pytest.mark.parametrize("method", ["bca", "normal", "basic"])
@pytest.mark.parametrize("name", ["mean", "std", "median"])
def test_units_do_not_matter(name, method):
    def limits(data):
        result = covey.bootstrap(data, name, n_resamples=499, method=method, random_state=0)
        return np.array(result.confidence_interval)

    for scale in (1e-200, 1e200):
        assert_allclose(limits(X * scale) / scale, limits(X), rtol=1e-9)
    assert_allclose(limits(X + 1e9) - 1e9 * (name != "std"), limits(X), rtol=1e-4)


def test_a_table_gets_the_statistic_of_each_column():
    both = covey.bootstrap(np.column_stack([X, Y]), "mean", method="studentized", random_state=0)
    alone = covey.bootstrap(Y, "mean", method="studentized", random_state=0)
    assert_array_equal(both.replicates[:, 1], alone.replicates)
    assert both.confidence_interval.high[1] == alone.confidence_interval.high


def test_the_error_of_a_clustered_mean_is_the_sandwich_estimate():
    residuals = np.bincount(LABELS, X - X.mean())
    expected = np.sqrt(np.sum(residuals**2) * 12 / 11) / 61
    assert error_of_mean(X, LABELS).estimate == pytest.approx(expected)


@pytest.mark.parametrize("level", [-0.1, 90, np.nan, "0.5"])
def test_a_quantile_needs_a_share(level):
    with pytest.raises(ValueError, match="level"):
        covey.quantile(level)


def test_the_kernel_checks_what_it_is_handed():
    sampler, pool = plain(2).sampler(), _kernel.Pool(1)
    two, out, rows = np.ones(2), np.empty(3), np.array([0, 1], np.uint32)
    places = np.full((2, 3), 3, np.uint32)
    for call in (
        lambda: sampler.sums(0, np.ones((1, 3)), pool, np.empty((3, 2))),
        lambda: sampler.sums(0, np.ones((1, 2)), pool, np.empty((3, 1))),
        lambda: sampler.quantiles(0, two, rows + 1, 0.5, pool, out),
        lambda: sampler.quantiles(0, two, rows, np.nan, pool, out),
        lambda: sampler.areas(0, True, rows + 1, two, rows, two, places * 0, pool, out),
        lambda: sampler.areas(0, True, rows, two, rows, two, places, pool, out),
    ):
        with pytest.raises(ValueError, match=r"row|place|level"):
            call()
