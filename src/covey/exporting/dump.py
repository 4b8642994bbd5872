"""A model's nodes as JSON, with the user's names and real thresholds: see docs/json-export.md."""

import math
from dataclasses import fields, is_dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

import covey
from covey.data.cells import LARGEST
from covey.data.columns import Column
from covey.exporting.added_names import added_names
from covey.exporting.json_text import json_text
from covey.exporting.refusals import constant_outputs
from covey.exporting.spelling import free_name, plain_labels
from covey.exporting.tables import Table, input_names
from covey.exporting.trees import PlainTree, plain_trees
from covey.features.date_parts import DateParts, date_columns
from covey.features.step import Step
from covey.features.target_statistics import TargetStatistics
from covey.model.description import describe
from covey.model.intervals import AdaptiveIntervals
from covey.model.leaves import ColumnValues, Opaque, Smooth, Trees
from covey.model.nodes import Feed, Input, Median, Node, Output, Product, Sum
from covey.model.record import FitRecord

_VERSION = 1
# The fields of steps that hold the positions of columns.
_POSITIONS = ("position", "positions", "columns", "categories", "numbers")
_TO_ONE_VALUE = ("Second", "Lead", "Argmax", "Threshold")

Json = dict[str, Any]


class _Named(NamedTuple):
    """A column's name and, once it is encoded, its type."""

    name: str
    type: Column | None = None


def dump_text(model: Any, confidence_level: float) -> str:
    """Return the dump of a fitted model that has no foreign parts."""
    description = describe(model)
    names = input_names(model)
    table = Table(tuple(map(_Named, names)), names)
    nodes = _Nodes(names)
    content: Json = {
        "format": "covey-nodes",
        "version": _VERSION,
        "covey_version": covey.__version__,
        "estimator": type(model).__name__,
        "columns": names,
    }
    output = nodes.add(description.output, table)
    if description.classes is not None and description.label is not None:
        content["classes"] = plain_labels(description.classes)
        content["label"] = nodes.add(description.label, table)
        if description.has_probabilities:
            content["probabilities"] = output
    else:
        content["prediction"] = output
        if (calibration := FitRecord.of(model).calibration) is not None:
            content["interval"] = nodes.interval(calibration, confidence_level, table)
    return json_text(content | {"nodes": nodes.listed}) + "\n"


class _Nodes:
    """Lists each node once, after those below it."""

    def __init__(self, names: tuple[str, ...]) -> None:
        self.listed: list[Json] = []
        self._inputs = set(names)
        # Each node is kept, so that its id stays its.
        self._ids: dict[tuple[int, Table[_Named]], tuple[Node, int]] = {}

    def add(self, node: Node, table: Table[_Named]) -> int:
        key = id(node), table
        if key not in self._ids:
            content = self._content(node, table)
            self._ids[key] = node, len(self.listed)
            self.listed.append({"id": len(self.listed), **content})
        return self._ids[key][1]

    def interval(self, intervals: AdaptiveIntervals, level: float, table: Table[_Named]) -> Json:
        content: Json = {
            "confidence_level": level,
            "multiples": intervals.calibration.ends(level),
            "growth": intervals.growth,
            "bounds": intervals.bounds,
        }
        if (noise := intervals.noise) is None:
            return content
        table = Table(()) if noise.schema is None else table.encoded(noise.schema, _typed)
        [prediction] = self._new_columns(["prediction"], table)
        scale = self.add(noise.node(1), table.widened([prediction]))
        return content | {"steps": [_encoding(table)], "adds": prediction.name, "scale": scale}

    def _content(self, node: Node, table: Table[_Named]) -> Json:
        match node:
            case Input():
                steps, table = self._steps(node.steps, table)
                return {"node": "Input", "steps": steps, "child": self.add(node.child, table)}
            case Output():
                operation = {"operation": type(node.operation).__name__, **_fields(node.operation)}
                return {"node": "Output", **operation, "child": self.add(node.child, table)}
            case Sum():
                children, weights = zip(*node.weighted() or [(node.children[0], 0.0)], strict=True)
                ids = [self.add(child, table) for child in children]
                rest = {"divisor": node.divisor, "constant": node.constant}
                return {"node": "Sum", "children": ids, "weights": weights, **rest}
            case Product():
                return {"node": "Product", "children": [self.add(c, table) for c in node.children]}
            case Median():
                ids = [self.add(child, table) for child in node.children]
                return {"node": "Median", "children": ids, "weights": node.weights}
            case Feed():
                return self._feed(node, table)
            case Trees():
                start = np.zeros(node.trees.n_outputs) if node.start is None else node.start
                trees = [_tree(tree, table) for tree in plain_trees(node.trees)]
                return {"node": "Trees", "start": start, "trees": trees}
            case Smooth():
                return _smooth(node, table)
            case ColumnValues():
                column = table.columns[node.position].name
                return {"node": "Column", "column": column, "role": node.role, "width": node.width}
            case Opaque():
                return {"node": "Constant", "values": constant_outputs(node)}
        raise NotImplementedError(type(node).__name__)

    def _feed(self, node: Feed, table: Table[_Named]) -> Json:
        feeders = [self.add(feeder, table) for feeder in node.feeders]
        width = self._width(feeders[0])
        names = [f"node {feeder}, output {at}" for feeder in feeders for at in range(width)]
        new = self._new_columns(names, table)
        each = [new[start : start + width] for start in range(0, len(new), width)]
        child = self.add(node.child, table.fed(node.layout, each))
        return {"node": "Feed", "feeders": feeders, "adds": [c.name for c in new], "child": child}

    def _width(self, number: int) -> int:
        """Return how many outputs a listed node has."""
        node = self.listed[number]
        match node:
            case {"n_classes": width} | {"width": width}:
                return int(width)
            case {"operation": "Logistic"}:
                return 2
            case {"operation": operation} if operation in _TO_ONE_VALUE:
                return 1
            case {"node": "Median"}:
                return 1
            case {"child": child} | {"children": [child, *_]}:
                return self._width(child)
            case {"start": outputs} | {"values": outputs}:
                return len(outputs)
        return int(node["n_outputs"])

    def _steps(
        self, steps: tuple[Step, ...], table: Table[_Named]
    ) -> tuple[list[Json], Table[_Named]]:
        """Names make it needless to list the steps that only arrange columns."""
        listed = []
        for step in steps:
            if (arranged := table.after(step, _typed)) is None:
                content, table = self._derivation(step, table)
                listed += [content] if content["adds"] else []
                continue
            if table.given is None and arranged.given is not None:
                listed.append(_encoding(arranged))
            table = arranged
        return listed, table

    def _derivation(self, step: Step, table: Table[_Named]) -> tuple[Json, Table[_Named]]:
        names = np.array([column.name for column in table.columns], object)
        if isinstance(step, DateParts):
            step = DateParts(step.schema, step.columns or date_columns(step.schema))
        new = self._new_columns(added_names(step, names), table)
        content = {"step": type(step).__name__, "adds": [column.name for column in new]}
        content |= _fields(step, names)
        if not isinstance(step, TargetStatistics):
            return content, table.widened(new)
        ends = np.cumsum([0, *map(len, step.means)])
        return content, table.replacing(step.columns, [new[a:b] for a, b in pairwise(ends)])

    def _new_columns(self, names: list[str], table: Table[_Named]) -> list[_Named]:
        taken = self._inputs | {column.name for column in table.columns}
        return [_Named(free_name(name, taken)) for name in names]


