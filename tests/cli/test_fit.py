import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from covey.cli.app import run
from covey.data.files import delimited

QUICK = ("--effort", "fast", "--jobs", "1")


@pytest.fixture
def call(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: (run(list(arguments)), *capsys.readouterr())


def test_what_an_analyst_needs_is_printed_and_kept(call):
    x = np.random.default_rng(0).normal(size=(2, 200))
    churned = np.where(x[0] + x[1] > 1, "yes", "no")
    table = pl.DataFrame(
        {"x": x[0], "reason": np.where(churned == "yes", "price", ""), "y": churned}
    )
    table.with_row_index("Row ID").write_csv("a.csv")
    _, out, err = call("fit", "a.csv", "--target", "y", *QUICK)
    assert "leak in 'reason'" in err
    assert "ID in 'Row ID'" in err
    for phrase in (
        "The positive class is 'yes'",
        "used by predict",
        "The stack beats the baseline",
        "--drop reason --drop 'Row ID'",
    ):
        assert phrase in out
    result = json.loads(call("info", "a.covey", "--json")[1])
    assert [(f["kind"], f["columns"]) for f in result["findings"]] == [
        ("leak", ["reason"]),
        ("id", ["Row ID"]),
    ]
    assert result["verdict"]["against_baseline"]["verdict"] == "a"
    assert result["thresholds"]["precision"][-1] == pytest.approx(np.mean(churned == "yes"))
    assert result["task_reason"] == "the target has 2 labels"


def test_a_metric_for_quantities_settles_a_doubtful_task(call):
    Path("a.csv").write_text("x,stars\n" + "".join(f"{n / 7},{1 + n % 5}\n" for n in range(40)))
    assert "--task regression overrules" in call("fit", "a.csv", "--target", "stars", *QUICK)[1]
    out = call("fit", "a.csv", "--target", "stars", "--metric", "mae", *QUICK)[1]
    assert out.startswith("Regression of stars")


def test_counts_add_up_over_batches_and_many_columns(call, monkeypatch):
    table = pl.DataFrame(np.random.default_rng(0).uniform(size=(240, 13)))
    table[:40].write_csv("a.csv")
    assert call("fit", "a.csv", "--target", "column_12", *QUICK)[0] == 0
    # Early rows are odd in every column, so that a batch's own message cannot name them all.
    odd = table.to_numpy(writable=True)
    odd[:5], odd[:, 11] = 99, 99
    pl.DataFrame(odd).write_csv("new.csv")
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 4000)
    [line] = call("predict", "a.covey", "new.csv")[2].splitlines()
    assert "far outside the training range" in line
    assert ": 240 in 'column_11', 5 in 'column_0'" in line


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("x,y\n1,3750\n", [], "Only one row"),
        ("x,y\n1,0.5\n2,0.5\n", [], "single value"),
        ("x,y\n1,2024-01-01\n2,2024-01-02\n", [], "days since"),
        ("x,y\n1,a\n2,b\n3,c\n", ["--positive", "a"], "for two classes, and 'y' has 3"),
        ("x,g,y\n1,,a\n2,u,b\n", ["--group", "g"], "--group 'g' has no value in 1 of 2 rows"),
        ("x,y\n1,a\n2,b\n", ["--metric", "AUC"], "Did you mean roc_auc?"),
        ("x,y\n1,a\n2,b\n", ["--time-limit", "0"], "positive number of seconds"),
    ],
)
def test_errors_speak_of_columns_and_options(call, content, options, message):
    Path("a.csv").write_text(content)
    status, _, err = call("fit", "a.csv", "--target", "y", *options)
    assert status == 2
    assert message in err


def test_every_command_says_that_the_groups_are_few(call):
    x, noise = np.random.default_rng(0).normal(size=(2, 90))
    pl.DataFrame({"x": x, "site": np.arange(90) % 3, "y": x + 0.5 * noise}).write_csv("a.csv")
    _, out, err = call("fit", "a.csv", "--target", "y", "--group", "site", *QUICK)
    assert "only 3 groups" in err
    assert "only 3 groups" in out
    assert "only 3 groups" in call("info", "a.covey")[1]
    assert "only 3 groups" in call("evaluate", "a.covey", "a.csv", "--group", "site")[2]
    assert "only 3 groups" in call("compare", "a.covey", "a.covey", "a.csv", "--group", "site")[2]


def test_a_column_named_as_text_is_not_doubted(call):
    codes = pl.Series(np.arange(60) % 10).cast(pl.String)
    pl.DataFrame({"code": codes, "y": np.sin(np.arange(60))}).write_parquet("a.parquet")
    fit = ("fit", "a.parquet", "--target", "y", *QUICK)
    assert "name the column with --text" in call(*fit)[2]
    status, _, err = call(*fit, "--text", "code", "--report", "a.html")
    assert status == 0, err
    assert "looks like" not in err
