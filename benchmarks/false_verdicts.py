"""Measure how often `covey.compare` names a winner between two equally good models.

Run as ``python -m benchmarks.false_verdicts``. It is seeded, so the table repeats exactly.
"""

import argparse
import warnings
from functools import partial
from typing import Any

import numpy as np

import covey

Case = tuple[np.ndarray, np.ndarray, dict[str, Any]]


def labels(n_discordant: int, rng: np.random.Generator) -> Case:
    y = rng.random(150) < 0.5
    differs, loser = rng.random(150) < n_discordant / 150, rng.integers(2, size=150)
    return y, np.array([y ^ (differs & (loser == model)) for model in (0, 1)]), {}


def rare_class(rng: np.random.Generator) -> Case:
    y = np.arange(150) < 5
    return y, y + rng.normal(size=(2, 150)), {}


def errors(n_rows: int, degrees_of_freedom: int, rng: np.random.Generator) -> Case:
    return np.zeros(n_rows), rng.standard_t(degrees_of_freedom, (2, n_rows)), {}


def few_groups(rng: np.random.Generator) -> Case:
    groups = np.arange(160) // 20
    misses = rng.normal(size=(2, 8))[:, groups] + rng.normal(size=(2, 160))
    return np.zeros(160), misses, {"groups": groups}


CASES = {
    "150 rows, about 5 on which they differ": ("accuracy", partial(labels, 5)),
    "150 rows, about 10 on which they differ": ("accuracy", partial(labels, 10)),
    "150 rows, about 40 on which they differ": ("accuracy", partial(labels, 40)),
    "150 rows, 5 of them positive": ("roc_auc", rare_class),
    "100 rows, nearly normal errors": ("rmse", partial(errors, 100, 30)),
    "100 rows, heavy-tailed errors": ("rmse", partial(errors, 100, 3)),
    "8 groups of 20 rows": ("mae", few_groups),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    n_runs = parser.parse_args().runs
    warnings.simplefilter("ignore", covey.DataWarning)

    print("| Equal models on | Metric | BCa interval alone | `verdict` |\n|" + " --- |" * 4)
    for name, (metric, make) in CASES.items():
        rng, named, overruled = np.random.default_rng(0), 0, 0
        for seed in range(n_runs):
            y, (a, b), options = make(rng)
            result = covey.compare(y, a, b, metric, n_jobs=1, random_state=seed, **options)
            named += result.verdict != "no_evidence"
            overruled += any("swapping" in note for note in result.notes)
        shares = (f"{100 * count / n_runs:.1f}" for count in (named + overruled, named))
        print(f"| {name} | {metric} | {' | '.join(shares)} |", flush=True)


if __name__ == "__main__":
    main()
