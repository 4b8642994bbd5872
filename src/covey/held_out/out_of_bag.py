"""Each training row's mean prediction by the members that did not draw it."""

from functools import cached_property
from typing import Any, cast

import numpy as np
from scipy import sparse

from covey.data.containers import take_rows
from covey.data.fingerprint import row_hashes
from covey.data.training import TrainingData
from covey.features.step import read_through
from covey.members.growing import LeftOut
from covey.model.description import describe_inherited
from covey.model.leaves import Trees
from covey.model.nodes import Input, Sum, row_blocks
from covey.model.record import FitRecord

_SAME_TABLE = (
    "rows='out_of_bag' needs the training rows in their order, with the sample_weight and groups "
    "that the fit was given."
)


def out_of_bag(left_out: LeftOut, data: TrainingData) -> tuple[np.ndarray, np.ndarray]:
    """Return the predictions, NaN where every member drew the row, and the error after each member.

    The error is the RMSE or the share of wrong labels, over the rows that have a prediction so far.
    """
    is_numeric = data.classes is None
    shape = data.y.shape if data.classes is None else (data.n_rows, len(data.classes))
    sums = np.zeros(shape).reshape(data.n_rows, -1)
    times = np.zeros(data.n_rows)
    y = data.y.reshape(data.n_rows, -1)
    unit = np.ptp(data.y) or 1.0
    weights = np.ones(data.n_rows) if data.weights is None else data.weights
    losses = np.zeros(data.n_rows)
    scored = np.zeros(data.n_rows)
    curve = []
    for rows, values in left_out:
        if len(rows):
            sums[rows] = totals = sums.take(rows, axis=0) + values.reshape(len(rows), -1)
            times[rows] = seen = times[rows] + 1
            scored[rows] = shares = weights[rows]
            if is_numeric:
                errors = (totals / seen[:, None] - y.take(rows, axis=0)) / unit
                losses[rows] = shares * np.square(errors).mean(axis=1)
            else:
                losses[rows] = shares * (totals.argmax(axis=1) != data.y[rows])
        curve.append(losses.sum() / (scored.sum() or np.nan))
    predictions = (sums / np.where(times, times, np.nan)[:, None]).reshape(shape)
    return predictions, unit * np.sqrt(curve) if is_numeric else np.array(curve)


class OutOfBagModel:
    """Predicts a bag's training rows, however they are altered, by the members that left them out.

    Attributes
    ----------
    is_scored : ndarray of bool
        Which of the given ``units``, rows or groups, any member left out. Only those are kept.
    """

    def __init__(self, bag: Any, units: np.ndarray) -> None:
        root = describe_inherited(bag).output
        assert isinstance(root, Input)
        assert isinstance(root.child, Sum)
        self._steps = root.steps
        self._nodes = root.child.children
        record = FitRecord.of(bag)
        n_members = int(root.child.divisor)
        counts = (record.draws.counts(index, units) for index in range(n_members))
        left_out = np.column_stack([drawn == 0 for drawn in counts])
        self.is_scored = left_out.any(axis=1)
        self._left_out = left_out[self.is_scored]
        self._width = n_members * (1 if record.classes is None else len(record.classes))

    def outputs(self, rows: np.ndarray, table: Any) -> np.ndarray:
        """Return the mean outputs for a table whose rows stand for the given ones."""
        table = read_through(self._steps, table)
        add_up = self._sum_of_trees if isinstance(self._nodes[0], Trees) else self._sum_of_members
        means = []
        for block in row_blocks(table, self._width):
            votes = self._left_out[rows[block]]
            means.append(add_up(votes, take_rows(table, block)) / votes.sum(axis=1, keepdims=True))
        return np.concatenate(means)

    @cached_property
    def _leaves(self) -> tuple[Trees, np.ndarray, np.ndarray]:
        """The trees, the number of each one's first leaf among all, and all the leaves' values."""
        trees = cast(Trees, self._nodes[0])
        values = [tree.leaf_values() for tree in trees.trees.trees]
        return trees, np.cumsum([0, *map(len, values[:-1])]), np.concatenate(values)

    def _sum_of_trees(self, votes: np.ndarray, table: Any) -> np.ndarray:
        trees, first_leaves, values = self._leaves
        chosen = (trees.leaves(table) + first_leaves)[votes]
        starts = np.append(0, np.cumsum(votes.sum(axis=1)))
        shape = len(votes), len(values)
        return sparse.csr_array((np.ones(len(chosen)), chosen, starts), shape) @ values

    def _sum_of_members(self, votes: np.ndarray, table: Any) -> np.ndarray:
        sums = None
        for index in np.flatnonzero(votes.any(axis=0)).tolist():
            rows = np.flatnonzero(votes[:, index])
            values = self._nodes[index].outputs(take_rows(table, rows))
            sums = np.zeros((len(votes), values.shape[1])) if sums is None else sums
            sums[rows] += values
        assert sums is not None
        return sums


def why_not_out_of_bag(record: FitRecord, data: TrainingData) -> str | None:
    """Return what keeps a model from predicting these rows out of bag, or None if nothing does."""
    if record.checksum is None:
        return "Only covey's bags and forests have out-of-bag rows. Pass held-out rows."
    if record.draws is None:
        return "It is not known which rows this model's members drew. Pass held-out rows."
    if record.draws.takes_all:
        return "Every member saw every row. Fit with bootstrap=True, or pass held-out rows."
    if data.checksum() != record.checksum:
        return _SAME_TABLE
    if record.fingerprint is not None and (hashes := row_hashes(data)) is not None:
        return None if record.fingerprint.in_order(hashes) else _SAME_TABLE
    return None
