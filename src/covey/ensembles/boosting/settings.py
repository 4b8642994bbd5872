"""A booster's parameters once every "auto" has been decided."""

from dataclasses import dataclass, fields
from typing import Any

from covey.data.training import TrainingData


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What the rounds need to know. The estimators' docstring explains each field."""

    n_estimators: int
    learning_rate: float
    grow_policy: str
    max_leaf_nodes: int | None
    max_depth: int | None
    min_samples_leaf: int
    min_child_weight: float
    min_split_gain: float
    l1_regularization: float
    l2_regularization: float
    splitter: str
    sampling: str
    subsample: float
    max_features: float
    max_features_per_tree: float
    max_bins: int
    bundle_features: bool
    categorical_method: str
    categorical_smoothing: float
    n_iter_no_change: int


def is_auto(value: Any) -> bool:
    """Tell whether a parameter was left to us."""
    return isinstance(value, str) and value == "auto"


def resolve(parameters: dict[str, Any], data: TrainingData) -> Settings:
    """Keep what the caller gave, and choose the rest to suit it and the table."""
    names = [field.name for field in fields(Settings)]
    given = {name: parameters[name] for name in names if not is_auto(parameters[name])}
    chosen = _for_given_rounds(data) if "n_estimators" in given else _for_accuracy(data)
    if given.get("max_leaf_nodes") is not None:
        chosen["grow_policy"] = "leafwise"
    if given.get("sampling") == "goss":
        chosen["subsample"] = 0.3
    chosen |= given
    if chosen["grow_policy"] == "leafwise":
        chosen = {"max_leaf_nodes": 31, "max_depth": None} | chosen
    else:
        chosen = {"max_leaf_nodes": None, "max_depth": 6} | chosen
    patience = round(min(200, max(10, 2.5 / chosen["learning_rate"])))
    return Settings(**{"n_iter_no_change": patience} | chosen)


def _for_given_rounds(data: TrainingData) -> dict[str, Any]:
    """Return the usual settings of the field. Randomness pays only over many small steps."""
    return {
        "learning_rate": 0.1,
        "grow_policy": "leafwise",
        "min_samples_leaf": min(20, max(1, data.n_rows // 15)),
        "l2_regularization": 0.0,
        "splitter": "best",
        "subsample": 1.0,
        "max_features": 1.0,
        "categorical_method": "split",
        "categorical_smoothing": 10.0,
    }


def _for_accuracy(data: TrainingData) -> dict[str, Any]:
    return {
        "n_estimators": 3000,
        "learning_rate": 0.04,
        "grow_policy": "symmetric",
        "min_samples_leaf": min(3, max(1, data.n_rows // 15)),
        "l2_regularization": 3.0,
        "splitter": "random",
        "subsample": 0.8,
        "max_features": 1.0,
        "categorical_method": "target",
        "categorical_smoothing": 3.0,
    }
