"""How much a report may compute, so that it adds at most half the fit's time and five seconds.

Costs are reckoned from the model's parts, in seconds of a nominal core, so that the same model
and table give the same figures. A clock has a say only where that reckoning is far out.
"""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from covey.auto.base import Auto
from covey.auto.learners.guided import GuidedModel, ResidualModel
from covey.auto.learners.smooth import SmoothModel
from covey.data.containers import take_rows
from covey.data.training import TrainingData
from covey.ensembles.stacking.stack import Stack
from covey.members.fitting import holding_out
from covey.model.additive import AdditiveModel
from covey.model.estimator import TableEstimator

# For each task: seconds, and a share of the fit's.
_ALLOWANCES = {
    "copies": (0.7, 0.25),
    "scores": (0.4, 0.05),
    "importances": (0.7, 0.06),
    "effects": (0.25, 0.02),
}
_TIMED_ROWS = 64
_Smooth = SmoothModel | AdditiveModel


@dataclass(frozen=True)
class Work:
    """The seconds of the model's fit, of a copy's on the same rows, and of predicting one row."""

    fit: float
    copy: float
    row: float

    @classmethod
    def of(cls, model: Any, data: TrainingData) -> Self:
        """Reckon the costs of a model, for rows like those of ``data``."""
        n_rows = model.fingerprint_.n_rows if hasattr(model, "fingerprint_") else data.n_rows
        width = data.X.nnz / data.n_rows + 1 if sparse.issparse(data.X) else data.X.shape[1]
        pieces = list(parts(model))
        fit, row = np.sum([_costs(part, n_rows, width) for part in pieces], axis=0).tolist()
        if not all(isinstance(part, TableEstimator | _Smooth) for part in pieces):
            row = max(row, _timed_row(model, data))
        copy = fit
        if isinstance(model, Auto):
            copy = 0.7 * fit
            fit = min(fit * model.params_["cv"], model.time_limit or math.inf)
        elif isinstance(model, Stack):
            fit *= 5
            copy = fit if model.final_estimator is not None else copy
        return cls(fit, copy * data.n_rows / n_rows, row)

    def allowance(self, task: str) -> float:
        """Return the seconds that a task may take."""
        seconds, share = _ALLOWANCES[task]
        return seconds + share * self.fit

    def predictions(self, task: str) -> int:
        """Return how many rows a task may predict."""
        return int(self.allowance(task) / self.row)


def parts(model: Any) -> Iterator[Any]:
    """Yield what does a model's work: sets of trees, smooth models and other libraries' models."""
    if isinstance(model, GuidedModel):
        yield from (*model.guide.sums, model.booster)
    elif isinstance(model, ResidualModel):
        yield from (model.base, model.booster)
    elif not isinstance(model, TableEstimator) or hasattr(model, "trees_"):
        yield model
    elif isinstance(model, Auto):
        yield from (part for own in model.members_.values() for one in own for part in parts(one))
    else:
        final = [model.final_estimator_] if hasattr(model, "final_estimator_") else []
        for member in (*model.estimators_, *final):
            yield from parts(member)


def _costs(part: Any, n_rows: int, width: float) -> tuple[float, float]:
    """Return the seconds of a part's fit, and those of one prediction."""
    if isinstance(part, _Smooth):
        curves, head = (part.curves, part.head) if isinstance(part, SmoothModel) else (part, None)
        n_curves = len(curves.columns)
        n_sums = curves.n_outputs
        row = 1e-7 + n_curves * (6e-8 + 4e-9 * n_sums) + (0 if head is None else 4e-6)
        return 0.04 + 15 * row * min(n_rows, 20_000), row
    if not isinstance(part, TableEstimator):
        return 0.03 + 3e-7 * n_rows * width, 2e-6
    trees = part.trees_
    leaves = np.array([tree.n_leaves for tree in trees.trees])
    searched = width ** (0.5 if getattr(part, "max_features", None) == "sqrt" else 1)
    if hasattr(part, "train_score_"):  # a booster fills histograms, and searches all their bins
        a_column = 4e-9 * n_rows + 2e-6 * leaves
    else:
        a_column = 6e-9 * n_rows * np.log2(leaves) * (0.7 + trees.n_outputs / 3)
    walking = np.where(leaves > 128, 6e-8, 8e-9).sum() + 4e-8 * (width + trees.n_outputs)
    return float(np.sum(searched * a_column + 1e-4)), float(walking)


def _timed_row(model: Any, data: TrainingData) -> float:
    """Time a model whose parts say nothing of their cost, to the power of four below."""
    seconds = []
    with holding_out():
        for n_rows in (1, 1, _TIMED_ROWS):
            table = take_rows(data.X, np.arange(n_rows) % data.n_rows)
            start = time.perf_counter()
            model.predict(table)
            seconds.append(time.perf_counter() - start)
    # A difference within a call's own cost is noise.
    spare = max(seconds[2] - 2 * min(seconds[:2]) - 0.005, 1e-9)
    return 4.0 ** math.floor(math.log(spare / _TIMED_ROWS, 4))
