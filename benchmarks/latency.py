"""One raw dict through covey beside one prepared row through LightGBM, and the cold start.

python -m benchmarks.latency
python -m benchmarks.latency --models build/latency   # keeps the fitted models for the next run
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median
from typing import Any

import lightgbm
import numpy as np
import pandas as pd

import covey
from benchmarks.accuracy import print_row
from benchmarks.synthetic import signal

N_ASKED = 200
METHODS = {
    "Regressor": ["predict", "predict_interval"],
    "Classifier": ["predict_proba", "predict", "predict_set"],
}
FAMILIES = ["GradientBoosting", "Auto"]
COLD_START = "import covey; covey.load({path!r}).predict({row!r})"
YARDSTICK = "import sklearn.ensemble"
LEAST_START = "import sklearn.base"  # which every scikit-learn estimator needs


def table(n_rows: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Return 20 columns (10 floats, 3 counts, a boolean, 5 categories and a date) and a target."""
    rng = np.random.default_rng(0)
    hidden = rng.standard_normal((n_rows, 20))
    X = pd.DataFrame(hidden[:, :10].round(4)).add_prefix("amount_")
    X.iloc[:, :3] = X.iloc[:, :3].mask(rng.random((n_rows, 3)) < 0.1)
    for at in range(10, 13):
        X[f"count_{at}"] = (10 * hidden[:, at] + 50).astype(int)
    X["flag"] = hidden[:, 13] > 0
    for at, n_levels in enumerate((3, 5, 12, 30, 80), start=14):
        codes = pd.qcut(hidden[:, at], n_levels, labels=False)
        X[f"kind_{at}"] = np.char.add("level ", rng.permutation(n_levels)[codes].astype(str))
    X["when"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(hidden[:, 19] * 100, "D").round("s")
    return X, 2 * signal(hidden, rng) + rng.logistic(size=n_rows) / 2


def prepared(X: pd.DataFrame) -> tuple[np.ndarray, list[int]]:
    """Return the table as floats, and the positions of its categories."""
    kinds = [name for name in X if name.startswith("kind")]
    codes = {name: pd.factorize(X[name])[0] for name in kinds}
    numbers = X.assign(**codes, when=X["when"].astype("int64")).to_numpy(float)
    return np.ascontiguousarray(numbers), [X.columns.get_loc(name) for name in kinds]


def microseconds(calls: dict[str, tuple[Callable, Sequence]], n_runs: int) -> dict[str, float]:
    """Return the CPU time of a call on one row. The contenders take turns, over all their rows."""
    runs: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(n_runs + 1):
        for name, (call, rows) in calls.items():
            start = time.process_time()
            for row in rows:
                call(row)
            runs[name].append((time.process_time() - start) / len(rows) * 1e6)
    return {name: median(times[1:]) for name, times in runs.items()}


def fitted(name: str, X: pd.DataFrame, y: np.ndarray, folder: Path) -> Any:
    """Return a model with default parameters, as its file gives it."""
    if not (path := folder / f"{name}.covey").exists():
        covey.save(getattr(covey, name)(random_state=0).fit(X, y), path)
    return covey.load(path)


def one_row(
    task: str, X: pd.DataFrame, y: np.ndarray, rows: list[dict], folder: Path, n_runs: int
) -> None:
    numbers, categories = prepared(X)
    training = lightgbm.Dataset(numbers[:-N_ASKED], y[:-N_ASKED], categorical_feature=categories)
    objective = "binary" if task == "Classifier" else "regression"
    peer = lightgbm.train({"objective": objective, "verbose": -1, "num_threads": 1}, training)
    arrays = list(numbers[-N_ASKED:, None])
    calls = {"LightGBM": (lambda row: peer.predict(row, num_threads=1), arrays)}
    for family in FAMILIES:
        model = fitted(family + task, X[:-N_ASKED], y[:-N_ASKED], folder)
        for method in METHODS[task]:
            if call := getattr(model, method, None):
                assert np.array_equal([call(row)[0] for row in rows], call(X[-N_ASKED:]))
                calls[f"`{family}{task}.{method}`"] = call, rows
    times = microseconds(calls, n_runs)
    theirs = times.pop("LightGBM")
    for name, ours in times.items():
        print_row(name, f"{ours:.0f} µs", f"{theirs:.0f} µs", f"{ours / theirs:.2f}")


def process_seconds(code: str) -> float:
    """Return the CPU time that a new interpreter has taken once it has run ``code``."""
    command = [sys.executable, "-c", f"{code}; import time; print(time.process_time())"]
    return float(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def cold_start(row: dict, folder: Path, n_runs: int) -> None:
    programs = {f"`{code}`": code for code in (YARDSTICK, LEAST_START)}
    for family in FAMILIES:
        path = folder / f"{family}Regressor.covey"
        name = f"`{path.stem}`, {path.stat().st_size / 1e6:.1f} MB"
        programs[name] = COLD_START.format(path=str(path), row=row)
    runs = np.array([list(map(process_seconds, programs.values())) for _ in range(n_runs)])
    ratios = np.median(runs / runs[:, :1], axis=0)  # within each turn, as a machine's speed drifts
    for name, seconds, ratio in zip(programs, np.median(runs, axis=0), ratios, strict=True):
        print_row(name, f"{seconds:.2f} s", f"{ratio:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000, help="to train on")
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument("--models", type=Path, help="a folder in which to keep the fitted models")
    options = parser.parse_args()
    X, y = table(options.rows + N_ASKED)
    rows = json.loads(X[-N_ASKED:].to_json(orient="records", date_format="iso"))
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.models or Path(scratch)) / str(options.rows)
        folder.mkdir(parents=True, exist_ok=True)
        print_row("One row", "covey", "LightGBM", "Ratio")
        one_row("Regressor", X, y, rows, folder, options.runs)
        one_row("Classifier", X, y > 0, rows, folder, options.runs)
        print_row("Cold start", "CPU time", "Ratio")
        cold_start(rows[0], folder, options.runs)


if __name__ == "__main__":
    main()
