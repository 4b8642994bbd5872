"""What the benchmarks of Dask share: a table in Parquet files, two workers, and their memory."""

import logging
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from distributed import Client, LocalCluster

N_WORKERS, N_COLUMNS, ROWS_A_FILE, MIB = 2, 28, 62_500, 2**20


def rows(seed: int, n_rows: int = ROWS_A_FILE) -> pd.DataFrame:
    """Return float64 columns, and a target of interactions, curves and noise of variance 1."""
    rng, fixed = np.random.default_rng([1, seed]), np.random.default_rng(0)
    X, y = rng.uniform(-2, 2, (N_COLUMNS, n_rows)), rng.normal(size=n_rows)
    for _ in range(12):
        a, b, c = X[fixed.choice(20, 3, replace=False)]
        y += fixed.normal() * np.sin(1.5 * a) + fixed.normal() * b * (c > fixed.normal(0, 0.5))
    return pd.DataFrame(X.T).add_prefix("x").assign(y=y)


def _write(folder: str, number: int) -> None:
    path = Path(folder, f"part.{number}.parquet")
    rows(number + 1).to_parquet(path, compression=None, use_dictionary=False)


@contextmanager
def table_in_files(n_rows: int) -> Iterator[str]:
    """Yield a folder of so many rows, rounded down to whole files."""
    with tempfile.TemporaryDirectory() as folder:
        with ProcessPoolExecutor(N_WORKERS, get_context("spawn")) as pool:
            list(pool.map(partial(_write, folder), range(n_rows // ROWS_A_FILE)))
        yield folder


def read_whole(folder: str) -> tuple[pd.DataFrame, np.ndarray]:
    """Return the columns and the target, having held no second copy."""
    n_files = len(list(Path(folder).iterdir()))
    table = np.empty((n_files, ROWS_A_FILE, N_COLUMNS + 1))
    for number in range(n_files):
        table[number] = pd.read_parquet(Path(folder, f"part.{number}.parquet"))
    table = table.reshape(-1, N_COLUMNS + 1)
    return pd.DataFrame(table[:, :-1], copy=False).add_prefix("x"), table[:, -1]


def new_rows() -> tuple[pd.DataFrame, pd.Series]:
    new = rows(0, 100_000)
    return new.drop(columns="y"), new["y"]


def rmse(predictions: np.ndarray) -> float:
    """Score the predictions of `new_rows`."""
    return float(np.sqrt(np.mean((predictions - new_rows()[1]) ** 2)))


@contextmanager
def two_workers(memory: int | None = None) -> Iterator[Client]:
    """Yield a client of one-thread worker processes on loopback, each of so many MiB."""
    with (
        LocalCluster(
            n_workers=N_WORKERS,
            threads_per_worker=1,
            memory_limit=memory and memory * MIB,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # its page of health checks
            silence_logs=logging.ERROR,
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


@contextmanager
def peaks(pids: list[int]) -> Iterator[list[float]]:
    """Keep each process's greatest resident memory in MiB, read every 20 ms."""
    processes = list(map(psutil.Process, pids))
    greatest = [0.0] * len(pids)
    done = threading.Event()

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
