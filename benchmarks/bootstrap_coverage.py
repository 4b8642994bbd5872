"""Measure how often each 95% interval covers the true value.

Run as ``python -m benchmarks.bootstrap_coverage``. It is seeded, so the tables repeat exactly.
"""

import argparse
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import signal, stats

import covey

POPULATIONS = {
    "normal": stats.norm(),
    "skewed": stats.lognorm(1),
    "heavy-tailed": stats.t(3),
}
SIZES = (20, 100, 1000)
METHODS = ("normal", "basic", "percentile", "bca", "studentized")
SCORE_METHODS = ("percentile", "bca")

Interval = tuple[float, float]
Trial = Callable[[np.random.Generator], list[Interval]]

bootstrap = partial(covey.bootstrap, n_resamples=1999, n_jobs=1)


def one_sample(statistic: str, population: Any, n: int, rng: np.random.Generator) -> list[Interval]:
    x = population.rvs(n, random_state=rng)
    result = bootstrap(x, statistic, random_state=rng)
    if statistic != "mean":
        return [result.interval(method) for method in METHODS[:-1]]
    reach = stats.t.ppf(0.975, n - 1) * x.std(ddof=1) / np.sqrt(n)
    return [*(result.interval(method) for method in METHODS), (x.mean() - reach, x.mean() + reach)]


def clusters(rng: np.random.Generator) -> list[Interval]:
    groups = np.repeat(np.arange(40), 10)
    x = rng.normal(size=40)[groups] + rng.normal(size=400)
    return [bootstrap(x, groups=given, random_state=rng).interval() for given in (None, groups)]


def time_series(rng: np.random.Generator) -> list[Interval]:
    x = signal.lfilter([1], [1, -0.7], rng.normal(size=500))[100:]
    return [bootstrap(x, block_length=size, random_state=rng).interval() for size in (None, 20)]


def score(metric: str, n: int, rng: np.random.Generator) -> list[Interval]:
    y, noise = rng.random(n) < 0.3, rng.normal(size=n)
    predictions = y + noise if metric != "accuracy" else y ^ (noise > stats.norm.ppf(0.9))
    run = partial(covey.evaluate, y, predictions, metric, n_jobs=1, random_state=rng)
    return [(one.low, one.high) for one in (run(method=method) for method in SCORE_METHODS)]


def print_header(*names: str) -> None:
    print("\n| " + " | ".join(names) + " |\n|" + " --- |" * len(names))


def print_coverage(label: str, trial: Trial, truth: float, n_runs: int) -> None:
    rng = np.random.default_rng(0)
    limits = np.array([trial(rng) for _ in range(n_runs)])
    covered = ((limits[..., 0] <= truth) & (truth <= limits[..., 1])).mean(axis=0)
    print(f"| {label} | " + " | ".join(f"{100 * one:.1f}" for one in covered) + " |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    n_runs = parser.parse_args().runs
    warnings.simplefilter("ignore", covey.DataWarning)

    for statistic in ("mean", "median", "std"):
        columns = (*METHODS, "Student's t") if statistic == "mean" else METHODS[:-1]
        print_header(f"{statistic} of", "n", *columns)
        for name, population in POPULATIONS.items():
            for n in SIZES:
                trial = partial(one_sample, statistic, population, n)
                print_coverage(f"{name} | {n:,}", trial, getattr(population, statistic)(), n_runs)

    print_header("mean of", "rows drawn singly", "the design's scheme")
    print_coverage("40 groups of 10, correlation 0.5 within", clusters, 0, n_runs)
    print_coverage("400 steps, autocorrelation 0.7; blocks of 20", time_series, 0, n_runs)

    print_header("score", "n", *SCORE_METHODS)
    for metric, truth in (("accuracy", 0.9), ("roc_auc", stats.norm.cdf(0.5**0.5)), ("rmse", 1)):
        for n in (50, 500):
            print_coverage(f"{metric} | {n}", partial(score, metric, n), truth, n_runs)


if __name__ == "__main__":
    main()
