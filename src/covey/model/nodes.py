"""The nodes that combine other nodes. With those of `leaves`, they make up every fitted model.

A node's order of operations is part of its meaning: it decides the last bits of a prediction.
"""

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np

from covey.data.containers import shape_of, take_rows
from covey.data.warnings import counts_ignored
from covey.features.step import Step, compile_steps, read_through
from covey.model.asking import ask_members
from covey.model.layout import Layout
from covey.model.operations import Operation
from covey.model.shortcut import Shortcut
from covey.rows.row import Row
from covey.rows.values import NotCompiledError, Value

_VALUES_AT_ONCE = 1 << 22


class Node:
    """A frozen function from a table to some values for each of its rows."""

    __slots__ = ("_shortcut",)

    def __init_subclass__(cls) -> None:
        # A node with outputs of its own must not be taken for the one that it inherits from.
        if "outputs" in vars(cls) and "compile" not in vars(cls):
            cls.compile = Node.compile  # type: ignore[method-assign]

    def outputs(self, table: Any) -> np.ndarray:
        """Return a new array of shape (rows, outputs), which the caller may change."""
        raise NotImplementedError

    def terms(self, table: Any) -> np.ndarray:
        """Return (rows, outputs, members): a set of trees is many members, and all else is one."""
        return self.outputs(table)[..., None]

    def compile(self, row: Row) -> list[Value]:
        """Record for one row what `outputs` does, to the last bit, or raise `NotCompiledError`."""
        raise NotCompiledError

    def compile_terms(self, row: Row) -> list[list[Value]]:
        """Record each member's outputs, as `terms` counts the members."""
        return [self.compile(row)]

    def add_shortcut(self) -> None:
        """Let this root answer a few rows by a program, which pays if it is asked many times."""

    def below(self) -> Sequence["Node"]:
        """Return the nodes directly below."""
        return ()

    def branches(self, sources: np.ndarray) -> Iterable[tuple["Node", np.ndarray]]:
        """Return the same, each with the `Step.sources` of its columns."""
        return [(node, sources) for node in self.below()]

    def walk(self, sources: np.ndarray) -> Iterator[tuple["Node", np.ndarray]]:
        """Yield this node and all below it, as `branches` does."""
        yield self, sources
        for node, own in self.branches(sources):
            yield from node.walk(own)

    def nodes(self) -> Iterator["Node"]:
        """Yield this node and all below it."""
        yield self
        for node in self.below():
            yield from node.nodes()


@dataclass(frozen=True, eq=False, slots=True)
class Input(Node):
    """A ``child`` that reads the table as some ``steps`` leave it.

    A ``quiet`` one does not warn of odd values, since a node above it has done so.
    """

    child: Node
    steps: tuple[Step, ...]
    quiet: bool = False

    def outputs(self, table: Any) -> np.ndarray:
        if (shortcut := getattr(self, "_shortcut", None)) is not None:
            return shortcut.outputs(table)
        if not self.quiet:  # which spares a single row the cost of a context
            return self.child.outputs(read_through(self.steps, table))
        with counts_ignored():
            return self.child.outputs(read_through(self.steps, table))

    def compile(self, row: Row) -> list[Value]:
        return self.child.compile(compile_steps(self.steps, row))

    def add_shortcut(self) -> None:
        if self.steps and not self.quiet:
            object.__setattr__(self, "_shortcut", Shortcut(self.steps, self.child))

    def below(self) -> Sequence[Node]:
        return [self.child]

    def branches(self, sources: np.ndarray) -> Iterable[tuple[Node, np.ndarray]]:
        for step in self.steps:
            sources = step.sources(sources)
        return [(self.child, sources)]


@dataclass(frozen=True, eq=False, slots=True)
class Output(Node):
    """An ``operation`` on each row of a ``child``'s outputs."""

    child: Node
    operation: Operation

    def outputs(self, table: Any) -> np.ndarray:
        return self.operation.apply(self.child.outputs(table))

    def compile(self, row: Row) -> list[Value]:
        return self.operation.compile(self.child.compile(row))

    def below(self) -> Sequence[Node]:
        return [self.child]


@dataclass(frozen=True, eq=False, slots=True)
class _Combination(Node):
    children: Sequence[Node]

    def below(self) -> Sequence[Node]:
        return self.children

    def member_outputs(self, table: Any, n_jobs: int | None = 1) -> np.ndarray:
        """Return what is combined, with no weights, as (rows, outputs, members)."""
        each = list(ask_members(lambda node: node.terms(table), self.children, table, n_jobs))
        return each[0] if len(each) == 1 else np.concatenate(each, axis=-1)


