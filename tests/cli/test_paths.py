import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import covey
from covey.cli.app import run
from covey.cli.paths import default_model_path

TABLE = "x,y\n1,2\n3,4\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data").write_text(TABLE)
    covey.save(covey.DecisionTreeRegressor().fit(pl.DataFrame({"x": [1, 3]}), [2, 4]), "m.covey")


@pytest.mark.parametrize(
    ("data", "model"),
    [
        ("sales.2023.csv", "sales.2023.covey"),
        ("in/sales.2024.CSV.gz", "sales.2024.covey"),
        ("sales.north", "sales.north.covey"),
        ("v1.2.json", "v1.2.covey"),
        ("sales.gz", "sales.covey"),
        ("-", "model.covey"),
        (".", "model.covey"),
    ],
)
def test_a_model_is_named_after_all_of_its_table(data, model):
    assert default_model_path(data) == model


@pytest.mark.parametrize(
    "command",
    ["fit - --target y -o data", "fit - --target y --report data", "predict m.covey - -o data"],
)
def test_standard_input_is_not_replaced(command, monkeypatch, capsys):
    with open("data") as redirected:
        monkeypatch.setattr(sys, "stdin", redirected)
        assert run(command.split()) == 2
    assert "would replace an input" in capsys.readouterr().err
    assert Path("data").read_text() == TABLE


@pytest.mark.parametrize(
    "options", ["-o other.csv", "--report other.csv", "--report m.covey", "-o a --report A"]
)
def test_a_fit_replaces_nothing_of_another_kind(options, capsys):
    Path("other.csv").write_text(TABLE)
    assert run(["fit", "data", "--target", "y", *options.split()]) == 2
    assert "would replace" in capsys.readouterr().err


def test_a_model_is_not_replaced_unasked_without_a_word(capsys, monkeypatch):
    def stop(*_):
        raise ValueError("The fit has begun.")

    monkeypatch.setattr(covey.AutoRegressor, "fit", stop)
    Path("m.csv").write_text(TABLE)
    fit = ["fit", "m.csv", "--target", "y", "--task", "regression"]
    for mistake in (["--drop", "absent"], ["--positive", "1"], ["--loss", "absent"]):
        assert run([*fit, *mistake]) == 2
        assert "This will replace" not in capsys.readouterr().err
    run(fit)
    assert "This will replace m.covey" in capsys.readouterr().err


def test_predictions_are_not_appended_to_their_input(monkeypatch):
    with open("data", "a") as appended:
        monkeypatch.setattr(sys, "stdout", appended)
        assert run(["predict", "m.covey", "data"]) == 2
    assert Path("data").read_text() == TABLE


def test_paths_may_start_at_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    assert run(["predict", "~/m.covey", "~/data", "--output=~/out.csv"]) == 0
    assert np.array_equal(pl.read_csv("out.csv")["prediction"], [2, 4])
    assert run(["predict", "m.covey", "data", "--output=~/data"]) == 2


def test_windows_is_told_to_close_the_file(monkeypatch, capsys):
    def refuse(draft, target):
        monkeypatch.setattr(sys, "platform", "win32")
        raise PermissionError(13, "Access is denied", str(draft), None, str(target))

    monkeypatch.setattr(Path, "replace", refuse)
    assert run(["predict", "m.covey", "data", "-o", "out.csv"]) == 2
    assert "out.csv. If another program has it open" in capsys.readouterr().err
    assert sorted(path.name for path in Path().iterdir()) == ["data", "m.covey"]
