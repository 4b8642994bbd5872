"""The speed of explanations beside other libraries, and the coverage of importance intervals.

Run `python -m benchmarks.explanations speed` or `coverage`. Times are CPU seconds on one thread.
"""

import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn import inspection
from sklearn.datasets import make_friedman1
from sklearn.linear_model import LinearRegression

import covey


def seconds(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> str:
    start = time.process_time()
    function(*arguments, **keywords)
    return f"{time.process_time() - start:6.2f}"


def speed() -> None:
    import lightgbm
    import xgboost

    X, y = make_friedman1(22_000, 20, noise=1, random_state=0)
    (X, new), (y, new_y) = np.split(X, [20_000]), np.split(y, [20_000])
    shared = {"n_estimators": 200, "learning_rate": 0.1, "n_jobs": 1, "random_state": 0}
    ours = covey.GradientBoostingRegressor(grow_policy="leafwise", max_leaf_nodes=63, **shared)
    ours.set_params(max_depth=None, min_samples_leaf=20, early_stopping=False).fit(X, y)
    light = lightgbm.LGBMRegressor(num_leaves=63, verbose=-1, **shared).fit(X, y)
    xg = xgboost.XGBRegressor(grow_policy="lossguide", max_leaves=63, max_depth=0, **shared)
    xg = xg.fit(X, y).get_booster()
    print("Contributions of 2,000 rows,", ours.trees_)
    print(seconds(covey.contributions, ours, new, n_jobs=1), "covey")
    print(seconds(light.predict, new, pred_contrib=True), "LightGBM", lightgbm.__version__)
    print(
        seconds(xg.predict, xgboost.DMatrix(new), pred_contribs=True),
        "XGBoost",
        xgboost.__version__,
    )
    forest = covey.RandomForestRegressor(n_jobs=1, random_state=0).fit(X, y)
    print("Contributions of 100 rows,", forest.trees_)
    print(seconds(covey.contributions, forest, new[:100], n_jobs=1), "covey")
    print("Importances of the booster on 2,000 rows")
    print(seconds(covey.permutation_importance, ours, new, new_y, n_jobs=1), "covey")
    print(seconds(inspection.permutation_importance, ours, new, new_y), "scikit-learn")


def numbers(n_rows: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 3))
    return X, 2 * X[:, 0] + X[:, 1] + rng.normal(size=n_rows)


def measure(model: Any, metric: str, n_rows: int, seed: int) -> np.ndarray:
    """Return the estimates and limits on a new table, in the order of its columns."""
    X, y = numbers(n_rows, seed)
    settings = {"metric": metric, "rows": "held_out", "n_jobs": 1, "random_state": seed}
    result = covey.permutation_importance(model, X, y if metric == "rmse" else y > 1, **settings)
    return np.array([result.estimate, result.low, result.high])[:, np.argsort(result.columns)]


def coverage(n_tables: int = 400) -> None:
    X, y = numbers(500, n_tables)
    forest = covey.RandomForestClassifier(n_estimators=30, n_jobs=1, random_state=0).fit(X, y > 1)
    models = {"rmse": LinearRegression().fit(X, y), "brier": forest, "roc_auc": forest}
    for metric, model in models.items():
        truth = measure(model, metric, 300_000, n_tables + 1)[0]
        for n_rows in (100, 1000):
            each = [measure(model, metric, n_rows, seed) for seed in range(n_tables)]
            _, low, high = np.stack(each, axis=1)
            covered = ((low <= truth) & (truth <= high)).mean(axis=0)
            print(type(model).__name__, metric, n_rows, "rows: strong, weak, noise", covered)


if __name__ == "__main__":
    {"speed": speed, "coverage": coverage}[sys.argv[1]]()
