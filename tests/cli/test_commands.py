import csv
import io
import json
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from sklearn.linear_model import Ridge
from sklearn.metrics import accuracy_score, log_loss, recall_score, root_mean_squared_error

import covey
from covey.cli.app import run
from covey.data.files import delimited

PENGUINS = Path(__file__).parents[2] / "examples" / "penguins.csv"
QUICK = ("--effort", "fast", "--jobs", "1")


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    @property
    def rows(self):
        assert self.status == 0, self.err
        return list(csv.DictReader(io.StringIO(self.out)))


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        capsys.readouterr()
        return Outcome(run(list(map(str, arguments))), *capsys.readouterr())

    return call


@pytest.fixture(scope="module")
def penguins():
    return covey.read_table(PENGUINS)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    for target in ("body_mass_g", "sex"):
        assert (
            run(["fit", str(PENGUINS), "--target", target, "-o", str(folder / target), *QUICK]) == 0
        )
    return folder


def write(name, text):
    Path(name).write_text(text, encoding="utf-8")
    return name


def test_fit_reports_and_saves_what_the_library_fits(cli, penguins):
    result = cli("fit", PENGUINS, "--target", "Body Mass G", "--json", *QUICK).json
    known = penguins.drop_nulls("body_mass_g")
    model = covey.AutoRegressor(effort="fast", random_state=0, n_jobs=1)
    model.fit(known.drop("body_mass_g"), known["body_mass_g"])
    assert (result["task"], result["rows"]) == ("regression", 342)
    assert result["score"]["estimate"] == model.cv_score_.estimate
    assert result["score"]["low"] < 310 < result["score"]["baseline"] / 2
    assert result["weights"] == dict(zip(model.member_names_, model.weights_, strict=True))
    assert "Left out 2 of 344 rows" in result["warnings"][0]
    np.testing.assert_array_equal(covey.load("penguins.covey").predict(known), model.predict(known))


@pytest.mark.parametrize("labels", [("FALSE", "TRUE"), ("0.0", "1.0"), ("01", "1"), ("2", "10")])
def test_labels_are_spelt_as_in_the_training_file(cli, labels):
    rows = "".join(f"{x},{labels[x > 11]}\n" for x in range(30))
    data = write("a.csv", "x,y\n" + rows)
    fitted = cli("fit", data, "--target", "y", "--positive", labels[1], *QUICK)
    assert f"The positive class is '{labels[1]}'" in fitted.out
    first, *_, last = cli("predict", "a.covey", data).rows
    assert (first["prediction"], last["prediction"]) == labels
    assert float(last[f"probability_{labels[1]}"]) > 0.5
    assert cli("evaluate", "a.covey", data, "--metric", "recall", "--json").json["estimate"] > 0.9


def test_columns_with_a_role_are_not_learnt_from(cli):
    rows = "".join(
        f"{x},{x % 7},g{x % 10},{1 + x % 2},2024-01-{1 + x // 2:02},{x / 3}\n" for x in range(60)
    )
    data = write("a.csv", "note,x,who,w,day,y\n" + rows.replace("0,", "oops,", 1))
    roles = ["--drop", "note", "--weight", "w", "--time", "day"]
    assert cli("fit", data, "--target", "y", *roles, "--drop", "who", *QUICK).status == 0
    assert list(covey.load("a.covey").feature_names_in_) == ["x", "day"]
    assert cli("fit", data, "--target", "y", "--drop", "note", "--group", "who", *QUICK).status == 0
    assert list(covey.load("a.covey").feature_names_in_) == ["x", "w", "day"]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (None, [], "no file a.csv"),
        ("", [], "empty"),
        ("x,y\n", [], "no rows"),
        ("x,Yy\n1,2\n", [], "no column 'y'. Did you mean 'Yy'"),
        ("x,y\n1,a\n2,a\n", [], "single class"),
        ("x,y\n1,\n2,NA\n", [], "Every row"),
        ("y\n1\n2\n", [], "no other column"),
        ("x,y\n1,a\n2,b\n", ["--task", "regression"], "needs numbers"),
        ("x,y\n1,a\n2,b\n", ["--positive", "c"], "not one of the classes"),
        ("x,y\n1,a\n2,b\n", ["--drop", "y"], "is the target"),
        ("x,y\n03/04/2025,1\n", [], "line 2.*--date-order dmy or --date-order mdy"),
        ("x,y\n1,1\n2,2\nask me,3\n", [], "--missing 'ask me'.*--text x"),
        ("x,y\n1,2\n", ["--decimal", "x"], "--decimal"),
        ("x,y\n1,2\n", ["--effort", "most"], "--effort"),
        ("x,y\n1,2\n", ["-o", "a.csv"], "replace an input"),
        ("x,y\n1,2\n", ["-o", "absent/a.covey"], "no folder"),
        ("x,y\n" + "1,0.5\n2,1.5\n" * 9, ["--metric", "f1"], "not a metric for regression"),
    ],
)
def test_bad_input_exits_2_and_spares_the_old_model(cli, content, options, message):
    if content is not None:
        write("a.csv", content)
    write("a.covey", "old")
    status, out, err = cli("fit", "a.csv", "--target", "y", *options)
    assert (status, out) == (2, "")
    assert re.search(message, err)
    assert Path("a.covey").read_text() == "old"


