"""Scores and verdicts on a few groups or blocks."""

from functools import partial

import numpy as np
import pytest
from scipy import stats

import covey
from covey.inference.clusters import Clusters

pytestmark = pytest.mark.filterwarnings("ignore::covey.DataWarning")

ROWS = np.arange(360)
Y, NOISE = np.random.default_rng(0).normal(size=(2, 360))
evaluate = partial(covey.evaluate, n_resamples=399, random_state=0)
compare = partial(covey.compare, n_resamples=399, random_state=0)


@pytest.mark.parametrize("metric", ["rmse", "r2", "accuracy", "roc_auc"])
@pytest.mark.parametrize("structure", [{"groups": ROWS // 180}, {"block_length": 180}])
def test_two_equal_halves_are_no_surer_than_their_rows(metric, structure):
    y = Y[ROWS % 180]
    guess = y + NOISE[ROWS % 180]
    if metric in ("accuracy", "roc_auc"):
        y = y > 0
        guess = guess > 0
    by_row = evaluate(y, guess, metric, method="percentile")
    with pytest.warns(covey.DataWarning, match="only 2 groups or stretches of time: too few"):
        score = evaluate(y, guess, metric, method="percentile", **structure)
    assert (score.low, score.high) == pytest.approx((by_row.low, by_row.high))


def test_a_mean_of_few_groups_gets_students_interval():
    groups = ROWS % 4
    errors = 3 + groups + 0.1 * NOISE
    means = errors.reshape(90, 4).mean(axis=0)
    low, high = stats.ttest_1samp(means, 0).confidence_interval()
    assert evaluate(Y, Y + errors, "mae", groups=groups).high == pytest.approx(high)
    gap = compare(Y, Y + errors + 9, Y + 9, "mae", groups=groups)
    assert (gap.low, gap.high) == pytest.approx((low, high))


@pytest.mark.parametrize("n_groups", [2, 3, 4, 5, 12])
@pytest.mark.parametrize("metric", ["rmse", "mae", "r2"])
def test_a_plain_lead_wins_on_few_groups(n_groups, metric):
    close = Y + 0.06 * NOISE
    groups = ROWS % n_groups
    assert compare(Y, close, 0 * Y, metric, groups=groups).verdict == "a"
    assert compare(Y, 0 * Y, close, metric, groups=groups).verdict == "b"


@pytest.mark.parametrize("n_groups", [2, 4])
def test_the_luck_of_a_few_groups_seldom_names_a_winner(n_groups):
    rng = np.random.default_rng(1)
    groups = ROWS % n_groups
    verdicts = []
    for _ in range(100):
        a, b = rng.normal(size=(2, n_groups))[:, groups] + 0.3 * rng.normal(size=(2, 360))
        verdicts.append(compare(Y, Y + a, Y + b, "rmse", groups=groups).verdict)
    assert verdicts.count("no_evidence") >= 90


def test_one_huge_group_makes_many_count_as_few():
    with pytest.warns(covey.DataWarning, match="21 groups .* unequal sizes that they count as 1"):
        evaluate(Y, NOISE, "mae", groups=np.minimum(ROWS, 20))


def test_a_shift_is_what_the_rows_noise_does_not_explain():
    clusters = Clusters(ROWS % 3)
    assert clusters.shift(np.array([-2, 0, 2])[ROWS % 3] + NOISE) == pytest.approx(1.63, abs=0.1)
    assert clusters.shift(NOISE) < 0.15
