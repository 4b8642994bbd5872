"""From a model's nodes to the values of its answers."""

import math
import operator
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from covey.data.cells import LARGEST
from covey.data.columns import Column
from covey.exporting.derived import derive
from covey.exporting.operations import operate
from covey.exporting.refusals import Obstacle, constant_outputs, inexpressible, words_obstacle
from covey.exporting.tables import Table, input_names
from covey.exporting.trees import Forest, plain_trees
from covey.exporting.values import Value, absolute, constant, in_order, make, parts, total
from covey.features.step import Step
from covey.model.description import describe
from covey.model.intervals import AdaptiveIntervals
from covey.model.leaves import ColumnValues, Opaque, Smooth, Trees
from covey.model.nodes import Feed, Input, Median, Node, Output, Product, Sum
from covey.model.record import FitRecord


@dataclass(frozen=True, eq=False)
class Program:
    """What a model reads, and what it answers.

    Attributes
    ----------
    inputs : dict
        For each column's name, the ways in which members read it.
    classes : ndarray or None
    prediction : list of Value
        The number of the label; or the value for each target.
    probabilities, interval : list of Value
        Empty if the model has none.
    keeps_axis : bool
        Whether a single prediction is given as a column.
    """

    inputs: dict[str, list[Column]]
    classes: np.ndarray | None
    prediction: list[Value]
    probabilities: list[Value]
    interval: list[Value]
    keeps_axis: bool

    @property
    def answers(self) -> list[Value]:
        """All that it answers."""
        return [*self.prediction, *self.probabilities, *self.interval]

    def obstacles(self) -> list[Obstacle]:
        """Return what the answers depend on, and no format can express."""
        return [one.data for one in in_order(self.answers) if one.operator == "inexpressible"]


def lower(model: Any, confidence_level: float) -> Program:
    """Return the program of a fitted model that has no `foreign_parts`."""
    description = describe(model)
    names = input_names(model)
    table = Table(tuple(make("input", (), "block", name) for name in names), names)
    lowering = _Lowering(names)
    prediction = lowering.outputs(description.output, table)
    probabilities: list[Value] = []
    interval: list[Value] = []
    if description.classes is not None and description.label is not None:
        probabilities = prediction if description.has_probabilities else []
        prediction = lowering.outputs(description.label, table)
    elif (calibration := FitRecord.of(model).calibration) is not None:
        interval = lowering.interval(calibration, confidence_level, prediction[0], table)
    answers = prediction, probabilities, interval
    return Program(lowering.inputs, description.classes, *answers, description.keeps_axis)


class _Lowering:
    def __init__(self, names: tuple[str, ...]) -> None:
        self.inputs: dict[str, list[Column]] = {name: [] for name in names}
        self._encoded: dict[tuple[Value, Column], Value] = {}
        # A label's nodes share most of the probabilities'. Each is kept, so that its id stays its.
        self._lowered: dict[tuple[int, Table[Value]], tuple[Node, list[Value]]] = {}

    def outputs(self, node: Node, table: Table[Value]) -> list[Value]:
        key = id(node), table
        if key not in self._lowered:
            self._lowered[key] = node, self._outputs(node, table)
        return self._lowered[key][1]

    def interval(
        self, intervals: AdaptiveIntervals, level: float, prediction: Value, table: Table[Value]
    ) -> list[Value]:
        scale = constant(1)
        if (noise := intervals.noise) is not None:
            table = Table(()) if noise.schema is None else table.encoded(noise.schema, self._encode)
            [scale] = self.outputs(noise.node(1), table.widened([prediction]))
        if intervals.growth:
            scale *= prediction**intervals.growth
        steps = [scale * end for end in intervals.calibration.ends(level)]
        if intervals.growth:  # With no exposure there is no width, even at an infinite multiple.
            steps = [step.where(scale.equals(0), 0) for step in steps]
        return [(prediction + step).clipped(*intervals.bounds) for step in steps]

    def _outputs(self, node: Node, table: Table[Value]) -> list[Value]:
        match node:
            case Input():
                return self.outputs(node.child, reduce(self._follow, node.steps, table))
            case Output():
                return operate(node.operation, self.outputs(node.child, table))
            case Sum():
                weighted = node.weighted() or [(node.children[0], 0.0)]
                each = [[v * weight for v in self.outputs(one, table)] for one, weight in weighted]
                sums = [total(terms) / node.divisor for terms in zip(*each, strict=True)]
                return [one + node.constant for one in sums] if node.constant else sums
            case Product():
                each = [self.outputs(child, table) for child in node.children]
                return [reduce(operator.mul, factors) for factors in zip(*each, strict=True)]
            case Median():
                terms = [term for child in node.children for term in self._terms(child, table)]
                return [make("median", terms, data=node.weights)]
            case Feed():
                each = [self.outputs(feeder, table) for feeder in node.feeders]
                return self.outputs(node.child, table.fed(node.layout, each))
            case Trees():
                return _trees(node, table, node.trees.n_outputs)
            case Smooth():
                return _smooth(node, table)
            case ColumnValues():
                value = table.columns[node.position].as_float()
                value = value.where(absolute(value).equals(math.inf), math.nan)
                return [value.where(value < node.least, math.nan)] * node.width
            case Opaque():
                return list(map(constant, constant_outputs(node)))
        raise NotImplementedError(type(node).__name__)

    def _terms(self, node: Node, table: Table[Value]) -> list[Value]:
        if isinstance(node, Trees):
            return _trees(node, table, len(node.trees))
        return self.outputs(node, table)

    def _follow(self, table: Table[Value], step: Step) -> Table[Value]:
        return table.after(step, self._encode) or derive(step, table)

    def _encode(self, given: Value, column: Column) -> Value:
        if given.operator != "input":  # a member's output
            is_number = column.kind == "number"
            return given if is_number else inexpressible(Obstacle("predictions as categories"))
        if (given, column) not in self._encoded:
            self.inputs[given.data].append(column)
            self._encoded[given, column] = _read(given, column)
        return self._encoded[given, column]


def _read(given: Value, column: Column) -> Value:
    if column.kind == "text":
        return inexpressible(words_obstacle(given.data))
    is_whole = column.kind in ("integer", "datetime")
    value = make("read", [given], "integer" if is_whole else "float", column)
    if column.unit != "ns":
        return value
    microseconds = value.clipped(-(LARGEST // 1000), LARGEST // 1000)
    return (microseconds * 1000).where(value.is_missing(), value)


def _trees(node: Trees, table: Table[Value], n_outputs: int) -> list[Value]:
    trees = plain_trees(node.trees)
    start = np.zeros(n_outputs) if node.start is None else node.start
    if not trees:
        return list(map(constant, start))
    if node.start is not None:  # It goes into the first trees, which keeps the order of the sum.
        for at, own in enumerate(start.reshape(-1, trees[0].values.shape[1])):
            trees[at] = trees[at]._replace(values=own + trees[at].values)
    used = np.unique(np.concatenate([tree.columns for tree in trees]))
    trees = [tree._replace(columns=np.searchsorted(used, tree.columns)) for tree in trees]
    columns = [table.columns[position] for position in used] or [constant(0)]
    return parts("trees", columns, Forest(trees, n_outputs), n_outputs)


def _smooth(node: Smooth, table: Table[Value]) -> list[Value]:
    curves = node.curves
    columns = [table.columns[position].as_float() for position in curves.columns]
    sums = list(map(constant, curves.intercept))
    if columns:
        sums = parts("curves", columns, curves, curves.n_outputs)
    return sums if node.head is None else parts("head", sums, node.head, node.n_outputs)
