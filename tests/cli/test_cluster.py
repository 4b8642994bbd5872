import io
import json
import os
import socket
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import covey
from covey import DataWarning
from covey.cli import folder as folders
from covey.cli.app import run
from covey.data.files.options import ReadOptions
from tests.dask.tables import table

pytestmark = pytest.mark.xdist_group("cluster")


@pytest.fixture
def call(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for patience in ("_SECONDS_TO_CONNECT", "_SECONDS_FOR_A_WORKER"):  # on a busy machine
        monkeypatch.setattr(f"covey.cli.cluster.{patience}", 60)
    return lambda line: (run(line.split()), *capsys.readouterr())


@pytest.fixture
def rows(tmp_path):
    """Write files sorted by the target, of which the first has no colours and one no rows."""
    rows = pl.from_pandas(table(480).sort_values("y")).with_row_index("id")
    rows = rows.with_columns(
        y=pl.when(pl.col("id") != 100).then("y"),
        big=pl.when(pl.col("y") > 2).then(pl.lit("yes")).otherwise(pl.lit("no")),
    )
    files = [rows[:40].with_columns(colour=None), rows[40:300], rows[:0], rows[300:]]
    (tmp_path / "rows").mkdir()
    (tmp_path / "rows" / "_SUCCESS").touch()
    for number, file in zip((0, 2, 3, 10), files, strict=True):
        file.write_parquet(tmp_path / "rows" / f"part.{number}.parquet")
    pl.concat(files, how="vertical_relaxed").write_parquet(tmp_path / "whole.parquet")
    return rows


def test_a_number_is_fitted_and_predicted_as_on_one_machine(call, rows, cluster):
    there = f"--scheduler {cluster.scheduler_address}"
    fit = "fit rows --target Y --drop id --drop big --effort fast --parts 2 --json"
    status, out, err = call(f"{fit} {there}")
    assert status == 0, err
    result = json.loads(out)
    assert (result["task"], result["rows"], result["parts"]) == ("regression", 479, 2)
    assert 0.4 < result["score"]["low"] < result["score"]["high"] < 0.8
    assert sum(result["weights"].values()) == pytest.approx(1)
    assert "Left out 1 of 480 rows" in err
    assert "mean of 2 stacks" in call("info rows.covey")[1]

    expected = call("predict rows.covey whole.parquet")[1]
    assert "prediction,lower,upper" in expected
    assert call(f"predict rows.covey rows {there}")[1] == expected
    assert call(f"predict rows.covey rows -o scored {there}")[0] == 0
    written, expected = pd.read_parquet("scored"), pd.read_csv(io.StringIO(expected))
    np.testing.assert_allclose(written[["id", "upper"]], expected[["id", "upper"]])
    assert "not an empty folder" in call(f"predict rows.covey rows -o scored {there}")[2]


@pytest.mark.long
def test_classes_are_fitted_and_warnings_are_added_up(call, rows, cluster):
    there = f"--scheduler {cluster.scheduler_address}"
    fit = "fit rows --target big --drop id --drop y --effort fast --parts 2 --metric recall"
    _, out, err = call(f"{fit} {there}")
    assert "The positive class is 'yes'" in out, err
    assert "On held-out rows: recall 0.8" in out
    rows.with_columns(colour=pl.lit("mauve")).write_parquet("new", partition_by="big")
    _, out, err = call(f"predict rows.covey new --level 0.9 {there}")
    assert out.partition("\n")[0].endswith("probability_no,probability_yes,prediction_set"), err
    assert err.count("warning") == 1
    assert "480 in 'colour'" in err


def test_a_long_file_is_cut_and_folders_give_their_columns(tmp_path, monkeypatch):
    monkeypatch.setattr(folders, "_PIECE_BYTES", 4000)
    (tmp_path / "year=2024").mkdir()
    frame = pd.DataFrame({"n": np.arange(1000)}, index=np.arange(1000) % 7)
    frame.to_parquet(tmp_path / "year=2024" / "a.parquet", row_group_size=100)
    pieces = folders.pieces_of(str(tmp_path), ReadOptions())[1]
    assert 1 < len(pieces) < 10
    assert read_folder(tmp_path) == {"n": list(range(1000)), "year": [2024] * 1000}


@pytest.mark.parametrize(("zone", "kept"), [("Europe/Paris", "Europe/Paris"), ("+10:00", "+10:00")])
@pytest.mark.long
def test_a_fit_keeps_the_zone_and_takes_text_as_meant(call, cluster, tmp_path, zone, kept):
    at = pd.date_range("2024-01-01", periods=120, freq="h", tz=zone)
    rows = pd.DataFrame({"at": at, "code": np.arange(120) % 10, "y": np.sin(np.arange(120))})
    (tmp_path / "rows").mkdir()
    rows[:50].to_parquet(tmp_path / "rows" / "a")
    rows[50:].to_parquet(tmp_path / "rows" / "b")
    fit = "fit rows --target y --text code --effort fast --parts 2"
    status, _, err = call(f"{fit} --scheduler {cluster.scheduler_address}")
    assert status == 0, err
    assert "looks like" not in err
    at, code = covey.load("rows.covey").estimators_[0].schema_.columns
    assert at.zone == kept
    assert sorted(code.categories) == list("0123456789")


def read_folder(folder):
    pieces = folders.pieces_of(str(folder), ReadOptions())[1]
    return pl.concat(piece.open().all_rows().cells for piece in pieces).to_dict(as_series=False)


def test_files_from_different_exports_make_one_table(tmp_path):
    noon = pd.Timestamp("2024-05-01 12:00", tz="UTC")
    # Early PyArrow cannot write views.
    other_text = pa.string_view() if pa.cpp_version_info.major >= 21 else pa.large_string()
    files = {
        "a": {"unit price": [1], "note": pa.nulls(1, pa.float64()), "at": [noon]},
        "b": {"at": [noon.tz_convert("Asia/Tokyo")], "note": ["x"], "Unit_Price ": [2.5]},
        "c": {"note": pa.array(["y"], other_text), "at": [noon]},
        "d": {"at": pa.array([], pa.bool_())},
    }
    for name, columns in files.items():
        pq.write_table(pa.table(columns), tmp_path / name)
    with pytest.warns(DataWarning, match="1 of 3 files, such as c, .*'unit price'"):
        read = read_folder(tmp_path)
    assert read == {"unit price": [1, 2.5, None], "note": [None, "x", "y"], "at": [noon] * 3}


@pytest.mark.skipif(os.name != "posix", reason="It needs links.")
def test_linked_folders_are_read_once(tmp_path):
    for number, name in enumerate(["table", "elsewhere"]):
        (tmp_path / name).mkdir()
        pl.DataFrame({"n": [number]}).write_parquet(tmp_path / name / "a")
    (tmp_path / "table" / "more").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere" / "back").symlink_to(tmp_path / "table")
    assert read_folder(tmp_path / "table") == {"n": [0, 1]}


def test_a_damaged_file_and_a_table_with_a_history_are_named(tmp_path):
    whole = pd.DataFrame({"n": range(99)}).to_parquet()
    (tmp_path / "a.parquet").write_bytes(whole[:4] + b"\xff" * 30 + whole[34:])
    with pytest.raises(ValueError, match=r"a\.parquet: .*damaged"):
        read_folder(tmp_path)
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(ValueError, match="Delta Lake"):
        read_folder(tmp_path)


def test_files_that_disagree_or_are_not_parquet_are_refused(tmp_path):
    with pytest.raises(ValueError, match="no files"):
        folders.pieces_of(str(tmp_path), ReadOptions())
    for name, value in (("a", 1), ("b", "one")):
        pl.DataFrame({"n": [value]}).write_parquet(tmp_path / name)
    with pytest.raises(ValueError, match=r"disagree.* n "):
        folders.pieces_of(str(tmp_path), ReadOptions())
    (tmp_path / "c.csv").write_text("n\n1\n")
    with pytest.raises(ValueError, match=r"only whole Parquet files.*c\.csv"):
        folders.pieces_of(str(tmp_path), ReadOptions())


def test_an_unreachable_scheduler_is_named(call, rows, monkeypatch):
    monkeypatch.setattr("covey.cli.cluster._SECONDS_TO_CONNECT", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # It is ours, and does not listen.
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        status, _, err = call(f"fit rows --target y --scheduler {address}")
    assert status == 2
    assert f"No Dask scheduler answers at {address}. Start one" in err


@pytest.mark.parametrize("option", ["--time a", "--jobs 2", "--report a.html"])
def test_options_that_cannot_act_on_a_cluster_raise(call, rows, cluster, option):
    status, _, err = call(f"fit rows --target y {option} --scheduler {cluster.scheduler_address}")
    assert status == 2
    assert err.startswith(f"error: {option.split()[0]} ")


def test_parts_need_a_cluster(call, rows):
    assert "add --scheduler" in call("fit whole.parquet --target y --parts 2")[2]


@pytest.mark.long
def test_without_dask_only_its_use_fails_and_names_the_extra(tmp_path):
    script = """
import pydoc, sys
sys.modules.update(dask=None, distributed=None)
import covey
from covey import *
from covey.cli.app import run
assert "dask" in dir(covey) and "fit" in dir(covey.dask) and pydoc.render_doc(covey)
assert run("fit . --target y --scheduler unused".split()) == 2
covey.dask.fit
"""
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stderr.count("pip install '.[dask]'") == 2, done.stderr


def test_an_exact_fit_is_the_booster_of_one_machine(call, rows, cluster):
    fit = f"fit rows --exact --drop id --scheduler {cluster.scheduler_address}"
    status, out, err = call(f"{fit} --target big --drop y --increasing a --positive no --json")
    assert status == 0, err
    X = rows.with_columns(colour=pl.when(pl.col("id") >= 40).then("colour"))["a", "b", "colour"]
    expected = covey.GradientBoostingClassifier(
        categorical_method="split", monotonic_cst={"a": -1}, random_state=0
    ).fit(X, rows["big"])
    model = covey.load("rows.covey")
    np.testing.assert_array_equal(model.predict_proba(X), expected.predict_proba(X))
    assert json.loads(out)["rounds"] == expected.n_iter_
    assert "one booster of" in call("info rows.covey")[1]
    assert "loss='absolute_error'" in call(f"{fit} --target y --loss absolute_error")[2]


@pytest.mark.parametrize(
    "option", ["--parts 2", "--group id", "--effort fast", "--miss-cost 2", "--positive no"]
)
def test_what_one_booster_cannot_do_is_refused(call, rows, option):
    status, _, err = call(f"fit rows --target big --exact --scheduler tcp://127.0.0.1:1 {option}")
    assert status == 2
    assert f"{option.split()[0]} cannot act with --exact" in err


def test_an_exact_fit_needs_a_cluster(call, rows):
    assert "--exact is for a fit on a cluster" in call("fit whole.parquet --target y --exact")[2]
