"""The command line among signals, terminals and the environment."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import covey
from covey.cli import predicted_rows
from covey.cli.app import run
from covey.data.files.options import ReadOptions
from covey.data.files.reader import open_table


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    covey.save(covey.DecisionTreeRegressor().fit(pl.DataFrame({"x": [1, 3]}), [2, 4]), "m.covey")


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.long
def test_a_hangup_leaves_no_copy_of_the_input(tmp_path):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    program = (
        "import signal, covey.cli; signal.signal(signal.SIGHUP, signal.SIG_DFL); covey.cli.main()"
    )
    command = [sys.executable, "-c", program, "predict", "m.covey", "-"]
    environment = os.environ | {"TMPDIR": str(scratch)}
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=environment) as process:
        while process.poll() is None and not list(scratch.glob("*/*")):
            time.sleep(0.02)
        process.send_signal(signal.SIGHUP)
        assert process.wait(30) == 128 + signal.SIGHUP
    assert not list(scratch.iterdir())


@pytest.mark.parametrize("is_terminal", [False, True])
def test_only_a_terminal_gets_escape_sequences_spelt_out(is_terminal, monkeypatch, capsys):
    Path("a.csv").write_bytes("x,\x1b]0;title\x07\n1,a\x1b[2J\x9b\n".encode())
    monkeypatch.setattr(sys.stdout, "isatty", lambda: is_terminal)
    assert run(["predict", "m.covey", "a.csv"]) == 0
    text = "x,\x1b]0;title\x07,prediction\n1,a\x1b[2J\x9b,2.0\n"
    shown = "x,\\x1b]0;title\\x07,prediction\n1,a\\x1b[2J\\x9b,2.0\n"
    assert capsys.readouterr().out == (shown if is_terminal else text)


@pytest.mark.long
def test_a_report_needs_no_backend():
    program = "import covey.report.writer, os; print(os.environ['MPLBACKEND'])"
    environment = os.environ | {"MPLBACKEND": "absent"}
    assert (
        subprocess.check_output([sys.executable, "-c", program], env=environment).strip()
        == b"absent"
    )


def test_many_classes_make_short_batches(monkeypatch):
    monkeypatch.setattr(predicted_rows, "_PROBABILITIES_AT_ONCE", 100)
    X = pl.DataFrame({"x": np.arange(100) % 20})
    model = covey.DecisionTreeClassifier().fit(X, X["x"])
    X.write_csv("a.csv")
    with open_table("a.csv", ReadOptions()) as table:
        batches = list(predicted_rows.PredictedRows(model, table, predicted_rows.Added()))
    assert max(map(len, batches)) == 5
    assert pl.concat(batches)["prediction"].to_list() == X["x"].to_list()


@pytest.mark.parametrize("target", ["^y$", "^class$"])
@pytest.mark.long
def test_a_name_is_never_a_pattern(target, capsys):
    rows = (f"{n % 7},{'ab'[n % 2]},{n / 8},{n % 3 == 0},{n % 5 + 1}\n" for n in range(40))
    Path("a.csv").write_text("^price$,^.*$,^y$,^class$,^w$\n" + "".join(rows))
    fit = f"fit a.csv --target {target} --weight ^w$ --effort fast --jobs 1"
    for command in (
        fit,
        "predict a.covey a.csv -o b.xlsx",
        "evaluate a.covey b.xlsx --weight ^w$ --group ^price$ --resamples 99",
        "bootstrap a.csv --column ^y$ --by ^class$ --group ^price$ --resamples 99",
    ):
        assert run(command.split()) == 0, capsys.readouterr().err
