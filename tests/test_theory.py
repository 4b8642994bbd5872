from math import comb

import numpy as np
import pytest
from scipy import stats

from covey.resampling import schemes
from covey.theory import ensemble_variance, in_bag_fraction, majority_probability


def test_known_majorities():
    voters = [1000, 10_000]
    assert majority_probability(0.51, voters) == pytest.approx([0.7260985557, 0.9767182875], 1e-10)
    assert majority_probability(0.51, voters, 0.01).round(3).tolist() == [0.572, 0.578]


def test_fair_coins_under_each_rule_for_ties():
    tie = comb(1000, 500) / 2**1000
    assert round(tie, 6) == 0.025225
    found = [majority_probability(0.5, 1000, ties=rule) for rule in ("wrong", "coin", "right")]
    assert found == pytest.approx([(1 - tie) / 2, 0.5, (1 + tie) / 2])


@pytest.mark.parametrize("n_voters", [10, 11])
def test_majorities_against_simulation(n_voters):
    rng = np.random.default_rng(0)
    for correlation, chance in ((0, 0.6), (0.2, rng.beta(2.4, 1.6, (100_000, 1)))):
        votes = rng.random((100_000, n_voters)) < chance
        assert np.corrcoef(votes.T)[0, 1] == pytest.approx(correlation, abs=0.01)
        assert majority_probability(0.6, n_voters, correlation) == pytest.approx(
            np.mean(votes.mean(axis=1) > 0.5), abs=0.005
        )


def test_correlated_voters_are_beta_binomial_up_to_the_limits():
    assert majority_probability(0.6, 30, 0.2) == pytest.approx(stats.betabinom.sf(15, 30, 2.4, 1.6))
    assert majority_probability(0.6, 30, 1e-15) == pytest.approx(majority_probability(0.6, 30))
    assert majority_probability([0, 0.6, 1], 30, [0.5, 1, 0.5]).tolist() == [0, 0.6, 1]


def test_known_in_bag_shares():
    shares = in_bag_fraction([1, 5, 100, 10**15])
    assert shares == pytest.approx([1, 0.67232, 0.633968, 1 - 1 / np.e], abs=5e-7)
    assert in_bag_fraction(1, 0) == 0


@pytest.mark.parametrize("n_draws", [30, 100, 250])
def test_in_bag_shares_against_real_draws(n_draws):
    shares = [np.mean(schemes.plain(100, n_draws).counts(0, index) > 0) for index in range(1000)]
    assert in_bag_fraction(100, n_draws) == pytest.approx(np.mean(shares), abs=0.003)


def test_the_variance_of_bagged_means_against_simulation():
    n, n_members, n_sets = 5, 4, 50_000
    data = np.random.default_rng(0).normal(size=(n_sets, 1, n))
    rows = schemes.plain(n).row_batch(0, 0, n_sets * n_members).reshape(n_sets, n_members, n)
    means = np.take_along_axis(data, rows, axis=2).mean(axis=2)
    correlation = n / (2 * n - 1)
    assert np.corrcoef(means.T)[0, 1] == pytest.approx(correlation, abs=0.01)
    assert ensemble_variance(means.var(), correlation, n_members) == pytest.approx(
        means.mean(axis=1).var(), rel=0.01
    )
    given_the_data = data[0, 0][rows].mean(axis=2)
    assert np.corrcoef(given_the_data.T)[0, 1] == pytest.approx(0, abs=0.015)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: majority_probability(51, 3), "p must"),
        (lambda: majority_probability(0.5, 2.5), "whole"),
        (lambda: majority_probability(0.5, 3, -0.1), "correlation"),
        (lambda: majority_probability(0.5, 10**9, 0.1), "at most"),
        (lambda: majority_probability(0.5, 3, ties="half"), "ties"),
        (lambda: in_bag_fraction(0, 3), "n_rows"),
        (lambda: ensemble_variance(np.nan, 0, 3), "variance"),
        (lambda: ensemble_variance(1, -0.6, 3), "at least"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call()
