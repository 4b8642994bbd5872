import math

import numpy as np
import pytest
from scipy import stats

from covey.inference.conformal import IntervalCalibration, Ranks, SetCalibration
from tests.store import outsider


@pytest.mark.parametrize("n", [9, 19, 20, 99, 500])
def test_the_bound_is_the_textbook_order_statistic(n):
    scores = np.random.default_rng(n).normal(size=n)
    assert Ranks.of(scores).bound(0.9) == np.sort(scores)[math.ceil(9 * (n + 1) / 10) - 1]


def test_many_scores_are_thinned_on_the_cautious_side():
    scores = np.random.default_rng(0).random(100_000)
    ranks = Ranks.of(scores)
    assert len(ranks.scores) <= 2000
    for level in (0.5, 0.9, 0.9999):
        assert level <= np.mean(scores <= ranks.bound(level)) < level + 0.001


def test_weights_are_relative_and_move_the_bound():
    scores = np.arange(1000.0)
    weights = np.where(scores < 500, 9.0, 1.0)
    assert Ranks.of(scores, weights).bound(0.45) == pytest.approx(250, abs=2)
    assert Ranks.of(scores, np.full(1000, 1e-9)).bound(0.9) == Ranks.of(scores).bound(0.9)


def test_intervals_follow_the_scales():
    rng = np.random.default_rng(0)
    scales = rng.uniform(0.1, 3, 20_000)
    y = rng.normal(size=20_000) * scales
    calibration = IntervalCalibration.fit(y[:5000], scales[:5000])
    low, high = np.outer(calibration.ends(0.9), scales[5000:])
    covered = (low <= y[5000:]) & (y[5000:] <= high)
    assert covered.mean() == pytest.approx(0.9, abs=0.015)
    assert covered[scales[5000:] > 2.4].mean() == pytest.approx(0.9, abs=0.025)


def test_too_few_rows_give_infinite_intervals_and_say_so():
    calibration = IntervalCalibration.fit(np.arange(8.0), np.ones(8))
    with pytest.warns(UserWarning, match="at least 9 held-out rows"):
        assert calibration.ends(0.9).tolist() == [-np.inf, np.inf]


@pytest.mark.parametrize("level", [0, 1, 90, float("nan"), "0.9"])
def test_a_bad_level_is_refused(level):
    with pytest.raises(ValueError, match="confidence_level must be"):
        Ranks.of(np.arange(50.0)).bound(level)


def test_sets_cover_a_rare_class():
    rng = np.random.default_rng(0)
    p = 1 / (1 + np.exp(3.7 - 1.3 * rng.normal(size=40_000)))
    y = (rng.random(40_000) < p).astype(int)
    probabilities = np.c_[1 - p, p]
    sets = SetCalibration.fit(probabilities[::2], y[::2]).sets(probabilities[1::2], 0.9)
    for code in (0, 1):
        assert sets[y[1::2] == code, code].mean() == pytest.approx(0.9, abs=0.03)


def test_sets_are_never_empty_and_keep_a_class_without_rows():
    sure = np.tile([[0.99, 0.01, 0], [0.01, 0.99, 0]], (50, 1))
    y, unsure = np.arange(100) % 2, np.array([[0.4, 0.6, 0]])
    assert SetCalibration.fit(sure[:, :2], y).sets(unsure[:, :2], 0.9).tolist() == [[False, True]]
    assert SetCalibration.fit(sure, y).sets(unsure, 0.9)[0, 2]


def test_rare_classes_share_the_order_statistic_of_all_their_rows():
    rng = np.random.default_rng(0)
    y = np.repeat(np.arange(7), [50, 5, 5, 5, 5, 4, 1])
    held_out, new = rng.dirichlet(np.ones(7), (2, 75))
    own = held_out[np.arange(75), y]
    # The 5th lowest of 50, and the 2nd lowest of the 24 rows that had company in their class.
    thresholds = [np.sort(own[:50])[4]] + [np.sort(own[50:74])[1]] * 6
    calibration = SetCalibration.fit(held_out, y)
    np.testing.assert_array_equal(calibration.sets(new, 0.9), new >= thresholds)
    assert -outsider.pooled_bound(calibration.ranks[1:], 0.9) == thresholds[1]
    assert SetCalibration(calibration.ranks).sets(new, 0.9)[:, 1:].all()


@pytest.mark.parametrize("n_groups", [3, 8])
def test_intervals_allow_for_the_shift_of_a_new_group(n_groups):
    rng = np.random.default_rng(0)
    groups = np.arange(240) % n_groups
    coverages = []
    for _ in range(200):
        errors = rng.normal(size=n_groups)[groups] + 0.1 * rng.normal(size=240)
        bound = IntervalCalibration.fit(errors, np.ones(240), None, groups).ranks.bound(0.9)
        assert bound >= Ranks.of(np.abs(errors)).bound(0.9)
        coverages.append(2 * stats.norm.cdf(bound / np.hypot(1, 0.1)) - 1)
    assert np.mean(coverages) == pytest.approx(0.92, abs=0.035)


def test_groups_cost_little_unless_their_rows_rank_alike():
    scores = np.random.default_rng(0).random(1000)
    groups = np.arange(1000) // 100
    assert Ranks.of_clusters(scores, None, groups).bound(0.9) == pytest.approx(0.9, abs=0.02)
    assert Ranks.of_clusters(np.sort(scores), None, groups).bound(0.9) > 0.93


def test_intervals_of_no_width_say_what_they_miss():
    calibration = IntervalCalibration.fit(np.arange(100) // 97 * 50.0, np.ones(100))
    with pytest.warns(UserWarning, match="no width"):
        calibration.ends(0.9)
