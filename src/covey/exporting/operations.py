"""The operations of `Output` nodes, as values."""

import math

import numpy as np

from covey.exporting.values import (
    Value,
    choose,
    constant,
    exp,
    first,
    greatest,
    log,
    look_up,
    total,
)
from covey.model import operations as op

_EPSILON = float(np.finfo(float).eps)


def operate(operation: op.Operation, values: list[Value]) -> list[Value]:
    """Do to one row's values what the operation does to an array of them."""
    match operation:
        case op.Affine(scale, shift):
            return [value * scale + shift for value in values]
        case op.Clip(low, high):
            return [value.clipped(low, high) for value in values]
        case op.Exp(ceiling):
            return [exp(one if ceiling is None else one.clipped(high=ceiling)) for one in values]
        case op.Log():
            return [log(value.clipped(float(np.finfo(float).tiny))) for value in values]
        case op.Power(power):
            return [value**power for value in values]
        case op.Float32():
            return [value.as_float32() for value in values]
        case op.Second():
            return values[1:]
        case op.Lead():
            return [values[1] - values[0]]
        case op.SortQuantiles(levels):
            ascending = _sorted(values)
            return [ascending[rank] for rank in np.argsort(np.argsort(levels))]
        case op.Logistic(scale):
            return _softmax([constant(0), values[0] * scale])
        case op.Softmax(divisor):
            return _softmax([value / divisor for value in values])
        case op.Temperature(power):
            return _shares([value**power for value in values])
        case op.CentredLog():
            logs = [log(value.clipped(_EPSILON)) for value in values]
            return [one - total(logs) / len(logs) for one in logs]
        case op.Argmax(tolerance):
            least = greatest(values) - tolerance
            return [first(value >= least for value in values)]
        case op.Threshold(positive, least):
            conditions = [values[positive] < least, values[positive] >= least]
            return [first(conditions if positive else reversed(conditions))]
        case op.IsPositive():
            return [first([values[0] <= 0, values[0] > 0])]
        case op.OneHot(n_classes, chosen, other):
            return [choose(values[0].equals(at), chosen, other) for at in range(n_classes)]
        case op.AlignLabels(positions):
            return look_up(values[0], np.arange(len(positions)), 1.0 * positions, math.nan)
        case op.AlignProbabilities(positions, n_classes):
            return _aligned(values, positions, n_classes, constant(0))
        case op.AlignMargins(positions, n_classes):
            known = [values[0] * -1, *values] if len(positions) > len(values) else values
            return _aligned(known, positions, n_classes, greatest([v * -1 for v in known]) * -1)
    raise NotImplementedError(type(operation).__name__)


def _softmax(scores: list[Value]) -> list[Value]:
    highest = greatest(scores)
    return _shares([exp(score - highest) for score in scores])


def _shares(values: list[Value]) -> list[Value]:
    whole = total(values)
    return [value / whole for value in values]


def _aligned(values: list[Value], positions: np.ndarray, width: int, rest: Value) -> list[Value]:
    known = dict(zip(positions.tolist(), values, strict=True))
    return [known.get(position, rest) for position in range(width)]


def _sorted(values: list[Value]) -> list[Value]:
    """Sort by swapping neighbours: the even pairs and the odd ones in turn."""
    values = list(values)
    for turn in range(len(values)):
        for at in range(turn % 2, len(values) - 1, 2):
            one, other = values[at : at + 2]
            values[at : at + 2] = one.where(other < one, other), other.where(other < one, one)
    return values
