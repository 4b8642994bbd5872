"""Predicts from a dump as docs/json-export.md describes it, one row at a time and without covey."""

import datetime as dt
import json
import zlib
from itertools import combinations
from types import SimpleNamespace
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
from scipy.special import expit, softmax

from tests.store import outsider_columns

UTC_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
DERIVED = {
    "Arithmetic": outsider_columns.arithmetic,
    "GroupOffsets": outsider_columns.group_offsets,
    "KeyMeans": outsider_columns.key_means,
    "Neighbours": outsider_columns.neighbours,
    "Rotation": outsider_columns.rotation,
}
NAMES = ("step", "adds", "position", "positions", "columns", "categories", "numbers")
RAGGED = ("levels", "crosses", "keys", "statistics", "means", "formulas")


class Row(NamedTuple):
    cells: dict
    numbers: dict
    types: dict

    def adding(self, names, values):
        known = [None if value is None or np.isnan(value) else value for value in values]
        return self._replace(numbers=self.numbers | dict(zip(names, known, strict=True)))


class Dump:
    def __init__(self, path):
        def refuse(word):
            raise ValueError(f"{word} is not JSON")

        self.content = json.loads(path.read_text("utf-8"), parse_constant=refuse)
        self._arrays = {}

    def answers(self, cells):
        content, row = self.content, Row(cells, {}, {})
        if "classes" in content:
            found = {"prediction": content["classes"][int(self.outputs(content["label"], row)[0])]}
            if "probabilities" in content:
                found["probabilities"] = self.outputs(content["probabilities"], row)
            return found
        prediction = self.outputs(content["prediction"], row)
        if (interval := content.get("interval")) is None:
            return {"prediction": prediction}
        scale = prediction ** interval["growth"]
        if "scale" in interval:
            row = self.follow(interval["steps"], row).adding([interval["adds"]], prediction)
            scale *= self.outputs(interval["scale"], row)
        ends = (prediction + scale * floats(interval["multiples"])).clip(
            *floats(interval["bounds"])
        )
        return {"prediction": prediction, "lower": ends[0], "upper": ends[1]}

    def outputs(self, number, row):
        node = self.content["nodes"][number]
        assert node["id"] == number
        match node["node"]:
            case "Input":
                return self.outputs(node["child"], self.follow(node["steps"], row))
            case "Output":
                return floats(operate(SimpleNamespace(**node), self.outputs(node["child"], row)))
            case "Sum":
                each = zip(node["children"], node["weights"], strict=True)
                total = sum(self.outputs(child, row) * weight for child, weight in each)
                return total / node["divisor"] + node["constant"]
            case "Product":
                return np.prod([self.outputs(child, row) for child in node["children"]], axis=0)
            case "Median":
                terms = np.concatenate([self.terms(child, row) for child in node["children"]])
                weights = floats(node["weights"])
                return [min(t for t in terms if weights[terms <= t].sum() >= weights.sum() / 2)]
            case "Feed":
                fed = np.concatenate([self.outputs(feeder, row) for feeder in node["feeders"]])
                return self.outputs(node["child"], row.adding(node["adds"], fed))
            case "Trees":
                sums = floats(node["start"])
                for at, tree in enumerate(node["trees"]):
                    value = leaf(tree, row)
                    sums[slice(None) if len(value) > 1 else [at % len(sums)]] += value
                return sums
            case "Smooth":
                sums = floats(node["intercept"]) + sum(height(c, row) for c in node["curves"])
                return head(self.arrays(node["head"]), sums) if "head" in node else sums
            case "Column":
                return floats([row.numbers[node["column"]]] * node["width"])
        assert node["node"] == "Constant"
        return floats(node["values"])

    def terms(self, number, row):
        node = self.content["nodes"][number]
        if node["node"] == "Trees":
            return [leaf(tree, row)[0] for tree in node["trees"]]
        return self.outputs(number, row)

    def follow(self, steps, row):
        for step in steps:
            if step["step"] == "Encode":
                types = {column["name"]: column for column in step["columns"]}
                given = row.numbers | row.cells
                numbers = {name: encoded(given[name], column) for name, column in types.items()}
                row = Row(row.cells, numbers, types)
            else:
                with np.errstate(all="ignore"):
                    row = row.adding(step["adds"], derived(self.arrays(step), row))
        return row

    def arrays(self, part):
        def converted(key, value):
            if key in NAMES or isinstance(value, str):
                return value
            if key == "space":
                return self.arrays(value)
            if key in (*RAGGED, "matrices", "biases"):
                return [np.array(one, float if key == "levels" else None) for one in value]
            return np.array(value)

        if id(part) not in self._arrays:
            self._arrays[id(part)] = SimpleNamespace(
                **{k: converted(k, v) for k, v in part.items()}
            )
        return self._arrays[id(part)]


def floats(values):
    return np.array(values, float)


def encoded(cell, column):
    if cell is None or cell != cell:
        return None
    match column["kind"]:
        case "category":
            return column["categories"].index(cell) if cell in column["categories"] else None
        case "datetime":
            moment = cell if isinstance(cell, dt.datetime) else dt.datetime.combine(cell, dt.time())
            since = moment.replace(tzinfo=moment.tzinfo or dt.UTC) - UTC_EPOCH
            return since // dt.timedelta(microseconds=1) * (1000 if column["unit"] == "ns" else 1)
        case "duration":
            return cell.total_seconds()
        case "text":
            return len(cell) + zlib.crc32(cell.encode()) / 2**32
    return cell if column["kind"] == "integer" else float(cell)


