"""Held-out loss and time of covey and its peers, all at their defaults, on real tables.

python -m benchmarks.accuracy
python -m benchmarks.accuracy --suite second --models auto lightgbm --tables OJ fgl
python -m benchmarks.accuracy --models "boosting:learning_rate=0.05,subsample=0.8" boosting
python -m benchmarks.accuracy --models auto autogluon --tables SwissLabor
"""

import argparse
import ast
import importlib
import time
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import covey
from benchmarks.tables import Split, Table, suite


def dates_as_numbers(X: pd.DataFrame) -> pd.DataFrame:
    return X.assign(**{name: X[name].astype("int64") for name in X.select_dtypes("datetime")})


def categories_as_codes(X: pd.DataFrame) -> pd.DataFrame:
    codes = {name: X[name].cat.codes for name in X.select_dtypes("category")}
    return dates_as_numbers(X).assign(**codes)


def categories_as_text(X: pd.DataFrame) -> pd.DataFrame:
    texts = {name: X[name].astype(object).fillna("") for name in X.select_dtypes("category")}
    return dates_as_numbers(X).assign(**texts)


class Model(NamedTuple):
    module: str
    prefix: str
    convert: Callable[[pd.DataFrame], pd.DataFrame] = pd.DataFrame
    parameters: tuple[tuple[str, Any], ...] = ()


# Each library gets categories in the form that it handles natively; scikit-learn's forest has none.
MODELS = {
    "auto": Model("covey", "Auto"),
    "boosting": Model("covey", "GradientBoosting"),
    "forest": Model("covey", "RandomForest"),
    "lightgbm": Model("lightgbm", "LGBM", dates_as_numbers, (("verbose", -1),)),
    "xgboost": Model("xgboost", "XGB", dates_as_numbers, (("enable_categorical", True),)),
    "catboost": Model(
        "catboost", "CatBoost", categories_as_text, (("verbose", 0), ("allow_writing_files", False))
    ),
    "sklearn_forest": Model("sklearn.ensemble", "RandomForest", categories_as_codes),
    "autogluon": Model("benchmarks.autogluon_peer", "AutoGluon"),
}
# AutoGluon takes a minute a table, and is installed apart.
DEFAULT_MODELS = [name for name in MODELS if name != "autogluon"]


class Result(NamedTuple):
    loss: float
    seconds: float

    def __str__(self) -> str:
        return f"{self.loss:.6g}" + ("" if np.isnan(self.seconds) else f" ({self.seconds:.2f})")


def run(spec: str, table: Table, split: Split, n_jobs: int) -> Result:
    """Fit and score the model that ``spec`` names, as ``name`` or ``name:parameter=value,...``."""
    name, _, settings = spec.partition(":")
    model = MODELS[name]
    parameters = dict(model.parameters) | parse_settings(settings)
    if name != "autogluon":  # which seeds its own members
        parameters.setdefault("random_state", 0)
    if name == "catboost":
        categories = list(split.X_train.select_dtypes("category"))
        parameters |= {"thread_count": n_jobs, "cat_features": categories}
    else:
        parameters["n_jobs"] = n_jobs
    suffix = "Regressor" if table.is_regression else "Classifier"
    estimator = getattr(importlib.import_module(model.module), model.prefix + suffix)(**parameters)
    X_train, X_test = model.convert(split.X_train), model.convert(split.X_test)
    # On one thread, CPU time is the same figure without the noise of other processes.
    clock = time.process_time if n_jobs == 1 else time.perf_counter
    start = clock()
    estimator.fit(X_train, split.y_train)
    seconds = clock() - start
    return Result(table.loss(estimator, X_test, split.y_test), seconds)


def parse_settings(settings: str) -> dict[str, Any]:
    def parse(text: str) -> Any:
        try:
            return ast.literal_eval(text)
        except ValueError:
            return text

    pairs = (setting.split("=") for setting in settings.split(",") if setting)
    return {name: parse(value) for name, value in pairs}


def print_row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def print_summary(results: dict[str, list[Result]], references: list[str]) -> None:
    losses = {name: np.array([result.loss for result in row]) for name, row in results.items()}
    for reference in references:
        # Recorded losses have six digits, so smaller differences are ties.
        ratios = [(loss / losses[reference]).round(5) for loss in losses.values()]
        means = (f"{np.exp(np.log(ratio).mean()):.3f}" for ratio in ratios)
        print_row(f"Loss / {reference}'s, geometric mean", *means)
        print_row("... at worst", *(f"{ratio.max():.3f}" for ratio in ratios))
        print_row("... tables won", *(f"{(ratio < 1).sum()} of {len(ratio)}" for ratio in ratios))
    totals = (sum(result.seconds for result in row) for row in results.values())
    print_row("Total seconds to fit", *("" if np.isnan(t) else f"{t:.1f}" for t in totals))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--suite", choices=["main", "second", "all"], default="main")
    parser.add_argument("--tables", nargs="+", help="only these tables of the suite")
    parser.add_argument("--models", nargs="+", default=DEFAULT_MODELS, help=", ".join(MODELS))
    parser.add_argument(
        "--recorded",
        nargs="*",
        default=["autogluon"],
        help="peers whose recorded losses are shown, if every chosen table has them",
    )
    parser.add_argument("--jobs", type=int, default=2, help="threads; with 1, times are CPU time")
    options = parser.parse_args()
    tables = [t for t in suite(options.suite) if not options.tables or t.item in options.tables]
    if not tables or any(spec.partition(":")[0] not in MODELS for spec in options.models):
        parser.error("unknown table or model")
    recorded = [name for name in options.recorded if all(name in t.recorded for t in tables)]
    warnings.simplefilter("ignore", covey.DataWarning)

    columns = [*options.models, *(f"recorded {name}" for name in recorded)]
    results: dict[str, list[Result]] = {column: [] for column in columns}
    print_row("RMSE or log loss (seconds)", *columns)
    print_row("---", *["---:"] * len(columns))
    for table in tables:
        split = table.load()
        for spec in options.models:
            results[spec].append(run(spec, table, split, options.jobs))
        for name in recorded:
            # Recorded times are from another machine, and so are not shown beside ours.
            results[f"recorded {name}"].append(Result(table.recorded[name], np.nan))
        print_row(table.item, *(str(row[-1]) for row in results.values()))
    peers = [column for column in columns if column in MODELS and MODELS[column].module != "covey"]
    print_summary(results, peers + columns[len(options.models) :] or columns[:1])


if __name__ == "__main__":
    main()
