"""What one-side sampling and bundling save in time, and cost in loss, on data that suits each.

python -m benchmarks.boosting_savings [--jobs 1]
"""

import argparse
import time
from typing import Any

import numpy as np
from scipy import sparse, special
from sklearn.datasets import make_classification
from sklearn.metrics import log_loss

import covey
from benchmarks.accuracy import print_row

N_TEST = 50_000


def long_and_dense() -> tuple[str, Any, np.ndarray]:
    """Most rows are soon fitted well, and histograms are most of the work."""
    X, y = make_classification(300_000 + N_TEST, 100, n_informative=20, random_state=0)
    return "300,000 rows, 100 dense columns", X.astype(np.float32), y


def one_hot() -> tuple[str, Any, np.ndarray]:
    """Of the columns that encode one category, only one is set in a row."""
    rng = np.random.default_rng(0)
    n_rows, n_categories, n_levels = 200_000 + N_TEST, 40, 25
    columns = rng.integers(n_levels, size=(n_rows, n_categories)) + n_levels * np.arange(
        n_categories
    )
    row_starts = n_categories * np.arange(n_rows + 1)
    X = sparse.csr_array((np.ones(columns.size, np.float32), columns.ravel(), row_starts))
    log_odds = X @ (rng.normal(size=X.shape[1]) ** 3 / 8)
    return "200,000 rows, 1,000 one-hot columns", X, rng.random(n_rows) < special.expit(log_odds)


COMPARISONS = [
    (long_and_dense, [{"subsample": 1.0}, {"sampling": "goss"}, {"subsample": 0.3}]),
    (one_hot, [{"bundle_features": False}, {"bundle_features": True}]),
]


def measure(X: Any, y: np.ndarray, settings: dict[str, Any], n_jobs: int) -> tuple[float, float]:
    """Return the seconds that 100 trees of 31 leaves take to fit, and their held-out log loss."""
    model = covey.GradientBoostingClassifier(n_estimators=100, n_jobs=n_jobs, random_state=0)
    X_train, y_train = X[N_TEST:], y[N_TEST:]
    # On one thread, CPU time is the same figure without the noise of other processes.
    clock = time.process_time if n_jobs == 1 else time.perf_counter
    start = clock()
    model.set_params(**settings).fit(X_train, y_train)
    return clock() - start, log_loss(y[:N_TEST], model.predict_proba(X[:N_TEST]))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--jobs", type=int, default=2, help="threads; with 1, times are CPU time")
    n_jobs = parser.parse_args().jobs
    print_row("Data", "Setting", "Seconds", "Speed-up", "Log loss", "Change")
    print_row("---", "---", *["---:"] * 4)
    for make, variants in COMPARISONS:
        name, X, y = make()
        results = [measure(X, y, settings, n_jobs) for settings in variants]
        for settings, (seconds, loss) in zip(variants, results, strict=True):
            words = ", ".join(f"`{key}={value!r}`" for key, value in settings.items())
            speed_up, change = results[0][0] / seconds, loss / results[0][1] - 1
            print_row(
                name, words, f"{seconds:.2f}", f"{speed_up:.2f}", f"{loss:.4f}", f"{change:+.1%}"
            )


if __name__ == "__main__":
    main()
