import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import covey
from covey.data.encode import infer_features

pytestmark = pytest.mark.filterwarnings("error")

NUMBERS = np.random.default_rng(0).normal(size=40)
DAYS = pd.date_range("2024-01-01", periods=40, freq="25h", tz="Europe/Paris")
DECIMALS = [f"{x:.4f}" for x in NUMBERS]


@pytest.mark.parametrize(
    ("texts", "what"),
    [
        (DECIMALS, "numbers"),
        ([*NUMBERS, "n/a", "?", None], "numbers"),
        ([f" {x:.2f} ".replace(".", ",") for x in NUMBERS], "numbers"),
        ([f"${abs(x) * 1e4:,.2f}" for x in NUMBERS], "numbers"),
        ([f"{x:.1%}" for x in NUMBERS], "numbers"),
        (DAYS.strftime("%Y-%m-%d"), "dates"),
        ([day.isoformat() for day in DAYS], "dates"),
        (DAYS.strftime("%d/%m/%Y %H:%M"), "dates"),
        (DAYS.strftime("%B %d, %Y"), "dates"),
    ],
)
def test_a_warning_says_what_text_looks_like(texts, what):
    with pytest.warns(covey.DataWarning, match=f"'a' holds text that looks like {what}"):
        features = infer_features(pd.DataFrame({"a": texts}))
    assert features.schema.column(0).kind == "category"


@pytest.mark.parametrize("table", [pl.DataFrame, pa.table, lambda one: np.c_[one["a"]]])
def test_every_container_is_warned_of(table):
    with pytest.warns(covey.DataWarning, match="looks like numbers"):
        covey.DecisionTreeRegressor().fit(table({"a": DECIMALS}), NUMBERS)


def test_codes_and_declared_categories_are_not():
    codes = {
        "zip": [f"{1000 + n:05}" for n in range(40)],
        "host": [f"192.168.100.{200 + n}" for n in range(40)],
        "grade": ["1", "2", "3", "4"] * 10,
        "declared": pd.Categorical(DECIMALS),
    }
    infer_features(pd.DataFrame(codes))
    infer_features(pd.DataFrame({"a": DECIMALS}), ["a"])


@pytest.mark.parametrize(
    ("form", "what"),
    [
        ("({}.50)", "numbers"),
        ("{}.5kg", "numbers"),
        ("Jan 20{}", "dates"),
        ("03/20{}", "dates"),
        ("20{}Q1", "dates"),
        ("1:{}:00", "durations"),
    ],
)
def test_what_a_file_would_type_is_warned_of_in_a_frame(form, what):
    table = pd.DataFrame({"a": [form.format(n) for n in range(10, 30)]})
    with pytest.warns(covey.DataWarning, match=f"looks like {what}"):
        covey.DecisionTreeRegressor().fit(table, range(20))


def test_the_warning_points_at_the_users_line():
    table = pd.DataFrame({"a": [f"{n}.5" for n in range(20)]})
    with pytest.warns(covey.DataWarning, match="looks like") as caught:
        covey.DecisionTreeRegressor().fit(table, range(20))
    assert caught[0].filename == __file__
