"""The first screen, and a model's objective on the page."""

import re

import numpy as np
import polars as pl
import pytest
from sklearn import metrics
from sklearn.dummy import DummyRegressor

import covey
from covey.report.sections.coverage import measure_coverage
from covey.report.sections.doubts import plain_doubts
from covey.report.sections.effect_words import effect_in_words
from covey.report.sections.effects import measure_effects
from covey.report.sections.importance import rank_columns
from covey.report.sections.outcomes import Outcomes
from tests.report.pages import booster, judged, report, table

JARGON = re.compile(
    r"(?i)\b(rmse|deviance|loss|baseline|interval|held.out|regress|quantile|precision|recall|auc|"
    r"threshold|exposure|offset|leak|calibrat|decile|member|stack|poisson|f1|\w+=)"
)
FAST = {"effort": "fast", "cv": 2, "random_state": 0}


def claims(n_rows, seed):
    """Return counts of which 94% are 0, with two drivers that are correlated 0.8."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(n_rows, 6))
    values[:, 1] = 0.8 * values[:, 0] + 0.6 * values[:, 1]
    X = pl.DataFrame(values, schema=["power", "speed", *"abcd"])
    X = X.with_columns(years=rng.uniform(0.2, 1.8, n_rows))
    rates = 0.048 * np.exp(1.2 * values[:, 0] - 1.2 * values[:, 1])
    return X, pl.Series("claims", rng.poisson(X["years"].to_numpy() * rates))


def test_the_drivers_of_a_count_that_is_mostly_zero(tmp_path):
    X, y = claims(12_000, 0)
    assert (y == 0).mean() == pytest.approx(0.94, abs=0.005)
    model = booster(loss="poisson", exposure_column="years", n_estimators=100, max_leaf_nodes=4)
    model.set_params(monotonic_cst={"power": 1}).fit(X, y)
    X, y = claims(5000, 1)
    page = report(model, X, y, tmp_path)
    assert sorted(page.drivers[:2]) == ["power", "speed"]
    assert "years" not in page.drivers
    assert "How much worse the Poisson deviance gets" in page["drivers"]
    assert re.search(r"power As it goes from \S+ to \S+, the prediction rises", page["summary"])
    assert re.search(r"speed As it goes from \S+ to \S+, the prediction falls", page["summary"])
    assert "never falls with “power”" in page["summary"]
    assert "years The exposure" in page["columns"]
    assert not JARGON.findall(page["summary"])

    by_rate = X.with_columns(y, rate=model.predict(X) / X["years"]).sort("rate", descending=True)
    top = by_rate.filter(pl.col("years").cum_sum() <= X["years"].sum() / 10)
    rates = [rows["claims"].sum() / rows["years"].sum() for rows in (top, by_rate)]
    tiles = [page.numbers_after("summary", tile)[0] for tile in ("rates highest", "at random")]
    assert tiles == pytest.approx(rates, rel=0.03)
    flat = metrics.mean_poisson_deviance(y, X["years"] * rates[1])
    assert page.numbers_after("accuracy", "is better", 4)[3] == pytest.approx(flat, abs=0.005)


def test_an_offset_is_no_driver():
    X, y = table(300)
    model = booster(offset_column="signal").fit(X, y)
    names = [one.column for one in rank_columns(judged(model, *table(300, 1))).columns]
    assert names == ["shop", "row_id"]
    assert covey.permutation_importance(model, *table(300, 1)).columns == ("shop", "row_id")


def test_the_threshold_in_use_decides_the_figures_and_the_words(tmp_path):
    X, values = table(300)
    y = pl.Series("fate", np.where(values > 2, "lost", "kept"))
    model = covey.AutoClassifier(metric="f1", **FAST).fit(X, y)
    model.threshold_ = 0.03
    page = report(model, X, y, tmp_path)
    flags = model.held_out_.predictions[:, 1] >= 0.03
    assert "“fate” is “lost”, and flags the row if that is at least 3.0%" in page["summary"]
    matrix = page.numbers_after("accuracy", "Confusion matrix", 4)
    assert matrix == metrics.confusion_matrix(y == "lost", flags).ravel().tolist()
    assert "where its probability is at least 0.03." in page["accuracy"]
    assert "was chosen on these rows" not in page["accuracy"]
    assert page.headline == pytest.approx(metrics.f1_score(y == "lost", flags), abs=0.006)
    [precision] = page.numbers_after("summary", "Flags that are right")
    assert precision == pytest.approx(100 * metrics.precision_score(y == "lost", flags), abs=0.5)
    assert not JARGON.findall(page["summary"])


def test_texts_bounds_constraints_and_warnings(tmp_path):
    rng = np.random.default_rng(0)
    stars = rng.integers(1, 6, 200)
    moods = np.array(["awful", "poor", "fine", "good", "superb"])[stars - 1]
    notes = [f"<i>it</i> was {mood} on day {day} of the trip" for day, mood in enumerate(moods)]
    X = pl.DataFrame({"note": notes, "age": rng.normal(size=200), "guest_id": range(200)})
    model = covey.AutoRegressor(text_features=["note"], monotonic_cst={"age": -1}, **FAST)
    model.set_params(extra_estimators=[("mean", DummyRegressor())])
    with pytest.warns(covey.DataWarning, match="Likely ID|is left out"):
        model.fit(X, stars)
    page = report(model, X, stars, tmp_path)
    assert page.drivers[0] == "note"
    assert "It predicts nothing below 1 or above 5." in page["summary"]
    assert "“guest_id”, which seems only to name the rows" in page["summary"]
    assert not JARGON.findall(page["summary"])
    assert "Likely ID in 'guest_id'" in page["accuracy"]
    assert "cannot promise that: mean" in page["members"]
    assert "commonest" not in page["drivers"]
    shown = re.findall(r"<i>it</i> was (\w+)", page["drivers"])
    assert (shown[0], shown[-1]) == ("superb", "awful")


def test_measured_intervals_keep_to_the_bounds():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 2)), rng.integers(2, size=200).astype(float)
    model = covey.AutoRegressor(**FAST).fit(X, y)
    assert measure_coverage(judged(model, X, y)).sizes.max() == 1


@pytest.mark.parametrize(
    ("part", "title", "words"),
    [
        (pl.col("when").dt.hour() == 17, "by hour", r"highest \(\S+\) around 17:00"),
        (pl.col("when").dt.weekday() == 6, "by weekday", r"highest \(\S+\) on Saturdays"),
        (pl.col("when").rank() / 2000, "over time", r"2024-01-\d\d to 2024-03-\d\d, the \w+ rises"),
    ],
)
def test_dates_are_shown_by_the_part_that_matters_on_their_own_clock(part, title, words):
    hours = (np.datetime64("2024-01-01T00") + np.arange(2000).astype("m8[h]")).astype("M8[us]")
    X = pl.DataFrame({"when": hours}).select(pl.all().dt.replace_time_zone("Asia/Tokyo"))
    y = X.select(10 * part).to_series().to_numpy()
    evidence = judged(booster().fit(X[::5], y[::5]), X[1::5], y[1::5])
    [effect] = measure_effects(evidence, rank_columns(evidence))
    assert effect.title == f"when, {title}"
    assert re.search(words, effect_in_words(evidence, effect))
    assert np.ptp(effect.heights) > 6


def test_a_tweedie_loss_is_judged_at_its_own_power(tmp_path):
    X, counts = claims(3000, 0)
    y = np.random.default_rng(0).gamma(counts, 100)
    model = booster(loss="tweedie", tweedie_power=1.7, exposure_column="years")
    page = report(model.fit(X[:2000], y[:2000]), X[2000:], y[2000:], tmp_path)
    expected = metrics.mean_tweedie_deviance(y[2000:], model.predict(X[2000:]), power=1.7)
    assert page.headline == pytest.approx(expected, rel=0.02)
    assert "Its loss is tweedie, with power 1.7." in page["members"]
    assert not JARGON.findall(page["summary"])


def test_an_offset_to_the_log_odds_is_described(tmp_path):
    X, y = table(300)
    model = covey.GradientBoostingClassifier(n_estimators=5, offset_column="signal", random_state=0)
    page = report(model.fit(X[:200], y[:200] > 1), X[200:], y[200:] > 1, tmp_path)
    assert "better than going by “signal” alone" in page["summary"]
    assert "It adds “signal” to the log odds of “True”." in page["members"]


@pytest.mark.parametrize(
    ("settings", "shift", "expected"),
    [
        ({"loss": "quantile", "quantile": 0.6}, 0, []),  # 0 is the true quantile
        ({"loss": "quantile", "quantile": 0.6}, -1, ["On the whole its level is too high"]),
        ({"loss": "quantile", "quantile": 0.9}, 0, ["On the whole its level is too low"]),
        (
            {"loss": "absolute_error"},
            0,
            ["It aims at a typical row, so for totals it predicts too low"],
        ),
    ],
)
def test_a_quantile_is_blamed_only_for_what_it_aims_at(settings, shift, expected):
    X = np.random.default_rng(0).normal(size=(1000, 2))
    model = booster(**settings).fit(X[:100], np.zeros(100))
    evidence = judged(model, X[100:], np.resize([0, 0, 0, 0, 5], 900) + shift)
    doubts = plain_doubts(evidence, Outcomes.of(evidence), None, None)
    assert [doubt.split(":")[0] for doubt in doubts] == expected
