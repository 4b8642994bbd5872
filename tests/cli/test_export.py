import sqlite3
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from covey.cli.app import run

FIXTURES = Path(__file__).parents[1] / "store" / "fixtures" / "version_2"
ROWS = pl.read_parquet(FIXTURES / "rows.parquet").select("size", "colour", "day", "id", "flag")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("name", "options"),
    [("RandomForestRegressor", ["--level", "0.8"]), ("GradientBoostingClassifier", [])],
)
def test_a_query_gives_what_predict_writes(name, options):
    model = str(FIXTURES / f"{name}.covey")
    rows = ROWS.with_columns(pl.col("day").cast(pl.String), pl.col("flag").cast(pl.Int64))
    ROWS.write_parquet("rows.parquet")
    assert run(["predict", model, "rows.parquet", "-o", "written.parquet", *options]) == 0
    sql = ["--dialect", "sqlite", "--table", "new"]
    assert run(["export", model, "-o", "m.sql", *sql, *options]) == 0
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE new ({', '.join(rows.columns)})")
        database.executemany("INSERT INTO new VALUES (?, ?, ?, ?, ?)", rows.rows())
        found = pl.read_database(Path("m.sql").read_text("utf-8"), database)
    assert_frame_equal(found.drop(ROWS.columns), pl.read_parquet("written.parquet")[:, 5:])


def test_a_threshold_goes_into_the_export():
    model = str(FIXTURES / "AutoClassifier_threshold.covey")
    assert run(["export", model, "-o", "m.json", "--threshold", "0.125"]) == 0
    assert '"least": 0.125' in Path("m.json").read_text("utf-8")


@pytest.mark.parametrize(
    ("options", "phrase"),
    [
        (["-o", "m.sql"], "covey distill"),
        (["-o", "m.csv"], ".onnx"),
        (["-o", "m.onnx", "--threshold", "0.2"], "two classes"),
        (["-o", "nowhere/m.onnx"], "nowhere"),
    ],
)
def test_a_refusal_writes_nothing(capsys, options, phrase):
    assert run(["export", str(FIXTURES / "AutoRegressor_heads.covey"), *options]) == 2
    assert phrase in " ".join(capsys.readouterr().err.split())
    assert not list(Path().iterdir())
