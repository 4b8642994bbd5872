"""A small model of every public class, and all that a caller can ask of one."""

from functools import partial
from unittest.mock import patch

import numpy as np
import polars as pl

import covey
from covey.auto.learners.base import BoostingLearner
from covey.auto.learners.derived import Derived
from covey.auto.learners.guided import Guided, Residual, cautious_splines
from covey.auto.learners.kernel import Kernel
from covey.auto.learners.network import Network
from covey.auto.learners.ridge import Ridge
from covey.auto.learners.splines import Bends
from covey.features.arithmetic import learn_arithmetic
from covey.features.group_offsets import learn_group_offsets
from covey.features.key_means import learn_key_means
from covey.features.neighbours import learn_neighbours
from covey.features.rotation import learn_rotation
from covey.features.text_scores import learn_text_scores

QUANTILES = [0.2, 0.7]
ESTIMATORS = sorted(name for name in covey.__all__ if name.endswith(("Classifier", "Regressor")))
# Auto models with the members that a small, fast fit lacks.
VARIANTS = [
    f"Auto{task}_{members}"
    for task in ("Classifier", "Regressor")
    for members in ("heads", "guided", "derived")
] + ["AutoRegressor_residual"]
# Models with an objective: the parameters, and what makes a target for them.
OBJECTIVES = {
    "AutoRegressor_rates": (
        {"loss": "tweedie", "exposure_column": "east", "offset_column": "north"},
        lambda y: np.exp(y).round(),
    ),
    "AutoRegressor_quantile": (
        {"quantile": 0.8, "target_bounds": (-1, 1.5), "offset_column": "north"},
        lambda y: y.clip(-1, 1.5),
    ),
    "AutoClassifier_threshold": ({"miss_cost": 4, "offset_column": "north"}, lambda y: y > 1),
    "GradientBoostingRegressor_rates": (
        {"loss": "poisson", "exposure_column": "east", "offset_column": "north"},
        lambda y: np.exp(y).round(),
    ),
}
# Each student's teacher.
STUDENTS = {
    "DistilledRegressor": "AutoRegressor_quantile",
    "DistilledClassifier": "AutoClassifier_threshold",
}
VARIANTS += [*OBJECTIVES, *STUDENTS, "GradientBoostingRanker"]


def table(n_rows, seed):
    rng = np.random.default_rng(seed)
    size, colour = rng.normal(size=n_rows), rng.choice(["red", "green", "blå"], n_rows)
    X = pl.DataFrame(
        {
            "size": np.where(rng.random(n_rows) < 0.1, np.nan, size),
            "colour": colour,
            "day": np.datetime64("2024-01-01") + rng.integers(0, 300, n_rows).astype("m8[D]"),
            "id": 2**60 + rng.integers(0, 5, n_rows),
            "flag": rng.random(n_rows) < 0.5,
        }
    )
    return X, 2 * size + (colour == "red") + rng.normal(0, 0.3, n_rows)


def rich_table(n_rows, seed):
    """Return that table with more columns: one for each kind of derived column to work on."""
    X, y = table(n_rows, seed)
    rng = np.random.default_rng([seed, 1])
    east, north = rng.random((2, n_rows))
    words = rng.choice(["good", "bad", "so-so", "très", "好", "late!", "Cheap"], (n_rows, 5))
    X = X.with_columns(
        east=east,
        north=north,
        shop=rng.choice(list("abcdef"), n_rows),
        note=pl.Series([" ".join(row) for row in words]).scatter([1], None),
    )
    return X, y / 4 + np.sin(9 * east * north) + (words == "good").sum(axis=1) / 3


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


def members_of(name, variant):
    booster = getattr(covey, name.replace("Auto", "GradientBoosting"))
    trees = BoostingLearner(booster(n_estimators=8, learning_rate=0.3, date_parts=False))
    network = Network(widths=(6, 6), most_steps=100, rate=0.03, decay=0.1, bends=Bends(2))
    families = (
        partial(learn_key_means, n_pairs=3, n_triples=1),
        partial(learn_group_offsets, most=2),
        partial(learn_arithmetic, n_pairs=4, n_triples=2),
        learn_rotation,
        learn_neighbours,
        learn_text_scores,
    )
    return {
        "heads": {"kernel": Kernel(8), "network": network},
        "guided": {"guided_boosting": Guided(trees, cautious_splines(None))},
        "residual": {"residual_boosting": Residual(trees, cautious_splines(None))},
        "derived": {"derived": Derived(Ridge(0), families)},
    }[variant]


def fitted(name, n_rows=90):
    if name in STUDENTS:
        X = rich_table(n_rows, seed=0)[0].drop("note")
        small = {"n_estimators": 8, "max_leaf_nodes": 6, "n_synthetic": 300, "random_state": 0}
        return covey.distill(fitted(STUDENTS[name], n_rows), X, **small)
    if name == "GradientBoostingRanker":
        X, y = table(n_rows, seed=0)
        return small_model(name).fit(X, np.digitize(y, [0, 2]), groups=np.arange(n_rows) // 9)
    if name in OBJECTIVES:
        parameters, target_of = OBJECTIVES[name]
        X, y = rich_table(n_rows, seed=0)
        model = small_model(name.partition("_")[0]).set_params(**parameters)
        if name.startswith("Auto"):
            model.set_params(cv=2)
        return model.fit(X.drop("note"), target_of(y))
    name, _, variant = name.partition("_")
    X, y = rich_table(250, seed=0) if variant == "derived" else table(n_rows, seed=0)
    if name.endswith("Classifier"):
        y = np.array(["low", "mid", "høj"])[np.digitize(y, [-0.5, 1])]
    model = small_model(name)
    if name.startswith("Auto") and variant != "residual":
        model.set_params(cv=2)  # so that each member is a single model, and the file is small
    if not variant:
        return model.fit(X, y)
    with patch("covey.auto.base.recipe", return_value=members_of(name, variant)):
        return model.fit(X, y)


def answers(model, X):
    methods = ["predict", "predict_proba", "decision_function"]
    if hasattr(model, "calibration_"):
        methods += ["predict_interval", "predict_set", "predict_variance"]
    found = {name: getattr(model, name)(X) for name in methods if hasattr(model, name)}
    if "predict_interval" in found and model.calibration_.calibration.signed:
        found["predict_quantiles"] = model.predict_quantiles(X, QUANTILES)
    return found


def assert_same_answers(found, recorded, rtol=1e-9):
    """Compare with what another machine recorded, whose BLAS may round in its own way."""
    for method, values in recorded.items():
        if found[method].dtype.kind == "f":
            np.testing.assert_allclose(found[method], values, rtol=rtol, atol=1e-12)
        else:
            assert found[method].tolist() == values
