"""How much a report may compute, so that it adds at most half the fit's time and five seconds.

Costs are reckoned from the model's nodes, in seconds of a nominal core, so that the same model
and table give the same figures. A clock has a say only where that reckoning is far out.
"""

import math
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from covey.data.containers import take_rows
from covey.data.training import TrainingData
from covey.data.warnings import holding_out
from covey.features.neighbours import Neighbours
from covey.features.step import Appending, Step
from covey.features.text_scores import TextScores
from covey.features.tokens import Tokenize
from covey.model.description import describe_inherited, members_of
from covey.model.leaves import Opaque, Smooth, Trees
from covey.model.nodes import Input
from covey.model.record import FitRecord

# For each task: seconds, and a share of the fit's.
_ALLOWANCES = {
    "copies": (0.7, 0.25),
    "scores": (0.4, 0.05),
    "importances": (0.7, 0.06),
    "effects": (0.25, 0.02),
}
_TIMED_ROWS = 64


@dataclass(frozen=True)
class Work:
    """The seconds of the model's fit, of a copy's on the same rows, and of one row from each."""

    fit: float
    copy: float
    row: float
    copy_row: float

    @classmethod
    def of(cls, model: Any, data: TrainingData) -> Self:
        """Reckon the costs of a model, for rows like those of ``data``."""
        record = FitRecord.of(model)
        description = describe_inherited(model)
        n_rows = record.fingerprint.n_rows if record.fingerprint else data.n_rows
        width = data.X.nnz / data.n_rows + 1 if sparse.issparse(data.X) else data.X.shape[1]
        nodes = [node for node in description.output.nodes() if type(node) in _COSTS]
        costs = [_COSTS[type(node)](node, n_rows, width) for node in nodes]
        fit, row = np.sum(costs, axis=0).tolist()
        if any(isinstance(node, Opaque) for node in nodes):
            row = max(row, _timed_row(model, data))
        copy = fit
        copy_row = row
        if description.method == "auto":
            n_models = max(Counter(member.name for member in members_of(model)).values())
            copy = fit / n_models
            copy_row = max(row / n_models, *(own for _, own in costs))  # Texts are read just once.
            fit = min(copy * (record.params["cv"] + 1), record.parameters["time_limit"] or math.inf)
        elif description.method == "stack":
            fit *= 5
            copy = copy if record.parameters["final_estimator"] is None else fit
        return cls(fit, copy * data.n_rows / n_rows, row, copy_row)

    def allowance(self, task: str) -> float:
        """Return the seconds that a task may take."""
        seconds, share = _ALLOWANCES[task]
        return seconds + share * self.fit

    def predictions(self, task: str, by_copies: bool = False) -> int:
        """Return how many rows a task may predict."""
        return int(self.allowance(task) / (self.copy_row if by_copies else self.row))


def _smooth_costs(node: Smooth, n_rows: int, width: float) -> tuple[float, float]:
    a_curve = 6e-8 + 4e-9 * node.curves.n_outputs
    row = 1e-7 + len(node.curves.columns) * a_curve + (0 if node.head is None else 4e-6)
    return 0.04 + 15 * row * min(n_rows, 20_000), row


def _opaque_costs(node: Opaque, n_rows: int, width: float) -> tuple[float, float]:
    return 0.03 + 3e-7 * n_rows * width, 2e-6


def _tree_costs(node: Trees, n_rows: int, width: float) -> tuple[float, float]:
    trees = node.trees
    leaves = np.array([tree.n_leaves for tree in trees.trees])
    searched = width**0.5 if node.is_narrow else width
    if node.start is not None:  # a booster fills histograms, and searches all their bins
        a_column = 4e-9 * n_rows + 2e-6 * leaves
    else:
        a_column = 6e-9 * n_rows * np.log2(leaves) * (0.7 + trees.n_outputs / 3)
    walking = np.where(leaves > 128, 6e-8, 8e-9).sum() + 4e-8 * (width + trees.n_outputs)
    return float(np.sum(searched * a_column + 1e-4)), float(walking)


def _input_costs(node: Input, n_rows: int, width: float) -> tuple[float, float]:
    row = sum(map(_step_cost, node.steps))
    is_learnt = any(isinstance(step, Appending) for step in node.steps)
    return 0.03 * is_learnt + row * n_rows, row


def _step_cost(step: Step) -> float:
    match step:
        case Neighbours():
            return 4e-6 * step.space.n_columns
        case Tokenize():
            return 1e-4 * len(step.positions)
        case TextScores():
            return 1e-5
        case Appending():
            return 5e-8 * step.n_columns
    return 0.0


# For each type of node that does any work: the seconds of its fit, and of one prediction.
_COSTS: dict[type, Callable[[Any, int, float], tuple[float, float]]] = {
    Input: _input_costs,
    Trees: _tree_costs,
    Smooth: _smooth_costs,
    Opaque: _opaque_costs,
}


def _timed_row(model: Any, data: TrainingData) -> float:
    """Time a model whose nodes say nothing of their cost, to the power of four below."""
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
