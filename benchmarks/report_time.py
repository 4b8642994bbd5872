"""What a report adds to a fit, against its allowance of half the fit's time and five seconds.

Each case runs on one thread in a process of its own, so that the report's imports count. Times are
CPU seconds. Name cases by their numbers to run only those.
"""

import multiprocessing
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np

import covey

# The estimator, its settings, and the table's rows, columns and classes.
CASES = [
    ("Auto", {"effort": "balanced"}, 300, 8, 0),
    ("Auto", {"effort": "fast"}, 5_000, 20, 2),
    ("Auto", {"effort": "fast"}, 3_000, 20, 30),
    ("Auto", {"effort": "fast"}, 1_000, 2_000, 0),
    ("Auto", {"effort": "fast"}, 250_000, 20, 2),
    ("Auto", {"time_limit": 5}, 100_000, 20, 0),
    ("RandomForest", {"oob_score": True}, 20_000, 20, 0),
    ("GradientBoosting", {}, 500_000, 28, 2),
    ("GradientBoosting", {}, 1_000, 2_000, 2),
    ("DecisionTree", {}, 20_000, 10, 300),
]


def measure(kind: str, settings: dict, n_rows: int, n_columns: int, n_classes: int) -> None:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_columns))
    y = X[:, :6] @ [3, 2, 2, 1, 1, 1] + 2 * X[:, 0] * X[:, 1] + rng.normal(size=n_rows)
    if n_classes:
        y = y.argsort().argsort() * n_classes // n_rows
    model = getattr(covey, kind + ("Classifier" if n_classes else "Regressor"))(**settings)
    model.set_params(random_state=0, **{"n_jobs": 1} if "n_jobs" in model.get_params() else {})
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        path, start = Path(folder, "report.html"), time.process_time()
        model.fit(X, y)
        fit = time.process_time() - start
        covey.write_report(model, X, y, path)
        report, size = time.process_time() - start - fit, path.stat().st_size
    print(
        f"{kind} {settings}, {n_rows:,} x {n_columns:,}, {n_classes} classes: fit {fit:.1f} s, "
        f"report {report:.1f} s of {fit / 2 + 5:.1f} s, {size / 1000:.0f} KB",
        flush=True,
    )


if __name__ == "__main__":
    for number in map(int, sys.argv[1:] or range(len(CASES))):
        child = multiprocessing.get_context("spawn").Process(target=measure, args=CASES[number])
        child.start()
        child.join()
