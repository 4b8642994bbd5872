"""This runs after the cluster's other tests, so that the new worker need import nothing."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import dask
import numpy as np
import psutil
import pytest
from distributed import Client, Event, LocalCluster, wait

import covey
from tests import sweeps
from tests.dask.exactly import assert_same_bits, on_one_machine
from tests.dask.tables import in_partitions, paste, table

pytestmark = pytest.mark.xdist_group("cluster")


def kill(cluster, address):
    [nanny] = [one for one in cluster.workers.values() if one.worker_address == address]
    psutil.Process(nanny.pid).kill()  # Its nanny then starts another.


def test_a_worker_that_is_stopped_changes_nothing(client, cluster):
    def squared_error(y, raw):
        Event("fitting").set()
        Event("stopped").wait(60)
        return raw - y, np.ones_like(y)

    def stop_a_worker():
        try:
            Event("fitting", client).wait(60)
            busy = next(at for at, tasks in client.processing().items() if "fit_part" in str(tasks))
            kill(cluster, busy)
            while busy in client.nthreads():
                time.sleep(0.02)
        finally:
            Event("stopped", client).set()

    rows = table(600)
    booster = covey.GradientBoostingRegressor(n_estimators=5, loss=squared_error, random_state=0)
    with ThreadPoolExecutor(1) as beside:
        stopped = beside.submit(stop_a_worker)
        model = paste(booster, rows, n_parts=4)
        stopped.result()
    client.wait_for_workers(2, timeout=120)  # The next test, or the closing, finds a whole cluster.
    booster.set_params(loss=lambda y, raw: (raw - y, np.ones_like(y)))
    with dask.config.set({"scheduler": "sync", "dataframe.shuffle.method": "tasks"}):
        expected = paste(booster, rows, n_parts=4)
    np.testing.assert_array_equal(model.predict_interval(rows), expected.predict_interval(rows))
    assert model.cv_score_ == expected.cv_score_


@pytest.mark.parametrize("victims", [[1], sweeps.long([0]), sweeps.long([0, 1])])
def test_an_exact_fit_goes_on_from_the_round_in_which_a_worker_was_killed(client, cluster, victims):
    def kill_in_third_round(progress):
        rounds.append(progress.round)
        for victim in victims if progress.round == 3 else ():
            kill(cluster, workers[victim])

    rounds = []
    workers = list(client.nthreads())
    rows = table(2000)
    booster = covey.GradientBoostingRegressor(
        n_estimators=6, max_leaf_nodes=4, subsample=0.5, early_stopping=True, random_state=0
    )
    expected = on_one_machine(booster, rows, "y")
    booster.set_params(callback=kill_in_third_round)
    model = covey.dask.fit(booster, in_partitions(rows, 6), "y", method="exact")
    client.wait_for_workers(2, timeout=120)
    assert set(workers) != set(client.nthreads())
    assert rounds == [1, 2, 3, 4, 5, 6]
    assert_same_bits(model, expected)


@pytest.mark.long
def test_an_exact_fit_outlives_a_worker_whose_actor_was_just_made(client, cluster, monkeypatch):
    def submit_and_kill(*arguments, **options):
        monkeypatch.undo()
        actor = client.submit(*arguments, **options)
        wait(actor)
        kill(cluster, *options["workers"])
        while actor.status == "finished":
            time.sleep(0.02)
        return actor

    workers = set(client.nthreads())
    rows = table(500)
    booster = covey.GradientBoostingRegressor(n_estimators=2, max_leaf_nodes=4, random_state=0)
    monkeypatch.setattr(client, "submit", submit_and_kill)
    model = covey.dask.fit(booster, in_partitions(rows, 4), "y", method="exact")
    client.wait_for_workers(2, timeout=120)
    assert workers != set(client.nthreads())
    assert_same_bits(model, on_one_machine(booster, rows, "y"))


@pytest.mark.long
def test_a_worker_that_closes_in_a_living_process_ends_its_share_of_an_exact_fit():
    def close_in_first_round(progress):
        if progress.round == 1:
            client.sync(threads.workers[0].close)

    rows = table(500)
    booster = covey.GradientBoostingRegressor(n_estimators=3, max_leaf_nodes=4, random_state=0)
    expected = on_one_machine(booster, rows, "y")
    booster.set_params(callback=close_in_first_round)
    loopback = {"protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, processes=False, **loopback) as threads,
        Client(threads) as client,
    ):
        model = covey.dask.fit(booster, in_partitions(rows, 4), "y", method="exact")
        assert_same_bits(model, expected)
        deadline = time.monotonic() + 10
        while any(thread.name == "covey" for thread in threading.enumerate()):
            assert time.monotonic() < deadline
            time.sleep(0.05)
