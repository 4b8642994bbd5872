"""Any learner, on a table with derived columns that are learnt from the same rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from covey.auto.learners.base import Fitted, Learner, PlainModel
from covey.auto.learners.splines import affordable_sample
from covey.data.training import TrainingData
from covey.ensembles.boosting.estimators import (
    GradientBoostingClassifier,
    GradientBoostingRegressor,
)
from covey.features.step import Appending, Learnt
from covey.features.study import Study
from covey.model.description import describe, outputs
from covey.model.nodes import Input, Node

Family = Callable[[Study], list[Learnt]]
"""Learns one kind of derived columns, if the table has what they are made of."""

_PILOT_ROWS = 50_000
_MANY_COLUMNS = 200
_MOST_CLASSES = 3  # the most frequent; each multiplies the columns of target statistics


@dataclass(frozen=True, eq=False)
class DerivedModel(PlainModel):
    """A ``model`` that reads the table as some ``steps`` widen it."""

    steps: tuple[Appending, ...]
    model: Any

    def node(self) -> Node:
        """Return the model's output, under the steps."""
        return Input(describe(self.model).output, self.steps)


@dataclass(frozen=True)
class Derived(Learner):
    """Fits a `DerivedModel`. A quick pilot model shows which columns are worth deriving.

    Nothing is derived from the columns at the positions ``ignored``.
    """

    learner: Learner
    families: tuple[Family, ...]
    ignored: tuple[int, ...] = ()

    def fit(self, data: TrainingData, seed: int, n_threads: int) -> Fitted:
        """Learn the columns, and fit on each row's as if that row were new."""
        study = replace(study_of(data, seed, n_threads), ignored=self.ignored)
        learnt = [one for family in self.families for one in family(study)]
        if columns := [column for one in learnt for column in one.columns]:
            data = replace(data, X=data.features.with_columns(columns))
        model, tuned = self.learner.fit(data, seed, n_threads)
        return Fitted(DerivedModel(tuple(one.step for one in learnt), model), tuned)

    def settled(self, tuned: Sequence[float]) -> Self:
        """Settle the learner."""
        return replace(self, learner=self.learner.settled(tuned))

    def within(self, n_fits: float) -> Self:
        """Hurry the learner."""
        return replace(self, learner=self.learner.within(n_fits))

    def constrained(self, directions: np.ndarray) -> Self | None:
        """Constrain the learner, and derive nothing from the columns that are constrained."""
        if (learner := self.learner.constrained(directions)) is None:
            return None
        return replace(self, learner=learner, ignored=(*self.ignored, *directions.nonzero()[0]))


def study_of(data: TrainingData, seed: int, n_threads: int) -> Study:
    """Fit a small booster, and see which columns it uses and what it leaves unexplained."""
    sample = affordable_sample(data, _PILOT_ROWS, 0, seed)
    kind = GradientBoostingRegressor if data.classes is None else GradientBoostingClassifier
    is_wide = data.features.shape[1] > _MANY_COLUMNS
    pilot = kind(
        n_estimators=30,
        learning_rate=0.2,
        max_leaf_nodes=int(np.clip(sample.n_rows**0.5 / 6, 6, 32)),
        min_samples_leaf=min(10, 1 + sample.n_rows // 20),
        l2_regularization=3.0,
        max_features=1.0 if is_wide else 0.5,
        max_features_per_tree=0.25 if is_wide else 1.0,
        max_bins=63,
        categorical_method="target",
        date_parts=False,
        random_state=seed,
        n_jobs=n_threads,
    ).fit(sample, None)
    guesses = outputs(pilot, data.features, data.classes)
    if data.classes is None:
        actual = data.y[:, None]
        guesses = guesses[:, None]
        curvatures = np.ones(data.n_rows)
    else:
        classes = _telling_classes(data)
        actual = 1.0 * (data.y[:, None] == classes)
        guesses = guesses[:, classes]
        curvatures = (guesses * (1 - guesses)).mean(axis=1) + 1e-3
    targets = actual - np.average(actual, axis=0, weights=data.weights)
    unit = np.abs(targets).mean() or 1.0
    residuals = (actual - guesses) / unit
    curvatures /= curvatures.mean()
    return Study(data, targets / unit, residuals, curvatures, pilot.feature_importances_, seed)


def _telling_classes(data: TrainingData) -> np.ndarray:
    assert data.classes is not None
    if len(data.classes) == 2:
        return np.array([1])
    return np.argsort(-np.bincount(data.y), kind="stable")[:_MOST_CLASSES]
