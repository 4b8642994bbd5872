import numpy as np
import pandas as pd
import polars as pl
import pytest

import covey
from covey.report.rows import read_moments
from covey.report.sections.timeline import trace_time
from tests.report.pages import booster, judged, report

RNG = np.random.default_rng(0)
MODEL = booster(n_estimators=1).fit(np.eye(2)[:, :1], np.zeros(2))


def traced(model, X, y, time, **roles):
    evidence = judged(model, X, y, time=time, **roles)
    return trace_time(evidence, read_moments(time, evidence.table))


@pytest.mark.parametrize(
    ("time", "lag", "name"),
    [
        (pd.date_range("2024-01-01", periods=120, freq="h", tz="Asia/Tokyo"), 24, "a day"),
        (pd.date_range("2024-01-01", periods=120).strftime("%Y-%m-%d"), 7, "a week"),
        (pd.bdate_range("2024-01-01", periods=120), 5, "a week"),
        (pd.date_range("2020-01-06", periods=120, freq="7D"), 52, "a year"),
        (pd.date_range("2010-01-31", periods=120, freq="ME"), 12, "a year"),
        (pd.date_range("1990-01-01", periods=120, freq="QS"), 4, "a year"),
        (range(120), 12, "12 periods"),
    ],
)
def test_the_season_follows_the_spacing_of_the_times(time, lag, name):
    y = np.resize(RNG.normal(size=lag), 120) + RNG.normal(0, 0.1, 120)
    rival = traced(MODEL, RNG.normal(size=(120, 1)), y, pd.Series(time)).rivals[0]
    assert rival.name == f"{name} earlier"
    assert rival.gap.score_b == pytest.approx(np.abs(y[lag:] - y[:-lag]).mean())
    assert rival.gap.score_a == pytest.approx(np.abs(y[lag:]).mean())
    assert rival.gap.verdict == "b"


def test_each_series_of_a_panel_is_compared_with_its_own_past():
    days = pl.DataFrame({"day": np.datetime64("2024-01-01") + np.arange(40).astype("m8[D]")})
    keys = pl.DataFrame({"shop": [7, 7, 8, 8, 9, 9], "item": list("ababab")})
    X = days.join(keys, how="cross").sample(fraction=0.95, shuffle=True, seed=0)
    X = X.with_columns(price=RNG.normal(size=len(X)), offer=RNG.random(len(X)) < 0.3)
    sold = X.with_columns(y=RNG.normal(size=len(X)))
    model = booster(n_estimators=1).fit(X.with_columns(price=0.0), sold["y"])
    timeline = traced(model, X, sold["y"], X["day"])
    assert sorted(timeline.series.columns) == ["item", "shop"]
    before = sold.with_columns(pl.col("day").dt.offset_by("7d"))
    pairs = sold.join(before, ["day", "shop", "item"])
    [rival] = timeline.rivals
    assert len(rival.rows) == len(pairs)
    assert rival.gap.score_b == pytest.approx((pairs["y"] - pairs["y_right"]).abs().mean())


def test_a_model_that_loses_to_last_week_is_told_so_first(tmp_path):
    steps = np.arange(300)
    X = pl.DataFrame({"day": np.datetime64("2024-01-01") + steps.astype("m8[D]")})
    y = pl.Series("sold", 30 * (steps % 7 == 5) + steps / 10 + RNG.normal(0, 0.3, 300))
    model = covey.AutoRegressor(effort="fast", cv=2, random_state=0)
    y += 10 * np.sin(steps / 25)
    page = report(model.fit(X, y, time=X["day"]), X, y, tmp_path)  # The dates are found in X.
    assert "worse than repeating the value of a week earlier" in page.texts["summary"][0]
    assert "The value a week earlier" in page["time"]
    assert "The baseline" in page["time"]
    assert "Nov" in page.texts["time"] or "Oct" in page.texts["time"]
