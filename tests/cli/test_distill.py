import json
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import covey
from covey.cli.app import run
from covey.store.model_file import write_model

SOURCE = Path(__file__).parents[2] / "examples" / "penguins.csv"
PENGUINS = covey.read_table(SOURCE).drop_nulls("body_mass_g")
X = PENGUINS.drop("body_mass_g")
DISTILL = ("distill", "m.covey", "a.csv", "--rounds", "20", "--leaves", "8", "--synthetic", "500")


@pytest.fixture
def call(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    PENGUINS.write_csv("a.csv")
    teacher = covey.RandomForestRegressor(30, oob_score=True, random_state=0)
    write_model(teacher.fit(X, PENGUINS["body_mass_g"]), "m.covey", {"target": "body_mass_g"})
    return lambda *arguments: (run(list(arguments)), *capsys.readouterr())


def test_the_command_saves_what_the_function_returns_for_the_other_commands(call):
    result = json.loads(call(*DISTILL, "-o", "s.covey", "--json")[1])
    options = {"n_estimators": 20, "max_leaf_nodes": 8, "n_synthetic": 500, "random_state": 0}
    expected = covey.distill(covey.load("m.covey"), X, **options)
    assert result["fidelity"]["r2"] == expected.fidelity_.r2
    assert result["bytes"] == Path("s.covey").stat().st_size < result["teacher_bytes"]
    assert str(expected.fidelity_) in call(*DISTILL, "-o", "s.covey")[1]
    assert str(expected.fidelity_) in call("info", "s.covey")[1]
    assert json.loads(call("info", "s.covey", "--json")[1])["fidelity"] == result["fidelity"]
    call("predict", "s.covey", "a.csv", "-o", "b.csv")
    np.testing.assert_allclose(pl.read_csv("b.csv")["lower", "upper"], expected.predict_interval(X))
    assert call("compare", "m.covey", "s.covey", "a.csv", "--resamples", "99")[0] == 0


@pytest.mark.parametrize("output", ["m.covey", "a.csv", "other.csv"])
def test_neither_an_input_nor_a_table_is_replaced(call, output):
    shutil.copy("a.csv", "other.csv")
    before = Path(output).read_bytes()
    status, _, errors = call(*DISTILL, "-o", output)
    assert (status, Path(output).read_bytes()) == (2, before)
    assert "would replace" in errors


@pytest.mark.parametrize("output", ["s.onnx", "s.SQL", "s.json"])
def test_a_model_file_is_not_given_an_exports_name(call, output):
    status, _, errors = call(*DISTILL, "-o", output)
    assert (status, Path(output).exists()) == (2, False)
    assert "covey export" in errors


def test_a_missing_column_is_named(call):
    X.drop("island").write_csv("a.csv")
    status, _, errors = call(*DISTILL, "-o", "s.covey")
    assert (status, Path("s.covey").exists()) == (2, False)
    assert "island" in errors
