"""covey report."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import covey
from covey.store.model_file import write_model
from tests.cli import test_commands

cli = test_commands.cli
pytestmark = pytest.mark.filterwarnings("ignore::covey.DataWarning")
x, noise = np.random.default_rng(0).normal(size=(2, 120))
TABLE = pl.DataFrame({"x": x, "shop": np.arange(120) % 20, "day": np.arange(120), "y": x + noise})


def saved(y, notes=None, **roles):
    kind = covey.RandomForestRegressor if y.dtype.is_float() else covey.RandomForestClassifier
    model = kind(n_estimators=3, random_state=0).fit(TABLE[["x"]][: len(y)], y, **roles)
    write_model(model, "m.covey", {"target": "y", **(notes or {})})
    return covey.load("m.covey")


@pytest.fixture
def composed(monkeypatch):
    """Keep the evidence, and draw nothing."""
    calls = []
    monkeypatch.setattr("covey.report.writer._compose", lambda *given: calls.append(given) or "")
    return calls


@pytest.mark.long
def test_the_page_is_the_library_s(cli):
    model = saved(TABLE["y"][:60])
    TABLE[60:].write_csv("new.csv")
    assert cli("report", "m.covey", "new.csv", "-o", "page.html").status == 0
    covey.write_report(model, TABLE[60:].drop("y"), TABLE["y"][60:], "own.html")
    page, own = (Path(name).read_text("utf-8") for name in ("page.html", "own.html"))
    assert page.rpartition("How to repeat")[0] == own.rpartition("How to repeat")[0] != ""
    assert "covey report m.covey new.csv" in page


@pytest.mark.parametrize("y", [x > 0, np.where(x > 0, "yes", "no"), (x > 0) + 1])
def test_new_rows_are_judged_by_the_model_itself(cli, composed, y):
    table = TABLE.with_columns(y=y)
    model = saved(table["y"][:60])
    table[60:].write_csv("new.csv")
    assert cli("report", "m.covey", "new.csv", "-o", "page.html").status == 0
    [(evidence, _, target, _)] = composed
    assert (evidence.basis, target) == ("new", "y")
    assert evidence.table.labels.tolist() == y[60:].tolist()
    np.testing.assert_allclose(evidence.predictions, model.predict_proba(table[60:]))


def test_the_training_table_is_recognised_with_the_roles_of_the_fit(cli, composed):
    saved(TABLE["y"], {"group": "shop"}, groups=TABLE["shop"])
    TABLE.write_csv("a.csv")
    command = ("report", "m.covey", "a.csv", "-o", "page.html")
    assert "grouped by 'shop', as in the fit" in cli(*command).err
    [(evidence, _, _, origin)] = composed
    assert evidence.basis == "refitted"
    assert origin.left_out["shop"] == "Given as --group"
    assert "Pass the same --group here" in cli(*command, "--no-group").err


def test_the_time_of_the_fit_is_followed(cli, composed):
    saved(TABLE["y"][:60], {"time": "day"})
    TABLE[60:].write_csv("new.csv")
    for options in ([], ["--no-time"]):
        assert cli("report", "m.covey", "new.csv", "-o", "page.html", *options).status == 0
    assert composed[0][1].tolist() == list(range(60, 120))
    assert composed[1][1] is None


@pytest.mark.parametrize("output", ["m.covey", "a.csv"])
def test_the_page_replaces_no_input(cli, output):
    saved(TABLE["y"])
    TABLE.write_csv("a.csv")
    assert "would replace" in cli("report", "m.covey", "a.csv", "-o", output).err
