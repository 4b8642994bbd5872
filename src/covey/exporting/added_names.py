"""Names for derived columns, which say what they are made of."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from covey.features.arithmetic import Arithmetic
from covey.features.date_parts import DateParts
from covey.features.group_offsets import GroupOffsets
from covey.features.key_means import KeyMeans
from covey.features.pairs import Pairs
from covey.features.step import Appending, Step
from covey.features.target_statistics import TargetStatistics

_DATE_PARTS = ("day_of_year", "day_of_month", "weekday", "hour")
_SIGNS = "/*-+"


def added_names(step: Step, names: np.ndarray) -> list[str]:
    """Name the columns that a step adds to a table with these names. Some may be equal."""
    match step:
        case DateParts():
            return [f"{part}({names[at]})" for at in step.columns or () for part in _DATE_PARTS]
        case TargetStatistics():
            each = zip(step.columns, step.means, strict=True)
            return [f"target_mean({names[at]})" for at, means in each for _ in means]
        case Pairs():
            pairs = combinations(names[step.columns], 2)
            return [f"({one} {sign} {other})" for one, other in pairs for sign in "/*"]
        case Arithmetic():
            return [_formula(formula, names[step.positions]) for formula in step.formulas]
        case GroupOffsets():
            offsets = zip(names[step.numbers], names[step.categories], strict=True)
            return [f"offset({number} within {category})" for number, category in offsets]
        case KeyMeans():
            return list(_statistics(step, names[step.positions]))
        case Appending():
            return [f"{type(step).__name__}({', '.join(names[step.reads()])})"] * step.n_columns
    raise NotImplementedError(type(step).__name__)


def _formula(formula: np.ndarray, names: np.ndarray) -> str:
    text = names[formula[0]]
    for operation, place in formula[1:].reshape(-1, 2):
        text = f"({text} {_SIGNS[operation]} {names[place]})"
    return str(text)


def _statistics(step: KeyMeans, names: np.ndarray) -> Iterator[str]:
    for cross, statistics in zip(step.crosses, step.statistics, strict=True):
        yield from [f"statistic({', '.join(names[cross])})"] * statistics.shape[1]
