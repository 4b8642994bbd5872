"""One row, as JSON brings it, gets the very answer that it gets in a batch."""

import json
import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import covey
from covey.model.leaves import Smooth, Trees
from covey.model.shortcut import FEW_ROWS
from tests import sweeps
from tests.store.models import answers, members_of, rich_table

FIXTURES = Path(__file__).parents[1] / "store" / "fixtures"
NEWEST = max(FIXTURES.glob("version_*"))
N_ROWS = FEW_ROWS + 4

pytestmark = pytest.mark.filterwarnings("ignore::covey.DataWarning")


def as_json(X):
    if isinstance(X, pl.DataFrame):
        return json.loads(X.write_json())
    return json.loads(X.to_json(orient="records", date_format="iso"))


def assert_same_bits(model, X):
    batch = answers(model, X)
    rows = as_json(X)
    parts = [answers(model, row) for row in rows[:-5]] + [answers(model, rows[-5:])]
    as_list = answers(model, rows)
    for method, expected in batch.items():
        for found in (np.concatenate([part[method] for part in parts]), as_list[method]):
            assert_array_equal(found, expected, strict=True, err_msg=method)


def forbid_batches(monkeypatch):
    for leaf in (Trees, Smooth):
        monkeypatch.setattr(leaf, "outputs", lambda *_: pytest.fail("A batch was run."))


@pytest.mark.parametrize(
    "path",
    [
        path if path.parent == NEWEST or "Auto" in path.stem else sweeps.long(path)
        for path in sorted(FIXTURES.glob("*/*.covey"))
    ],
    ids=lambda path: f"{path.parent.name}/{path.stem}",
)
def test_every_stored_model(path, monkeypatch):
    model = covey.load(path)
    X = rich_table(N_ROWS, seed=3)[0]
    assert_same_bits(model, X)
    forbid_batches(monkeypatch)
    model.predict(as_json(X)[0])


