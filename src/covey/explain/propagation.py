"""Contributions node by node: found in the trees and curves, and passed on up to the output."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from covey.explain.derived import Origin, origins
from covey.explain.links import Link, through_link
from covey.explain.shares import Shares, side_by_side, through
from covey.explain.smooth import curve_shares
from covey.features.pairs import Pairs
from covey.features.step import Appending, Step
from covey.model import operations
from covey.model.heads import NetworkHead
from covey.model.leaves import ColumnValues, Smooth, Trees
from covey.model.nodes import Feed, Input, Node, Output, Product, Sum

_STRAIGHT = (  # for all but a few rows
    operations.Affine,
    operations.AlignProbabilities,
    operations.Clip,
    operations.Float32,
    operations.Lead,
    operations.SortQuantiles,
)
_CURVED = (
    operations.CentredLog,
    operations.Exp,
    operations.Log,
    operations.Logistic,
    operations.Power,
    operations.Softmax,
    operations.Temperature,
)


def passes_on(node: Node) -> bool:
    """Tell whether a node's shares follow from its children's, which read the same rows."""
    if isinstance(node, Output):
        return isinstance(node.operation, _STRAIGHT + _CURVED)
    return isinstance(node, Input | Sum | Product)


def is_clear(root: Node) -> bool:
    """Tell whether a node and all below it can be explained with no sampling."""
    return all(
        passes_on(node)
        or isinstance(node, Trees | ColumnValues)
        or (isinstance(node, Smooth) and not isinstance(node.head, NetworkHead))
        or (isinstance(node, Feed) and node.layout.place == "after")
        for node in _descend(root)
    )


def is_curved(root: Node) -> bool:
    """Tell whether the mean of a node's outputs is not its output for the mean scores."""
    return any(
        isinstance(node, Product)
        or (isinstance(node, Smooth) and node.head is not None)
        or (isinstance(node, Output) and isinstance(node.operation, _CURVED))
        for node in _descend(root)
    )


def _descend(node: Node) -> Iterator[Node]:
    """Yield a node and all below it, but for the members that a sum never asks."""
    yield node
    for child in children_of(node):
        yield from _descend(child)


def n_leaves(node: Trees) -> int:
    """Return the number of leaves, which the cost of TreeSHAP follows."""
    return sum(tree.n_leaves for tree in node.trees.trees)


def children_of(node: Node) -> Sequence[Node]:
    """Return the children whose shares `combine` needs."""
    if isinstance(node, Sum):
        return [child for child, _ in node.weighted()]
    return node.below()


def combine(node: Node, share: Callable[[int], Shares]) -> Shares:
    """Return the shares of a sum, a product or an operation, given a way to each child's."""
    if isinstance(node, Sum):
        totals: list[Any] = [node.constant, node.constant, 0.0]
        for number, (_, weight) in enumerate(node.weighted()):  # one at a time, to save memory
            for at, array in enumerate(share(number)):
                totals[at] = totals[at] + weight / node.divisor * array
        return Shares(*totals)
    if isinstance(node, Product):
        n_factors = len(node.children)
        factors = side_by_side([share(number) for number in range(n_factors)])
        return through(lambda x: x.reshape(len(x), n_factors, -1).prod(axis=1), factors)
    assert isinstance(node, Output)
    child = share(0)
    outputs = node.operation.apply(child.outputs)
    if isinstance(node.operation, operations.Float32):
        return child._replace(outputs=outputs)
    if (affine := node.operation.pull_back(np.eye(outputs.shape[1]))) is None:
        return through(node.operation.apply, child)
    matrix, shift = affine
    return Shares(outputs, child.base @ matrix + shift, child.values @ matrix)


@dataclass(frozen=True, eq=False)
class View:
    """A table as some node reads it, and the way from its columns back to the user's.

    Attributes
    ----------
    table : object
        Its first ``n_reference`` rows stand for the training population.
    sources : ndarray
        For each column, the user's that it is from; or ``n_columns`` plus a place in ``mixed``.
    n_columns : int
        The number of the user's columns.
    most_leaves : float
        A larger set of trees is explained along each row's paths, as TreeSHAP would be too slow.
    mixed : tuple of Origin
        Those of the columns that are made of several, whose positions are sources in turn.
    """

    table: Any
    sources: np.ndarray
    n_columns: int
    n_reference: int
    n_threads: int
    most_leaves: float
    mixed: tuple[Origin, ...] = ()

    def after(self, steps: Sequence[Step]) -> "View":
        """Return the view of the table as some steps leave it."""
        view = self
        for step in steps:
            table = step.apply(view.table)
            if isinstance(step, Appending | Pairs):
                found = origins(step, view.table, table, self.n_reference)
                added = [Origin(view.sources[one.positions], one.moves) for one in found]
                view = view._widened(table, added)
            else:
                view = replace(view, table=table, sources=step.sources(view.sources))
        return view

    def shares(self, node: Node) -> Shares:
        """Share out the outputs of a node that `is_clear` among the user's columns."""
        match node:
            case Input():
                return self.after(node.steps).shares(node.child)
            case Trees():
                return self._of_trees(node)
            case Smooth():
                found = curve_shares(node, self.table, self.n_reference)
                return self._gathered(found, self.sources[node.curves.columns])
            case ColumnValues():
                outputs = node.outputs(self.table)
                base = outputs[: self.n_reference].mean(axis=0)
                found = Shares(outputs, base, (outputs - base)[None])
                return self._gathered(found, self.sources[[node.position]])
            case Feed():
                return self._fed(node).shares(node.child)
            case Output() if isinstance(node.operation, Link):
                return through_link(node.operation, self.shares(node.child), self.n_reference)
        children = children_of(node)
        return combine(node, lambda number: self.shares(children[number]))

    def _widened(self, table: Any, added: list[Origin]) -> "View":
        sources = self.sources.tolist()
        mixed = list(self.mixed)
        for origin in added:
            if len(set(origin.positions.tolist())) == 1:
                sources.append(origin.positions[0])
            else:
                sources.append(self.n_columns + len(mixed))
                mixed.append(origin)
        return replace(self, table=table, sources=np.array(sources), mixed=tuple(mixed))

    def _fed(self, node: Feed) -> "View":
        each = [self.shares(feeder) for feeder in node.feeders]
        table = node.layout.table(np.stack([one.outputs for one in each], axis=1), self.table)
        added = []
        for one in each:
            for moves in np.moveaxis(one.values, 2, 0)[int(node.layout.drops_first) :]:
                added.append(Origin(np.arange(self.n_columns), moves))
        return self._widened(table, added)

    def _of_trees(self, node: Trees) -> Shares:
        used, sources = np.unique(self.sources, return_inverse=True)
        is_quick = n_leaves(node) > self.most_leaves
        share_out = node.trees.path_values if is_quick else node.trees.shapley_values
        base, values = share_out(self.table, sources, len(used), self.n_threads)
        base = base if node.start is None else base + node.start
        return self._gathered(Shares(node.outputs(self.table), base, values.swapaxes(0, 1)), used)

    def _gathered(self, found: Shares, sources: np.ndarray) -> Shares:
        """Add up the values by their ``sources``, and pass the derived columns' on to theirs."""
        values = np.zeros((self.n_columns + len(self.mixed), *found.outputs.shape))
        for source, own in zip(sources, found.values, strict=True):
            values[source] += own
        for place, origin in reversed(list(enumerate(self.mixed, self.n_columns))):
            if values[place].any():
                divided = origin.divide(values[place], self.n_reference)
                for source, own in zip(origin.positions, divided, strict=True):
                    values[source] += own
        return found._replace(values=values[: self.n_columns].copy())
