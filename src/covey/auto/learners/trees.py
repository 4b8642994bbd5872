"""The tree members' settings that follow from the table."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import entr

from covey.auto.learners.base import SHORT_ROWS, BoostingLearner, ForestLearner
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

_FINE_ROWS = 20_000  # beyond, boosters take longer steps
_MANY_CLASSES = 8
_MANY_COLUMNS = 200
_TREES_OF_ONE_FOREST = 300
_MOST_LEAVES = 8000  # of a forest's tree: on long tables, boosters do the fine work
_COLUMNS_A_SPLIT = 100  # of a forest on a wide table, or the square root of their number
_LEAST_GAIN = 3e-4  # in log loss, as a share of the baseline's; or one row's share, if more
_ROWS_A_QUANTILE = 15
_LONGEST_DISTANCE = 100  # rounds times learning rate


@dataclass(frozen=True)
class TreeLearners:
    """Makes boosters and forests for a table, at the pace of an effort.

    ``objective`` has the boosters' parameters that name their loss, if it is not the usual one.
    """

    data: TrainingData
    trial_rate: float
    rate: float | None
    n_trees: int
    objective: dict[str, Any] = field(default_factory=dict)

    @property
    def has_many_classes(self) -> bool:
        """Whether a tree for each class makes a round dear."""
        return self._n_classes >= _MANY_CLASSES

    def extra_trees(self) -> ForestLearner:
        """Return few deep trees with random thresholds, since each fold adds as many."""
        kind = ExtraTreesClassifier if self._n_classes else ExtraTreesRegressor
        return ForestLearner(kind(**self._forest_settings(self.n_trees)))

    def random_forest(self) -> ForestLearner:
        """Return deep trees on draws of the rows, which need no folds."""
        settings = self._forest_settings(_TREES_OF_ONE_FOREST)
        if self._n_classes:
            return ForestLearner(RandomForestClassifier(criterion="entropy", **settings))
        return ForestLearner(RandomForestRegressor(**settings))

    def leafwise(
        self, leaves: float = 1, column_share: float = 0.4, **settings: Any
    ) -> BoostingLearner:
        """Return the usual booster, whose trees have ``leaves`` times the usual number."""
        return self._booster(leaves, column_share, **{"min_samples_leaf": 6} | settings)

    def random_cuts(self) -> BoostingLearner:
        """Return a booster with random thresholds, which many derived columns cannot mislead."""
        return self._booster(1, 0.3, 7, splitter="random", min_samples_leaf=2, max_bins=127)

    def large_random_cuts(self) -> BoostingLearner:
        """Return the same with large trees, whose sum is smooth in many columns at once."""
        return self._booster(2, 0.5, splitter="random", min_samples_leaf=2)

    def symmetric(self) -> BoostingLearner:
        """Return a booster whose trees ask one question at each of six levels."""
        shape: dict[str, Any] = {"grow_policy": "symmetric", "max_depth": 6, "min_samples_leaf": 1}
        return self._booster(None, max_features=0.25, max_bins=64, **shape)

    def shallow(self) -> BoostingLearner:
        """Return a cautious booster of two columns at a time, for tables of much noise."""
        shape: dict[str, Any] = {"grow_policy": "symmetric", "max_depth": 2, "min_samples_leaf": 2}
        return self._booster(None, 0.3, subsample=0.5, l2_regularization=10.0, max_bins=32, **shape)

    def _booster(
        self,
        leaves: float | None,
        column_share: float | None = None,
        few_leaves: int = 24,
        **settings: Any,
    ) -> BoostingLearner:
        """Return a booster whose trees have ``leaves`` times the usual number, or no limit.

        That number grows with the table, from ``few_leaves``.
        """
        n_rows, n_columns = self.data.features.shape
        many = self.has_many_classes
        shared: dict[str, Any] = {
            "n_estimators": round(_LONGEST_DISTANCE / self.trial_rate),
            "learning_rate": self.trial_rate,
            "early_stopping": True,
            "validation_fraction": 0.15 if n_rows <= _FINE_ROWS else 0.1,
            "n_iter_no_change": max(10, round(3.5 / self.trial_rate)),
            "subsample": 0.8,
            "date_parts": False,  # the table has them
            "l2_regularization": 2.0,
            "categorical_method": "split",
            "categorical_smoothing": 10.0,
            **self.objective,
        }
        if "quantile" in self.objective:  # a leaf's quantile takes more rows than its mean
            settings["min_samples_leaf"] = max(settings["min_samples_leaf"], _ROWS_A_QUANTILE)
        settings["min_samples_leaf"] = min(settings["min_samples_leaf"], 1 + n_rows // 20)
        if leaves is not None:
            # A tree that knows a single class of many needs less.
            usual = np.clip(n_rows**0.5 / 6, min(8, few_leaves) if many else few_leaves, 128)
            settings["max_leaf_nodes"] = max(3, round(leaves * usual))
        if many or (n_columns > _MANY_COLUMNS and not self.data.features.is_sparse):
            # Searching the bins is then most of the work.
            settings["max_bins"] = min(settings.get("max_bins", 255), max(31, n_rows // 40))
        if many:
            # Each class has its own trees, with little curvature for the penalty to be set against.
            settings["l2_regularization"] = 12 / self._n_classes
        if self._n_classes:
            # Where classes are separable the loss falls for ever, by amounts that no longer matter.
            totals = np.bincount(self.data.y, self.data.weights)
            shared["tol"] = max(_LEAST_GAIN, 1 / n_rows) * float(entr(totals / totals.sum()).sum())
        haste = 0.5 if n_rows <= SHORT_ROWS else max(1, n_rows / _FINE_ROWS) ** 0.3
        rate = self.rate and self.rate * haste * (3 if many else 1)
        kind = GradientBoostingClassifier if self._n_classes else GradientBoostingRegressor
        is_worth_refitting = rate is not None and rate < 0.7 * self.trial_rate
        return BoostingLearner(
            kind(**shared | settings), rate if is_worth_refitting else None, column_share
        )

    @property
    def _n_classes(self) -> int:
        return 0 if self.data.classes is None else len(self.data.classes)

    def _forest_settings(self, n_trees: int) -> dict[str, Any]:
        n_columns = self.data.features.shape[1]
        return {
            "n_estimators": n_trees,
            "date_parts": False,
            "max_features": min(1 / 3, max(_COLUMNS_A_SPLIT, n_columns**0.5) / n_columns),
            "min_samples_leaf": 1 + self.data.n_rows // _MOST_LEAVES,
        }
