import json

import numpy as np
import onnx
import polars as pl
import pytest

import covey
from tests.exporting.engines import onnx_session, run_onnx
from tests.exporting.tables import mixed_table, target

pytestmark = pytest.mark.filterwarnings("ignore::covey.DataWarning")


def signature(arguments):
    return {one.name: (one.type.removeprefix("tensor")[1:-1], one.shape) for one in arguments}


def test_there_is_an_input_for_each_column_and_only_standard_operators(engines, capfd):
    X, signal = mixed_table()
    model = covey.RandomForestClassifier(n_estimators=3).fit(X, target(signal, "three"))
    path = engines.exported(model, "onnx")
    onnx.checker.check_model(path, full_check=True)
    assert {node.domain for node in onnx.load(path).graph.node} == {"", "ai.onnx.ml"}
    session = onnx_session(path)
    types = dict.fromkeys(X.columns, "double") | {"city": "string", "plan": "string"}
    types |= dict.fromkeys(["serial", "moment", "day"], "int64")
    assert signature(session.get_inputs()) == {name: (types[name], ["rows", 1]) for name in types}
    assert signature(session.get_outputs()) == {
        "prediction": ("int64", ["rows"]),
        "probabilities": ("double", ["rows", 3]),
    }
    assert json.loads(session.get_modelmeta().custom_metadata_map["classes"]) == [-1, 7, 30]
    assert run_onnx(session, X[:1])["probabilities"].shape == (1, 3)
    assert not capfd.readouterr().err


def test_a_column_with_an_outputs_name_makes_room(engines):
    X = pl.DataFrame({"prediction": [1.0, 2.0], "_0": [0.0, 0.0]})
    model = covey.DecisionTreeRegressor().fit(X, [5, 6])
    with pytest.warns(covey.DataWarning, match="became input_prediction"):
        session = onnx_session(engines.exported(model, "onnx"))
    assert list(signature(session.get_inputs())) == ["input_prediction", "_0"]
    assert run_onnx(session, X)["prediction"].tolist() == [5, 6]


def test_splits_on_many_categories_load_and_agree(engines):
    rng = np.random.default_rng(0)
    X = pl.DataFrame(rng.integers(200, size=(3000, 2)).astype(str))
    model = covey.DecisionTreeRegressor(max_depth=10).fit(X, rng.normal(size=3000))
    engines.assert_agree(model, X[:200], ["onnx"])
