import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils.class_weight import compute_sample_weight

from covey.data.training import prepare

X = np.arange(8.0).reshape(4, 2)


@pytest.mark.parametrize("hold", [list, np.array, pd.Series, pl.Series, pa.array, pd.Categorical])
@pytest.mark.parametrize(
    "labels",
    [
        ["yes", "no", "yes", "maybe"],
        [2, -1, 2, 1],
        [True, False, True, True],
        [3.0, 1.0, 3.0, 1e9],
        [2**53 + 1, 2**53, 0, 0],
    ],
)
def test_labels_come_back_as_given(hold, labels):
    data = prepare(X, hold(labels), classify=True)
    assert repr(data.classes.tolist()) == repr(sorted(set(labels)))
    assert data.labels.tolist() == labels
    assert data.y.dtype == np.int32


def test_rows_of_weight_zero_leave_no_trace():
    frame = pd.DataFrame({"a": ["u", "junk", "v", None], "b": [1, "junk", 2, None]})
    y = pl.Series([7, 9, 8, None])
    data = prepare(frame, y, [3, 0, 1, 0], ["g", None, "f", "e"], [5, 0, 4, None], classify=True)
    clean = prepare(pd.DataFrame({"a": ["u", "v"], "b": [1, 2]}), [7, 8], classify=True)
    assert data.features.schema == clean.features.schema
    assert repr(data.classes) == repr(clean.classes)
    assert_allclose(data.weights, [1.5, 0.5])
    assert [a.tolist() for a in (data.kept, data.groups, data.time)] == [[0, 2], [1, 0], [1, 0]]


@pytest.mark.parametrize("scale", [1e-300, 1e-9, 100, 4e307])
def test_weights_are_relative(scale):
    assert prepare(X, range(4), np.full(4, scale)).weights is None
    assert_allclose(prepare(X, range(4), np.array([1, 1, 2, 4]) * scale).weights, [0.5, 0.5, 1, 2])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": [1, np.nan, np.inf, 2]}, "y is missing .* in 2 of 4 rows"),
        ({"y": np.ma.array([1, 2, 3, 4], mask=[1, 0, 0, 0])}, "in 1 of 4 rows"),
        ({"y": ["a", np.nan, "b", "b"], "classify": True}, "in 1 of 4 rows"),
        ({"y": pd.Series([True, None] * 2, dtype="boolean"), "classify": True}, "in 2 of 4 rows"),
        ({"y": ["a", 1, "b", 2], "classify": True}, "y mixes int and str"),
        ({"y": [0.5, 1, 2, 3], "classify": True}, "use a regressor"),
        ({"y": list("abcd")}, "numbers are needed, but it holds 'a'"),
        ({"y": [0, 0, 0, 1e160]}, "y spans 1e.160.*rescale"),
        ({"y": [0, 0, 0, 1e-200]}, "rescale"),
        ({"y": X}, "1d array"),
        ({"y": [1, 2]}, "y has 2 for 4 rows"),
        ({"sample_weight": [1, -1, 1, 1]}, "negative in 1 of 4 rows"),
        ({"sample_weight": [0] * 4}, "All 4 sample weights are zero"),
        ({"groups": ["a", None, "a", "b"]}, "groups is missing"),
        ({"time": ["3/4/2025"] * 4}, "Cannot use time"),
        ({"classify": True, "class_weight": {"1": 2}}, "names '1', but the classes are 0, 1"),
        ({"classify": True, "class_weight": {1: -2}}, "0 or more"),
    ],
)
def test_bad_input_is_explained(arguments, message):
    with pytest.raises(ValueError, match=message):
        prepare(X, **{"y": range(4)} | arguments)


@pytest.mark.parametrize("hold", [np.array, pd.DataFrame, pl.DataFrame])
def test_several_outputs(hold):
    assert_array_equal(prepare(X, hold(X), multi_output=True).y, X)


def test_times_may_be_iso_text():
    time = ["2025-01-02", "2024-12-31T23:00", "2025-01-02T00:00", "2025-02"]
    assert prepare(X, range(4), time=time).time.tolist() == [1, 0, 1, 2]


@pytest.mark.parametrize("class_weight", ["balanced", {1: 20}])
def test_class_weights_match_scikit_learn(class_weight):
    y = [1, 2, 2, 2]
    expected = compute_sample_weight(class_weight, y)
    data = prepare(X, y, classify=True, class_weight=class_weight)
    assert_allclose(data.weights, expected / expected.mean())


def test_a_class_of_weight_zero_loses_its_rows_but_stays_a_class():
    data = prepare(X, list("abbc"), [1, 0, 1, 1], classify=True, class_weight={"a": 0})
    assert (data.kept.tolist(), data.classes.tolist()) == ([2, 3], ["a", "b", "c"])
    assert_array_equal(data.X, X[2:])


def test_parts_share_the_schema_and_classes():
    frame = pd.DataFrame({"a": list("uvvw")})
    data = prepare(frame, list("pqrr"), [1, 1, 1, 3], [5, 6, 7, 7], classify=True).encoded()
    part = prepare(data.take(np.array([3, 0])), None, classify=True)
    assert part.features.schema is data.features.schema
    assert (part.y.tolist(), part.groups.tolist()) == ([2, 0], [1, 0])
    assert_allclose(part.weights, [1.5, 0.5])


def test_pandas_input_never_loads_polars():
    code = (
        "import sys, pandas as pd; from covey.data.training import prepare;"
        "frame = pd.DataFrame({'a': ['u', 'v'], 'b': [1, None]});"
        "from covey.data.encode import encode_features;"
        "schema = prepare(frame, frame.a, classify=True).features.schema;"
        "encode_features(schema, frame[['b', 'a']]);"
        "sys.exit('polars' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_columns_name_in_place_of_its_values_is_explained():
    with pytest.raises(ValueError, match=r"groups .* table\['shop'\], and not its name"):
        prepare(X, range(4), groups="shop")
