"""Values as ONNX tensors of shape (rows, 1), and blocks as wider ones."""

import math
from collections.abc import Mapping, Sequence
from functools import partial, reduce
from typing import NamedTuple

import numpy as np
from onnx import TensorProto

from covey.data.cells import LARGEST, MISSING
from covey.data.columns import Column
from covey.exporting.onnx_graph import DOUBLE, Graph
from covey.exporting.onnx_smooth import as_float32, curve_sums, head_scores, neighbour_columns
from covey.exporting.onnx_trees import tree_sums, with_ranks
from covey.exporting.spelling import level_texts
from covey.exporting.values import Value, in_order

_OPERATORS = {
    "add": "Add",
    "subtract": "Sub",
    "multiply": "Mul",
    "divide": "Div",
    "quotient": "Div",
    "remainder": "Mod",
    "power": "Pow",
    "floor": "Floor",
    "exp": "Exp",
    "log": "Log",
    "absolute": "Abs",
    "less": "Less",
    "at_most": "LessOrEqual",
    "equal": "Equal",
    "choose": "Where",
}


class GraphInput(NamedTuple):
    """The name of an input of the graph, and the type of its elements."""

    name: str
    type: int


class Tensors:
    """Adds to a graph the operators that work out some values."""

    def __init__(self, graph: Graph, inputs: Mapping[str, GraphInput]) -> None:
        self._graph = graph
        self._op = graph.op
        self._inputs = inputs
        self._tensors: dict[Value, str] = {}
        self._scalars: set[Value] = set()  # these are the same in each row, and have no shape

    def add(self, roots: Sequence[Value]) -> None:
        """Work out some values, and all that they are made of."""
        for value in in_order(roots):
            if value.operator != "part":  # which is cut from its block only if it is needed alone
                self._tensors[value] = self._translated(value)

    def matrix(self, values: Sequence[Value]) -> str:
        """Return some floats side by side."""
        blocks = {value.operands[0] if value.operator == "part" else None for value in values}
        if len(blocks) == 1 and (block := blocks.pop()) is not None:
            return self._op("Gather", self._tensors[block], [v.data for v in values], axis=1)
        return self._side_by_side(list(map(self._column, values)))

    def _side_by_side(self, columns: list[str]) -> str:
        return columns[0] if len(columns) == 1 else self._op("Concat", *columns, axis=1)

    def _tensor(self, value: Value) -> str:
        if value not in self._tensors:
            self._tensors[value] = self.matrix([value])
        return self._tensors[value]

    def _column(self, value: Value) -> str:
        if value not in self._scalars:
            return self._tensor(value)
        shape = self._op("Shape", next(iter(self._inputs.values())).name)
        return self._op("Expand", self._tensor(value), shape)

    def _translated(self, value: Value) -> str:
        graph, operands = self._graph, value.operands
        match value.operator:
            case "input":
                return self._inputs[value.data].name
            case "read":
                return self._read(self._inputs[operands[0].data], value.data)
            case "look_up":
                keys, rows = value.data
                return self._op("Gather", rows, self._place(operands[0], keys))
            case "stairs":
                starts, heights = value.data
                places = graph.last_at_most(starts, 0, len(starts) - 1, self._column(operands[0]))
                return self._op("Gather", heights, places)
            case "first":
                truths = self._op("Cast", self.matrix(operands), to=DOUBLE)
                return self._op("Cast", self._op("ArgMax", truths, axis=1), to=DOUBLE)
            case "median":
                return self._median(self.matrix(operands), value.data)
            case "trees":
                return self._trees(value)
            case "curves":
                return curve_sums(graph, value.data, self.matrix(operands))
            case "head":
                return head_scores(graph, value.data, self.matrix(operands))
            case "neighbours":
                return neighbour_columns(graph, value.data, self.matrix(operands))
        if self._scalars.issuperset(operands):
            self._scalars.add(value)
        return self._elementwise(value, list(map(self._tensor, operands)))

    def _elementwise(self, value: Value, tensors: list[str]) -> str:
        op = self._op
        match value.operator:
            case "constant":
                return self._graph.constant(value.data)
            case "total":
                return reduce(partial(op, "Add"), tensors)
            case "is_missing" if value.operands[0].kind == "integer":
                return op("Equal", *tensors, MISSING)
            case "is_missing":
                return op("IsNaN", *tensors)
            case "to_float":
                return self._floats(tensors[0], op("Equal", *tensors, MISSING))
            case "to_integer":
                return op("Cast", *tensors, to=TensorProto.INT64)
            case "round_to_single":
                return as_float32(self._graph, *tensors)
        return op(_OPERATORS[value.operator], *tensors)

    def _floats(self, integers: str, is_missing: str) -> str:
        return self._op("Where", is_missing, math.nan, self._op("Cast", integers, to=DOUBLE))

    def _read(self, given: GraphInput, column: Column) -> str:
        if column.kind != "category":
            return given.name
        if given.type == DOUBLE:  # since another member reads it as numbers
            keys, codes = np.array(column.categories, float), range(len(column.categories))
            return self._mapped(given.name, keys, np.array(codes, float), math.nan)
        texts = level_texts(column.categories)
        keys = np.array(list(texts), object)
        return self._mapped(given.name, keys, np.array(list(texts.values()), float), math.nan)

    def _place(self, key: Value, keys: np.ndarray) -> str:
        """Return each row's place among the keys, or their number."""
        flat = self._op("Reshape", self._column(key), [-1])
        return self._mapped(flat, keys, np.arange(len(keys), dtype=np.int64), len(keys))

    def _mapped(self, tensor: str, keys: np.ndarray, values: np.ndarray, other: float) -> str:
        default = np.array([other], values.dtype)
        return self._op(
            "LabelEncoder", tensor, keys_tensor=keys, values_tensor=values, default_tensor=default
        )

    def _median(self, matrix: str, weights: np.ndarray) -> str:
        op = self._op
        ascending, order = self._graph.op_with_outputs(2, "TopK", matrix, [len(weights)], largest=0)
        below = op("CumSum", op("Gather", weights, order), 1)
        is_reached = op("GreaterOrEqual", below, op("Div", op("Gather", below, [-1], axis=1), 2.0))
        middle = op("ArgMax", op("Cast", is_reached, to=DOUBLE), axis=1)
        return op("GatherElements", ascending, middle, axis=1)

    def _trees(self, value: Value) -> str:
        forest = value.data
        columns = list(map(self._column, value.operands))
        for position, operand in enumerate(value.operands):
            if operand.kind == "integer":  # Doubles would merge neighbours, so it is binned first.
                forest, limits = with_ranks(forest, position)
                starts = np.append(MISSING, limits[limits < LARGEST] + 1)
                ranks = self._graph.last_at_most(starts, 0, len(starts) - 1, columns[position])
                is_missing = self._op("Equal", columns[position], MISSING)
                columns[position] = self._floats(ranks, is_missing)
        return tree_sums(self._graph, forest, self._side_by_side(columns))
