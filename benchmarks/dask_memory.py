"""Fit a table that is larger than the workers' memory: exactly, by pasting, and on one machine.

python -m benchmarks.dask_memory [--rows N] [--memory MIB]
"""

import argparse
import os
import time

import dask
import dask.dataframe as dd
import numpy as np

import covey
from benchmarks import clusters
from benchmarks.accuracy import print_row

# By default the shuffle's buffers may hold more than these small workers have.
SMALL_BUFFERS = {f"distributed.p2p.{name}.buffer": "16 MiB" for name in ("comm", "storage")}
BOOSTER = covey.GradientBoostingRegressor(n_estimators=30, learning_rate=0.4, random_state=0)


def on_a_cluster(folder: str, memory: int, method: str) -> np.ndarray:
    with dask.config.set(SMALL_BUFFERS), clusters.two_workers(memory) as client:
        pids = client.run(os.getpid)
        with clusters.peaks([os.getpid(), *pids.values()]) as greatest:
            start = time.perf_counter()
            model = covey.dask.fit(BOOSTER, dd.read_parquet(folder), "y", method=method)
            seconds = time.perf_counter() - start
        assert pids == client.run(os.getpid), "A worker was lost."
    return report(method, seconds, greatest, model)


def on_one_machine(folder: str) -> np.ndarray:
    with clusters.peaks([os.getpid()]) as greatest:
        start = time.perf_counter()
        model = BOOSTER.fit(*clusters.read_whole(folder))
        seconds = time.perf_counter() - start
    return report("one machine", seconds, greatest, model)


def report(name: str, seconds: float, greatest: list[float], model: object) -> np.ndarray:
    predictions = model.predict(clusters.new_rows()[0])
    client, *workers = (f"{peak:,.0f}" for peak in greatest)
    rmse = f"{clusters.rmse(predictions):.4f}"
    print_row(name, f"{seconds:.0f}", client, " and ".join(workers), rmse)
    return predictions


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--memory", type=int, default=1024, help="each worker's limit, in MiB")
    options = parser.parse_args()
    size = options.rows * (clusters.N_COLUMNS + 1) * 8 / clusters.MIB
    print(f"The table has {size:,.0f} MiB, and each worker {options.memory:,} MiB.")
    print_row("Fit", "Seconds", "Client, MiB", "Workers, MiB", "RMSE")
    print_row("---", *["---:"] * 4)
    with clusters.table_in_files(options.rows) as folder:
        exact = on_a_cluster(folder, options.memory, "exact")
        on_a_cluster(folder, options.memory, "pasting")
        difference = np.abs(on_one_machine(folder) - exact).max()
    print(f"The exact fit's predictions differ from one machine's by at most {difference:g}.")


if __name__ == "__main__":
    main()
