"""What a member of the recipe is: a learner, and the kinds that fit an estimator."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from covey._deadline import seconds_left
from covey.data.features import Features
from covey.data.training import TrainingData
from covey.ensembles.bagging.bag import fit_out_of_bag
from covey.features.step import Step
from covey.members.fitting import fit_member
from covey.model.description import Described, Description, flat_if_single
from covey.model.nodes import Node
from covey.model.record import FitRecord
from covey.model.steps import TakeColumns

SHORT_ROWS = 1600
"""Up to here every row counts, and finer fits cost little."""

_MORE_ROUNDS = 1.2
_COLUMNS_TO_DRAW_BY_TREE = 20
_LEAST_SHARE_OF_FEW = 0.4
_TRIAL_TREES = 4
_FEWEST_TREES = 30  # with fewer, some rows would never be left out

Directions = np.ndarray | None
"""For each of the user's columns, -1, 0 or 1 as in ``monotonic_cst``."""


class NoTimeError(Exception):
    """A fit could give nothing useful before its deadline."""


class Fitted(NamedTuple):
    """A model, and the value of the one setting that was tuned for it, if any."""

    model: Any
    tuned: float = math.nan


class PlainModel(Described):
    """A fitted member that is no estimator. It reads encoded rows, and knows all the classes."""

    def node(self) -> Node:
        """Return the node of the predictions, or of each class's probability."""
        raise NotImplementedError

    def outputs(self, features: Features) -> np.ndarray:
        """Return what `node` gives; for a number, as one value a row."""
        return flat_if_single(self.node().outputs(features))

    def _describe(self) -> Description:
        return Description("other", self.node())


class Learner:
    """A way to fit one member. Whatever it tunes, it tunes within the rows that it is given."""

    def fit(self, data: TrainingData, seed: int, n_threads: int) -> Fitted:
        """Fit a `PlainModel` or an estimator."""
        raise NotImplementedError

    @property
    def gains_by_bagging(self) -> bool:
        """Whether the mean of its folds' models is worth predicting with, over one of all rows."""
        return True

    def settled(self, tuned: Sequence[float]) -> "Learner":
        """Return the learner for all the rows, given what was tuned in each fold."""
        return self

    def within(self, n_fits: float) -> "Learner":
        """Return a learner whose final fit is no finer than the time of so many folds allows."""
        return self

    def constrained(self, directions: np.ndarray) -> "Learner | None":
        """Return a learner whose models are exactly monotone; None if it cannot promise that."""
        return None


@dataclass(frozen=True)
class ForestLearner(Learner):
    """A forest that leaves some rows out of each tree."""

    template: Any
    directions: Directions = None

    def fit(self, data: TrainingData, seed: int, n_threads: int) -> Fitted:
        """Fit a copy of the template."""
        return Fitted(_fit_trees(self._affordable(data, n_threads), data, seed, n_threads))

    def for_heats(self) -> Learner:
        """Return a small forest, which shows what the large one would be worth."""
        return replace(self, template=clone(self.template).set_params(n_estimators=_FEWEST_TREES))

    def constrained(self, directions: np.ndarray) -> Learner:
        """Return the forest with ``monotonic_cst``."""
        return replace(self, directions=directions)

    def fit_out_of_bag(
        self, data: TrainingData, seed: int, n_threads: int
    ) -> tuple[Fitted, np.ndarray]:
        """Fit a copy, and predict each row from the trees that did not see it."""
        model = self._affordable(data, n_threads).set_params(random_state=seed, n_jobs=n_threads)
        held_out = fit_out_of_bag(model, data)
        return Fitted(model.set_params(n_jobs=1)), held_out

    def _affordable(self, data: TrainingData, n_threads: int) -> Any:
        """Return a copy with as many trees as there is time for, to judge by a few."""
        template = _under(self.template, self.directions, data)
        forest = clone(template)
        n_trees = self.template.n_estimators
        if (before := seconds_left()) == math.inf:
            return forest
        forest.set_params(n_estimators=_TRIAL_TREES * n_threads, n_jobs=n_threads, random_state=0)
        fit_out_of_bag(forest, data)
        left = seconds_left()
        if n_trees * (before - left) > forest.n_estimators * left:
            n_trees = int(forest.n_estimators * left / (before - left)) if left > 0 else 0
            if n_trees < _FEWEST_TREES:
                raise NoTimeError
        return clone(template).set_params(n_estimators=n_trees)


