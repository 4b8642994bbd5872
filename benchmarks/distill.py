"""The share of Auto's lead over a default booster that one distilled booster keeps.

python -m benchmarks.distill FOLDER --results results

FOLDER is as for benchmarks.scoreboard, and so are the errors. The student sees only the columns of
the training rows. Each model is a file in the results folder, so a run resumes where it stopped;
remove the students' files to measure a change to `distill` against the same teachers.
"""

import argparse
import json
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import covey
from benchmarks.accuracy import print_row
from benchmarks.scoreboard import error_of

# A share of a smaller lead is mostly the noise of the test rows.
CLEAR_LEAD = 0.01


class Result(NamedTuple):
    error: float
    fit_seconds: float
    kilobytes: float
    coverage: float


def coverage_of(model: Any, X: pd.DataFrame, y: pd.Series) -> float:
    """Return the share of the targets that the 90% intervals hold."""
    return float(y.between(*model.predict_interval(X).T).mean())


def measure(folder: Path, table: dict, results: Path, seed: int) -> list[Result]:
    """Return the results of a default booster, of default Auto, and of its student."""
    X = pd.read_parquet(folder / f"{table['name']}.parquet")
    is_test = X.pop("_test").astype(bool)
    y = X.pop(table["target"])
    shared = {"n_jobs": 1, "random_state": seed}
    booster = covey.GradientBoostingRegressor(**shared)
    auto = covey.AutoRegressor(**shared)
    if table["task"] != "regression":
        y = y.astype(str)
        booster = covey.GradientBoostingClassifier(**shared)
        metric = "roc_auc" if table["task"] == "binary" else "log_loss"
        auto = covey.AutoClassifier(metric=metric, **shared)

    def path_of(name: str) -> Path:
        return results / f"{table['name']}.{seed}.{name}.covey"

    def result_of(name: str, fit: Callable[[], Any]) -> Result:
        path = path_of(name)
        timing = path.with_suffix(".seconds")
        if not (path.exists() and timing.exists()):
            start = time.process_time()
            model = fit()
            seconds = time.process_time() - start
            covey.save(model, path)
            timing.write_text(str(seconds), encoding="utf-8")
        model = covey.load(path)
        has_intervals = table["task"] == "regression" and name != "booster"
        return Result(
            error_of(model, table["task"], X[is_test], y[is_test]),
            float(timing.read_text(encoding="utf-8")),
            path.stat().st_size / 1000,
            coverage_of(model, X[is_test], y[is_test]) if has_intervals else np.nan,
        )

    X_train = X[~is_test]
    y_train = y[~is_test]
    return [
        result_of("booster", lambda: booster.fit(X_train, y_train)),
        result_of("auto", lambda: auto.fit(X_train, y_train)),
        result_of("student", lambda: covey.distill(covey.load(path_of("auto")), X_train, **shared)),
    ]


def print_summary(rows: list[list[Result]]) -> None:
    booster, auto, student = np.array(rows)[:, :, 0].T
    for least in (0, CLEAR_LEAD):
        if (leads := auto < (1 - least) * booster).any():
            shares = (booster - student)[leads] / (booster - auto)[leads]
            print(
                f"Auto leads by over {least:.0%} on {leads.sum()} of {len(rows)} tables. "
                f"The student keeps {np.median(shares):.0%} of that lead, in the median."
            )
    for name, errors in {"Auto": auto, "The student": student}.items():
        ratio = np.exp(np.log(errors / booster).mean())
        print(f"{name} has {ratio:.3f} of the booster's error, as a geometric mean.")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--results", type=Path, required=True, help="a folder to keep them in")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--tables", nargs="+", help="by default, all")
    options = parser.parse_args()
    warnings.simplefilter("ignore", covey.DataWarning)
    listed = json.loads((options.folder / "tables.json").read_text(encoding="utf-8"))["tables"]
    tables = {table["name"]: table for table in listed}
    names = options.tables or list(tables)
    if unknown := [name for name in names if name not in tables]:
        parser.error(f"tables.json has no table {unknown[0]!r}")
    options.results.mkdir(parents=True, exist_ok=True)
    others = ["CPU seconds: Auto", "Student", "kB: Auto", "Student", "Cover: Auto", "Student"]
    print_row("Table", "Error: booster", "Auto", "Student", "Lead kept", *others)
    print_row("---", *["---:"] * 10)
    rows = []
    for name in names:
        rows.append(measure(options.folder, tables[name], options.results, options.seed))
        booster, auto, student = rows[-1]
        lead = booster.error - auto.error
        print_row(
            name,
            *(f"{one.error:.4g}" for one in rows[-1]),
            f"{(booster.error - student.error) / lead:.0%}" if lead > 0 else "no lead",
            *(f"{one.fit_seconds:.1f}" for one in (auto, student)),
            *(f"{one.kilobytes:,.0f}" for one in (auto, student)),
            *("" if np.isnan(one.coverage) else f"{one.coverage:.1%}" for one in (auto, student)),
        )
    print()
    print_summary(rows)


if __name__ == "__main__":
    main()
