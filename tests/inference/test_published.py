"""Results that others published, or that were computed without covey."""

from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import covey
from covey.inference import intervals

# City populations in 1920 and 1930 (Davison and Hinkley 1997).
U = np.array([138, 93, 61, 179, 48, 37, 29, 23, 30, 2])
X = np.array([143, 104, 69, 260, 75, 63, 50, 48, 111, 50])
# Law schools (Efron and Tibshirani 1993).
LSAT = [576, 635, 558, 578, 666, 580, 555, 661, 651, 605, 653, 575, 545, 572, 594]
GPA = [3.39, 3.30, 2.81, 3.03, 3.44, 3.07, 3.00, 3.43, 3.36, 3.13, 3.12, 2.74, 2.76, 2.88, 2.96]

RATIOS = ["ratio", lambda x, u: x.sum() / u.sum(), lambda x, u, axis: x.sum(axis) / u.sum(axis)]
CORRELATIONS = ["correlation", lambda x, y, axis: stats.pearsonr(x, y, axis=axis).statistic]


@pytest.mark.parametrize("ratio", RATIOS)
def test_the_city_data_gives_what_r_gives(ratio):
    indices = np.loadtxt(Path(__file__).with_name("city_resamples.csv"), int, delimiter=",")
    result = covey.bootstrap((X, U), ratio, paired=True, indices=indices)
    assert (round(result.estimate, 4), round(result.bias, 4)) == (1.5203, 0.0396)
    assert round(result.standard_error, 5) == 0.21671
    for method, level, limits in [
        ("normal", 0.9, (1.124, 1.837)),
        ("basic", 0.9, (1.059, 1.740)),
        ("percentile", 0.9, (1.301, 1.982)),
        ("normal", 0.95, (1.056, 1.905)),
        ("basic", 0.95, (0.932, 1.799)),
        ("percentile", 0.95, (1.242, 2.109)),
    ]:
        assert result.interval(method, level) == pytest.approx(limits, abs=5e-4)
    # One replicate equals the estimate. The usual 2.090 counts it as above, and half gives 2.091.
    assert result.interval("BCa") == pytest.approx((1.240, 2.090), abs=1e-3)


@pytest.mark.parametrize("correlation", CORRELATIONS)
def test_the_law_schools(correlation):
    result = covey.bootstrap(
        (LSAT, GPA),
        correlation,
        paired=True,
        n_resamples=10_000,
        confidence_level=0.9,
        random_state=0,
    )
    assert round(result.estimate, 7) == 0.7763745
    assert result.standard_error == pytest.approx(0.1335, abs=0.005)
    assert result.confidence_interval.low == pytest.approx(0.430, abs=0.035)
    assert result.confidence_interval.high == pytest.approx(0.927, abs=0.006)
    influence = result._distribution.influence.get()
    assert round(np.sqrt(np.sum(influence**2) * 15 / 14), 5) == 0.14252  # the jackknife's error
    assert round(intervals.acceleration(influence), 5) == -0.07567


def test_the_means_of_four_resamples():
    indices = [[int(digit) - 1 for digit in row] for row in ("12552", "43315", "24154", "31324")]
    with pytest.warns(covey.DataWarning, match="too few|fewer than 10"):
        result = covey.bootstrap([1, 2, 3, 4, 5], "mean", indices=indices)
    assert result.replicates.tolist() == [3, 3.2, 3.2, 2.6]


@pytest.mark.long  # The short run checks this interval against the published one.
def test_the_normal_interval_removes_the_bias_instead_of_doubling_it():
    ours = doubled = 0
    for seed, sample in enumerate(np.random.default_rng(0).normal(size=(1500, 20))):
        result = covey.bootstrap(
            sample, np.var, method="normal", n_resamples=499, random_state=seed
        )
        low, high = result.confidence_interval
        ours += low < 1 < high
        doubled += abs(result.replicates.mean() - 1) < 1.96 * result.standard_error
    assert (ours / 1500, doubled / 1500) == pytest.approx((0.85, 0.81), abs=0.025)
    assert ours > doubled
