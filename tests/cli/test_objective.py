import json

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import mean_pinball_loss, mean_poisson_deviance

import covey
from covey.cli.app import run

FIT = ("fit", "a.csv", "--effort", "fast", "--jobs", "1", "--target")
RNG = np.random.default_rng(0)
TABLE = pl.DataFrame({"age": RNG.normal(size=300), "years": RNG.uniform(0.1, 1, 300)})
TABLE = TABLE.with_columns(
    claims=RNG.poisson(TABLE["years"] * np.exp(TABLE["age"] / 2)).clip(max=3)
)


@pytest.fixture
def call(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.write_csv("a.csv")
    return lambda *arguments: (run(list(arguments)), *capsys.readouterr())


def test_an_exposure_goes_through_every_command(call):
    out = call(*FIT, "claims", "--exposure", "years", "--increasing", "age", "--report", "a.html")[
        1
    ]
    for phrase in ("as --exposure was given", "'years' times a rate", "never falls with 'age'"):
        assert phrase in out
    info = json.loads(call("info", "a.covey", "--json")[1])
    assert (info["loss"], info["exposure"], info["increasing"]) == ("poisson", "years", ["age"])
    call("predict", "a.covey", "a.csv", "-o", "b.csv", "--quantile", "0.5", "--quantile", "0.9")
    added = pl.read_csv("b.csv")
    assert added["lower"].min() == 0
    assert (added["quantile_0.5"] <= added["quantile_0.9"]).all()
    score = json.loads(call("evaluate", "a.covey", "a.csv", "--json")[1])
    flat = TABLE["years"] * TABLE["claims"].sum() / TABLE["years"].sum()
    expected = [mean_poisson_deviance(TABLE["claims"], p) for p in (added["prediction"], flat)]
    assert [score["estimate"], score["baseline"]] == pytest.approx(expected)


def test_a_quantile_is_evaluated_at_its_own_level(call):
    assert "quantile 0.9" in call(*FIT, "age", "--quantile", "0.9", "--bounds", "-9", "inf")[1]
    model = covey.load("a.covey")
    assert model.target_bounds_ == (-9, np.inf)
    expected = mean_pinball_loss(TABLE["age"], model.predict(TABLE), alpha=0.9)
    assert json.loads(call("evaluate", "a.covey", "a.csv", "--json")[1])[
        "estimate"
    ] == pytest.approx(expected)


def test_constraints_and_thresholds_are_about_the_positive_class(call):
    labels = np.where(TABLE["claims"] > 1, "bad", "good")  # the rarer class sorts first
    TABLE.with_columns(claims=pl.Series(labels)).write_csv("a.csv")
    out = call(*FIT, "claims", "--increasing", "age", "--miss-cost", "5")[1]
    assert "The probability of 'bad' never falls with 'age'" in out
    model = covey.load("a.covey")
    rows = pl.DataFrame({"age": np.linspace(-2, 2, 9), "years": 0.8})
    assert np.diff(model.predict_proba(rows)[::8, 0]) > 0.1
    for options, least in (((), model.threshold_), (("--threshold", "0.05"), 0.05)):
        call("predict", "a.covey", "a.csv", "-o", "b.csv", *options)
        added = pl.read_csv("b.csv")
        assert ((added["prediction"] == "bad") == (added["probability_bad"] >= least)).all()


def test_weights_decide_which_class_a_constraint_is_about(call):
    is_bad = TABLE["claims"] > 1  # in fewer rows, but with most of the weight
    labels = pl.Series(np.where(is_bad, "bad", "good"))
    TABLE.with_columns(claims=labels, w=np.where(is_bad, 30, 1)).write_csv("a.csv")
    out = call(*FIT, "claims", "--weight", "w", "--decreasing", "age")[1]
    assert "The probability of 'good' never rises with 'age'" in out
    model = covey.load("a.covey")
    assert (model.pos_label, model.pos_label_) == (None, "good")
    rows = pl.DataFrame({"age": [-2.0, 2.0], "years": 0.8})
    assert np.diff(model.predict_proba(rows)[:, 1]) < -0.1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("age", "--loss", "poisson"), "but 'age' is not in {n} rows"),
        (("claims", "--exposure", "age"), "'age' is negative in {n} rows"),
        (("claims", "--exposure", "claims"), "--exposure names 'claims', which has another role"),
        (("age", "--miss-cost", "3"), "--miss-cost is for classes"),
        (("claims", "--task", "classification", "--loss", "gamma"), "--loss is for numbers"),
        (("age", "--increasing", "years", "--decreasing", "years"), "cannot be both"),
    ],
)
def test_what_makes_no_sense_is_refused(call, options, message):
    status, _, err = call(*FIT, *options)
    assert status == 2
    assert message.format(n=(TABLE["age"] < 0).sum()) in " ".join(err.split())
