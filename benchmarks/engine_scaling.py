"""How the engine's time follows threads, a busy neighbour and rows; and its histogram's rate.

python -m benchmarks.engine_scaling

Linux only, since it pins a process to a core and reads peak memory from /proc.
"""

import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import covey
from benchmarks import synthetic
from benchmarks.accuracy import print_row
from benchmarks.contenders import booster, forest, median_seconds
from benchmarks.synthetic import Data

SPAWN = multiprocessing.get_context("spawn")


def spin(started: Any) -> None:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    started.set()
    while True:
        pass


@contextmanager
def busy_neighbour() -> Iterator[Callable[[Callable[[], Any]], None]]:
    """Yield a function that makes a call while another process keeps a core busy."""

    def beside(call: Callable[[], Any]) -> None:
        os.kill(process.pid, signal.SIGCONT)
        call()
        os.kill(process.pid, signal.SIGSTOP)

    started = SPAWN.Event()
    process = SPAWN.Process(target=spin, args=(started,), daemon=True)
    process.start()
    started.wait()
    os.kill(process.pid, signal.SIGSTOP)
    try:
        yield beside
    finally:
        process.kill()
        process.join()


def threads(work: str, make: Callable[[int], Any], data: Data, n_runs: int) -> None:
    fits = {str(n_jobs): partial(make(n_jobs).fit, data.X, data.y) for n_jobs in (1, 2)}
    with busy_neighbour() as beside:
        fits["crowded"] = partial(beside, fits["2"])
        one, two, crowded = median_seconds(fits, n_runs).values()
    print_row(work, f"{one:.3g} s", f"{two:.3g} s", f"{one / two:.2f}×", f"{crowded / one:.2f}")


def megabytes(field: str) -> float:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e6


def long_fit(name: str) -> tuple[float, float]:
    """Return the seconds for 5 million rows, and the peak beyond what the process held before."""
    data, model = synthetic.dense(5_000_000, n_test=0), booster(name, 2)
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before = megabytes("VmRSS")
    seconds = median_seconds({name: partial(model.fit, data.X, data.y)}, 1)[name]
    return seconds, megabytes("VmHWM") - before


def in_fresh_process(name: str) -> tuple[float, float]:
    with SPAWN.Pool(1) as process:
        return process.apply(long_fit, (name,))


def rows() -> None:
    """Time long fits between short ones, since a shared machine's speed drifts."""
    data = synthetic.dense(500_000, n_test=0)
    fit = {"": partial(booster("covey", 2).fit, data.X, data.y)}
    short, long = [median_seconds(fit, 3)[""]], []
    for _ in range(3):
        long.append(in_fresh_process("covey"))
        short.append(median_seconds(fit, 3)[""])
    print_row("Boosting fit, 28 columns", "Seconds", "Peak MB beyond the input")
    print_row("---", "---:", "---:")
    print_row("covey, 500,000 rows", f"{np.median(short):.3g}", "")
    for name, runs in [("covey", long), ("LightGBM", [in_fresh_process("LightGBM")])]:
        seconds, peak = np.median(runs, axis=0)
        print_row(f"{name}, 5,000,000 rows", f"{seconds:.3g}", f"{peak:.0f}")


def nanoseconds_per_update() -> float:
    """Time stumps on two widths of table. The extra columns add only histogram work."""
    n_rows, n_rounds, widths = 100_000, 200, (28, 140)
    seconds = []
    for n_columns in widths:
        data = synthetic.dense(n_rows, n_columns, n_test=0)
        stumps = partial(covey.GradientBoostingClassifier, max_depth=1, thin_rows=False, n_jobs=1)
        fits = {
            str(n): partial(stumps(n_estimators=n).fit, data.X, data.y) for n in (1, 1 + n_rounds)
        }
        binning, both = median_seconds(fits, 3).values()
        seconds.append(both - binning)
    return 1e9 * (seconds[1] - seconds[0]) / (n_rounds * n_rows * (widths[1] - widths[0]))


def main() -> None:
    boosting, bagging = partial(booster, "covey"), partial(forest, "covey", classify=True)
    print_row("Fit", "One thread", "Two", "Speed-up", "Two beside a busy core / one")
    print_row("---", *["---:"] * 4)
    threads("Boosting, 500,000 × 28", boosting, synthetic.dense(500_000), 3)
    threads("Boosting, 50,000 × 500", boosting, synthetic.dense(50_000, 500, n_test=0), 3)
    threads("Forest, 100,000 × 28", bagging, synthetic.dense(100_000), 3)
    for n_rows in (2_000, 200):
        threads(f"Boosting, {n_rows:,} × 28", boosting, synthetic.dense(n_rows), 15)
        threads(f"Forest, {n_rows:,} × 28", bagging, synthetic.dense(n_rows), 15)

    print()
    rows()
    print(f"\nOne histogram update takes {nanoseconds_per_update():.2f} ns.")


if __name__ == "__main__":
    main()
