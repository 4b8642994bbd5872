import importlib.util
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge

import covey
from tests.exporting.engines import onnx_session, run_onnx

FIXTURES = Path(__file__).parents[1] / "store" / "fixtures" / "version_2"
X = pl.DataFrame({"x": np.arange(40.0)})
Y = np.sin(np.arange(40))


def tree(X=X):
    return covey.DecisionTreeRegressor().fit(X, Y)


def refusal(model, path, **options):
    """Return the message, having checked that an older file is as it was, and alone."""
    path.write_text("old")
    with pytest.raises(ValueError) as caught:  # noqa: PT011
        covey.export(model, path, **options)
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]
    return str(caught.value)


@pytest.mark.parametrize("name", ["m.onnx", "m.sql", "m.json"])
def test_another_librarys_member_is_refused_by_name(tmp_path, name):
    model = covey.VotingRegressor([("tree", tree()), ("line", Ridge())]).fit(X, Y)
    message = refusal(model, tmp_path / name)
    assert "Ridge (in 'line')" in message
    assert "covey.distill" in message


def test_a_member_of_no_weight_is_no_obstacle(engines):
    model = covey.VotingRegressor([("tree", tree()), ("line", Ridge())], weights=[1, 0])
    engines.assert_agree(model.fit(X, Y), X)


def test_a_subclass_that_predicts_in_its_own_way_is_refused(tmp_path):
    class Doubled(covey.DecisionTreeRegressor):
        def predict(self, X):
            return 2 * super().predict(X)

    assert "Doubled" in refusal(Doubled().fit(X, Y), tmp_path / "m.onnx")


@pytest.mark.parametrize(
    ("saved", "name", "phrases"),
    [
        ("heads", "m.sql", ["a kernel (in 'kernel')", "a neural network (in 'network')"]),
        ("derived", "m.sql", ["nearest neighbours (in 'derived')", "text in column 'note'"]),
        ("derived", "m.onnx", ["text in column 'note' (in 'derived')", "text_features=None"]),
    ],
)
def test_what_a_format_lacks_is_refused_by_name(tmp_path, saved, name, phrases):
    message = refusal(covey.load(FIXTURES / f"AutoRegressor_{saved}.covey"), tmp_path / name)
    assert [phrase for phrase in phrases if phrase not in message] == []
    # Distilling is no remedy for text, which is all that ONNX lacks.
    assert ("covey.distill" in message) == (name == "m.sql")
    assert ("reads no words" in message) == ("--drop COLUMN" in message) == (saved == "derived")


@pytest.mark.parametrize(
    ("name", "options", "phrase"),
    [
        ("m.pmml", {}, "must end in .onnx, .sql or .json"),
        ("m.sql", {"dialect": "mysql"}, "'duckdb', 'postgres' or 'sqlite', not 'mysql'"),
        ("m.sql", {"table": "a..b"}, "table must be a name"),
        ("m.sql", {"table": None}, "table must be a name"),
        ("m.onnx", {"dialect": "sqlite"}, "are for SQL"),
        ("m.json", {"confidence_level": 90}, "confidence_level"),
        ("m.json", {"confidence_level": 0.8}, "has no intervals"),
    ],
)
def test_bad_arguments_are_named(tmp_path, name, options, phrase):
    assert phrase in refusal(tree(), tmp_path / name, **options)


@pytest.mark.parametrize(
    ("names", "name", "phrase"),
    [
        (["age", "Age"], "m.sql", "takes the columns 'age', 'Age' for one"),
        (["a\0b"], "m.sql", "NUL"),
        ([""], "m.sql", "needs a name"),
        ([""], "m.onnx", "needs a name"),
    ],
)
def test_names_that_a_format_cannot_hold_are_refused(tmp_path, names, name, phrase):
    model = tree(pl.DataFrame(dict.fromkeys(names, Y)))
    assert phrase in refusal(model, tmp_path / name)


def test_only_coveys_fitted_estimators_are_exported(tmp_path):
    assert "Ridge is not one of" in refusal(Ridge().fit(X, Y), tmp_path / "m.json")
    with pytest.raises(NotFittedError):
        covey.export(covey.AutoRegressor(), tmp_path / "m.json")


@pytest.mark.parametrize("extra", ["onnx", "sql"])
def test_a_missing_extra_is_named(tmp_path, monkeypatch, extra):
    model = tree()
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(ImportError, match=rf"pip install '.\[{extra}\]'"):
        covey.export(model, tmp_path / f"m.{extra}")


@pytest.mark.filterwarnings("ignore::covey.DataWarning")
@pytest.mark.parametrize("level", [0.5, 0.999])
def test_the_interval_has_the_given_level_even_if_that_makes_it_endless(engines, level):
    model = covey.RandomForestRegressor(n_estimators=30, oob_score=True).fit(X, Y)
    expected = model.predict_interval(X, level)
    assert np.isinf(expected).all() == (level == 0.999)
    found = run_onnx(onnx_session(engines.exported(model, "onnx", confidence_level=level)), X)
    np.testing.assert_allclose(np.c_[found["lower"], found["upper"]], expected)
    for dialect in ("duckdb", "sqlite", "postgres"):
        _, rows = engines.run_sql(dialect, engines.query(model, dialect, confidence_level=level), X)
        np.testing.assert_allclose(np.array(rows)[:, -2:], expected)
