"""Exact fits on shards that are threads, which is quick enough to try every setting."""

from types import SimpleNamespace

import dask
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import covey
from covey import GradientBoostingClassifier as Classifier
from covey import GradientBoostingRegressor as Regressor
from covey.dask.team import Teamwork
from tests import sweeps
from tests.dask.exactly import FEATURES, assert_same_bits, awkward, claims, in_step, on_one_machine


def on_threads(work, n_threads=3):
    pieces = dask.compute(*work.pieces)
    n_threads = min(n_threads, len(pieces))

    def member(rank, all_reduce):
        line = SimpleNamespace(all_reduce=all_reduce, report=lambda news, needs_answer: False)
        return work.make_job()(work.hold(list(pieces[rank::n_threads])), line)

    first, *others = in_step(member, n_threads)
    for other in others:
        assert_same_bits(other, first)
    return first


@pytest.fixture(autouse=True, scope="module")
def _threads_for_workers():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Teamwork, "run", on_threads)
        yield


@pytest.fixture(scope="module")
def rows():
    return claims(3000)


def check(booster, rows, target, weight=None, **cuts):
    rows = rows.sort_values(target, kind="stable")
    booster.set_params(random_state=3)
    frame = awkward(rows, **cuts)
    model = covey.dask.fit(booster, frame, target, method="exact", sample_weight=weight)
    assert_same_bits(model, on_one_machine(booster, rows, target, weight))
    return model


def squared(y, raw):
    return raw - y, 1.0


STOPS = {"n_estimators": 60, "learning_rate": 0.5, "n_iter_no_change": 2}
CASES = {
    "plain": (Regressor(), "amount"),
    "two classes": (Classifier(class_weight="balanced", grow_policy="depthwise"), "flag"),
    "classes": (Classifier(class_weight={"A": 3}, **STOPS), "grade"),
    "exponential": (Classifier(loss="exponential", offset_column="exposure"), "flag"),
    "log odds": (Classifier(offset_column="b", sampling="goss"), "flag"),
    "poisson": (Regressor(loss="poisson", exposure_column="exposure", **STOPS), "count"),
    "balanced": (
        Regressor(loss="tweedie", n_estimators="auto", early_stopping=True, learning_rate=0.5),
        "count",
    ),
    "gamma": (Regressor(loss="gamma", max_bins=1000), "exposure"),
    "callable": (Regressor(loss=squared, offset_column="a", **STOPS), "amount"),
    "sampled": (
        Regressor(subsample=0.5, max_features=0.5, max_features_per_tree=0.8, splitter="random"),
        "amount",
    ),
    "no row drawn": (Regressor(subsample=1e-9), "amount"),
    "constrained": (
        Regressor(monotonic_cst={"a": 1}, interaction_cst=[["a", "b"]], l1_regularization=1.0),
        "amount",
    ),
    "symmetric": (Regressor(grow_policy="symmetric", min_samples_leaf=1, n_jobs=2), "amount"),
    "large trees": (Regressor(max_leaf_nodes=400, min_samples_leaf=1, n_estimators=2), "amount"),
    "declared": (Regressor(categorical_features=["few", "town"], date_parts=False), "amount"),
}


@pytest.mark.parametrize("weight", ["weight", sweeps.long(None)])
@pytest.mark.parametrize("case", CASES)
def test_shards_give_the_bits_of_one_machine(rows, case, weight):
    booster, target = CASES[case]
    if booster.n_estimators == "auto" and booster.early_stopping == "auto":
        booster.set_params(n_estimators=5)
    columns = dict.fromkeys([*FEATURES, target, *([weight] if weight else [])])
    model = check(booster, rows[list(columns)], target, weight)
    assert case == "no row drawn" or model.train_score_[-1] > model.train_score_[0]


@pytest.mark.parametrize("subsample", [1.0, sweeps.long(0.8)])
def test_a_long_table_is_binned_from_a_sample_and_thinned_alike(subsample):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(140_000, 3)).astype(np.float32), columns=list("aby"))
    rows["y"] += rows["a"] * rows["b"]
    rows = rows.sort_values("y", ignore_index=True)
    sampled = covey._kernel.rows_for_edges(len(rows), 255)
    unsampled = np.setdiff1d(rows.index, sampled)[-100:]
    rows["rare"] = 0.0
    rows.loc[unsampled, "rare"] = rng.integers(1, 30, len(unsampled))
    booster = Regressor(n_estimators=3, subsample=subsample, n_jobs=2)
    model = check(booster, rows, "y")
    assert model.feature_importances_[2] > 0
    unthinned = on_one_machine(booster.set_params(thin_rows=False), rows, "y")
    assert model.train_score_[-1] != unthinned.train_score_[-1]


def test_sparse_columns_and_those_that_are_constant_in_each_shard():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1200, 40)) * (rng.random((1200, 40)) < 0.03)
    rows = pd.DataFrame(X).add_prefix("x").assign(y=X.sum(axis=1)).sort_values("y")
    rows = rows.assign(side=np.arange(1200) >= 600, same=1.0)
    booster = Regressor(n_estimators=4, max_features=0.5, min_samples_leaf=30)
    model = check(booster, rows, "y", shares=(0, 0.5, 1))
    assert model.feature_importances_[40] > 0


def test_rows_beside_an_outlier_are_quantised_again_alike(rows):
    rows = rows[["a", "b", "amount"]].copy()
    rows.loc[0, "amount"] = 1e9
    check(Regressor(n_estimators=3, min_samples_leaf=1), rows, "amount")


@sweeps.examples(40)
@given(st.integers(1, 60), st.lists(st.floats(0, 1), max_size=4), st.booleans())
def test_any_partitions_of_a_tiny_table(n_rows, cuts, stops):
    rows = claims(60)[["a", "few", "amount"]][:n_rows]
    booster = Regressor(n_estimators=3, early_stopping=stops)
    check(booster, rows, "amount", shares=[0, *sorted(cuts), 1])


def test_a_fault_is_counted_over_all_shards(rows):
    frame = awkward(rows[["a", "amount"]])
    n_negative = (rows["amount"] < 0).sum()
    with pytest.raises(ValueError, match=f"'amount' is not in {n_negative:,} rows"):
        covey.dask.fit(Regressor(loss="poisson", n_estimators=1), frame, "amount", method="exact")
