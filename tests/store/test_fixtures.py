import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import covey
from covey.store.archive import FORMAT_VERSION
from covey.store.kinds import BY_NAME
from tests.store.models import ESTIMATORS, answers

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("*/*.covey")), ids=lambda path: path.stem)
def test_files_of_every_version_still_give_their_answers(path):
    found = answers(covey.load(path), pl.read_parquet(path.with_name("rows.parquet")))
    for method, recorded in json.loads(path.with_suffix(".json").read_text()).items():
        if found[method].dtype.kind == "f":
            np.testing.assert_allclose(found[method], recorded, rtol=1e-9, atol=1e-12)
        else:
            assert found[method].tolist() == recorded


def test_every_estimator_has_a_fixture():
    saved = {path.stem for path in FIXTURES.glob(f"version_{FORMAT_VERSION}/*.covey")}
    assert saved == set(ESTIMATORS), "Run: python tests/store/write_fixtures.py"


def test_every_kind_is_documented():
    text = (Path(__file__).parents[2] / "docs" / "model-format.md").read_text(encoding="utf-8")
    names = {name.removesuffix("Classifier").removesuffix("Regressor") for name in BY_NAME}
    assert not [name for name in names if f"`{name}" not in text]
