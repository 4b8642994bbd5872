import json
import re
from pathlib import Path

import polars as pl

import covey
from covey.model import operations

PAGE = (Path(__file__).parents[2] / "docs" / "json-export.md").read_text("utf-8")


def test_the_documented_example_is_a_real_dump(engines):
    X = pl.DataFrame({"age": [20, 30, 50, 50], "city": ["Lyon", "Nice", "Lyon", "Nice"]})
    model = covey.DecisionTreeRegressor().fit(X, [1, 1, 7, 9])
    shown = json.loads(re.search(r"```json\n(.*?)```", PAGE, re.DOTALL)[1])
    found = json.loads(engines.exported(model, "json").read_text("utf-8"))
    assert found == shown | {"covey_version": covey.__version__}


def test_every_operation_is_documented():
    names = {kind.__name__ for kind in operations.Operation.__subclasses__()} & vars(
        operations
    ).keys()
    assert [name for name in names if f"`{name}`" not in PAGE] == []
