"""The engines agree on Auto's members. The saved models hold every kind of them."""

from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl
import pytest

import covey
from covey.auto.learners.derived import Derived
from covey.auto.learners.ridge import Ridge
from covey.features.arithmetic import learn_arithmetic
from covey.features.group_offsets import learn_group_offsets
from covey.features.key_means import learn_key_means
from covey.features.neighbours import learn_neighbours
from covey.features.rotation import learn_rotation
from tests import sweeps
from tests.exporting.engines import DIALECTS, ENGINES
from tests.exporting.tables import hard_rows, mixed_table, target
from tests.store.models import rich_table

pytestmark = pytest.mark.filterwarnings("ignore::covey.DataWarning")

FIXTURES = Path(__file__).parents[1] / "store" / "fixtures"
NO_SQL = [engine for engine in ENGINES if engine not in DIALECTS]
FAMILIES = (
    partial(learn_key_means, n_pairs=3, n_triples=1, of_numbers=True),
    partial(learn_group_offsets, most=2),
    partial(learn_arithmetic, n_pairs=4, n_triples=2),
    learn_rotation,
)


def with_members(model, **members):
    X, y = rich_table(250, seed=0)
    X = X.drop("note", "day")
    with patch("covey.auto.base.recipe", return_value=members):
        return model.set_params(cv=2, random_state=0).fit(X, y.clip(0)), X


@pytest.mark.parametrize(
    ("name", "formats"),
    [
        ("version_1/AutoClassifier_heads", NO_SQL),
        ("version_2/AutoRegressor_heads", NO_SQL),
        ("version_2/AutoClassifier_guided", ENGINES),
        ("version_2/AutoRegressor_derived", ["dump"]),
        ("version_2/AutoClassifier_threshold", NO_SQL),
        sweeps.long("version_1/AutoRegressor", ENGINES),
        sweeps.long("version_2/AutoClassifier_heads", NO_SQL),
        sweeps.long("version_2/AutoRegressor_residual", ENGINES),
        sweeps.long("version_2/AutoRegressor_quantile", NO_SQL),
        sweeps.long("version_2/AutoRegressor_rates", NO_SQL),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_engines_agree_on_saved_models(engines, name, formats):
    path = FIXTURES / f"{name}.covey"
    model = covey.load(path)
    X = pl.read_parquet(path.with_name("rows.parquet")).select(model.feature_names_in_)
    kept = [model.offset_column, model.get_params().get("exposure_column")]
    engines.assert_agree(model, hard_rows(model, X, most_edges=10, keep=kept), formats)


@pytest.mark.parametrize(
    ("families", "formats"),
    [(FAMILIES, ENGINES), ((learn_neighbours,), NO_SQL)],
    ids=["keys and arithmetic", "neighbours"],
)
def test_engines_agree_on_derived_columns(engines, families, formats):
    model, X = with_members(covey.AutoRegressor(), derived=Derived(Ridge(2), families))
    assert len(model.members_["derived"][0].steps) >= len(families)
    engines.assert_agree(model, hard_rows(model, X, most_edges=10), formats)


def test_engines_agree_on_intervals_that_grow_with_an_exposure(engines):
    model = covey.AutoRegressor(loss="tweedie", exposure_column="east", target_bounds=(0, 40))
    model, X = with_members(model, splines=Ridge(2, 1.5))
    X = hard_rows(model, X, most_edges=10, keep=["east"])
    X = X.with_columns(east=np.append(0, np.geomspace(1e-3, 100, len(X) - 1)))
    assert model.calibration_.growth > 0
    assert model.predict(X).max() == 40
    engines.assert_agree(model, X)


def test_the_student_of_a_model_that_reads_text_takes_the_raw_rows_in_every_format(engines):
    teacher = covey.load(FIXTURES / "version_2" / "AutoRegressor_derived.covey")
    X = rich_table(40, seed=0)[0].select(teacher.feature_names_in_)
    student = covey.distill(teacher, X, n_estimators=5, n_synthetic=100, random_state=0)
    assert student.fidelity_.unread == ("note",)
    engines.assert_agree(student, X)


@pytest.mark.long
@pytest.mark.parametrize("task", ["number", "two", "three"])
def test_engines_agree_on_default_auto(engines, task):
    X, signal = mixed_table()
    auto = covey.AutoRegressor if task == "number" else covey.AutoClassifier
    model = auto(random_state=0).fit(X, target(signal, task))
    engines.assert_agree(model, hard_rows(model, X, most_edges=20), NO_SQL)