@dataclass(frozen=True)
class BoostingLearner(Learner):
    """Gradient boosting, whose number of rounds is tuned by early stopping.

    The best number of rounds is about inversely proportional to the learning rate. So the template
    finds the distance in long steps, with some rows set aside. The model then goes it again on all
    the rows, at the shorter ``rate`` if that is given. Each split sees ``column_share`` of the
    columns, if that is given.
    """

    template: Any
    rate: float | None = None
    column_share: float | None = None
    directions: Directions = None

    def fit(self, data: TrainingData, seed: int, n_threads: int) -> Fitted:
        """Fit a copy of the template, and give the distance that it found."""
        template = self._sampling_columns(data.features.shape[1])
        template = _under(template, self.directions, data)
        before = seconds_left()
        model = _fit_trees(template, data, seed, n_threads)
        distance = model.n_iter_ * model.learning_rate
        if self.rate is not None:
            cost = _MORE_ROUNDS * model.learning_rate / self.rate
            if before == math.inf or cost * (before - seconds_left()) < seconds_left():
                model = _fit_trees(_going(template, distance, self.rate), data, seed, n_threads)
        return Fitted(model, distance)

    def settled(self, tuned: Sequence[float]) -> Learner:
        """Return a booster that sets no rows aside."""
        rate = self.rate or self.template.learning_rate
        distance = _MORE_ROUNDS * float(np.mean(tuned))
        return replace(self, template=_going(self.template, distance, rate), rate=None)

    def within(self, n_fits: float) -> Learner:
        """Return a booster with the template's long steps, if its own would take too long."""
        return self if n_fits >= 1 else replace(self, rate=None)

    def constrained(self, directions: np.ndarray) -> Learner:
        """Return the booster with ``monotonic_cst``."""
        return replace(self, directions=directions)

    def _sampling_columns(self, n_columns: int) -> Any:
        """Of many columns, draw each tree's, which saves the histograms of the others."""
        if self.column_share is None:
            return self.template
        if n_columns >= _COLUMNS_TO_DRAW_BY_TREE:
            return clone(self.template).set_params(
                max_features=1.0, max_features_per_tree=self.column_share
            )
        share = max(self.column_share, _LEAST_SHARE_OF_FEW)
        return clone(self.template).set_params(max_features=share, max_features_per_tree=1.0)


def _under(template: Any, directions: Directions, data: TrainingData) -> Any:
    """Return a template with the constraints, of which derived columns have none."""
    if directions is None:
        return template
    n_derived = data.features.shape[1] - len(directions)
    return clone(template).set_params(monotonic_cst=np.pad(directions, (0, n_derived)))


def _going(template: Any, distance: float, rate: float) -> Any:
    """Return a template that goes a little further: more rows and short steps delay overfit."""
    rounds = max(1, round(_MORE_ROUNDS * distance / rate))
    return clone(template).set_params(n_estimators=rounds, learning_rate=rate, early_stopping=False)


def _fit_trees(template: Any, data: TrainingData, seed: int, n_threads: int) -> Any:
    model = clone(template).set_params(random_state=seed, n_jobs=n_threads)
    # It will predict on one thread, since the members predict side by side.
    return model.fit(data, None).set_params(n_jobs=1)


@dataclass(frozen=True)
class UserLearner(Learner):
    """The user's own estimator, which keeps its settings. It reads only ``columns``, if given."""

    template: Any
    columns: np.ndarray | None = None

    def steps(self) -> tuple[Step, ...]:
        """Return what turns the user's table into the estimator's."""
        return () if self.columns is None else (TakeColumns(self.columns),)

    @property
    def gains_by_bagging(self) -> bool:
        """False: the user's estimator is fitted on all rows, as they would expect."""
        return False

    def reads_features(self) -> bool:
        """Tell whether it is one of covey's tree models, which would encode the table alike."""
        return isinstance(FitRecord.of(self.template).parameters.get("categorical_features"), str)

    def fit(self, data: TrainingData, seed: int, n_threads: int) -> Fitted:
        """Fit a copy, with the given seed wherever the user left ``random_state`` open."""
        parameters = self.template.get_params()
        unseeded = [k for k, v in parameters.items() if k.endswith("random_state") and v is None]
        template = clone(self.template).set_params(**dict.fromkeys(unseeded, seed))
        return Fitted(fit_member(template, data.X, data.labels, data.weights, data.groups))
