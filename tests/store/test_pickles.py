"""What users pickled with earlier releases still opens, and gives the same answers."""

import gzip
import json
import pickle
import pkgutil
from pathlib import Path

import polars as pl
import pytest

import covey
from tests.store.models import ESTIMATORS, answers, assert_same_answers

FIXTURES = Path(__file__).parent / "fixtures"


def pickles(pattern):
    paths = sorted(FIXTURES.glob(f"pickles_*/{pattern}.pickle.gz"))
    return pytest.mark.parametrize(
        "path", paths, ids=lambda path: f"{path.parent.name}/{path.name}"
    )


def opened(path):
    """Return a pickle's value, and what was recorded of it."""
    recorded = path.with_name(path.name.replace(".pickle.gz", ".json"))
    return pickle.loads(gzip.decompress(path.read_bytes())), json.loads(recorded.read_text())


@pickles("model_*")
def test_a_pickled_model_gives_its_answers_and_can_be_stored_again(path, tmp_path):
    model, recorded = opened(path)
    rows = pl.read_parquet(FIXTURES / "version_2" / "rows.parquet")
    covey.save(model, tmp_path / "model")
    for same in (model, pickle.loads(pickle.dumps(model)), covey.load(tmp_path / "model")):
        assert_same_answers(answers(same, rows), recorded)
    assert type(model).__name__ in model._repr_html_()


@pickles("result_*")
def test_a_pickled_result_prints_as_it_did(path):
    result, recorded = opened(path)
    assert repr(result) == recorded


@pickles("public_names")
def test_a_pickled_function_or_class_is_the_present_one(path):
    found, names = opened(path)
    assert found == {name: pkgutil.resolve_name(name) for name in names}


def test_every_estimator_and_result_was_pickled():
    results = (Path(__file__).parents[2] / "docs/api/results.md").read_text(encoding="utf-8")
    names = [line.rpartition(".")[2] for line in results.splitlines() if line.startswith(":::")]
    wanted = {f"model_{name}" for name in ESTIMATORS} | {f"result_{name}" for name in names}
    assert wanted <= {path.stem for path in FIXTURES.glob("pickles_*/*.json")}
