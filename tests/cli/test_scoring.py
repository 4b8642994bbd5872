"""`evaluate --by`, and the columns that `evaluate` and `compare` remember."""

import json

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import mean_poisson_deviance

import covey
from covey.cli.app import run


def policies(seed):
    rng = np.random.default_rng(seed)
    table = pl.DataFrame({"age": rng.normal(size=300), "years": rng.uniform(0.5, 3, 300)})
    return table.with_columns(
        claims=rng.poisson(table["years"] * np.exp(table["age"] / 2)),
        w=rng.integers(1, 9, 300),
        family=np.arange(300) // 3,
    )


NEW = policies(1).with_columns(region=pl.Series(["[red]n", "south", None] * 100))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    data = tmp_path_factory.mktemp("fit") / "a.csv"
    policies(0).write_csv(data)
    path = str(data.with_suffix(".covey"))
    roles = "--target claims --exposure years --weight w --group family --effort fast --jobs 1"
    assert run(["fit", str(data), "-o", path, *roles.split()]) == 0
    return path


@pytest.fixture
def call(model, tmp_path, capsys):
    def call(options="", table=NEW, command="evaluate"):
        table.write_csv(tmp_path / "new.csv")
        capsys.readouterr()
        models = [model] * (2 if command == "compare" else 1)
        data = [str(tmp_path / "new.csv"), "--resamples", "199"]
        return run([command, *models, *data, *options.split()]), *capsys.readouterr()

    return call


def deviance(model, rows, weights):
    predictions = covey.load(model).predict(rows.select("age", "years"))
    return mean_poisson_deviance(rows["claims"], predictions, sample_weight=weights)


def test_the_roles_of_the_fit_are_remembered_and_can_be_overruled(call, model):
    score = json.loads(call("--json")[1])
    assert (score["weight"], score["group"], score["exposure"]) == ("w", "family", "years")
    assert score["estimate"] == pytest.approx(deviance(model, NEW, NEW["w"]))
    assert score == json.loads(call("--json --weight w --group family")[1])
    plain = json.loads(call("--json --no-weight --no-group")[1])
    assert (plain["weight"], plain["group"]) == (None, None)
    assert plain["estimate"] == pytest.approx(deviance(model, NEW, None))
    renamed = json.loads(call("--json --exposure t", NEW.rename({"years": "t"}))[1])
    assert renamed["estimate"] == score["estimate"]
    assert json.loads(call("--json", command="compare")[1])["score_a"] == score["estimate"]
    assert "Rows count by 'w', as in the fit" in call(command="compare")[1]


def test_a_lacking_column_is_named(call):
    status, _, err = call(table=NEW.drop("w"))
    assert status == 0
    assert "'w'" in err
    assert "all rows count alike" in " ".join(err.split())
    for options, table, name in [
        ("", NEW.drop("years"), "--exposure"),
        ("--by regio", NEW, "'region'"),
        ("--weight w --no-weight", NEW, "not both"),
    ]:
        status, _, err = call(options, table)
        assert (status, name in err) == (2, True)


def test_segments_have_a_score_a_bias_and_a_coverage(call, model):
    result = json.loads(call("--by region --json")[1])
    assert [one["label"] for one in result["segments"]] == ["[red]n", "south", "(missing)"]
    south = NEW.filter(region="south")
    low, high = covey.load(model).predict_interval(south.select("age", "years"), 0.9).T
    held = (low <= south["claims"].to_numpy()) & (south["claims"].to_numpy() <= high)
    segment = result["segments"][1]
    assert segment["estimate"] == pytest.approx(deviance(model, south, south["w"]))
    assert segment["coverage"] == pytest.approx(np.average(held, weights=south["w"]))
    assert segment["bias_low"] < segment["bias"] < segment["bias_high"]
    rows = [line for line in call("--by region")[1].splitlines() if line.startswith("  [red]n")]
    assert [row.count(" to ") for row in rows] == [1, 2]
    assert max(map(len, rows)) <= 80
