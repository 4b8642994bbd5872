import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats
from sklearn import metrics

import covey

RNG = np.random.default_rng(0)
REGION = RNG.choice(["east", "north", "<b>"], 600)
Y = RNG.normal(size=600)
PREDICTED = Y + RNG.normal(size=600) + (REGION == "north")


def by_label(*arguments, **options):
    result = covey.evaluate(*arguments, n_resamples=299, random_state=0, **options)
    return {segment.label: segment for segment in result.segments}


def test_each_segment_has_its_own_score_bias_and_coverage():
    weights = RNG.integers(3, size=600)
    intervals = PREDICTED[:, None] + [-1.5, 1.5]
    found = by_label(Y, PREDICTED, "rmse", by=REGION, intervals=intervals, sample_weight=weights)
    assert list(found) == ["<b>", "east", "north"]
    for label, segment in found.items():
        own = weights * (label == REGION)
        errors = PREDICTED - Y
        expected = (
            metrics.root_mean_squared_error(Y, PREDICTED, sample_weight=own),
            np.average(errors, weights=own),
            np.average(np.abs(errors) <= 1.5, weights=own),
        )
        assert (segment.estimate, segment.bias, segment.coverage) == pytest.approx(expected)
        assert segment.rows == np.count_nonzero(own)
        assert segment.low < segment.estimate < segment.high
        assert segment.coverage_low < segment.coverage < segment.coverage_high
    assert found["north"].bias_low > 0.5 > found["east"].bias_high


def test_the_whole_is_as_without_segments_and_prints_as_text():
    plain = covey.evaluate(Y, PREDICTED, "mae", random_state=0)
    result = covey.evaluate(Y, PREDICTED, "mae", by=pl.Series("region", REGION), random_state=0)
    assert json.loads(json.dumps(result.to_dict()))["segments"][2]["label"] == "north"
    assert result.to_dict().items() >= plain.to_dict().items()
    assert str(result).splitlines()[1].split()[:3] == ["region", "rows", "mae"]
    assert "<b>" not in result._repr_html_()


def test_the_error_bars_of_small_segments_hold_the_truth():
    errors = RNG.normal(0.3, 1, 1000)
    found = by_label(np.zeros(1000), errors, "mae", by=(np.arange(1000) // 10).astype(str))
    held = [one.bias_low < 0.3 < one.bias_high for one in found.values()]
    assert len(held) == 100
    assert 0.9 <= np.mean(held) < 1


def test_groups_widen_the_error_bars():
    groups = np.arange(600) // 10
    errors = RNG.normal(size=60)[groups]
    alone, whole = (
        by_label(Y, Y + errors, "rmse", by=groups % 2, groups=given)[0] for given in (None, groups)
    )
    assert whole.bias_high - whole.bias_low > 2.5 * (alone.bias_high - alone.bias_low)


def test_tiny_segments_one_class_and_missing_values():
    by = ["big"] * 100 + ["safe"] * 40 + [None] * 10 + ["tiny"] * 2
    y = np.r_[np.arange(100) % 2, np.zeros(40, int), np.arange(12) % 2]
    chances = np.r_[RNG.random(100), np.full(40, 0.02), RNG.random(12)]
    found = by_label(y, chances, "roc_auc", by=by)
    assert list(found) == ["big", "safe", "tiny", "(missing)"]
    assert found["big"].estimate == pytest.approx(metrics.roc_auc_score(y[:100], chances[:100]))
    assert (found["tiny"].low, found["tiny"].bias_low) == (None, None)
    assert "rough" in found["(missing)"].notes[0]
    safe = found["safe"]
    assert (safe.estimate, safe.notes) == (None, ("roc_auc is undefined on these rows.",))
    # No case in 40 rows is no evidence against a chance of 2%.
    most = stats.binomtest(0, 40).proportion_ci().high
    assert (safe.bias_low, safe.bias, safe.bias_high) == pytest.approx((0.02 - most, 0.02, 0.02))


def test_a_count_that_never_occurred_is_not_surely_overrated():
    y = np.r_[np.zeros(30), RNG.poisson(0.1, 300)]
    found = by_label(y, RNG.uniform(0.05, 0.1, 330), "poisson_deviance", by=np.arange(330) < 30)
    assert found[True].bias_low < 0 < found[True].bias


def test_the_bias_of_a_quantile_is_in_its_share():
    found = by_label(Y, PREDICTED, "pinball", quantile=0.9, by=REGION)["east"]
    assert found.bias == pytest.approx(np.mean((Y <= PREDICTED)[REGION == "east"]) - 0.9)


def test_sets_of_classes_have_a_coverage():
    y = RNG.integers(3, size=600)
    sets = RNG.random((600, 3)) < 0.8
    found = by_label(y, RNG.dirichlet([1, 1, 1], 600), "log_loss", by=REGION, intervals=sets)
    assert found["east"].coverage == pytest.approx(sets[np.arange(600), y][REGION == "east"].mean())


def test_many_values_are_cut_into_bands_periods_or_the_commonest():
    def sizes(by):
        return {label: one.rows for label, one in by_label(Y, PREDICTED, "mae", by=by).items()}

    assert sizes(np.arange(600)) == {f"{k} to {k + 59}": 60 for k in range(0, 600, 60)}
    days = pd.Series(pd.date_range("2023-01-01", periods=600, tz="Asia/Tokyo"))
    assert sizes(days) == days.dt.strftime("%Y-%m").value_counts().to_dict()
    names = sizes([f"n{k}" for k in range(500)] + ["common"] * 100)
    assert (len(names), names["common"], names["(others)"]) == (100, 100, 402)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "region"}, "Give the column itself"),
        ({"by": REGION[:5]}, "by has 5 for 600 rows"),
        ({"intervals": np.zeros((600, 2))}, "give by= too"),
        ({"by": REGION, "intervals": np.zeros(600)}, "a lower and an upper end"),
        ({"by": REGION, "intervals": Y[:, None] + [1, 0]}, "upper end first, in 600"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        covey.evaluate(Y, PREDICTED, "rmse", n_resamples=99, **options)
