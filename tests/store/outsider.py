"""A reader of model files that follows docs/model-format.md, and uses nothing of covey."""

import datetime as dt
import json
import zipfile
import zlib
from itertools import combinations
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import numpy as np
from scipy.special import expit, softmax

from tests.store.outsider_columns import widened


def read(path):
    with zipfile.ZipFile(path) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    objects = []

    def value(plain):
        if isinstance(plain, list):
            return list(map(value, plain))
        if not isinstance(plain, dict):
            return plain
        [(tag, content)] = plain.items()
        if tag == "array":
            part = entries[f"parts/{content['part']}"]
            return np.frombuffer(part, content["dtype"]).reshape(content["shape"])
        if tag == "items":
            return np.array(value(content["values"]), object)
        if tag == "object":
            return objects[content]
        return {"dict": dict, "float": float}.get(tag, list)(value(content))

    for one in json.loads(entries["manifest.json"])["objects"]:
        fields = {name: value(plain) for name, plain in one["fields"].items()}
        if "nonzero_counts" in fields:
            counts = fields["nonzero_counts"]
            fields["values"] = np.zeros((len(counts), fields["n_outputs"][0]))
            rows = np.repeat(np.arange(len(counts)), counts)
            fields["values"][rows, fields["nonzero_outputs"]] = fields["nonzero_values"]
        objects.append(SimpleNamespace(**fields | {"kind": one["kind"]}))
    return objects[-1]


def encode(schema, row):
    if isinstance(row, list):  # Auto has done it for its models
        return row.copy()
    typed = {column["index"]: column for column in schema.typed}

    def number(cell, column):
        if cell is None or cell != cell:
            return None
        if column.get("kind") == "category":
            return column["categories"].index(cell) if cell in column["categories"] else None
        if column.get("kind") == "text":
            return len(cell) + zlib.crc32(cell.encode()) / 2**32
        if column.get("kind") == "datetime":
            if getattr(cell, "tzinfo", None):
                cell = cell.astimezone(dt.UTC).replace(tzinfo=None)
            return int(np.datetime64(cell, column["unit"]).astype(np.int64))
        return cell

    return [number(row[name], typed.get(at, {})) for at, name in enumerate(schema.names)]


def date_parts(count, column):
    if count is None:
        return [None] * 4
    name = column.get("zone") or "UTC"
    zone = dt.datetime.strptime(name, "%z").tzinfo if name[0] in "+-" else ZoneInfo(name)
    seconds = count / {"us": 1e6, "ns": 1e9}[column["unit"]]
    day = dt.datetime.fromtimestamp(seconds, zone).timetuple()
    hour = day.tm_hour + day.tm_min / 60 + (day.tm_sec + seconds % 1) / 3600
    return [day.tm_yday - 1, day.tm_mday - 1, day.tm_wday, float(np.float32(hour))]


def with_dates(schema, row, dated):
    values = encode(schema, row)
    typed = {column["index"]: column for column in schema.typed}
    return values + [part for at in dated for part in date_parts(values[at], typed[at])]


def tree_values(model, row):
    return with_dates(model.columns, row, getattr(model, "dated_columns", []))


def bins_of(trees, values):
    edges = [trees.float_edges.tolist(), trees.integer_edges.tolist()]
    for kind, n_bins, value in zip(
        trees.column_kinds, trees.column_bins.tolist(), values, strict=True
    ):
        if kind == 2:
            yield 0 if value is None or value + 1 >= n_bins else value + 1
        else:
            own, edges[kind] = edges[kind][: n_bins - 2], edges[kind][n_bins - 2 :]
            yield 0 if value is None else 1 + sum(edge < value for edge in own)


def leaf_of(flags, columns, thresholds, categories, bins):
    split = 0
    while flags:
        flag, bin_, threshold = flags[split], bins[columns[split]], thresholds[split]
        right = flag & 1
        if flag & 2:
            start = sum(n for n, f in zip(thresholds[:split], flags, strict=False) if f & 2)
            right ^= bin_ in categories[start : start + threshold]
        elif bin_:
            right = bin_ > threshold
        are_splits = [bool(f & bit) for f in flags for bit in (4, 8)]
        child = 2 * split + right
        if not are_splits[child]:
            return are_splits[:child].count(False)
        split = 1 + sum(are_splits[:child])
    return 0


