"""What ten times the rows costs in reading, fitting and predicting.

Run ``python -m benchmarks.scaling`` on Linux or macOS. It takes about a minute, and prints a
Markdown table of CPU seconds and of the peak memory above that of a tiny run of the same step.
"""

import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import polars as pl

import covey
from covey.cli.app import run

TINY, SMALL, LARGE = 500, 50_000, 500_000
N_COLUMNS = 20


def write_table(folder: Path, n_rows: int) -> None:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, N_COLUMNS))
    y = X[:, 0] * X[:, 1] + np.sin(X[:, 2]) + rng.normal(size=n_rows)
    table = pl.DataFrame(X.round(5)).with_columns(y=y.round(5))
    table.write_csv(folder / f"{n_rows}.csv")
    table.write_parquet(folder / f"{n_rows}.parquet")


def read_csv(stem: Path) -> None:
    covey.read_table(f"{stem}.csv")


def fit_booster(stem: Path) -> None:
    table = covey.read_table(f"{stem}.parquet")
    model = covey.GradientBoostingRegressor(n_estimators=100, n_jobs=1, random_state=0)
    covey.save(model.fit(table.drop("y"), table["y"]), f"{stem}.covey")


def fit_forest(stem: Path) -> None:
    table = covey.read_table(f"{stem}.parquet")
    model = covey.RandomForestRegressor(5, max_features=0.3, n_jobs=1, random_state=0)
    model.fit(table.drop("y"), table["y"])


def predict_csv(stem: Path) -> None:
    run(["predict", f"{stem.parent / str(SMALL)}.covey", f"{stem}.csv", "-o", f"{stem}.out.csv"])


def predict_parquet(stem: Path) -> None:
    model = f"{stem.parent / str(SMALL)}.covey"
    run(["predict", model, f"{stem}.parquet", "-o", f"{stem}.out.parquet"])


STEPS = {
    "`read_table`, CSV": read_csv,
    "Boosting, 100 trees": fit_booster,
    "Random forest, 5 trees": fit_forest,
    "`covey predict`, CSV": predict_csv,
    "`covey predict`, Parquet": predict_parquet,
}


def peak_megabytes() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / 2 ** (20 if sys.platform == "darwin" else 10)


def measure(step: str, folder: Path) -> list[str]:
    """Run a step on ever more rows, so that each run sets the process's peak."""
    STEPS[step](folder / str(TINY))
    floor, seconds, megabytes = peak_megabytes(), [], []
    for n_rows in (SMALL, LARGE):
        start = time.process_time()
        STEPS[step](folder / str(n_rows))
        seconds.append(time.process_time() - start)
        megabytes.append(max(peak_megabytes() - floor, 1))
    return [f"{a:.{d}f} → {b:.{d}f} (×{b / a:.1f})" for d, (a, b) in [(2, seconds), (0, megabytes)]]


def main() -> None:
    print(f"| {SMALL:,} → {LARGE:,} rows | CPU s | Peak MB |\n| --- | --- | --- |")
    # Every job gets a process of its own, since a peak cannot be reset.
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool,
    ):
        for n_rows in (TINY, SMALL, LARGE):
            pool.submit(write_table, Path(folder), n_rows).result()
        for step in STEPS:
            cells = pool.submit(measure, step, Path(folder)).result()
            print(f"| {' | '.join([step, *cells])} |", flush=True)


if __name__ == "__main__":
    main()
