"""How often the intervals and sets of a forest and of a stack hold the truth.

Run ``python -m benchmarks.ensemble_coverage``. It prints three Markdown tables.
"""

import argparse
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import brier_score_loss, root_mean_squared_error
from sklearn.neighbors import KNeighborsRegressor

import covey
from benchmarks.tables import suite

NEW_ROWS = 10_000


def regressors(seed: int) -> dict[str, Any]:
    trees = covey.RandomForestRegressor(30, min_samples_leaf=5, random_state=seed)
    members = [("ridge", Ridge()), ("neighbours", KNeighborsRegressor(15)), ("forest", trees)]
    return {
        "forest": covey.RandomForestRegressor(oob_score=True, random_state=seed),
        "stack": covey.StackingRegressor(members),
    }


def classifiers(seed: int) -> dict[str, Any]:
    trees = covey.RandomForestClassifier(30, min_samples_leaf=5, random_state=seed)
    return {
        "forest": covey.RandomForestClassifier(oob_score=True, random_state=seed),
        "stack": covey.StackingClassifier([("linear", LogisticRegression()), ("forest", trees)]),
    }


def score_holds(model: Any, X: np.ndarray, y: np.ndarray) -> bool:
    """Tell whether the interval of ``cv_score_`` holds the fitted model's score on new rows."""
    score = model.cv_score_
    if score.metric == "rmse":
        truth = root_mean_squared_error(y, model.predict(X))
    elif score.metric == "brier":
        truth = brier_score_loss(y, model.predict_proba(X)[:, 1])
    else:
        truth = model.score(X, y)
    return score.low <= truth <= score.high


def interval_figures(model: Any, X: Any, y: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the rows covered, and the mean width over a constant one that covers as many."""
    low, high = model.predict_interval(X, 0.9).T
    hits = (low <= y) & (y <= high)
    constant = 2 * np.quantile(np.abs(y - model.predict(X)), hits.mean())
    return hits, np.mean(high - low) / constant


def uneven_noise(name: str, n_rows: int, seed: int) -> list[float]:
    rng = np.random.default_rng(seed)
    X = rng.uniform(size=(n_rows + NEW_ROWS, 6))
    y = 4 * np.sin(3 * X[:, 0]) + 3 * X[:, 1] + (0.2 + 2 * X[:, 2]) * rng.normal(size=len(X))
    model, new, truth = regressors(seed)[name].fit(X[:n_rows], y[:n_rows]), X[n_rows:], y[n_rows:]
    hits, width = interval_figures(model, new, truth)
    return [hits.mean(), hits[new[:, 2] > 0.8].mean(), width, score_holds(model, new, truth)]


def rare_class(name: str, n_rows: int, seed: int) -> list[float]:
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows + NEW_ROWS, 6))
    y = X[:, 0] + 0.7 * X[:, 1] * X[:, 2] + 0.7 * rng.normal(size=len(X)) > 2.3
    model, new, truth = classifiers(seed)[name].fit(X[:n_rows], y[:n_rows]), X[n_rows:], y[n_rows:]
    sets = model.predict_set(new, 0.9)
    both = sets.all(axis=1).mean()
    return [sets[truth, 1].mean(), sets[~truth, 0].mean(), both, score_holds(model, new, truth)]


def simulate(experiment: Any, n_runs: int) -> Iterable[list[str]]:
    for name in ("forest", "stack"):
        for n_rows in (300, 2000):
            means = np.mean([experiment(name, n_rows, seed) for seed in range(n_runs)], axis=0)
            yield [name, f"{n_rows:,}", *(f"{mean:.1%}" for mean in means)]


def real_tables() -> Iterable[list[str]]:
    for table in suite("main"):
        if table.is_regression:
            X, y, new, truth = table.load()
            hits, width = interval_figures(regressors(0)["forest"].fit(X, y), new, truth)
            yield [table.item, f"{len(truth):,}", f"{hits.mean():.1%}", f"{width:.1%}"]


def show(header: list[str], rows: Iterable[list[str]]) -> None:
    for cells in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(cells), "|")
    print(flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=60, help="simulated tables for each line")
    runs = parser.parse_args().runs
    warnings.simplefilter("ignore", UserWarning)  # of rare classes and unseen categories
    common, score = ["Model", "Rows"], "Score's interval holds"
    show([*common, "Covered", "Noisiest fifth", "Width", score], simulate(uneven_noise, runs))
    show([*common, "Rare class", "Common class", "Both in set", score], simulate(rare_class, runs))
    show(["Table", "New rows", "Covered", "Width"], real_tables())


if __name__ == "__main__":
    main()
