"""The two ways in which an ensemble holds many copies of one estimator."""

from collections.abc import Callable, Iterator, Sequence
from itertools import starmap
from typing import Any, NamedTuple

import numpy as np

from covey.model.description import Member
from covey.model.leaves import Trees
from covey.model.nodes import Node
from covey.model.steps import TakeColumns

MemberNode = Callable[[int, Member], Node]
"""Given a member's number and the member, returns the node that the ensemble combines."""


class TreeMembers(NamedTuple):
    """covey's trees in one set. Their leaves already hold what the ensemble combines."""

    trees: Trees

    @property
    def size(self) -> int:
        """The number of members."""
        return len(self.trees.trees)

    def members(self) -> list[Member]:
        """Return the members that are models in their own right: none."""
        return []

    def nodes(self, node_of: MemberNode) -> list[Node]:
        """Return the fewest nodes that hold all the members."""
        return [self.trees]

    def each_node(self, node_of: MemberNode) -> Iterator[Node]:
        """Yield a node for each member."""
        return (Trees(self.trees.trees[at : at + 1], n_jobs=1) for at in range(self.size))

    def importances(self, weights: np.ndarray) -> np.ndarray:
        """Return the weighted mean of the members' importances."""
        return self.trees.trees.importances(weights)


class EstimatorMembers(NamedTuple):
    """Fitted estimators of any library, with each one's ``columns``; None if all have all."""

    estimators: Sequence[Any]
    columns: Sequence[np.ndarray] | None

    @property
    def size(self) -> int:
        """The number of members."""
        return len(self.estimators)

    def members(self) -> list[Member]:
        """Return the members."""
        if self.columns is None:
            return [Member(None, one) for one in self.estimators]
        pairs = zip(self.estimators, self.columns, strict=True)
        return [Member(None, one, steps=(TakeColumns(own),)) for one, own in pairs]

    def nodes(self, node_of: MemberNode) -> list[Node]:
        """Return a node for each member."""
        return list(self.each_node(node_of))

    def each_node(self, node_of: MemberNode) -> Iterator[Node]:
        """Yield a node for each member."""
        return starmap(node_of, enumerate(self.members()))

    def importances(self, weights: np.ndarray) -> np.ndarray:
        """Return the weighted mean of the members' importances."""
        each = [one.feature_importances_ for one in self.estimators]
        return np.average(each, axis=0, weights=weights)