def derived(step, row):
    match step.step:
        case "TargetStatistics":
            levels = [
                -1 if row.numbers[name] is None else row.numbers[name] for name in step.columns
            ]
            return np.concatenate(
                [means[:, at] for means, at in zip(step.means, levels, strict=True)]
            )
        case "DateParts":
            values = [part for name in step.columns for part in date_parts(name, row)]
        case "Pairs":
            amounts = floats([row.numbers[name] for name in step.columns]) / step.units
            values = [value for a, b in combinations(amounts, 2) for value in (a / b, a * b)]
        case "TextScores":
            values = outsider_columns.text_scores(step, row.cells[step.position])
        case _:
            is_finite = {name: x is not None and np.isfinite(x) for name, x in row.numbers.items()}
            amounts = {name: x + 0 if is_finite[name] else None for name, x in row.numbers.items()}
            values = DERIVED[step.step](step, row.numbers if step.step == "KeyMeans" else amounts)
    return floats(list(values)).astype(np.float32).tolist()


def date_parts(name, row):
    if (ticks := row.numbers[name]) is None:
        return [None] * 4
    column = row.types[name]
    zone = column.get("zone", "UTC")
    zone = dt.time.fromisoformat(f"00:00{zone}").tzinfo if zone[0] in "+-" else ZoneInfo(zone)
    since = dt.timedelta(microseconds=ticks // (1000 if column["unit"] == "ns" else 1))
    local = (UTC_EPOCH + since).astimezone(zone).replace(tzinfo=None)
    hour = (local - dt.datetime.combine(local, dt.time())) / dt.timedelta(hours=1)
    return [local.timetuple().tm_yday - 1, local.day - 1, local.weekday(), hour]


def leaf(tree, row):
    node = tree[0]
    while "column" in node:
        value = row.numbers[node["column"]]
        if value is None:
            side = node["missing"]
        elif "categories" in node:
            category = row.types[node["column"]]["categories"][value]
            side = "left" if category in node["categories"] else "right"
        else:
            side = "left" if value <= threshold(node["threshold"]) else "right"
        node = tree[node[side]]
    return node["value"]


def threshold(written):
    if not isinstance(written, str):
        return written
    # A date has the digits of its column's unit.
    return int(np.datetime64(written[:-1]).astype(np.int64)) if "Z" in written else float(written)


def height(curve, row):
    if (value := row.numbers[curve["column"]]) is None:
        return floats(curve["missing"])
    knots = curve["knots"]
    place = np.interp(float(value), knots, range(len(knots)))
    below, above = (floats(curve["effects"][int(end(place))]) for end in (np.floor, np.ceil))
    return below + place % 1 * (above - below)


def head(part, sums):
    if part.kind == "KernelHead":
        distances = np.linalg.norm(part.landmarks - sums, axis=1)
        return part.intercept + (1 + distances) * np.exp(-distances) @ part.coefficients
    if part.kind == "DeepHead":
        for matrix, bias in zip(part.matrices, part.biases, strict=True):
            sums = sums * expit(2.5 * sums) @ matrix + bias
        return sums
    hidden = part.hidden @ sums.clip(0).reshape(part.hidden_bias.shape) + part.hidden_bias
    return (part.output @ hidden.clip(0) + part.output_bias).mean(axis=0)[:, 0]


def operate(node, x):
    x = floats(x)
    match node.operation:
        case "Affine":
            return x * node.scale + node.shift
        case "Clip":
            return x.clip(float(node.low), float(node.high))
        case "Exp":
            return np.exp(x.clip(None, np.inf if node.ceiling is None else node.ceiling))
        case "Power":
            return x**node.power
        case "Float32":
            return x.astype(np.float32)
        case "Second":
            return x[1:]
        case "Lead":
            return x[1:] - x[0]
        case "SortQuantiles":
            return [sorted(x)[sorted(node.levels).index(level)] for level in node.levels]
        case "Logistic":
            return expit([-node.scale * x[0], node.scale * x[0]])
        case "Softmax":
            return softmax(x / node.divisor)
        case "Temperature":
            return x**node.power / sum(x**node.power)
        case "Log":
            return np.log(x.clip(2.0**-1022))
        case "CentredLog":
            logs = np.log(x.clip(2.0**-52))
            return logs - logs.mean()
        case "Argmax":
            return [np.flatnonzero(x >= x.max() - node.tolerance)[0]]
        case "Threshold":
            return [node.positive if x[node.positive] >= node.least else 1 - node.positive]
        case "IsPositive":
            return x > 0
        case "OneHot":
            return [node.chosen if at == x[0] else node.other for at in range(node.n_classes)]
        case "AlignLabels":
            return [node.positions[int(x[0])]]
    is_margin = node.operation == "AlignMargins"
    assert is_margin or node.operation == "AlignProbabilities"
    known = [-x[0], x[0]] if len(node.positions) > len(x) else x
    aligned = np.full(node.n_classes, min(known) if is_margin else 0.0)
    aligned[node.positions] = known
    return aligned