@dataclass(frozen=True, eq=False, slots=True)
class Sum(_Combination):
    """The children's outputs times their ``weights``, over a ``divisor``, plus a ``constant``.

    They are added one after another, so that only a few are held at once. ``n_jobs`` of them are
    asked side by side, and one of weight zero is never asked.
    """

    weights: Any = None
    divisor: float = 1.0
    constant: float = 0.0
    n_jobs: int | None = 1

    def weighted(self) -> list[tuple[Node, float]]:
        """Return the children that count, each with its weight."""
        if self.weights is None:
            return [(child, 1.0) for child in self.children]
        return [pair for pair in zip(self.children, self.weights, strict=True) if pair[1]]

    def outputs(self, table: Any) -> np.ndarray:
        terms = ask_members(partial(_term, table), self.weighted(), table, self.n_jobs)
        total = next(terms)
        for term in terms:
            if term.shape != total.shape:
                raise ValueError(
                    f"One member predicts {total.shape[1]} value(s) a row, and another "
                    f"{term.shape[1]}. Combine only members that predict the same."
                )
            total += term
        if self.divisor != 1:
            total /= self.divisor
        if self.constant:
            total += self.constant
        return total

    def compile(self, row: Row) -> list[Value]:
        terms = [[one * weight for one in child.compile(row)] for child, weight in self.weighted()]
        totals = [total / self.divisor for total in _fold(operator.add, terms)]
        return [total + self.constant for total in totals] if self.constant else totals


class Blend(Sum):
    """A `Sum` whose weights were fitted. All may be zero, so every child is asked."""

    __slots__ = ()

    def weighted(self) -> list[tuple[Node, float]]:
        """Return every child with its weight."""
        return list(zip(self.children, self.weights, strict=True))


@dataclass(frozen=True, eq=False, slots=True)
class Product(_Combination):
    """The product of the children's outputs."""

    def outputs(self, table: Any) -> np.ndarray:
        return reduce(np.multiply, ask_nodes(self.children, table, 1))

    def compile(self, row: Row) -> list[Value]:
        return _fold(operator.mul, [child.compile(row) for child in self.children])


@dataclass(frozen=True, eq=False, slots=True)
class Median(_Combination):
    """The weighted median of members with one output each. ``weights`` has one for each member."""

    weights: np.ndarray

    def outputs(self, table: Any) -> np.ndarray:
        blocks = (take_rows(table, rows) for rows in row_blocks(table, len(self.weights)))
        return np.concatenate([self._median(self.member_outputs(block)[:, 0]) for block in blocks])

    def compile(self, row: Row) -> list[Value]:
        values = [term[0] for child in self.children for term in child.compile_terms(row)]
        return row.recorder.call(self._median, values)

    def _median(self, values: np.ndarray) -> np.ndarray:
        return weighted_median(values, self.weights)[:, None]


@dataclass(frozen=True, eq=False, slots=True)
class Feed(Node):
    """A ``child`` that reads the outputs of some ``feeders``, of equal width, as columns."""

    feeders: Sequence[Node]
    child: Node
    layout: Layout
    n_jobs: int | None = 1

    def outputs(self, table: Any) -> np.ndarray:
        fed = self.layout.table(stacked_outputs(self.feeders, table, self.n_jobs), table)
        return self.child.outputs(fed)

    def compile(self, row: Row) -> list[Value]:
        if self.layout != Layout("after"):
            raise NotCompiledError
        columns = [value for feeder in self.feeders for value in feeder.compile(row)]
        return self.child.compile(row.with_columns(columns))

    def below(self) -> Sequence[Node]:
        return [*self.feeders, self.child]

    def branches(self, sources: np.ndarray) -> Iterable[tuple[Node, np.ndarray]]:
        leading = sources if self.layout.place == "after" else sources[:0]
        return [*((feeder, sources) for feeder in self.feeders), (self.child, leading)]


def ask_nodes(nodes: Sequence[Node], table: Any, n_jobs: int | None) -> list[np.ndarray]:
    """Return each node's outputs."""
    return list(ask_members(lambda node: node.outputs(table), nodes, table, n_jobs))


def stacked_outputs(nodes: Sequence[Node], table: Any, n_jobs: int | None) -> np.ndarray:
    """Return the same as one array, of shape (rows, nodes, outputs)."""
    return np.ascontiguousarray(np.stack(ask_nodes(nodes, table, n_jobs), axis=1))


def row_blocks(table: Any, width: int) -> Iterator[np.ndarray]:
    """Cut the rows into blocks, for which ``width`` values a row fit in memory."""
    n_rows = shape_of(table)[0]
    size = max(1, _VALUES_AT_ONCE // width)
    for start in range(0, max(n_rows, 1), size):
        yield np.arange(start, min(start + size, n_rows))


def blend(predictions: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the weighted sum of predictions of shape (rows, members[, classes])."""
    return predictions @ weights if predictions.ndim == 2 else weights @ predictions


def weighted_median(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return each row's least value that has half the weight at or below it."""
    order = np.argsort(values, axis=1)
    below = np.cumsum(weights[order], axis=1)
    middle = (below >= below[:, -1:] / 2).argmax(axis=1)
    rows = np.arange(len(values))
    return values[rows, order[rows, middle]]


def _fold(combine: Callable[[Value, Value], Value], terms: list[list[Value]]) -> list[Value]:
    if len(set(map(len, terms))) != 1:
        raise NotCompiledError
    return [reduce(combine, values) for values in zip(*terms, strict=True)]


def _term(table: Any, weighted: tuple[Node, float]) -> np.ndarray:
    child, weight = weighted
    values = child.outputs(table)
    return values if weight == 1 else np.multiply(values, weight, out=values)
