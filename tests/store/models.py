"""A small model of every public class, and all that a caller can ask of one."""

from unittest.mock import patch

import numpy as np
import polars as pl

import covey
from covey.auto.learners.base import BoostingLearner
from covey.auto.learners.guided import Guided, Residual
from covey.auto.learners.kernel import Kernel
from covey.auto.learners.network import Network

ESTIMATORS = sorted(name for name in covey.__all__ if name.endswith(("Classifier", "Regressor")))
# Auto models with the members that a small, fast fit lacks.
VARIANTS = [
    f"Auto{task}_{members}"
    for task in ("Classifier", "Regressor")
    for members in ("heads", "guided")
] + ["AutoRegressor_residual"]


def table(n_rows, seed):
    rng = np.random.default_rng(seed)
    size, colour = rng.normal(size=n_rows), rng.choice(["red", "green", "blå"], n_rows)
    X = pl.DataFrame(
        {
            "size": np.where(rng.random(n_rows) < 0.1, np.nan, size),
            "colour": colour,
            "day": np.datetime64("2024-01-01") + rng.integers(0, 300, n_rows),
            "id": 2**60 + rng.integers(0, 5, n_rows),
            "flag": rng.random(n_rows) < 0.5,
        }
    )
    return X, 2 * size + (colour == "red") + rng.normal(0, 0.3, n_rows)


def small_model(name):
    suffix = "Classifier" if name.endswith("Classifier") else "Regressor"
    tree = getattr(covey, "DecisionTree" + suffix)
    members = [("stump", tree(max_depth=1)), ("none", "drop"), ("deep", tree(max_depth=3))]
    wanted = {
        "n_estimators": 12,
        "max_depth": 3,
        "oob_score": True,
        "bootstrap": True,
        "effort": "fast",
        "n_jobs": 1,
        "random_state": 0,
    }
    cls = getattr(covey, name)
    model = cls(members) if name.startswith(("Voting", "Stacking")) else cls()
    own = model.get_params(deep=False)
    return model.set_params(**{key: value for key, value in wanted.items() if key in own})


def fitted(name, n_rows=90):
    if name in VARIANTS:
        name, variant = name.split("_")
        booster = getattr(covey, name.replace("Auto", "GradientBoosting"))
        trees = booster(n_estimators=8, learning_rate=0.3)
        members = {
            "heads": {"kernel": Kernel(8), "network": Network(1, 100, n_waves=2)},
            "guided": {"guided_boosting": Guided(BoostingLearner(trees), multiplicative=False)},
            "residual": {
                "residual_boosting": Residual(BoostingLearner(trees), multiplicative=False)
            },
        }
        with patch("covey.auto.base.recipe", return_value=members[variant]):
            return fitted(name, n_rows)
    X, y = table(n_rows, seed=0)
    labels = np.array(["low", "mid", "høj"])[np.digitize(y, [-0.5, 1])]
    return small_model(name).fit(X, labels if name.endswith("Classifier") else y)


def answers(model, X):
    methods = ["predict", "predict_proba", "decision_function"]
    if hasattr(model, "calibration_"):
        methods += ["predict_interval", "predict_set", "predict_variance"]
    return {name: getattr(model, name)(X) for name in methods if hasattr(model, name)}


def assert_same_answers(found, recorded):
    """Compare with what another machine recorded, whose BLAS may round in its own way."""
    for method, values in recorded.items():
        if found[method].dtype.kind == "f":
            np.testing.assert_allclose(found[method], values, rtol=1e-9, atol=1e-12)
        else:
            assert found[method].tolist() == values
