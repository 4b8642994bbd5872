"""Paste a table several times the workers' memory, and fit the same rows on one machine.

python benchmarks/dask_pasting.py [--rows N] [--memory MIB]
"""

import argparse
import logging
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from pathlib import Path

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
from distributed import Client, LocalCluster

import covey

N_WORKERS, N_COLUMNS, ROWS_A_FILE, MIB = 2, 40, 75_000, 2**20
# By default the shuffle's buffers may hold more than these small workers have.
SMALL_BUFFERS = {f"distributed.p2p.{name}.buffer": "16 MiB" for name in ("comm", "storage")}


def rows(seed: int, n_rows: int = ROWS_A_FILE) -> pd.DataFrame:
    """Return float64 columns, and a target of interactions, curves and noise of variance 1."""
    rng, fixed = np.random.default_rng([1, seed]), np.random.default_rng(0)
    X, y = rng.uniform(-2, 2, (N_COLUMNS, n_rows)), rng.normal(size=n_rows)
    for _ in range(12):
        a, b, c = X[fixed.choice(20, 3, replace=False)]
        y += fixed.normal() * np.sin(1.5 * a) + fixed.normal() * b * (c > fixed.normal(0, 0.5))
    return pd.DataFrame(X.T).add_prefix("x").assign(y=y)


def write(folder: str, number: int) -> None:
    path = Path(folder, f"part.{number}.parquet")
    rows(number + 1).to_parquet(path, compression=None, use_dictionary=False)


def booster() -> covey.GradientBoostingRegressor:
    return covey.GradientBoostingRegressor(
        n_estimators=30, learning_rate=0.4, max_leaf_nodes=31, early_stopping=False, random_state=0
    )


def rmse(model: object) -> float:
    new = rows(0, 100_000)
    return float(np.sqrt(np.mean((model.predict(new) - new["y"]) ** 2)))


@contextmanager
def peaks(pids: list[int]) -> Iterator[list[float]]:
    """Keep each process's greatest resident memory in MiB, read every 20 ms."""
    processes, greatest, done = (
        list(map(psutil.Process, pids)),
        [0.0] * len(pids),
        threading.Event(),
    )

    def watch() -> None:
        while not done.wait(0.02):
            now = [process.memory_info().rss / MIB for process in processes]
            greatest[:] = map(max, greatest, now)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield greatest
    finally:
        done.set()
        watcher.join()


def on_a_cluster(folder: str, memory: int) -> None:
    with (
        dask.config.set(SMALL_BUFFERS),
        LocalCluster(
            n_workers=N_WORKERS,
            threads_per_worker=1,
            memory_limit=memory * MIB,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # its page of health checks
            silence_logs=logging.ERROR,
        ) as cluster,
        Client(cluster) as client,
    ):
        pids = [nanny.pid for nanny in cluster.workers.values()]
        with peaks([psutil.Process().pid, *pids]) as greatest:
            start = time.perf_counter()
            model = covey.dask.fit(booster(), dd.read_parquet(folder), "y")
            seconds = time.perf_counter() - start
        assert pids == [nanny.pid for nanny in cluster.workers.values()], "A worker was lost."
        assert len(client.nthreads()) == N_WORKERS
    print(f"Pasted in {len(model.estimators_)} parts: {seconds:.0f} s, RMSE {rmse(model):.4f}")
    print(f"  its own score: {model.cv_score_}")
    print(f"  peak of the client with the scheduler: {greatest[0]:,.0f} MiB")
    print(f"  peak of each worker: {', '.join(f'{peak:,.0f}' for peak in greatest[1:])} MiB")


def on_one_machine(folder: str, n_files: int) -> None:
    with peaks([psutil.Process().pid]) as greatest:
        start = time.perf_counter()
        table = np.empty((n_files, ROWS_A_FILE, N_COLUMNS + 1))
        for number in range(n_files):
            table[number] = pd.read_parquet(Path(folder, f"part.{number}.parquet"))
        table = table.reshape(-1, N_COLUMNS + 1)
        X = pd.DataFrame(table[:, :-1], copy=False).add_prefix("x")
        model = booster().fit(X, table[:, -1])
        seconds = time.perf_counter() - start
    print(f"On one machine: {seconds:.0f} s, RMSE {rmse(model):.4f}, peak {greatest[0]:,.0f} MiB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=15_000_000)
    parser.add_argument("--memory", type=int, default=768, help="each worker's limit, in MiB")
    arguments = parser.parse_args()
    n_files = arguments.rows // ROWS_A_FILE
    size = n_files * ROWS_A_FILE * (N_COLUMNS + 1) * 8 / MIB
    print(
        f"{n_files * ROWS_A_FILE:,} rows of {N_COLUMNS} columns: {size:,.0f} MiB, "
        f"{size / (N_WORKERS * arguments.memory):.1f} times the limits of {N_WORKERS} workers "
        f"of {arguments.memory} MiB together"
    )
    with tempfile.TemporaryDirectory() as folder:
        with ProcessPoolExecutor(N_WORKERS, get_context("spawn")) as pool:
            list(pool.map(write, [folder] * n_files, range(n_files)))
        on_a_cluster(folder, arguments.memory)
        on_one_machine(folder, n_files)


if __name__ == "__main__":
    main()
