"""The steps that derive columns, as values."""

import math
import operator
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from covey.exporting.dates import date_parts
from covey.exporting.refusals import inexpressible, words_obstacle
from covey.exporting.tables import Table
from covey.exporting.values import Value, absolute, look_up, parts, total
from covey.features.arithmetic import Arithmetic
from covey.features.date_parts import DateParts, date_columns
from covey.features.group_offsets import GroupOffsets
from covey.features.key_means import KeyMeans
from covey.features.neighbours import Neighbours
from covey.features.pairs import Pairs
from covey.features.rotation import FARTHEST, Rotation
from covey.features.step import Step
from covey.features.target_statistics import TargetStatistics
from covey.features.text_scores import TextScores

_OPERATIONS = (operator.truediv, operator.mul, operator.sub, operator.add)


def derive(step: Step, table: Table[Value]) -> Table[Value]:
    """Return an encoded table as a step leaves it."""
    if isinstance(step, TargetStatistics):
        pairs = zip(step.columns, step.means, strict=True)
        each = [_by_level(table.columns[position], means.T) for position, means in pairs]
        return table.replacing(step.columns, each)
    return table.widened(_added(step, table))


def _added(step: Step, table: Table[Value]) -> Iterator[Value]:
    columns = table.columns
    match step:
        case DateParts():
            for at in date_columns(step.schema) if step.columns is None else step.columns:
                yield from date_parts(columns[at], step.schema.column(at))
        case Pairs():
            each = zip(step.columns, step.units, strict=True)
            for one, other in combinations([columns[at].as_float() / unit for at, unit in each], 2):
                yield from [(one / other).as_float32(), (one * other).as_float32()]
        case Arithmetic():
            yield from _arithmetic(step, columns)
        case GroupOffsets():
            yield from _group_offsets(step, columns)
        case KeyMeans():
            yield from _key_means(step, columns)
        case Rotation():
            yield from _points(step, columns)
        case Neighbours():
            yield from parts("neighbours", _points(step.space, columns), step, step.n_columns)
        case TextScores():
            assert table.given is not None
            name = table.given.columns[step.position].data
            yield from [inexpressible(words_obstacle(name, step))] * step.n_columns
        case _:
            raise NotImplementedError(type(step).__name__)


def _arithmetic(step: Arithmetic, columns: Sequence[Value]) -> Iterator[Value]:
    each = zip(step.positions, step.units, strict=True)
    amounts = [_amount(columns[position]) / unit for position, unit in each]
    for formula in step.formulas:
        result = amounts[formula[0]]
        for operation, place in formula[1:].reshape(-1, 2):
            result = _OPERATIONS[operation](result, amounts[place])
        yield result.as_float32()


def _group_offsets(step: GroupOffsets, columns: Sequence[Value]) -> Iterator[Value]:
    each = zip(step.categories, step.numbers, step.units, step.means, strict=True)
    for category, number, unit, means in each:
        [mean] = _by_level(columns[category], means)
        yield ((_amount(columns[number]) - mean) / unit).as_float32()


def _key_means(step: KeyMeans, columns: Sequence[Value]) -> Iterator[Value]:
    codes = []
    for position, levels in zip(step.positions, step.levels, strict=True):
        value = columns[position].as_float()
        [code] = look_up(value, levels, np.arange(len(levels), dtype=float), len(levels) + 1)
        codes.append(code.where(value.is_missing(), len(levels)).as_integer())
    for cross, keys, statistics in zip(step.crosses, step.keys, step.statistics, strict=True):
        key = codes[cross[0]]
        for place in cross[1:]:
            key = key * (len(step.levels[place]) + 2) + codes[place]
        yield from look_up(key, keys, statistics, 0)


def _points(step: Rotation, columns: Sequence[Value]) -> list[Value]:
    scaled = [
        ((_amount(columns[position]) - centre) / unit).clipped(-FARTHEST, FARTHEST).filled(0)
        for position, centre, unit in zip(step.positions, step.centres, step.units, strict=True)
    ]
    return [total(list(map(operator.mul, scaled, axis))).as_float32() for axis in step.matrix.T]


def _by_level(codes: Value, rows: np.ndarray) -> list[Value]:
    """Return each category's entry of ``rows``, of which the last is for missing ones."""
    return look_up(codes, np.arange(len(rows) - 1), rows[:-1], rows[-1])


def _amount(column: Value) -> Value:
    """Count infinite values as missing, and drop the sign of zero."""
    value = column.as_float()
    return value.where(value.equals(0), 0).where(absolute(value).equals(math.inf), math.nan)