def table(n_rows, seed):
    """Return a column of every kind, with gaps, and a target that depends on them all."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 3)).round(3), columns=["a", "b", "c"])
    X["count"] = rng.integers(1, 40, n_rows)
    X["flag"] = rng.random(n_rows) < 0.4
    X["shop"] = rng.choice([*"abcdefghijk", None], n_rows)
    X["code"] = pd.Categorical(rng.choice([10, 20, 30], n_rows))
    X["wait"] = pd.to_timedelta(rng.integers(0, 10**8, n_rows), "ms")
    hours = pd.to_timedelta(rng.integers(0, 9000, n_rows), "h")
    X["when"] = (pd.Timestamp("2024-01-01", tz="Europe/Paris") + hours).where(X["c"] < 1.5)
    y = X["a"] * X["b"] + np.sin(2 * X["c"]) + (X["shop"] < "e") + (X["when"].dt.hour > 12)
    y += X["count"] / 20 + X["flag"] + (X["code"] == 20) + X["wait"].dt.total_seconds() / 1e5
    X["a"] = X["a"].mask(rng.random(n_rows) < 0.1)
    return X, y.to_numpy()


X, Y = table(400, seed=0)
NEW = table(N_ROWS, seed=1)[0]
TEN_CLASSES = pd.qcut(Y, 10, labels=False)


def booster(**parameters):
    return covey.GradientBoostingRegressor(n_estimators=15, **parameters)


def two_classifiers():
    trees = covey.GradientBoostingClassifier(n_estimators=3)
    return [("trees", trees), ("forest", covey.ExtraTreesClassifier(4))]


CASES = {
    "target statistics": (booster(categorical_method="target"), Y),
    "symmetric trees": (booster(grow_policy="symmetric"), Y),
    "large trees": (booster(max_leaf_nodes=150, min_samples_leaf=1), Y),
    "quantiles": (booster(loss="quantile", quantile=[0.9, 0.1, 0.5]), Y),
    "an exposure": (booster(loss="gamma", exposure_column="count"), np.exp(Y / 3)),
    "ten classes": (covey.GradientBoostingClassifier(n_estimators=4), TEN_CLASSES),
    "two outputs": (covey.RandomForestRegressor(5), np.c_[Y, -(Y**2)]),
    "deep trees": (covey.ExtraTreesRegressor(5, min_samples_leaf=1), Y),
    "drawn columns": (covey.BaggingRegressor(booster(), 3, max_features=4), Y),
    "a hard vote": (covey.VotingClassifier(two_classifiers(), voting="hard"), TEN_CLASSES),
    "a stack": (covey.StackingClassifier(two_classifiers(), cv=2), TEN_CLASSES),
    "adaboost": (covey.AdaBoostClassifier(n_estimators=6), TEN_CLASSES),
    "auto": (covey.AutoRegressor(cv=2), Y),
    "auto for counts": (covey.AutoRegressor(cv=2, loss="poisson"), np.exp(Y / 3).round()),
    "auto for classes": (covey.AutoClassifier(cv=2), Y > 3),
    "auto for ten classes": (covey.AutoClassifier(cv=2), TEN_CLASSES),
}


@pytest.mark.parametrize(
    "case", [sweeps.long(case) if case.startswith("auto for") else case for case in CASES]
)
def test_every_kind_of_column(case, monkeypatch):
    model, y = CASES[case]
    if "random_state" in model.get_params():
        model.set_params(random_state=0)
    model.fit(X, y)
    assert_same_bits(model, NEW)
    expected = model.predict(NEW)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(NEW), expected)
    forbid_batches(monkeypatch)
    assert_array_equal(model.predict(as_json(NEW)[:FEW_ROWS]), expected[:FEW_ROWS])


@pytest.mark.parametrize("most_levels", [5000, 0], ids=["looked up", "too many levels"])
def test_a_category_whose_words_are_read(most_levels, monkeypatch):
    monkeypatch.setattr("covey.rows.texts._MOST_LEVELS", most_levels)
    rng = np.random.default_rng(0)
    titles = [f"{rank} {job}" for rank in ("chief", "junior") for job in ("cook", "clerk", "judge")]
    jobs = pd.DataFrame({"title": rng.choice([*titles, None], 300), "age": rng.random(300)})
    pay = jobs["age"] + jobs["title"].str.contains("chief", na=False)
    monkeypatch.setattr("covey.auto.base.recipe", lambda *_: members_of("AutoRegressor", "derived"))
    model = covey.AutoRegressor(text_features=["title"], cv=2, random_state=0).fit(jobs, pay)
    new = pd.DataFrame(
        {"title": [*titles, None, "chief pilot", "junior pilot", ""] * 2, "age": 0.5}
    )
    assert_same_bits(model, new)
    forbid_batches(monkeypatch)
    missing, chief, junior = (model.predict(row) for row in as_json(new)[6:9])
    assert chief > junior != missing


def test_a_ranker():
    ranker = covey.GradientBoostingRanker(n_estimators=5)
    assert_same_bits(ranker.fit(X, TEN_CLASSES // 3, groups=np.arange(400) // 10), NEW)


@pytest.mark.parametrize("model", [booster(), covey.ExtraTreesRegressor(3)], ids=["small", "deep"])
def test_values_on_every_side_of_every_split(model):
    steps = np.arange(-8, 9) / 2
    rng = np.random.default_rng(0)
    numbers = rng.choice([*steps[::2], np.nan], (2000, 3))
    model.fit(pd.DataFrame(numbers, columns=[*"abc"]), np.sin(np.nan_to_num(numbers, nan=5)).sum(1))
    beside = [np.nextafter(steps, side) for side in (-np.inf, np.inf)]
    values = np.r_[steps, *beside, -0.0, np.nan, np.inf, -np.inf, 1e308]
    rows = pd.DataFrame(rng.choice(values, (400, 3)), columns=[*"abc"])
    found = [model.predict(row)[0] for row in rows.to_dict("records")]
    assert_array_equal(found, model.predict(rows))


@pytest.mark.parametrize(
    "change", [{"colour": "puce"}, {"flag": None}, {"size": 1e6}, {"day": "1900-01-01"}], ids=str
)
def test_an_odd_value_gets_the_answer_and_the_warning_of_a_batch(change):
    model = covey.load(NEWEST / "AutoRegressor_heads.covey")
    row = as_json(rich_table(2, seed=3)[0])[0] | change
    with pytest.warns(covey.DataWarning, match=f"{N_ROWS} in '{next(iter(change))}'"):
        expected = model.predict([row] * N_ROWS)[:1]
    with warnings.catch_warnings(record=True, action="always") as caught:
        assert model.predict(row) == expected
    [warning] = caught
    assert f"1 in '{next(iter(change))}'" in str(warning.message)
    assert warning.filename == __file__


@pytest.mark.parametrize("name", ["GradientBoostingClassifier", "AutoClassifier_heads"])
def test_threads_may_ask_at_once_from_the_first_call_on(name):
    path = NEWEST / f"{name}.covey"
    X = rich_table(400, seed=3)[0]
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(covey.load(path).predict_proba, as_json(X)))
    assert_array_equal(np.concatenate(found), covey.load(path).predict_proba(X))