def test_predict_keeps_the_rows_and_adds_intervals(cli, models, penguins):
    model = covey.load(models / "body_mass_g")
    outcome = cli("predict", models / "body_mass_g", PENGUINS, "--level", "0.8")
    lines = outcome.out.splitlines()
    assert [line.rsplit(",", 3)[0] for line in lines] == PENGUINS.read_text().splitlines()
    assert lines[0].endswith(",prediction,lower,upper")
    added = np.array([line.split(",")[-3:] for line in lines[1:]], dtype=float)
    with pytest.warns(covey.DataWarning):
        expected = np.column_stack([model.predict(penguins), model.predict_interval(penguins, 0.8)])
    np.testing.assert_array_equal(added, expected)


NEW_ROW = (
    "id;Country;zip;note;prediction;YEAR;sex;island;species;"
    "bill_length_mm;bill_depth_mm;flipper_length_mm\n"
    "9007199254740993;NA;01234;=1+1;old;2008;;Dream;adelie;39,5;17,4;186\n"
)


def test_predict_passes_values_through(cli, models):
    outcome = cli("predict", models / "body_mass_g", write("new.csv", NEW_ROW))
    [row] = outcome.rows
    assert list(row.values())[:7] == ["9007199254740993", "NA", "01234", "'=1+1", "old", "2008", ""]
    assert 3000 < float(row["prediction"]) < 4200
    assert outcome.err == "warning: The input's own prediction became input_prediction.\n"
    [row] = cli("predict", models / "body_mass_g", "new.csv", "--no-escape").rows
    assert row["note"] == "=1+1"


@pytest.mark.parametrize("name", ["out.parquet", "out.xlsx", "out.tsv"])
def test_predict_writes_by_the_name_of_its_output(cli, models, name):
    [row] = cli("predict", models / "body_mass_g", write("new.csv", NEW_ROW)).rows
    assert cli("predict", models / "body_mass_g", "new.csv", "-o", name).out == ""
    written = covey.read_table(name).row(0, named=True)
    assert (written["id"], written["zip"]) == (2**53 + 1, "01234")
    assert written["upper"] == pytest.approx(float(row["upper"]), rel=1e-15)


def test_batches_change_neither_predictions_nor_counts(cli, models, monkeypatch):
    data = write("new.csv", PENGUINS.read_text().replace("Dream", "Anvers"))
    whole = cli("predict", models / "sex", data, "--level", "0.9")
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 4000)
    batched = cli("predict", models / "sex", data, "--level", "0.9")
    assert "124 in 'island'" in batched.err
    assert (batched.rows, sorted(batched.err.split())) == (whole.rows, sorted(whole.err.split()))
    assert {row["prediction_set"] for row in whole.rows} <= {"male", "female", "female | male"}


def test_a_failed_predict_leaves_the_old_output(cli, models, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 4000)
    data = write("new.csv", PENGUINS.read_text() + "Adelie,Dream,long,1,1,1,male,2007\n")
    outcome = cli("predict", models / "sex", data, "-o", write("out.csv", "old"))
    assert outcome.status == 2
    assert "line 346: 'long' is not a number" in outcome.err
    assert Path("out.csv").read_text() == "old"


@pytest.mark.filterwarnings("ignore::covey.DataWarning")
def test_evaluate_agrees_with_scikit_learn(cli, models, penguins):
    known = penguins.drop_nulls("sex")
    model, result = (
        covey.load(models / "sex"),
        cli("evaluate", models / "sex", PENGUINS, "--json").json,
    )
    scores = {name: score["estimate"] for name, score in result["scores"].items()}
    assert result["estimate"] == pytest.approx(log_loss(known["sex"], model.predict_proba(known)))
    assert scores["accuracy"] == pytest.approx(accuracy_score(known["sex"], model.predict(known)))
    recall = recall_score(known["sex"], model.predict(known), pos_label="female")
    assert scores["recall"] == pytest.approx(recall)
    assert "log_loss" in cli("evaluate", models / "sex", PENGUINS).out


def test_compare_with_a_model_that_was_saved_from_python(cli, models, penguins):
    known = penguins.drop_nulls("body_mass_g")
    stump = covey.DecisionTreeRegressor(max_depth=1).fit(known[["year"]], known["body_mass_g"])
    covey.save(stump, "stump")
    result = cli("compare", "stump", models / "body_mass_g", PENGUINS, "--json").json
    error = root_mean_squared_error(known["body_mass_g"], stump.predict(known))
    assert (result["verdict"], result["score_a"]) == ("b", pytest.approx(error))
    assert "is better than stump" in cli("compare", "stump", models / "body_mass_g", PENGUINS).out
    assert "--target" in cli("evaluate", "stump", PENGUINS).err
    assert "--level" in cli("predict", "stump", PENGUINS, "--level", "0.9").err
    assert cli("compare", "stump", models / "sex", PENGUINS).status == 2


