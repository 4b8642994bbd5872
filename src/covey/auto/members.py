"""What a member of the recipe is, and how its fitted models are asked for predictions."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from sklearn.base import clone

from covey.auto.additive import AdditiveModel
from covey.data.containers import take_rows
from covey.data.features import Features
from covey.data.training import TrainingData
from covey.ensembles.members import fit_member, outputs


class Learner(Protocol):
    """A way to fit one model. Whatever it tunes, it tunes within the rows that it is given."""

    def fit(self, data: TrainingData, seed: int, n_threads: int) -> Any:
        """Return an `AdditiveModel` or a fitted estimator."""


@dataclass(frozen=True)
class Trees:
    """One of covey's tree ensembles, which reads the table that was encoded for all members."""

    template: Any

    def fit(self, data: TrainingData, seed: int, n_threads: int) -> Any:
        """Fit a copy. It predicts on one thread, since the models predict side by side."""
        model = clone(self.template).set_params(random_state=seed, n_jobs=n_threads)
        return model.fit(data, None).set_params(n_jobs=1)


@dataclass(frozen=True)
class Guest:
    """The user's own estimator, which keeps its settings and reads the user's own table."""

    template: Any

    def fit(self, data: TrainingData, seed: int, n_threads: int) -> Any:
        """Fit a copy, with the given seed wherever the user left ``random_state`` open."""
        parameters = self.template.get_params()
        unseeded = [k for k, v in parameters.items() if k.endswith("random_state") and v is None]
        template = clone(self.template).set_params(**dict.fromkeys(unseeded, seed))
        return fit_member(template, data.X, data.labels, data.weights, data.groups)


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
