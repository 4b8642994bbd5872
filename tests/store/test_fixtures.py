import json
import platform
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.base import is_classifier

import covey
from covey.model.record import FitRecord
from covey.store import auto_models, derived_columns
from covey.store.archive import FORMAT_VERSION, read_archive
from covey.store.kinds import all_kinds
from tests.store import outsider
from tests.store.models import ESTIMATORS, QUANTILES, VARIANTS, answers, assert_same_answers, table

FIXTURES = Path(__file__).parent / "fixtures"
EACH_FILE = pytest.mark.parametrize(
    "path", sorted(FIXTURES.glob("*/*.covey")), ids=lambda path: f"{path.parent.name}/{path.stem}"
)


@EACH_FILE
def test_files_of_every_version_still_give_their_answers(path):
    model = covey.load(path)
    found = answers(model, pl.read_parquet(path.with_name("rows.parquet")))
    # A text's scores are single precision, and on ARM SciPy fuses their products and sums.
    is_fused = FitRecord.of(model).text_columns and platform.machine() in ("aarch64", "arm64")
    recorded = json.loads(path.with_suffix(".json").read_text())
    assert_same_answers(found, recorded, rtol=1e-6 if is_fused else 1e-9)


def assert_outsider_agrees(path, rows, expected):
    model, rows = outsider.read(path), rows.to_dicts()
    assert_close = partial(np.testing.assert_allclose, rtol=1e-5)  # some members are float32
    found = np.array([outsider.outputs(model, row) for row in rows])
    if model.classes is None:
        assert_close(found[:, 0], expected["predict"])
    else:
        np.testing.assert_array_equal(
            [outsider.label(model, one) for one in found], expected["predict"]
        )
        assert_close(found, expected.get("predict_proba", found))
    asked = {"predict_interval": outsider.interval, "predict_set": outsider.prediction_set}
    for method in asked.keys() & expected.keys():
        assert_close([asked[method](model, r, 0.9) for r in rows], expected[method])
    if "predict_quantiles" in expected:
        found = [outsider.quantiles(model, row, QUANTILES) for row in rows]
        assert_close(found, expected["predict_quantiles"])


@EACH_FILE
def test_the_documented_format_gives_the_recorded_answers(path):
    recorded = json.loads(path.with_suffix(".json").read_text())
    assert_outsider_agrees(path, pl.read_parquet(path.with_name("rows.parquet")), recorded)


@pytest.mark.parametrize(
    "model",
    [
        covey.GradientBoostingClassifier(n_estimators=5, categorical_method="target"),
        covey.GradientBoostingRegressor(n_estimators=5, loss="poisson", grow_policy="symmetric"),
        covey.BaggingRegressor(n_estimators=20, max_features=4, oob_score=True),
    ],
    ids=["target statistics", "log link", "drawn columns and uneven noise"],
)
def test_the_documented_format_covers_what_the_fixtures_lack(model, tmp_path):
    X, y = table(300, seed=0)
    X = X.with_columns(shop=pl.Series(np.round(y * 4).astype(str)))
    model.set_params(random_state=0).fit(
        X, y.clip(0, 2).round() if is_classifier(model) else np.exp(y)
    )
    covey.save(model, tmp_path / "model")
    assert_outsider_agrees(tmp_path / "model", X[:10], answers(model, X[:10]))


def test_the_documented_generator_gives_a_bags_draws():
    def mix(seed, index):
        z = (seed + (index + 1) * 0x9E3779B97F4A7C15) % 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        return z ^ z >> 31

    path, member = FIXTURES / "version_1" / "RandomForestRegressor.covey", 3
    draws, rows = outsider.read(path).draws, []
    stream = mix(mix(draws.seed ^ 0x636F766579, member), 0)
    for draw in range(draws.n_draws):
        if draw % 4 == 0:
            word = mix(stream, draw // 4)
        row, word = divmod(word * draws.n_units, 2**64)
        rows.append(row)
    assert covey.load(path).estimators_samples_[member].tolist() == sorted(rows)


def test_every_estimator_has_a_fixture():
    saved = {path.stem for path in FIXTURES.glob(f"version_{FORMAT_VERSION}/*.covey")}
    assert saved == {*ESTIMATORS, *VARIANTS}, "Run: python tests/store/write_fixtures.py"


def test_the_fixtures_hold_every_kind_of_auto_member():
    kinds = set()
    for path in FIXTURES.glob("*/Auto*.covey"):
        kinds |= {one["kind"] for one in read_archive(path)[0]["objects"]}
    assert kinds >= {kind.name for kind in auto_models.KINDS + derived_columns.KINDS}


def test_every_kind_is_documented():
    text = (Path(__file__).parents[2] / "docs" / "model-format.md").read_text(encoding="utf-8")
    names = {k.name.removesuffix("Classifier").removesuffix("Regressor") for k in all_kinds()}
    assert not [name for name in names if f"`{name}" not in text]
