from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from covey.data.training import prepare
from covey.ensembles.stacking import score as stack_score
from covey.ensembles.stacking.score import assess_stack
from covey.ensembles.stacking.weights import Combiner
from covey.inference.metrics import resolve_metric
from covey.resampling.splits import second_folds

RMSE = resolve_metric("rmse", None)


def assess(predictions, y, combiner=None, metric=RMSE, **arguments):
    data = prepare(np.zeros((len(y), 1)), y, classify=predictions.ndim == 3, **arguments)
    names = [f"m{index}" for index in range(predictions.shape[1])]
    return assess_stack(predictions, names, data, metric, combiner or Combiner(), seed=0)


def rmse(errors):
    return np.sqrt(np.mean(errors**2))


def noisy_members(n, sizes, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.normal(size=n)
    return y[:, None] + rng.normal(size=(n, len(sizes))) * sizes, y


def test_choosing_among_equal_members_earns_nothing():
    apparent, corrected, covered = [], [], 0
    for seed in range(12):
        p, y = noisy_members(60, np.ones(12), seed)
        score = assess(p, y, Combiner(best_only=True)).score
        apparent.append(min(rmse(column - y) for column in p.T))
        corrected.append(score.estimate)
        covered += score.low < 1 < score.high
    assert np.mean(apparent) < 0.88
    assert np.mean(corrected) == pytest.approx(1, abs=0.03)
    assert covered >= 11


def test_a_stack_of_one_scores_as_its_member():
    p, y = noisy_members(100, [1])
    result = assess(p, y)
    assert result.score.estimate == pytest.approx(rmse(p[:, 0] - y))
    assert result.score.baseline == pytest.approx(y.std())
    assert result.leaderboard.entries[0].comparison.verdict == "no_evidence"


def test_the_shortcut_for_many_rows_gives_the_same_interval(monkeypatch):
    p, y = noisy_members(2000, [1, 1.5, 2])
    full = assess(p, y).score
    monkeypatch.setattr(stack_score, "_DRAWN_VALUES", 0)
    short = assess(p, y).score
    assert short.estimate == pytest.approx(full.estimate, rel=1e-3)
    assert short.high - short.low == pytest.approx(full.high - full.low, rel=0.15)


def test_groups_and_time_widen_the_interval_of_repeated_rows():
    p, y = (np.repeat(array, 8, axis=0) for array in noisy_members(100, [1, 1]))
    plain, grouped, timed = (
        assess(p, y, **arguments).score
        for arguments in ({}, {"groups": np.arange(800) // 8}, {"time": np.arange(800)})
    )
    assert grouped.high - grouped.low > 2.2 * (plain.high - plain.low)
    assert timed.high - timed.low > 1.8 * (plain.high - plain.low)


def test_a_row_does_not_shape_its_own_held_out_prediction():
    p, y = noisy_members(50, [1, 1])
    moved = np.where(np.arange(50) == 7, p[7, 0] + 100 * (p[7, 0] - p[7, 1]), y)
    before, after = assess(p, y), assess(p, moved)
    assert after.weights[0] > before.weights[0] + 0.2
    assert after.held_out[7] == pytest.approx(before.held_out[7])


def test_unscored_rows_are_left_out():
    p, y = noisy_members(80, [1, 2])
    expected = assess(p[20:], y[20:])
    p[:20] = np.nan
    result = assess(p, y)
    assert result.score == expected.score
    assert np.isnan(result.held_out[:20]).all()


def test_second_folds_keep_periods_whole():
    data = prepare(np.zeros((50, 1)), np.zeros(50), time=np.arange(50))
    tests = sorted(fold.test.tolist() for fold in second_folds(data, np.arange(50), 0))
    assert tests == np.arange(50).reshape(5, 10).tolist()


@pytest.mark.parametrize("name", ["log_loss", "roc_auc", "accuracy"])
def test_the_leaderboard_ranks_prints_and_converts(name):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=400)
    raw = (2 * y[:, None] - 1) * [0.0, 1.5, 0.7] + rng.normal(size=(400, 3)) * 1.5
    p = 1 / (1 + np.exp(np.stack([raw, -raw], axis=2)))
    result = assess(p, y, Combiner("log"), resolve_metric(name, np.arange(2)))
    table = pd.DataFrame(result.leaderboard.to_dict())
    assert table["name"].tolist() == ["stack", "m1", "m2", "m0"]
    assert table["weight"].tolist()[1:] == result.weights[[1, 2, 0]].tolist()
    assert table["against_stack"].iloc[-1] == "worse"
    lines = str(result.leaderboard).splitlines()
    assert [line.split()[0] for line in lines] == [name, "stack", "m1", "m2", "m0", "baseline"]


def test_a_perfect_stack_is_not_certain():
    y = np.arange(60) % 2
    accuracy = resolve_metric("accuracy", np.arange(2))
    score = assess(np.stack([np.eye(2)[y]] * 2, axis=1), y, metric=accuracy).score
    assert (score.low, score.high) == pytest.approx((0.025 ** (1 / 60), 1))


@pytest.mark.long
def test_with_time_the_interval_allows_for_each_periods_luck():
    covered, covered_mean, widths = 0, 0, []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        y, noise, sizes = rng.normal(size=500), rng.normal(size=500), rng.normal(1, 0.2, 6)
        errors = np.repeat(sizes[:5], 100) * noise
        score = assess((y + errors)[:, None], y, time=np.arange(500)).score
        covered += score.low < sizes[5] < score.high  # the RMSE of the period to come
        covered_mean += score.low < np.hypot(1, 0.2) < score.high
        if seed < 5:
            steady = assess((y + noise)[:, None], y, time=np.arange(500)).score
            widths.append((steady.high - steady.low) / (score.high - score.low))
    assert np.median(widths) < 0.5
    assert covered >= 18
    assert covered_mean >= 18


def test_with_time_and_no_noise_of_rows_a_mean_gets_the_textbook_prediction_interval(monkeypatch):
    def certain(scorer, combiner, predictions, terms, weights):
        score = scorer.score(predictions[:, 0])
        return replace(score, low=score.estimate, high=score.estimate)

    monkeypatch.setattr("covey.ensembles.stacking.score.corrected_score", certain)
    rng = np.random.default_rng(0)
    y, sizes = rng.normal(size=500), rng.normal(1, 0.2, 5)
    errors, mae = np.repeat(sizes, 100) * rng.normal(size=500), resolve_metric("mae", None)
    score = assess((y + errors)[:, None], y, metric=mae, time=np.arange(500)).score
    means = np.abs(errors).reshape(5, 100).mean(axis=1)
    margin = 2.776445 * means.std(ddof=1) * np.sqrt(1 + 1 / 5)
    assert score.high - score.estimate == pytest.approx(margin)


@pytest.mark.parametrize("role", ["groups", "time"])
def test_two_halves_are_no_surer_than_their_rows(role):
    p, y = (np.concatenate([array, array]) for array in noisy_members(180, [1, 1.5]))
    if role == "time":
        p[:180] = np.nan
    by_row = assess(p, y).score
    score = assess(p, y, **{role: np.arange(360) // 180}).score
    assert score.low <= by_row.low < by_row.high <= score.high
    assert "too few" in score.notes[0]


def test_a_single_period_is_still_cross_fitted():
    data = prepare(np.zeros((50, 1)), np.zeros(50), time=np.zeros(50))
    assert not any(np.isin(*fold).any() for fold in second_folds(data, np.arange(50), 0))


def test_unlike_periods_do_not_promise_a_perfect_one():
    rng = np.random.default_rng(0)
    y = rng.normal(size=1000)
    errors = np.repeat([33, 45, 43, 40, 87], 200) * rng.normal(size=1000)
    score = assess((y + errors)[:, None], y, time=np.arange(1000)).score
    assert 15 < score.low < 33
    assert score.high > 87


def test_with_time_the_paired_differences_are_those_of_the_scores():
    rng = np.random.default_rng(0)
    p, y = noisy_members(200, [1, 1, 1])
    p += rng.normal(size=(5, 3)).repeat(40, axis=0)  # each member's luck in each period
    result = assess(p, y, time=np.arange(200))
    assert result.score.estimate == pytest.approx(rmse(result.held_out - y))
    for entry in result.leaderboard:
        lead = result.score.estimate - entry.score.estimate
        assert entry.comparison.estimate == pytest.approx(lead)
