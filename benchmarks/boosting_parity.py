"""Held-out loss of covey's boosting beside LightGBM's and XGBoost's, with the same settings.

python -m benchmarks.boosting_parity
python -m benchmarks.boosting_parity --kinds categorical

Leaf-wise trees of 31 leaves meet LightGBM, and depth-wise trees of depth 6 meet XGBoost. Each
library treats categories in its own default way. The loss is RMSE or log loss.
"""

import argparse
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
import xgboost
from scipy import sparse, special
from sklearn.datasets import make_classification, make_friedman1
from sklearn.metrics import log_loss, root_mean_squared_error

import covey
from benchmarks.accuracy import categories_as_codes, dates_as_numbers, print_row
from benchmarks.tables import Split, suite

N_ROWS = 40_000
SHARED = {"n_estimators": 100, "learning_rate": 0.1, "random_state": 0, "n_jobs": 1}
Case = tuple[str, bool, Split]  # A name, whether it is regression, and the rows.


def halves(name: str, X: Any, y: np.ndarray) -> Case:
    half = len(y) // 2
    return name, y.dtype.kind == "f", Split(X[:half], y[:half], X[half:], y[half:])


def both_tasks(name: str, X: Any, signal: np.ndarray) -> Iterator[Case]:
    rng = np.random.default_rng(1)
    signal = (signal - signal.mean()) / signal.std()
    yield halves(f"{name}, regression", X, signal + rng.normal(size=len(signal)) / 2)
    yield halves(f"{name}, binary", X, 1 * (rng.random(len(signal)) < special.expit(2 * signal)))


def real(items: list[str], convert: Callable[[pd.DataFrame], Any]) -> Iterator[Case]:
    for table in suite("all"):
        if table.item in items:
            split = table.load()
            X, n_train = convert(pd.concat([split.X_train, split.X_test])), len(split.y_train)
            parts = Split(X[:n_train], split.y_train, X[n_train:], split.y_test)
            yield table.item, table.is_regression, parts


def one_hot(X: pd.DataFrame) -> sparse.csr_matrix:
    return sparse.csr_matrix(pd.get_dummies(dates_as_numbers(X)).fillna(-1).to_numpy(np.float32))


def dense() -> Iterator[Case]:
    yield halves("Friedman 1", *make_friedman1(N_ROWS, noise=1, random_state=0))
    for n_classes in (2, 4):
        X, y = make_classification(
            N_ROWS, n_informative=10, n_classes=n_classes, flip_y=0.05, random_state=0
        )
        yield halves(f"Clusters, {n_classes} classes", X, y)
    yield from real(["diamonds", "CPS1988", "nassCDS", "deliveries"], categories_as_codes)


def word_counts(n_rows: int, n_words: int, rng: np.random.Generator) -> sparse.csr_matrix:
    """Return texts of 30 words, whose frequencies follow Zipf's law."""
    chances = 1 / np.arange(10, n_words + 10)
    words = rng.choice(n_words, 30 * n_rows, p=chances / chances.sum())
    rows = np.repeat(np.arange(n_rows), 30)
    return sparse.csr_matrix((np.ones(len(words), np.float32), (rows, words)), (n_rows, n_words))


def sparse_tables() -> Iterator[Case]:
    rng = np.random.default_rng(0)
    X = word_counts(N_ROWS, 3000, rng)
    yield from both_tasks("Counts of 3,000 words", X, X[:, :300] @ rng.normal(size=300))
    yield from real(["InstEval", "hotel_rates", "VerbAgg"], one_hot)


def categorical() -> Iterator[Case]:
    rng = np.random.default_rng(0)
    for sizes in ([4, 12, 40], [10, 200, 2000]):
        codes = [(size * rng.random(N_ROWS) ** 2).astype(int) for size in sizes]
        effects = [rng.normal(size=size)[code] for size, code in zip(sizes, codes, strict=True)]
        X = pd.DataFrame({f"c{n}": pd.Categorical(c) for n, c in zip(sizes, codes, strict=True)})
        X["x"] = rng.normal(size=N_ROWS)
        signal = sum(effects) + effects[0] * X["x"].to_numpy()
        yield from both_tasks(f"Up to {sizes[-1]:,} levels", X, signal)
    items = ["diamonds", "lending_club", "hpc_data", "txhousing", "hotel_rates", "InstEval"]
    yield from real([*items, "gss_wages", "VerbAgg"], dates_as_numbers)


KINDS = {"dense": dense, "sparse": sparse_tables, "categorical": categorical}


def contenders(is_regression: bool) -> list[Any]:
    """Return covey and LightGBM with one set of settings, then covey and XGBoost with another."""
    task = "Regressor" if is_regression else "Classifier"
    ours = getattr(covey, "GradientBoosting" + task)
    by_depth = SHARED | {"max_depth": 6, "min_child_weight": 1}
    return [
        ours(max_leaf_nodes=31, min_samples_leaf=20, **SHARED),
        getattr(lightgbm, "LGBM" + task)(num_leaves=31, min_child_samples=20, verbose=-1, **SHARED),
        ours(grow_policy="depthwise", min_samples_leaf=1, l2_regularization=1, **by_depth),
        getattr(xgboost, "XGB" + task)(reg_lambda=1, enable_categorical=True, **by_depth),
    ]


def held_out_loss(model: Any, is_regression: bool, split: Split) -> float:
    model.fit(split.X_train, split.y_train)
    if is_regression:
        return root_mean_squared_error(split.y_test, model.predict(split.X_test))
    return log_loss(split.y_test, model.predict_proba(split.X_test))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    warnings.filterwarnings("ignore", "Categories not seen|Values are missing|X does not have")
    print_row("Data", "Leaf-wise / LightGBM", "Depth-wise / XGBoost")
    print_row("---", "---:", "---:")
    for kind in parser.parse_args().kinds:
        ratios = []
        for name, is_regression, split in KINDS[kind]():
            losses = [held_out_loss(m, is_regression, split) for m in contenders(is_regression)]
            ratios.append(np.divide(losses[::2], losses[1::2]))
            print_row(name, *(f"{ratio:.3f}" for ratio in ratios[-1]))
        means = np.exp(np.log(ratios).mean(axis=0))
        print_row(f"**All {kind}, geometric mean**", *(f"**{mean:.3f}**" for mean in means))


if __name__ == "__main__":
    main()
