"""Which members are tried at each level of effort, in the order that they are fitted."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import entr

from covey.auto.members import Booster, Forest, Learner
from covey.auto.ridge import Ridge
from covey.data.training import TrainingData
from covey.ensembles.boosting.estimators import (
    GradientBoostingClassifier,
    GradientBoostingRegressor,
)
from covey.ensembles.forest import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)


class Effort(NamedTuple):
    """An amount of work: how many of the members are tried, and how finely."""

    n_members: int
    n_folds: int
    learning_rate: float
    n_trees: int


EFFORTS = {
    "fast": Effort(n_members=4, n_folds=5, learning_rate=0.1, n_trees=100),
    "balanced": Effort(n_members=7, n_folds=5, learning_rate=0.05, n_trees=200),
    "best": Effort(n_members=8, n_folds=8, learning_rate=0.025, n_trees=400),
}

# A forest's trees stay about this small on long tables, where boosters do the fine work.
_MOST_LEAVES = 4000
# On wide tables its splits try this many columns, or the square root of their number.
_COLUMNS_A_SPLIT = 100
# Above this many rows, boosters take longer steps so as to finish within their rounds.
_ROWS_AT_FULL_FINENESS = 20_000
_MANY_CLASSES = 8
_LEAST_GAIN = 3e-4  # in log loss, as a share of the baseline's
_TARGET_STATISTICS: dict[str, Any] = {"categorical_method": "target", "categorical_smoothing": 3.0}


def recipe(effort: Effort, data: TrainingData) -> dict[str, Learner]:
    """Return the members by name, the most useful first. The very first is cheap and safe."""
    leaf_rows = 1 + data.n_rows // _MOST_LEAVES
    n_columns = data.features.shape[1]
    most_columns = max(_COLUMNS_A_SPLIT, n_columns**0.5) / n_columns
    members = {
        "splines": Ridge(n_waves=8),
        "leafwise_boosting": _booster(
            effort, data, max_leaf_nodes=24, max_features=0.5, min_samples_leaf=8
        ),
        "symmetric_boosting": _booster(
            effort, data, pace=1.5, grow_policy="symmetric", max_depth=6, max_features=0.25
        ),
        "extra_trees": _forest(
            effort,
            ExtraTreesRegressor if data.classes is None else ExtraTreesClassifier,
            max_features=min(0.6, most_columns),
            max_samples=0.75,
            min_samples_leaf=leaf_rows,
        ),
        "linear": Ridge(n_waves=0),
        "shallow_boosting": _booster(
            effort,
            data,
            grow_policy="depthwise",
            max_depth=4,
            max_features=0.4,
            min_samples_leaf=5,
            **_TARGET_STATISTICS,
        ),
        "random_forest": _forest(
            effort,
            RandomForestRegressor if data.classes is None else RandomForestClassifier,
            max_features=min(0.3, most_columns),
            min_samples_leaf=2 * leaf_rows + 1,
        ),
        "random_boosting": _booster(
            effort,
            data,
            max_leaf_nodes=32,
            max_features=0.7,
            splitter="random",
            min_samples_leaf=3,
            **_TARGET_STATISTICS,
        ),
    }
    return dict(list(members.items())[: effort.n_members])


def _forest(effort: Effort, estimator: Any, **settings: Any) -> Forest:
    return Forest(estimator(n_estimators=effort.n_trees, **settings))


def _booster(
    effort: Effort, data: TrainingData, pace: float = 1, min_samples_leaf: int = 1, **settings: Any
) -> Booster:
    haste = min(3, max(1, data.n_rows / _ROWS_AT_FULL_FINENESS) ** 0.25)
    rate = effort.learning_rate * pace * haste
    shared: dict[str, Any] = {
        "n_estimators": round(150 / effort.learning_rate),
        "learning_rate": rate,
        "early_stopping": True,
        "validation_fraction": 0.15,
        "n_iter_no_change": max(20, round(2 / rate)),
        "subsample": 0.8,
        "l2_regularization": 3.0,
        "min_samples_leaf": min(min_samples_leaf, 1 + data.n_rows // 20),
        "categorical_method": "split",
        "categorical_smoothing": 10.0,
    }
    if data.classes is None:
        return Booster(GradientBoostingRegressor(**shared | settings))
    if len(data.classes) >= _MANY_CLASSES:
        # Each class has its own trees, with little curvature for the penalty to be set against.
        shared |= {"l2_regularization": 12 / len(data.classes), "max_features_per_tree": 0.35}
    # Where classes are separable the loss falls for ever, by amounts that no longer matter.
    totals = np.bincount(data.y, data.weights)
    tol = _LEAST_GAIN * float(entr(totals / totals.sum()).sum())
    return Booster(GradientBoostingClassifier(tol=tol, **shared | settings))
