"""A model's output as a sum of parts, of which those that are sums of trees are known exactly."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from covey.features.step import NO_SOURCE, Step, read_through
from covey.model.leaves import ColumnValues, Trees
from covey.model.nodes import Input, Node, Output, Sum


@dataclass(frozen=True, eq=False)
class Part:
    """A node within the model that is explained, and how it enters the explained outputs.

    Attributes
    ----------
    node : Node
    readout : ndarray of shape (its outputs, explained outputs)
        Turns its outputs into what it adds to the explained ones.
    sources : ndarray
        For each of its columns, the user's column that it comes from.
    steps : tuple of Step
        What turns the whole model's table into its own.
    """

    node: Node
    readout: np.ndarray
    sources: np.ndarray
    steps: tuple[Step, ...] = ()

    @property
    def is_exact(self) -> bool:
        """Whether it is a sum of trees, each of whose columns comes from one of the user's."""
        if not isinstance(self.node, Trees):
            return False
        return np.count_nonzero(self.sources != NO_SOURCE) == self.node.trees.binning.n_columns

    @property
    def is_offset(self) -> bool:
        """Whether it is an offset, or a function of an exposure, and so one column's alone."""
        node = self.node.child if isinstance(self.node, Output) else self.node
        return isinstance(node, ColumnValues)

    def table(self, whole: Any) -> Any:
        """Return the table that the node reads."""
        return read_through(self.steps, whole)

    def outputs(self, whole: Any) -> np.ndarray:
        """Return what it adds to the explained outputs."""
        return self.node.outputs(self.table(whole)) @ self.readout

    def split(self) -> tuple[list["Part"], Any]:
        """Return the smallest parts, and the constant, that add up to this one."""
        if (below := self._below()) is None:
            return [self], 0.0
        parts = []
        children, constant = below
        for child in children:
            own_parts, own_constant = child.split()
            parts += own_parts
            constant = constant + own_constant
        return parts, constant

    def _below(self) -> tuple[list["Part"], Any] | None:
        """Go down one node, if Shapley values pass through it: an input, a sum or an affine map."""
        match node := self.node:
            case Input():
                [(child, sources)] = node.branches(self.sources)
                return [Part(child, self.readout, sources, self.steps + node.steps)], 0.0
            case Sum():
                children = [
                    replace(self, node=child, readout=self.readout * weight / node.divisor)
                    for child, weight in node.weighted()
                ]
                return children, node.constant * self.readout.sum(axis=0)
            case Output() if (affine := node.operation.pull_back(self.readout)) is not None:
                return [replace(self, node=node.child, readout=affine[0])], affine[1]
        return None
