"""Exact fits through the public call: on worker processes, and with no cluster."""

import gc
import pickle
import threading
import time

import numpy as np
import pytest
from distributed import Client, LocalCluster
from sklearn.base import clone

import covey
from covey import GradientBoostingClassifier as Classifier
from covey import GradientBoostingRegressor as Regressor
from covey.dask.shards import BinnedShard
from covey.model.record import FitRecord
from tests import sweeps
from tests.dask.exactly import FEATURES, assert_same_bits, awkward, claims, on_one_machine
from tests.dask.tables import in_partitions

on_cluster = pytest.mark.xdist_group("cluster")


@pytest.fixture(scope="module")
def rows():
    return claims(2000).sort_values("amount")[[*FEATURES, "amount"]]


def exactly(booster, frame, target="amount", **options):
    return covey.dask.fit(booster, frame, target, method="exact", **options)


def shards_and_threads(client):
    def count():  # It travels as code, since the workers cannot import the tests.
        gc.collect()
        shards = sum(type(one) is BinnedShard for one in gc.get_objects())
        return shards + sum(thread.name == "covey" for thread in threading.enumerate())

    return list(client.run(count).values())


def assert_freed(client):
    deadline = time.monotonic() + 10
    while any(client.has_what().values()) or any(shards_and_threads(client)):
        assert time.monotonic() < deadline
        time.sleep(0.1)


@on_cluster
def test_workers_give_the_bits_of_one_machine(client):
    rows = claims(20_000).sort_values("grade")[[*FEATURES, "weight", "grade"]]
    booster = Classifier(
        n_estimators=3, max_leaf_nodes=6, subsample=0.8, early_stopping=True, random_state=0
    )
    model = exactly(booster, awkward(rows), "grade", sample_weight="weight")
    assert_same_bits(model, on_one_machine(booster, rows, "grade", "weight"))
    assert_freed(client)


def test_sums_pass_through_workers_that_have_a_parent_and_children(rows):
    def count_shards(_):
        seen.append(sum(thread.name == "covey" for thread in threading.enumerate()))

    seen = []
    booster = Regressor(n_estimators=2, max_leaf_nodes=6, subsample=0.8, random_state=0)
    on_loopback = {"protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=6, threads_per_worker=1, processes=False, **on_loopback) as cluster,
        Client(cluster),
    ):
        model = exactly(clone(booster).set_params(callback=count_shards), in_partitions(rows, 18))
    assert seen == [6, 6]
    assert_same_bits(model, on_one_machine(booster, rows, "amount"))


@on_cluster
def test_every_worker_has_a_shard(client, rows):
    def note(progress):
        seen.append(shards_and_threads(client))
        return True

    seen = []
    exactly(Regressor(n_estimators=5, callback=note), in_partitions(rows, 4))
    assert seen == [[2, 2]]  # a shard and its thread


@on_cluster
def test_the_callback_runs_in_the_client_and_can_end_the_fit(client, rows, capsys):
    there, here = [], []
    booster = Regressor(n_estimators=50, max_leaf_nodes=4, early_stopping=True, random_state=0)
    booster.set_params(callback=lambda progress: there.append(progress) or progress.round == 3)
    model = exactly(booster.set_params(verbose=1), awkward(rows))
    assert "up to 50 rounds" in capsys.readouterr().err
    assert model.get_params() == booster.get_params()
    booster.set_params(callback=lambda progress: here.append(progress) or progress.round == 3)
    assert_same_bits(model, on_one_machine(booster, rows, "amount"))
    assert there == here


@on_cluster
@pytest.mark.long
def test_the_scheduler_does_not_take_the_rounds_for_idleness(client, cluster, rows):
    def note(progress):
        time.sleep(1.1)
        idle_since.append(cluster.scheduler.idle_since)

    idle_since = []
    exactly(Regressor(n_estimators=3, max_leaf_nodes=2, callback=note), in_partitions(rows, 2))
    assert idle_since[-1] is None or idle_since[-1] != idle_since[-2]


