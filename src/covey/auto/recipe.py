"""Which members are tried on a table at each level of effort, in the order that they are fitted."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import entr

from covey.auto.learners.base import BoostingLearner, ForestLearner, Learner
from covey.auto.learners.guided import Guided, Residual
from covey.auto.learners.kernel import Kernel
from covey.auto.learners.network import Network
from covey.auto.learners.ridge import Ridge
from covey.data.training import TrainingData
from covey.ensembles.bagging.forest import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from covey.ensembles.boosting.estimators import (
    GradientBoostingClassifier,
    GradientBoostingRegressor,
)
from covey.ensembles.stacking.weights import BlendLoss, Combiner


class Effort(NamedTuple):
    """An amount of work: which members are tried, and how finely.

    A booster finds its rounds at ``trial_rate``, is scored at ``fold_rate`` (if None, as it came
    out of that trial) and is fitted on all rows at ``final_rate``.
    """

    level: int
    n_folds: int
    trial_rate: float
    fold_rate: float | None
    final_rate: float
    n_trees: int
    n_networks: int


class _Entry(NamedTuple):
    """A member, whether it suits the table, and the least level of effort at which it is tried."""

    name: str
    learner: Learner
    suits: bool = True
    least_effort: int = 0


EFFORTS = {
    "fast": Effort(0, 4, 0.2, None, 0.08, n_trees=70, n_networks=1),
    "balanced": Effort(1, 5, 0.15, 0.08, 0.025, n_trees=200, n_networks=2),
    "best": Effort(2, 8, 0.1, 0.05, 0.0125, n_trees=500, n_networks=3),
}

_SHORT_ROWS = 1600  # up to here, straight lines are worth their time at any effort
_KERNEL_ROWS = 10_000  # beyond, a kernel adds little to the networks, and much time
_FINE_ROWS = 20_000  # beyond, boosters take longer steps, and do not miss the rows set aside
_LONG_ROWS = 200_000  # beyond, only large boosted trees and networks still gain from the rows
_MANY_CLASSES = 8
_MANY_COLUMNS = 200
_ROWS_A_COLUMN = 10  # with fewer, a ridge penalty cannot find the few columns that matter
_MOST_LEAVES = 4000  # of a forest's tree: on long tables, boosters do the fine work
_COLUMNS_A_SPLIT = 100  # of a forest on a wide table, or the square root of their number
_LEAST_GAIN = 3e-4  # in log loss, as a share of the baseline's; or one row's share, if more
_SHRINKAGE = 20.0  # of the weights: on few rows, the best-looking of like members was lucky
_EXTRA_TREES = ExtraTreesRegressor, ExtraTreesClassifier
_RANDOM_FORESTS = RandomForestRegressor, RandomForestClassifier
_RANDOM_CUTS: dict[str, Any] = {
    "splitter": "random",
    "categorical_method": "target",
    "categorical_smoothing": 3.0,
}


def recipe(effort: Effort, data: TrainingData, for_median: bool = False) -> dict[str, Learner]:
    """Return the members by name, the most useful first. The very first is cheap and safe.

    ``for_median`` adds a member that minimises absolute error.
    """
    n_rows = data.n_rows
    trees = _Trees(effort, data)
    skewed = is_skewed(data)
    is_long = n_rows > _LONG_ROWS
    many = trees.n_classes >= _MANY_CLASSES
    is_short = n_rows <= _SHORT_ROWS
    n_nets = effort.n_networks
    n_ordered = np.count_nonzero(data.features.schema.n_categories == 0)
    is_wide = n_rows <= min(_ROWS_A_COLUMN * int(n_ordered), 2 * _SHORT_ROWS)
    n_steps = 400 * n_nets * (5 if is_long else 1)
    large: dict[str, Any] = {"max_leaf_nodes": trees.n_leaves, "max_features": 0.4}
    deep: dict[str, Any] = {
        "max_leaf_nodes": 2 * trees.n_leaves,
        "max_features": 0.6,
        "l2_regularization": 1.0,
    }
    small: dict[str, Any] = {"max_leaf_nodes": 6, "max_features": 0.7}
    symmetric: dict[str, Any] = {"grow_policy": "symmetric", "max_features": 0.2}
    if effort.level > 0:
        symmetric |= {"max_depth": 8, "l2_regularization": 1.0}
    guided: dict[str, Any] = {"max_leaf_nodes": trees.n_leaves * 2 // 3, "max_features": 0.25}
    residual: dict[str, Any] = large | {"loss": "poisson" if skewed else "squared_error"}
    is_number = data.classes is None
    # Where the balanced effort has its guided booster, this one adds nothing.
    wants_symmetric = not many and (is_long or effort.level != 1)
    unless_short = 0 if is_short else 1
    entries = [
        _Entry("splines", Ridge(2 if many else 8, multiplicative=skewed)),
        _Entry("median_boosting", trees.booster(20, loss="absolute_error", **large), for_median),
        _Entry("leafwise_boosting", trees.booster(6, **large)),
        _Entry(
            "symmetric_boosting",
            trees.booster(1, **symmetric),
            wants_symmetric,
            least_effort=1 if is_long else 0,
        ),
        _Entry("extra_trees", trees.forest(_EXTRA_TREES, 0.7, max_samples=0.75), not is_long),
        _Entry("network", Network(n_nets, n_steps, 10, skewed), least_effort=0 if many else 1),
        _Entry("linear", Ridge(0), not is_long, least_effort=unless_short),
        _Entry("kernel", Kernel(300), not is_long, least_effort=1 if n_rows <= _KERNEL_ROWS else 2),
        _Entry(
            "guided_boosting",
            Guided(trees.booster(6, **guided), skewed),
            not (many or is_long),
            least_effort=1,
        ),
        _Entry(
            "residual_boosting",
            Residual(trees.booster(6, **residual), skewed),
            is_number,
            least_effort=1,
        ),
        _Entry("random_forest", trees.forest(_RANDOM_FORESTS, 0.3), not is_long, least_effort=1),
        _Entry(
            "poisson_boosting", trees.booster(5, loss="poisson", **large), skewed, least_effort=1
        ),
        _Entry("oblique_kernel", Kernel(400, n_steps=40, shear=5.0), not is_long, least_effort=2),
        _Entry("warped_kernel", Kernel(300, n_steps=40, shear=0.0), not is_long, least_effort=2),
        _Entry(
            "shallow_boosting",
            trees.booster(5, 1.5, **small, **_RANDOM_CUTS),
            not is_long,
            least_effort=2,
        ),
        _Entry("deep_boosting", trees.booster(2, **deep, **_RANDOM_CUTS), not many, least_effort=2),
        _Entry("smooth_network", Network(n_nets, n_steps, 2), not is_long, least_effort=2),
        _Entry("sparse_linear", Ridge(0, selective=True), is_wide, least_effort=unless_short),
    ]
    tried = (one for one in entries if one.suits and one.least_effort <= effort.level)
    return {entry.name: entry.learner for entry in tried}


def combiner_for(loss: BlendLoss) -> Combiner:
    """Return the way in which the members get their weights."""
    return Combiner(loss, shrinkage=_SHRINKAGE)


def is_skewed(data: TrainingData) -> bool:
    """Tell whether the target is an amount with a long upper tail, as when its causes multiply."""
    if data.classes is not None or data.y.min() < 0 or data.y.std() <= 0.1 * data.y.mean():
        return False
    return bool(np.mean(((data.y - data.y.mean()) / data.y.std()) ** 3) > 1)


@dataclass(frozen=True)
class _Trees:
    """Makes the tree members, with the settings that follow from the effort and the table."""

    effort: Effort
    data: TrainingData

    @property
    def n_classes(self) -> int:
        return 0 if self.data.classes is None else len(self.data.classes)

    @property
    def n_leaves(self) -> int:
        """The size of a large boosted tree. One that knows a single class of many needs less."""
        least = 8 if self.n_classes >= _MANY_CLASSES else 24
        return round(min(255, max(least, self.data.n_rows**0.5 / 6)))

    def forest(
        self, kinds: tuple[type, type], column_share: float, **settings: Any
    ) -> ForestLearner:
        n_columns = self.data.features.shape[1]
        settings |= {
            "n_estimators": self.effort.n_trees,
            "max_features": min(column_share, max(_COLUMNS_A_SPLIT, n_columns**0.5) / n_columns),
            "min_samples_leaf": 1 + self.data.n_rows // _MOST_LEAVES,
        }
        if self.n_classes and kinds is _RANDOM_FORESTS:
            settings["criterion"] = "entropy"
        return ForestLearner(kinds[self.n_classes > 0](**settings))

    def booster(self, leaf_rows: int, pace: float = 1, **settings: Any) -> BoostingLearner:
        effort = self.effort
        (n_rows, n_columns) = self.data.features.shape
        trial_rate = pace * effort.trial_rate
        many = self.n_classes >= _MANY_CLASSES
        haste = max(1, n_rows / _FINE_ROWS) ** 0.5 * (3 if many else 1)
        shared: dict[str, Any] = {
            "n_estimators": round((60 if n_rows > _LONG_ROWS else 120) / effort.trial_rate),
            "learning_rate": trial_rate,
            "early_stopping": True,
            "validation_fraction": 0.15 if n_rows <= _FINE_ROWS else 0.1,
            "n_iter_no_change": max(10, round(3 / effort.trial_rate)),
            "subsample": 0.8,
            "l2_regularization": 3.0,
            "min_samples_leaf": min(leaf_rows, 1 + n_rows // 20),
            "categorical_method": "split",
            "categorical_smoothing": 10.0,
        }
        if many or (n_columns > _MANY_COLUMNS and not self.data.features.is_sparse):
            # Searching the bins is then most of the work.
            shared["max_bins"] = min(255, max(31, n_rows // 40))
        if many:
            # Each class has its own trees, with little curvature for the penalty to be set against.
            shared |= {"l2_regularization": 12 / self.n_classes, "max_features_per_tree": 0.3}
            settings = settings | {"max_features": 1.0}
        if self.n_classes:
            # Where classes are separable the loss falls for ever, by amounts that no longer matter.
            totals = np.bincount(self.data.y, self.data.weights)
            shared["tol"] = max(_LEAST_GAIN, 1 / n_rows) * float(entr(totals / totals.sum()).sum())
        estimator = GradientBoostingClassifier if self.n_classes else GradientBoostingRegressor
        return BoostingLearner(
            estimator(**shared | settings),
            fold_rate=effort.fold_rate and pace * effort.fold_rate if haste == 1 else None,
            final_rate=min(trial_rate, pace * haste * effort.final_rate),
        )
