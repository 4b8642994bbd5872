"""Classes that only a fit in Python can have."""

import datetime as dt
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

import covey
from tests.cli import test_commands

cli = test_commands.cli

LABELS = {
    "intervals": (pd.cut([1, 7], [0, 5, 10]), ["(0, 5]", "(5, 10]"]),
    "periods": (pd.period_range("2024-01", periods=2, freq="M"), ["2024-01", "2024-02"]),
    "dates": ([dt.date(2024, 5, 1), dt.date(2024, 5, 2)], ["2024-05-01", "2024-05-02"]),
    "nanoseconds": (
        np.array(["2024-05-01", "2024-05-02"], "M8[ns]"),
        ["2024-05-01 00:00:00.000000000", "2024-05-02 00:00:00.000000000"],
    ),
    "durations": ([dt.timedelta(hours=1), dt.timedelta(hours=26)], ["01:00:00", "26:00:00"]),
    "decimals": ([Decimal("1.50"), Decimal("2.00")], ["1.50", "2.00"]),
    "uuids": (
        [uuid.UUID(int=1), uuid.UUID(int=2)],
        [f"00000000-0000-0000-0000-00000000000{digit}" for digit in "12"],
    ),
}


@pytest.mark.parametrize(("labels", "texts"), LABELS.values(), ids=LABELS)
def test_every_command_spells_a_label_alike(cli, labels, texts):
    X = pl.DataFrame({"x": range(40)})
    covey.save(covey.DecisionTreeClassifier().fit(X, pd.Series(labels).repeat(20)), "model")
    first, second = texts
    new = pl.DataFrame({"x": [-1, -2, 50, 60], "y": [first, first, first, second]})
    new.write_csv("new.csv")

    assert f"'{first}', '{second}'" in cli("info", "model").out
    rows = cli("predict", "model", "new.csv").rows
    assert [row[f"probability_{second}"] for row in rows] == ["0.0", "0.0", "1.0", "1.0"]
    scored = cli("evaluate", "model", "new.csv", "--metric", "accuracy", "--json").json
    assert scored["estimate"] == 0.75