@on_cluster
@pytest.mark.parametrize("has_callback", [True, False])
def test_ctrl_c_frees_the_workers(client, rows, has_callback, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    booster = Regressor(n_estimators=10**6, callback=interrupt if has_callback else None)
    if not has_callback:  # Then the workers are in the middle of a tree.
        monkeypatch.setattr("covey.dask.logbook.Logbook.enter", interrupt)
    with pytest.raises(KeyboardInterrupt) as caught:
        exactly(booster, awkward(rows))
    assert caught.traceback  # which a notebook keeps too
    assert_freed(client)


@on_cluster
@pytest.mark.parametrize("kind", ["plain", "does not unpickle", sweeps.long("does not pickle")])
def test_an_error_on_one_worker_ends_the_fit(client, rows, kind):
    class RateError(Exception):
        def __init__(self, message, rate):
            super().__init__(message)

    def rate_loss(y, raw):
        if y.max() > 5 and raw.std() > 0:
            raise {
                "plain": OSError("no such rate"),
                "does not unpickle": RateError("no such rate", 5),
                "does not pickle": OSError("no such rate", threading.Lock()),
            }[kind]
        return raw - y, 1.0

    with pytest.raises(
        OSError if kind == "plain" else RuntimeError, match="no such rate"
    ) as caught:
        exactly(Regressor(loss=rate_loss, n_estimators=5), in_partitions(rows, 2))
    assert "in rate_loss" in caught.value.__notes__[0]
    assert_freed(client)


@on_cluster
def test_a_short_table_at_the_defaults_is_cross_validated_by_one_worker(client, rows):
    rows = rows[::20]
    model = exactly(Regressor(random_state=1), awkward(rows))
    assert_same_bits(model, on_one_machine(Regressor(random_state=1), rows, "amount"))


def test_the_result_is_an_ordinary_booster(rows, tmp_path):
    booster = Regressor(n_estimators=5, subsample=0.5)
    model = exactly(booster, awkward(rows), random_state=4)
    assert not hasattr(booster, "trees_")
    expected = on_one_machine(booster.set_params(random_state=4), rows, "amount")
    assert_same_bits(model, expected)
    assert vars(model).keys() == vars(expected).keys()
    X = rows[FEATURES]
    covey.save(model, tmp_path / "model.covey")
    for copy in (covey.load(tmp_path / "model.covey"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(copy.predict(X), expected.predict(X))
    for name, one in {"ours.json": model, "plain.json": expected}.items():
        covey.export(one, tmp_path / name)
    assert (tmp_path / "ours.json").read_text() == (tmp_path / "plain.json").read_text()
    assert covey.drift(model, X[:500]).to_dict() == covey.drift(expected, X[:500]).to_dict()
    ours, plain = (vars(FitRecord.of(one).fingerprint) for one in (model, expected))
    np.testing.assert_equal(ours, plain)
    model.set_params(warm_start=True, n_estimators=7).fit(X, rows["amount"])
    assert_same_bits(model, expected.set_params(n_estimators=7).fit(X, rows["amount"]))


@pytest.mark.parametrize(
    ("booster", "options", "named"),
    [
        (covey.RandomForestRegressor(), {}, "not a RandomForestRegressor"),
        (covey.GradientBoostingRanker(), {}, "not a GradientBoostingRanker"),
        (Regressor(loss="absolute_error"), {}, "loss='absolute_error'"),
        (Regressor(loss="huber"), {}, "loss='huber'"),
        (Regressor(loss="quantile", quantile=0.9), {}, "loss='quantile'"),
        (Regressor(scoring="mae"), {}, "scoring"),
        (Regressor(categorical_method="target"), {}, "categorical_method='target' for .* 'town'"),
        (Regressor(), {"groups": "few"}, "groups"),
        (Regressor(), {"n_parts": 2}, "n_parts"),
        (Classifier(class_weight={0: 0}), {"target": "few"}, "class_weight of 0"),
        (Regressor(n_estimators=0), {}, "n_estimators"),
        (Regressor(n_estimators=1, offset_column="gaps"), {}, "'gaps' is missing"),
    ],
)
def test_what_is_not_served_is_refused_by_name(rows, booster, options, named):
    with pytest.raises((TypeError, ValueError), match=named):
        exactly(booster, in_partitions(rows[::5], 2), **options)


def test_a_default_that_cannot_be_served_is_refused_too(rows):
    frame = in_partitions(rows.assign(town=[f"{n % 1500}th" for n in range(len(rows))]), 2)
    with pytest.raises(ValueError, match="which 'auto' chose for the 1,500 levels of 'town'"):
        exactly(Regressor(early_stopping=True), frame)


def test_a_warm_start_and_an_unknown_method_are_refused(rows):
    fitted = on_one_machine(Regressor(n_estimators=1, warm_start=True), rows, "amount")
    with pytest.raises(ValueError, match="warm_start"):
        exactly(fitted, in_partitions(rows, 2))
    with pytest.raises(ValueError, match="method must be"):
        covey.dask.fit(fitted, in_partitions(rows, 2), "amount", method="exactly")