def _typed(given: _Named, column: Column) -> _Named:
    return _Named(given.name, column)


def _encoding(table: Table[_Named]) -> Json:
    columns = []
    for name, column in dict.fromkeys(table.columns):
        known = {key: value for key, value in _fields(column).items() if value}
        columns.append(known | {"name": name})
    return {"step": "Encode", "columns": columns}


def _tree(tree: PlainTree, table: Table[_Named]) -> list[Json]:
    """List the splits, and then the leaves."""
    places = np.where(tree.children < 0, len(tree.tests) + ~tree.children, tree.children).tolist()
    listed = []
    each = zip(
        tree.columns.tolist(), tree.tests, tree.missing_goes_left.tolist(), places, strict=True
    )
    for position, test, missing_goes_left, (left, right) in each:
        name, column = table.columns[position]
        missing = "left" if missing_goes_left else "right"
        sides = {"missing": missing, "left": left, "right": right}
        listed.append({"column": name, **_test(test, column), **sides})
    leaves = zip(tree.values.tolist(), tree.covers.tolist(), strict=True)
    return listed + [{"value": value, "weight": cover} for value, cover in leaves]


def _test(test: Any, column: Column | None) -> Json:
    if isinstance(test, tuple):
        assert column is not None
        return {"categories": [column.categories[code] for code in test]}
    if isinstance(test, int) and test == LARGEST:
        return {"threshold": math.inf}
    if column is not None and column.unit is not None:
        return {"threshold": f"{np.array(test, f'M8[{column.unit}]')}Z"}
    return {"threshold": test}


def _smooth(node: Smooth, table: Table[_Named]) -> Json:
    model = node.curves
    each = zip(model.columns, pairwise(model.starts), model.missing_effects, strict=True)
    curves = [
        {
            "column": table.columns[position].name,
            "knots": model.knots[start:end],
            "effects": model.effects[start:end],
            "missing": missing,
        }
        for position, (start, end), missing in each
    ]
    content = {"node": "Smooth", "n_outputs": node.n_outputs, "intercept": model.intercept}
    content["curves"] = curves
    if node.head is None:
        return content
    return content | {"head": {"kind": type(node.head).__name__, **_fields(node.head)}}


def _fields(part: Any, names: np.ndarray | None = None) -> Json:
    """Return a part's fields. Given the table's ``names``, they stand for any positions."""
    content: Json = {}
    for field in fields(part) if is_dataclass(part) else ():
        value = getattr(part, field.name)
        if names is not None and field.name in _POSITIONS:
            content[field.name] = names[np.asarray(value, np.intp)]
        elif field.name != "schema":
            content[field.name] = _fields(value, names) if is_dataclass(value) else value
    return content
