"""Time the bootstrap beside scipy's at its best batch size, and measure its memory.

Run as ``python -m benchmarks.bootstrap_speed``. With ``--jobs 1`` the times are CPU seconds.
"""

import argparse
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from typing import Any

import numpy as np
from scipy import stats

import covey

N_VALUES = 10_000
BATCHES = (1, 3, 10, 30, 100, 300)
SECONDS_A_CASE = 12  # After this long, no further repeat is started.

Clock = Callable[[], float]


def ranked_auc(y: np.ndarray, scores: np.ndarray, axis: int = -1) -> np.ndarray:
    """Compute ROC AUC from ranks, which serves scipy better than scikit-learn's function does."""
    positives = y.sum(axis)
    rank_sum = (stats.rankdata(scores, axis=axis) * y).sum(axis)
    return (rank_sum - positives * (positives + 1) / 2) / (positives * (y.shape[axis] - positives))


def cases(n_jobs: int) -> dict[str, tuple[Callable[[], Any], Callable[..., Any]]]:
    """Return covey's call and scipy's for each piece of work."""
    rng = np.random.default_rng(0)
    x = rng.lognormal(size=N_VALUES)
    y = rng.integers(0, 2, N_VALUES)
    scores = y + rng.normal(size=N_VALUES)
    bootstrap = partial(covey.bootstrap, x, n_jobs=n_jobs, random_state=0)
    evaluate = partial(covey.evaluate, y, scores, "roc_auc", n_jobs=n_jobs, random_state=0)
    peer = partial(stats.bootstrap, random_state=np.random.default_rng(0))
    peer_auc = partial(peer, (y, scores), ranked_auc, paired=True, n_resamples=1999)
    trimmed = partial(stats.trim_mean, proportiontocut=0.1)
    return {
        "Mean, 9,999 resamples, BCa": (partial(bootstrap, "mean"), partial(peer, (x,), np.mean)),
        "Median, 9,999, BCa": (partial(bootstrap, "median"), partial(peer, (x,), np.median)),
        "ROC AUC, 1,999, BCa": (evaluate, peer_auc),
        "ROC AUC, 1,999, percentile": (
            partial(evaluate, method="percentile"),
            partial(peer_auc, method="percentile"),
        ),
        "Trimmed mean (a Python function), 9,999, BCa": (
            partial(bootstrap, trimmed),
            partial(peer, (x,), trimmed),
        ),
    }


def timed(call: Callable[[], Any], clock: Clock) -> tuple[float, Any]:
    start = clock()
    result = call()
    return clock() - start, result


def best_batch(peer: Callable[..., Any], clock: Clock) -> int:
    trial = partial(peer, n_resamples=300, method="percentile")
    return min(
        BATCHES, key=lambda size: min(timed(partial(trial, batch=size), clock)[0] for _ in range(2))
    )


def interval_text(result: Any) -> str:
    limits = getattr(result, "confidence_interval", result)
    return f"{limits.low:.3f} to {limits.high:.3f}"


def print_times(n_jobs: int, repeats: int) -> None:
    clock = time.process_time if n_jobs == 1 else time.perf_counter
    print(f"| {N_VALUES:,} values | covey, s | scipy, s | Batch | Ratio | Interval | scipy's |")
    print("| --- |" + " ---: |" * 6)
    for name, (ours, peer) in cases(n_jobs).items():
        batch = best_batch(peer, clock)
        ours()  # The first call imports modules.
        calls = (ours, partial(peer, batch=batch))
        runs, deadline = [], clock() + SECONDS_A_CASE
        while len(runs) < repeats and clock() < deadline:
            runs.append([timed(call, clock) for call in calls])
        mine, theirs = np.median([[seconds for seconds, _ in run] for run in runs], axis=0)
        intervals = " | ".join(interval_text(result) for _, result in runs[0])
        ratio = f"{theirs / mine:.1f}×"
        print(
            f"| {name} | {mine:.3f} | {theirs:.2f} | {batch} | {ratio} | {intervals} |", flush=True
        )


def peak_megabytes() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def memory_beyond_import(name: str, n_jobs: int) -> float:
    """Return the growth of a fresh process's peak memory, the data included."""
    bootstrap, evaluate = covey.bootstrap, covey.evaluate
    before = peak_megabytes()
    x = np.random.default_rng(0).normal(size=1_000_000)
    # A resample leaves only one number behind, so more of them would only take longer.
    options = {"n_resamples": 299, "n_jobs": n_jobs, "random_state": 0}
    if name == "roc_auc":
        evaluate(np.arange(len(x)) % 2, x, name, **options)
    else:
        bootstrap(x, name, **options)
    return peak_megabytes() - before


def print_memory(n_jobs: int) -> None:
    print("| 1,000,000 values, BCa | MB beyond the import |\n| --- | ---: |")
    for name in ("mean", "std", "median", "roc_auc"):
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            megabytes = process.submit(memory_beyond_import, name, n_jobs).result()
        print(f"| {name} | {megabytes:.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    # Memory comes first, because a child process inherits its parent's peak.
    print_memory(arguments.jobs)
    print()
    print_times(arguments.jobs, arguments.repeats)


if __name__ == "__main__":
    main()
