"""The nodes that hold what was learnt: trees, smooth curves, or another library's model."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from covey._kernel import Layer, Op
from covey._parallel import resolve_jobs
from covey.data.columns import to_floats
from covey.data.display import counted
from covey.data.features import Features, float_rows
from covey.data.vectors import class_positions
from covey.model.additive import AdditiveModel
from covey.model.heads import Head
from covey.model.nodes import Node
from covey.model.tree_set import Tree, TreeSet
from covey.rows.row import Row
from covey.rows.values import Value

_ROWS_A_BLOCK = 4096


@dataclass(frozen=True, eq=False, slots=True)
class Trees(Node):
    """The sum of some trees, which read an encoded table.

    Attributes
    ----------
    trees : TreeSet
    start : ndarray or None
        The raw scores that boosted trees add to. None for trees that were each grown on their own.
    n_jobs : int or None
        The threads that share the rows.
    is_narrow : bool
        Whether a split searched only the square root of the columns, which makes a refit cheap.
    """

    trees: TreeSet
    start: np.ndarray | None = None
    n_jobs: int | None = None
    is_narrow: bool = False

    def outputs(self, table: Features) -> np.ndarray:
        n_rows = table.n_rows
        n_threads = 1 if n_rows == 1 else resolve_jobs(self.n_jobs)
        if self.start is None:
            return self.trees.predict(table, n_threads)
        sums = self.start[None].repeat(n_rows, axis=0)
        self.trees.add_to(sums, table, n_threads)
        return sums

    def compile(self, row: Row) -> list[Value]:
        return row.recorder.layer(self.trees.layer(self.start), row.values)

    def compile_terms(self, row: Row) -> list[list[Value]]:
        return [Trees(self.trees[at : at + 1]).compile(row) for at in range(len(self.trees))]

    def leaves(self, table: Features) -> np.ndarray:
        """Return each row's leaf in each tree, as (rows, trees)."""
        return self.trees.apply(table, resolve_jobs(self.n_jobs))

    def terms(self, table: Features) -> np.ndarray:
        pairs = zip(self.trees.trees, self.leaves(table).T, strict=True)
        return np.stack([tree.leaf_values().take(own, axis=0) for tree, own in pairs], axis=-1)

    def importances(self) -> np.ndarray:
        """Return each column's share of the gain: of a booster's whole, or of a forest's mean."""
        return self.trees.importances(np.ones(len(self.trees)) if self.start is None else None)


@dataclass(frozen=True, eq=False, slots=True)
class Smooth(Node):
    """The sums of a curve for each column of an encoded table, passed through a ``head`` if any."""

    curves: AdditiveModel
    head: Head | None = None

    @property
    def n_outputs(self) -> int:
        """The number of raw scores."""
        return self.curves.n_outputs if self.head is None else self.head.shape[1]

    def outputs(self, table: Features) -> np.ndarray:
        layer = self._layer()
        raw = np.empty((table.n_rows, self.n_outputs))
        for start in range(0, table.n_rows, _ROWS_A_BLOCK):
            block = slice(start, start + _ROWS_A_BLOCK)
            raw[block] = layer.apply(float_rows(table.take(block), self.curves.columns))
        return raw

    def compile(self, row: Row) -> list[Value]:
        return row.recorder.layer(self._layer(), row.numbers(self.curves.columns))

    def _layer(self) -> Layer:
        curves = self.curves.layer()
        return curves if self.head is None else Layer.chain([curves, self.head.layer()])


@dataclass(frozen=True, slots=True)
class ColumnValues(Node):
    """The numbers in one column of an encoded table, ``width`` times over.

    They are an exposure or an offset, as ``role`` says. Errors call the column by its ``name``.
    """

    position: int
    name: str
    role: Literal["exposure", "offset"]
    width: int = 1

    @property
    def least(self) -> float:
        """The least value that the role allows."""
        return 0.0 if self.role == "exposure" else -np.inf

    def outputs(self, table: Features) -> np.ndarray:
        values = to_floats(table.column(self.position)).astype(np.float64)
        faults = {"missing or infinite": ~np.isfinite(values), "negative": values < self.least}
        for fault, is_faulty in faults.items():
            if n_rows := np.count_nonzero(is_faulty):
                raise ValueError(
                    f"The {self.role} {self.name!r} is {fault} in {counted(n_rows, 'row')}. "
                    "Correct or remove those rows."
                )
        return values[:, None].repeat(self.width, axis=1)

    def compile(self, row: Row) -> list[Value]:
        return [row.number(self.position).combine(Op.REQUIRE, self.least)] * self.width


@dataclass(frozen=True, eq=False, slots=True)
class Opaque(Node):
    """A ``method`` of an estimator that covey cannot see into, which reads the table as it comes.

    Given ``classes``, "predict" gives the number of each label among them.
    """

    estimator: Any
    method: Literal["predict", "predict_proba", "decision_function"]
    classes: np.ndarray | None = None

    def outputs(self, table: Any) -> np.ndarray:
        answer = getattr(self.estimator, self.method)(table)
        if self.method == "predict" and self.classes is not None:
            return class_positions(np.ravel(answer), self.classes)[:, None]
        values = np.array(answer, float, order="C")
        if self.method == "decision_function":
            self._require_one_margin_a_class(2 if values.ndim == 1 else values.shape[1])
        return values[:, None] if values.ndim == 1 else values

    def _require_one_margin_a_class(self, width: int) -> None:
        if width != (n_classes := len(self.estimator.classes_)):
            raise ValueError(
                f"{type(self.estimator).__name__}.decision_function gives {width} columns for "
                f"{n_classes} classes. Set its decision_function_shape='ovr'."
            )


def own_trees(root: Node) -> list[Tree]:
    """Return all the trees below a node."""
    return [tree for node in root.nodes() if isinstance(node, Trees) for tree in node.trees.trees]
