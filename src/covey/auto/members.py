"""What a member of the recipe is, and how its fitted models are asked for predictions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from covey.auto.additive import AdditiveModel
from covey.data.containers import take_rows
from covey.data.estimator import TableEstimator
from covey.data.features import Features
from covey.data.training import TrainingData
from covey.ensembles.members import fit_member, outputs

_MORE_ROUNDS = 1.25


class Fitted(NamedTuple):
    """A model, and the value of the one setting that was tuned for it, if any."""

    model: Any
    tuned: float = math.nan


class Learner:
    """A way to fit one member. Whatever it tunes, it tunes within the rows that it is given."""

    def fit(self, data: TrainingData, seed: int, n_threads: int) -> Fitted:
        """Fit an `AdditiveModel` or an estimator."""
        raise NotImplementedError

    def settled(self, tuned: Sequence[float]) -> "Learner":
        """Return the learner for all the rows, given what was tuned in each fold."""
        return self

    def reads_features(self) -> bool:
        """Tell whether it takes the table as encoded for all members, and not the user's own."""
        return True


@dataclass(frozen=True)
class Forest(Learner):
    """A forest that leaves some rows out of each tree."""

    template: Any

    def fit(self, data: TrainingData, seed: int, n_threads: int) -> Fitted:
        """Fit a copy of the template."""
        return Fitted(_fit_trees(self.template, data, seed, n_threads))

    def fit_out_of_bag(
        self, data: TrainingData, seed: int, n_threads: int
    ) -> tuple[Fitted, np.ndarray]:
        """Fit a copy, and predict each row from the trees that did not see it."""
        model = clone(self.template).set_params(random_state=seed, n_jobs=n_threads)
        held_out = model._fit_out_of_bag(data)
        return Fitted(model.set_params(n_jobs=1)), held_out


@dataclass(frozen=True)
class Booster(Learner):
    """Gradient boosting, whose number of rounds is tuned by early stopping."""

    template: Any

    def fit(self, data: TrainingData, seed: int, n_threads: int) -> Fitted:
        """Fit a copy of the template, which sets its own validation rows aside."""
        model = _fit_trees(self.template, data, seed, n_threads)
        return Fitted(model, model.n_iter_)

    def settled(self, tuned: Sequence[float]) -> Learner:
        """Return a booster that sets no rows aside, and runs longer since it has more of them."""
        rounds = max(1, round(_MORE_ROUNDS * float(np.mean(tuned))))
        return Booster(clone(self.template).set_params(n_estimators=rounds, early_stopping=False))


def _fit_trees(template: Any, data: TrainingData, seed: int, n_threads: int) -> Any:
    model = clone(template).set_params(random_state=seed, n_jobs=n_threads)
    # It will predict on one thread, since the members predict side by side.
    return model.fit(data, None).set_params(n_jobs=1)


@dataclass(frozen=True)
class Guest(Learner):
    """The user's own estimator, which keeps its settings."""

    template: Any

    def reads_features(self) -> bool:
        """Tell whether it is one of covey's tree models, which would encode the table alike."""
        choice = getattr(self.template, "categorical_features", None)
        return isinstance(self.template, TableEstimator) and isinstance(choice, str)

    def fit(self, data: TrainingData, seed: int, n_threads: int) -> Fitted:
        """Fit a copy, with the given seed wherever the user left ``random_state`` open."""
        parameters = self.template.get_params()
        unseeded = [k for k, v in parameters.items() if k.endswith("random_state") and v is None]
        template = clone(self.template).set_params(**dict.fromkeys(unseeded, seed))
        return Fitted(fit_member(template, data.X, data.labels, data.weights, data.groups))


class Rows(NamedTuple):
    """The same rows in both the forms that models read."""

    features: Features
    table: Any

    def take(self, rows: np.ndarray) -> "Rows":
        """Return the rows with the given numbers."""
        features = self.features.take(rows)
        return Rows(
            features, features if self.table is self.features else take_rows(self.table, rows)
        )


def predict(model: Any, rows: Rows, classes: np.ndarray | None) -> np.ndarray:
    """Return a model's predictions, or its probability for each of ``classes``."""
    if isinstance(model, AdditiveModel):
        return model.outputs(rows.features)
    shares_schema = getattr(model, "schema_", None) == rows.features.schema
    return outputs(model, rows.features if shares_schema else rows.table, classes)