def each_tree(trees, values):
    """Return each tree's outputs for one row."""
    bins, n_outputs = list(bins_of(trees, values)), int(trees.n_outputs[0])
    names = ["flags", "columns", "thresholds", "categories", "values", "value_rows"]
    ends = trees.lengths.astype(int).cumsum(axis=0)[:-1].T
    arrays = [np.split(getattr(trees, name), at) for name, at in zip(names, ends, strict=False)]
    outputs = np.zeros((len(trees.lengths), n_outputs))
    for index, (*splits, leaves, shared) in enumerate(zip(*arrays, strict=True)):
        leaf = leaf_of(*(array.tolist() for array in splits), bins)
        found = leaves[shared[leaf] if len(shared) else leaf]
        outputs[index, slice(None) if len(found) == n_outputs else [index % n_outputs]] = found
    return outputs


def offset_of(model, values):
    offset = values[model.offset] if hasattr(model, "offset") else 0
    return offset + (np.log(values[model.exposure]) if hasattr(model, "exposure") else 0)


def boosted(model, row):
    values = tree_values(model, row)
    if model.statistics:
        for column, means in zip(model.statistics.columns, model.statistics.means, strict=True):
            values[column], *others = means[:, -1 if values[column] is None else values[column]]
            values += others
    raw = model.start + each_tree(model.trees, values).sum(axis=0) + offset_of(model, values)
    if model.loss.kind == "LogLoss":
        return softmax(raw) if len(raw) > 1 else expit([-raw[0], raw[0]])
    return np.exp(raw) if model.loss.kind == "Tweedie" else raw


def adaboosted(model, row):
    each, weights = each_tree(model.trees, encode(model.columns, row)), model.estimator_weights
    if model.classes is not None:
        return softmax(each.sum(axis=0) / weights.sum() / (len(model.classes) - 1))
    order = each[:, 0].argsort()
    return each[order[(weights[order].cumsum() >= weights.sum() / 2).argmax()]]


def headed(head, x):
    if head.kind == "KernelHead":
        distances = np.linalg.norm(head.landmarks - x, axis=1)
        return head.intercept + (1 + distances) * np.exp(-distances) @ head.coefficients
    if head.kind == "DeepHead":
        for matrix, bias in zip(head.matrices, head.biases, strict=True):
            x = (x * expit(2.5 * x)) @ matrix + bias
        return x
    inputs = x.clip(0).reshape(len(head.hidden), -1, 1)
    hidden = (head.hidden @ inputs + head.hidden_bias).clip(0)
    return (head.output @ hidden + head.output_bias).mean(axis=0)[:, 0]


def added_up(curves, values):
    raw = curves.intercept.astype(float)
    for curve, column in enumerate(curves.columns):
        span = slice(*curves.starts[curve : curve + 2])
        if values[column] is None:
            raw += curves.missing_effects[curve]
        else:
            raw += [
                np.interp(values[column], curves.knots[span], e) for e in curves.effects[span].T
            ]
    return raw


def guided(model, values):
    more = [score for curves in model.guide.sums for score in added_up(curves, values)]
    amounts = np.array([values[column] for column in model.guide.paired], float) / model.guide.units
    for a, b in combinations(amounts, 2):
        more += [a / b, a * b]
    more = [None if np.isnan(value) else float(np.float32(value)) for value in more]
    return boosted(model.booster, values + more)


def smooth(model, values):
    raw, link = added_up(model.curves, values), model.link
    raw = headed(model.head, raw) if model.head else raw
    if link.name == "softmax":
        return softmax(raw)
    return link.centre + link.scale * (
        np.exp(raw.clip(max=link.ceiling)) if link.name == "log" else raw
    )


