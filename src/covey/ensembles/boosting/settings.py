"""A booster's parameters once every "auto" has been decided."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from scipy.special import entr

from covey.data.training import TrainingData
from covey.ensembles.boosting.workload import Workload

USUAL_ROUNDS = 100
MOST_ROUNDS = 20_000
_MANY_LEVELS = 1000
_MOST_ROWS_FOR_SYMMETRIC = 5000
# Where classes are separable the loss falls for ever, by amounts that no longer matter.
_LEAST_GAIN_IN_ENTROPY = 2e-4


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
    thin_rows: bool = False  # as in the fits of releases that had no choice
    max_features: float
    max_features_per_tree: float
    max_bins: int
    bundle_features: bool
    categorical_method: str
    categorical_smoothing: float
    early_stopping: bool
    validation_fraction: float
    n_iter_no_change: int
    tol: float

    @property
    def has_random_trees(self) -> bool:
        """Whether a tree draws its columns or thresholds."""
        return self.splitter == "random" or self.max_features * self.max_features_per_tree < 1

    def continued_with(self, given: dict[str, Any]) -> dict[str, Any]:
        """Return the settings of a warm start, in which each "auto" stays what it became."""
        decided_anew = {"early_stopping", "validation_fraction", "n_iter_no_change", "tol"}
        if given.get("grow_policy", self.grow_policy) != self.grow_policy:
            decided_anew |= {"max_leaf_nodes", "max_depth"}
        if given["sampling"] != self.sampling:
            decided_anew.add("subsample")
        return {name: old for name, old in vars(self).items() if name not in decided_anew} | given


def is_auto(value: Any) -> bool:
    """Tell whether a parameter was left to us."""
    return isinstance(value, str) and value == "auto"


def given_settings(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Return those of an estimator's parameters that are settings, and not left to us."""
    names = (field.name for field in fields(Settings))
    return {name: parameters[name] for name in names if not is_auto(parameters[name])}


def asks_to_stop(given: dict[str, Any]) -> bool:
    """Tell whether the caller set anything that only early stopping reads."""
    return "validation_fraction" in given or "n_iter_no_change" in given or given.get("tol", 0) > 0


def resolve(given: dict[str, Any], work: Workload) -> Settings:
    """Keep what the caller gave, and choose the rest to suit it and the table."""
    if "n_estimators" in given or not given.get("early_stopping", True):
        usual = _usual(work.data) | {"early_stopping": asks_to_stop(given)}
        return _complete(usual, given, work.data)
    rate, distance = (0.1, 100) if work.is_costly else (0.05, 150)
    rate = given.get("learning_rate", rate)
    n_rounds = round(min(MOST_ROUNDS, max(USUAL_ROUNDS, distance / rate)))
    pace = {"learning_rate": rate, "n_estimators": n_rounds}
    return _complete(_large_trees(work) | pace, given, work.data)


def candidates(given: dict[str, Any], work: Workload) -> list[Settings]:
    """Return the kinds of tree that are worth a trial, as far as the caller left them open."""
    kinds = [_large_trees(work), _small_trees(work)]
    if work.data.n_rows_in_all < _MOST_ROWS_FOR_SYMMETRIC and not (
        work.is_costly or work.is_sparse
    ):
        kinds.append(_symmetric_trees(work))
    return list(dict.fromkeys(_complete(kind, given, work.data) for kind in kinds))


def _complete(chosen: dict[str, Any], given: dict[str, Any], data: TrainingData) -> Settings:
    """Lay the caller's settings over ours, and add those that follow from others."""
    policy = chosen["grow_policy"] if given.get("max_leaf_nodes") is None else "leafwise"
    policy = given.get("grow_policy", policy)
    implied: dict[str, Any] = {"grow_policy": policy, "max_leaf_nodes": None, "max_depth": 6}
    if policy == "leafwise":
        implied |= {"max_leaf_nodes": chosen["max_leaf_nodes"], "max_depth": None}
    if "max_features" in given:
        implied["max_features_per_tree"] = 1.0
    if given["sampling"] == "goss":
        implied["subsample"] = 0.3
    rate = (chosen | given)["learning_rate"]
    implied["n_iter_no_change"] = round(min(200, max(10, 2.5 / rate)))
    implied["validation_fraction"] = 0.2 if data.n_rows_in_all < 10_000 else 0.1
    return Settings(**chosen | implied | given)


def _usual(data: TrainingData) -> dict[str, Any]:
    """Return the usual settings of the field. Randomness pays only over many small steps."""
    return {
        "n_estimators": USUAL_ROUNDS,
        "learning_rate": 0.1,
        "grow_policy": "leafwise",
        "max_leaf_nodes": 31,
        "min_samples_leaf": min(20, max(1, data.n_rows_in_all // 15)),
        "l2_regularization": 0.0,
        "splitter": "best",
        "subsample": 1.0,
        "max_features": 1.0,
        "max_features_per_tree": 1.0,
        "max_bins": 255,
        "categorical_method": "split",
        "categorical_smoothing": 10.0,
        "tol": 0.0,
    }


def _randomised(work: Workload, column_share: float) -> dict[str, Any]:
    """Return what all our own choices share, with each split seeing a share of the columns."""
    data = work.data
    loss = work.loss
    least_rows = max(5 if loss.leaf_quantiles is None else 20, data.n_rows_in_all // 5000)
    chosen = _usual(data) | {
        "early_stopping": True,
        "min_samples_leaf": min(least_rows, max(1, data.n_rows_in_all // 15)),
        "l2_regularization": min(3.0, 12 / loss.n_scores),  # More classes have smaller hessians.
        "subsample": 0.8,
        "max_features": column_share,
    }
    if work.n_columns >= max(30, 200 / loss.n_scores) and not work.is_sparse:
        # Only columns that a whole tree leaves out save their histograms.
        chosen |= {"max_features": 1.0, "max_features_per_tree": column_share / 2}
    if work.is_costly:
        # In a short table, searching the bins is most of the work.
        chosen["max_bins"] = min(255, max(31, data.n_rows_in_all // 20))
    if data.classes is not None:
        totals = data.shard.tally(data.y, data.weights, len(data.classes))
        chosen["tol"] = float(_LEAST_GAIN_IN_ENTROPY * entr(totals / totals.sum()).sum())
    return chosen


def _large_trees(work: Workload) -> dict[str, Any]:
    """Trees for a strong signal with many interactions. They grow with the table."""
    has_many_levels = work.data.features.schema.n_categories.max() > _MANY_LEVELS
    return _randomised(work, 0.35) | {
        "max_leaf_nodes": round(min(255, max(24, work.data.n_rows_in_all**0.5 / 6))),
        "categorical_method": "target" if has_many_levels else "split",
    }


def _small_trees(work: Workload) -> dict[str, Any]:
    """Trees for a noisy target: random thresholds add up to smooth curves."""
    return _randomised(work, 0.7) | {
        "max_leaf_nodes": 6,
        "splitter": "random",
        "categorical_method": "target",
    }


def _symmetric_trees(work: Workload) -> dict[str, Any]:
    """Trees for interactions in few rows: a whole level's rows choose each rule."""
    chosen = _randomised(work, 0.2) | {"grow_policy": "symmetric"}
    return chosen if work.loss.leaf_quantiles else chosen | {"min_samples_leaf": 1}
