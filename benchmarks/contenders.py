"""covey and its peers, each told to do the same work."""

import time
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np


def booster(
    name: str, n_jobs: int, depth: int | None = None, n_trees: int = 100, n_classes: int = 2
) -> Any:
    """Return a model with 255 bins, whose trees have 63 leaves or else the given depth.

    With ``n_classes=0`` it is a regressor.
    """
    kind = "Classifier" if n_classes else "Regressor"
    # Each library inflates a softmax's hessian, which the same factor on these settings undoes.
    factor = 1.0
    if n_classes > 2:
        factor = 2.0 if name in ("XGBoost", "oneDAL") else n_classes / (n_classes - 1)
    if name == "oneDAL":
        return getattr(import_module("daal4py.sklearn.ensemble"), f"GBTDAAL{kind}")(
            max_iterations=n_trees,
            max_tree_depth=depth,
            shrinkage=0.1 * factor,
            reg_lambda=factor,
            min_observations_in_leaf_node=1,
            max_bins=255,
            n_jobs=n_jobs,
            random_state=0,
        )
    # XGBoost has no least number of rows in a leaf, so all three limit the hessian instead.
    shared = {"n_estimators": n_trees, "learning_rate": 0.1 * factor, "min_child_weight": factor}
    shared |= {"n_jobs": n_jobs, "random_state": 0}
    if name == "covey":
        return getattr(import_module("covey"), f"GradientBoosting{kind}")(
            grow_policy="depthwise" if depth else "leafwise",
            max_leaf_nodes=None if depth else 63,
            max_depth=depth,
            min_samples_leaf=1,
            l2_regularization=1.0,
            **shared,
        )
    if name == "XGBoost":
        return getattr(import_module("xgboost"), f"XGB{kind}")(
            grow_policy="depthwise" if depth else "lossguide",
            max_leaves=0 if depth else 63,
            max_depth=depth or 0,
            reg_lambda=factor,
            max_bin=255,
            enable_categorical=True,
            **shared,
        )
    return getattr(import_module("lightgbm"), f"LGBM{kind}")(
        num_leaves=2**depth if depth else 63,
        max_depth=depth or -1,
        min_child_samples=1,
        reg_lambda=factor,
        use_quantized_grad=name == "quantized LightGBM",
        verbose=-1,
        **shared,
    )


def forest(name: str, n_jobs: int, classify: bool) -> Any:
    """Return a forest of 100 full trees, at its defaults."""
    module = {
        "covey": "covey",
        "scikit-learn": "sklearn.ensemble",
        "scikit-learn-intelex": "sklearnex.ensemble",
    }[name]
    kind = "RandomForestClassifier" if classify else "RandomForestRegressor"
    return getattr(import_module(module), kind)(n_estimators=100, n_jobs=n_jobs, random_state=0)


def median_seconds(calls: dict[str, Callable[[], Any]], n_runs: int) -> dict[str, float]:
    """Time the calls in turn, ``n_runs`` times. One that takes over 15 seconds runs once."""
    seconds: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(n_runs):
        for name, call in calls.items():
            if max(seconds[name], default=0) > 15:
                continue
            time.sleep(0.05)  # The last contender's idle threads may still be spinning.
            start = time.perf_counter()
            call()
            seconds[name].append(time.perf_counter() - start)
    return {name: float(np.median(runs)) for name, runs in seconds.items()}