def automatic(model, row):
    dates = [column["index"] for column in model.columns.typed if column["kind"] == "datetime"]
    values = with_dates(model.columns, row, dates)

    def member(one):
        if one.kind != "DerivedModel":
            return outputs(one, values)
        cells = [row[name] for name in model.columns.names]
        return outputs(one.model, widened(one.steps, values, cells))

    each = [np.mean(list(map(member, models)), 0) for models in model.members.values()]
    blend = model.weights[model.weights > 0] @ each
    offset = offset_of(model, values)
    if model.classes is not None:
        return softmax(model.sharpness * np.log(blend) + offset * np.arange(len(blend)))
    if not hasattr(model, "loss"):
        return blend
    if model.loss.kind == "Tweedie":
        found = np.maximum(blend, 1e-6 * model.loss.unit) * model.correction.scale * np.exp(offset)
    else:
        found = blend * model.correction.scale + model.correction.shift + offset
    return found.clip(*model.target_bounds)


def label(model, probabilities):
    if getattr(model, "threshold", None) in (None, 0.5):
        return model.classes[probabilities.argmax()]
    positive = model.classes.tolist().index(model.pos_label)
    return model.classes[positive if probabilities[positive] >= model.threshold else 1 - positive]


def outputs(model, row):
    """Return a row's predictions, or its probability of each class."""
    if model.kind == "SmoothModel":
        return smooth(model, row)
    if model.kind == "GuidedModel":
        return guided(model, row)
    if model.kind == "ResidualModel":
        base, rest = smooth(model.base, row), boosted(model.booster, row)
        return base * rest if model.base.link.name == "log" else base + rest
    if model.kind.startswith("Auto"):
        return automatic(model, row)
    if model.kind.startswith("GradientBoosting"):
        return boosted(model, row)
    if model.kind.startswith("Distilled"):
        return boosted(model, row).clip(*getattr(model, "target_bounds", (-np.inf, np.inf)))
    if model.kind.startswith("AdaBoost"):
        return adaboosted(model, row)
    if hasattr(model, "trees"):
        return each_tree(model.trees, tree_values(model, row)).mean(axis=0)
    each = np.array([outputs(member, row) for member in model.members.values()])
    if model.parameters.get("voting") == "hard":
        each = np.eye(len(model.classes))[each.argmax(axis=1)]
    return np.average(
        each, 0, model.weights[model.weights > 0] if hasattr(model, "weights") else None
    )


def bound(ranks, level):
    return min(ranks.scores[ranks.levels >= level * (1 - 1e-12)], default=np.inf)


def beside(model, row, multiples):
    [prediction], noise, scale = outputs(model, row), model.calibration.noise, 1
    if noise:
        values = encode(noise.schema, row) if noise.schema else []
        scale = (each_tree(noise.trees, [*values, prediction]).mean() + 0.05) ** noise.power
    scale *= prediction ** getattr(model.calibration, "growth", 0)
    bounds = getattr(model.calibration, "bounds", (-np.inf, np.inf))
    return (prediction + scale * multiples).clip(*bounds)


def quantiles(model, row, levels):
    signed = model.calibration.calibration.signed
    return beside(model, row, np.interp(levels, signed.levels, signed.scores))


def interval(model, row, level):
    calibration = model.calibration.calibration
    if not getattr(calibration, "is_centred", True):
        return quantiles(model, row, [(1 - level) / 2, (1 + level) / 2])
    return beside(model, row, bound(calibration.ranks, level) * np.array([-1, 1]))


def pooled_bound(classes, level):
    pairs = sorted(
        (score, step * len(ranks.scores) / ranks.levels[-1])
        for ranks in classes
        if len(ranks.scores) > 1
        for score, step in zip(ranks.scores, np.diff(ranks.levels, prepend=0), strict=True)
    )
    if not pairs:
        return np.inf
    scores, weights = np.transpose(pairs)
    levels = np.cumsum(weights) / (weights.sum() + np.average(weights, weights=weights))
    return min(scores[levels >= level * (1 - 1e-12)], default=np.inf)


def prediction_set(model, row, level):
    probabilities = outputs(model, row)
    bounds = np.array([bound(ranks, level) for ranks in model.calibration.ranks])
    if getattr(model.calibration, "pools_rare", False):
        rare = [ranks for ranks in model.calibration.ranks if bound(ranks, level) == np.inf]
        bounds[bounds == np.inf] = pooled_bound(rare, level)
    chosen = -probabilities <= bounds
    return chosen if chosen.any() else np.arange(len(chosen)) == probabilities.argmax()