def test_info(cli, models):
    result = cli("info", models / "sex", "--json").json
    assert (result["target"], result["rows"], result["positive"]) == ("sex", 333, "female")
    assert result["columns"][1]["categories"] == ["Biscoe", "Dream", "Torgersen"]
    assert "Classification of sex from 333 rows and 7 columns" in cli("info", models / "sex").out
    assert "not a covey model" in cli("info", PENGUINS).err


def test_other_libraries_need_trust(cli):
    X = pl.DataFrame({"x": [0.0, 1.0]})
    covey.save(covey.VotingRegressor([("ridge", Ridge(alpha=0))]).fit(X, [1, 3]), "vote")
    refused = cli("predict", "vote", write("new.csv", "x\n2\n"))
    assert refused.status == 2
    [row] = cli("predict", "vote", "new.csv", *refused.err.split()[-2:]).rows
    assert float(row["prediction"]) == pytest.approx(5)


def test_bootstrap(cli, penguins):
    mass = penguins["body_mass_g"].drop_nulls()
    result = cli("bootstrap", PENGUINS, "--column", "body_mass_g", "--json").json
    assert result["estimate"] == pytest.approx(mass.mean())
    half_width = 1.96 * mass.std() / len(mass) ** 0.5
    assert result["high"] - result["low"] == pytest.approx(2 * half_width, rel=0.05)
    arguments = ["bootstrap", PENGUINS, "--column", "body_mass_g", "--by", "sex"]
    result = cli(*arguments, "--statistic", "p50", "--json").json
    assert [group["estimate"] for group in result["groups"].values()] == [3650, 4300]
    assert result["difference"]["estimate"] == -650
    assert "higher for male than for female" in cli(*arguments).out
    assert "needs numbers" in cli("bootstrap", PENGUINS, "--column", "sex").err
    assert "twice" in cli(*arguments, "--statistic", "ratio").err


def test_bootstrap_by_with_groups_finds_a_paired_difference(cli):
    rows = "".join(f"{i},0,{10 * i}\n{i},1,{10 * i + 1 + i % 3}\n" for i in range(30))
    path = write("visits.csv", "patient,visit,x\n" + rows)
    arguments = ["bootstrap", path, "--column", "x", "--by", "visit", "--json"]
    assert cli(*arguments).json["difference"]["verdict"] == "no_evidence"
    paired = cli(*arguments, "--group", "patient").json["difference"]
    assert paired["verdict"] == "b"
    assert (paired["low"], paired["high"]) == pytest.approx((-2.3, -1.7), abs=0.05)


def test_durations_may_name_the_groups(cli):
    with xlsxwriter.Workbook("shifts.xlsx") as book:
        sheet, style = book.add_worksheet(), book.add_format({"num_format": "[h]:mm"})
        sheet.write_column(0, 0, ["x", *range(40)])
        sheet.write_column(0, 1, ["shift", *[0.25, 1.5] * 20], style)
    outcome = cli("bootstrap", "shifts.xlsx", "--column", "x", "--by", "shift")
    assert "06:00:00 - 36:00:00" in outcome.out


def test_names_and_values_reach_the_terminal_as_plain_text(cli):
    rows = "".join(f"{x},{label}\n" for x in range(5) for label in ("[/red]:smile:", "\x1b[2Jb"))
    outcome = cli(
        "bootstrap", write("a.csv", "[bold]x,g\n" + rows), "--column", "[bold]x", "--by", "g"
    )
    assert all(text in outcome.out for text in ("[bold]x", "[/red]:smile:", r"\x1b[2Jb"))
    assert "\x1b" not in outcome.out + outcome.err


def python(code, *arguments, **options):
    return subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, **options)


def test_help_loads_nothing_heavy():
    code = "import sys; from covey.cli.app import run; run(['fit', '-h']); print(*sys.modules)"
    printed = python(code, text=True, check=True).stdout.split()
    assert "--target" in printed
    assert not {"numpy", "polars", "scipy", "sklearn"} & set(printed)


@pytest.mark.parametrize("name", ["out.csv", "out.parquet", "out.xlsx"])
def test_a_full_disk_is_reported_and_leaves_the_old_output(cli, models, name, monkeypatch):
    resource = pytest.importorskip("resource")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)  # An import would cache half a module.
    write(name, "old")
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4000, usual[1]))
    try:
        outcome = cli("predict", models / "sex", PENGUINS, "-o", name)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert (outcome.status, Path(name).read_text()) == (2, "old")
    assert "No file was replaced" in outcome.err
    assert [path.name for path in Path().iterdir()] == [name]


def test_the_program_reads_standard_input():
    arguments = ["bootstrap", "-", "--column", "x", "--json"]
    done = python("from covey.cli import main; main()", *arguments, input=b"x\n1\n2\n6\n")
    assert (done.returncode, json.loads(done.stdout)["estimate"]) == (0, 3)
