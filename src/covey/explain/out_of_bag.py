"""Predictions of a bag's training rows, however they are altered, by members that left them out."""

import numpy as np
from scipy import sparse

from covey.data.containers import take_rows
from covey.data.features import Features
from covey.ensembles.bagging.averaging import BagClassifier, BagRegressor
from covey.members.growing import with_columns


class OutOfBag:
    """Some of a bag's training rows, and for each the members that did not draw it.

    Attributes
    ----------
    left_out : ndarray of bool, of shape (rows, members)
    """

    def __init__(self, bag: BagClassifier | BagRegressor, left_out: np.ndarray) -> None:
        self._bag = bag
        self.left_out = left_out
        if hasattr(bag, "trees_"):
            values = [tree.leaf_values() for tree in bag.trees_.trees]
            self._first_leaves = np.cumsum([0, *map(len, values[:-1])])
            self._leaf_values = np.concatenate(values)

    def outputs(self, rows: np.ndarray, table: object) -> np.ndarray:
        """Return the mean outputs for a table whose rows stand for the given ones."""
        add_up = self._sum_of_trees if hasattr(self._bag, "trees_") else self._sum_of_members
        means = []
        for block in self._bag._row_blocks(len(rows)):
            votes = self.left_out[rows[block]]
            means.append(add_up(votes, take_rows(table, block)) / votes.sum(axis=1, keepdims=True))
        return np.concatenate(means)

    def _sum_of_trees(self, votes: np.ndarray, features: Features) -> np.ndarray:
        leaves = self._bag.trees_.apply(features, self._bag._threads())
        chosen = (leaves + self._first_leaves)[votes]
        starts = np.append(0, np.cumsum(votes.sum(axis=1)))
        shape = len(votes), len(self._leaf_values)
        return sparse.csr_array((np.ones(len(chosen)), chosen, starts), shape) @ self._leaf_values

    def _sum_of_members(self, votes: np.ndarray, table: object) -> np.ndarray:
        bag = self._bag
        sums = None
        for index in np.flatnonzero(votes.any(axis=0)).tolist():
            rows = np.flatnonzero(votes[:, index])
            own = with_columns(take_rows(table, rows), bag._columns_of(index))
            values = bag._outputs(bag.members_[index], own)
            sums = np.zeros((len(votes), values.shape[1])) if sums is None else sums
            sums[rows] += values
        assert sums is not None
        return sums


def left_out_by(bag: BagClassifier | BagRegressor, units: np.ndarray) -> np.ndarray:
    """Tell for each of some training rows or groups which members did not draw it."""
    draws = bag._known_draws()
    return np.column_stack([draws.counts(index, units) == 0 for index in range(len(bag))])
