"""Signs in a training table that the model or its score would mislead."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from covey.checks.leaks import leaking_columns
from covey.checks.strays import find_strays
from covey.data.columns import Column, is_missing
from covey.data.display import counted, listing
from covey.data.training import TrainingData
from covey.inference.statistic import centred
from covey.resampling.schemes import permutation

_FEWEST_ROWS = 20
# A share of the rows that is suspect as copies, if it is so many times what chance gives.
_SUSPECT_COPIES = {0.05: 100, 0.2: 4}
_ODD_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_NEARLY_ALL = 0.95
_EXPECTED_TIES = 10  # that none of them occurs has a chance of exp(-10)
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|key|index|no|nr)$)|[a-z](Id|ID)$")
_ROWS_PER_CLASS = 5
_MOST_STRAYS = 0.05
_RULING_SHARE = 0.25  # of the target's variance
_MANY_TIES = 0.4


@dataclass(frozen=True)
class Finding:
    """Something in the training table that the fit warned of.

    Attributes
    ----------
    kind : str
        What was found: "leak", "extreme_target", "repeated_rows", "tied_times", "many_classes",
        "id" or "constant".
    columns : tuple of str
        All the columns that it is about, of which the message may name only the first few.
    message : str
        The text of the warning.
    """

    kind: str
    columns: tuple[str, ...]
    message: str

    def to_dict(self) -> dict[str, Any]:
        """Return the attributes by name."""
        return asdict(self)

    def __str__(self) -> str:
        return self.message


def check_table(data: TrainingData, unlearnt: tuple[int, ...] = ()) -> tuple[Finding, ...]:
    """Return what is suspect in a table, the gravest first. ``unlearnt`` columns are not."""
    hashes = _row_hashes(_target_and_columns(data), data.n_rows)
    repeats = list(_repeated_rows(data, hashes))
    leaks = [
        index
        for index in leaking_columns(data, hashes if repeats else data.groups)
        if index not in unlearnt and not _is_the_time(data, index)
    ]
    ids, constants = (
        [index for index in found if index not in unlearnt] for found in _ids_and_constants(data)
    )
    return (
        *_about(
            data,
            "leak",
            leaks,
            "Likely leak in {names}: {it} alone predicts the target almost perfectly. If that "
            "will not be known when you predict, the score is too good: drop {them}.",
        ),
        *_extreme_targets(data),
        *repeats,
        *_tied_times(data),
        *_many_classes(data),
        *_about(
            data,
            "id",
            ids,
            "Likely ID in {names}: nearly every row has a value of its own, which says nothing "
            "about new rows. Drop {them}.",
        ),
        *_about(
            data,
            "constant",
            constants,
            "Nothing can be learnt from {names}: {it} is constant or empty. Check the export, or "
            "drop {them}.",
        ),
    )


def _about(data: TrainingData, kind: str, indices: list[int], template: str) -> Iterator[Finding]:
    if names := tuple(data.features.schema.column(index).name for index in indices):
        it, them = ("it", "the column") if len(names) == 1 else ("each", "the columns")
        shown = listing(list(map(repr, names)))
        yield Finding(kind, names, template.format(names=shown, it=it, them=them))


def _extreme_targets(data: TrainingData) -> Iterator[Finding]:
    """Find a few targets that are far from the rest, and make up much of the squared error."""
    if data.classes is not None or len(strays := find_strays(data.y, _MOST_STRAYS)) == 0:
        return
    squares = centred(data.y)[0] ** 2
    if data.weights is not None:
        squares *= data.weights
    if squares[strays].sum() < _RULING_SHARE * squares.sum():
        return
    rows = strays if data.kept is None else data.kept[strays]
    named = [f"{value:.10g} in row {row}" for value, row in zip(data.y[strays], rows, strict=True)]
    others = np.delete(data.y, strays)
    yield Finding(
        "extreme_target",
        (),
        f"The target is extreme in {counted(len(rows), 'row')}: {listing(named)} (counting from "
        f"0, among the rows that have a target). All others lie from {others.min():.4g} to "
        f"{others.max():.4g}. Such values rule the fit and its score: if they are errors or codes "
        "for missing, correct or drop those rows.",
    )


def _tied_times(data: TrainingData) -> Iterator[Finding]:
    """Find one time with so many rows that the folds cannot cut time evenly."""
    if data.time is None:
        return
    sizes = np.bincount(data.time)
    largest = int(sizes.argmax())
    if sizes[largest] < max(2, _MANY_TIES * data.n_rows):
        return
    n_before = int(sizes[:largest].sum())
    outcome = f"they are predicted from at most {counted(n_before, 'row')}"
    if n_before == 0:
        outcome = f"at most {counted(data.n_rows - int(sizes[largest]), 'row')} can be scored"
    yield Finding(
        "tied_times",
        (),
        f"{sizes[largest]:,} of {data.n_rows:,} rows are tied at the same time. Tied rows cannot "
        f"be split into past and future, so {outcome}. Give a finer time, or none.",
    )


def _many_classes(data: TrainingData) -> Iterator[Finding]:
    n_classes = 0 if data.classes is None else len(data.classes)
    if n_classes >= _FEWEST_ROWS and data.n_rows < _ROWS_PER_CLASS * n_classes:
        yield Finding(
            "many_classes",
            (),
            f"The target has {n_classes:,} classes in {data.n_rows:,} rows, too many to learn. If "
            "it is a quantity, use regression; otherwise merge the rare classes.",
        )


def _ids_and_constants(data: TrainingData) -> tuple[list[int], list[int]]:
    features = data.features
    ids = []
    constants = []
    if features.is_sparse:  # where unused columns are the rule
        return [], []
    for index, column in enumerate(features.schema.columns):
        values = np.ascontiguousarray(features.column(index))  # read several times
        present = values[~is_missing(values)]
        if len(present) == 0 or (len(present) == len(values) and (present == present[0]).all()):
            constants.append(index)
        elif _is_id(column, present) and not _is_the_time(data, index):
            ids.append(index)
    return ids, constants


def _is_id(column: Column, present: np.ndarray) -> bool:
    """Tell whether the values are distinct texts, or whole numbers that are distinct by design."""
    n_values = len(present)
    if n_values < _FEWEST_ROWS or column.kind not in ("category", "number", "integer"):
        return False
    if column.kind == "category":
        return len(column.categories) >= _NEARLY_ALL * n_values
    if column.kind == "number" and (present != np.floor(present)).any():
        return False
    distinct = np.unique(present)
    if _ID_NAME.search(column.name):
        return len(distinct) >= _NEARLY_ALL * n_values
    # Among n measurements with r possible values, at least about n² / 2r pairs are equal.
    n_possible = float(distinct[-1]) - float(distinct[0]) + 1
    return len(distinct) == n_values and n_values**2 / (2 * n_possible) >= _EXPECTED_TIES


def _is_the_time(data: TrainingData, index: int) -> bool:
    """Tell whether a column just counts ``time``, so that the folds already allow for it."""
    if data.time is None or data.features.schema.n_categories[index]:
        return False
    ranks = np.unique(data.features.column(index), return_inverse=True)[1]
    return np.array_equal(ranks, np.unique(data.time, return_inverse=True)[1])


def _repeated_rows(data: TrainingData, hashes: np.ndarray) -> Iterator[Finding]:
    """Find more copies than chance explains, unless groups keep them together.

    A table of a few coarse columns repeats rows innocently, and does so too when each of its
    columns is shuffled.
    """
    n_rows = data.n_rows
    n_copies = _count_copies(hashes)
    if data.groups is not None or n_copies < min(_SUSPECT_COPIES) * max(n_rows, 100):
        return
    shuffled = (
        column[permutation(n_rows, index)] for index, column in enumerate(_target_and_columns(data))
    )
    by_chance = _count_copies(_row_hashes(shuffled, n_rows))
    if any(n_copies >= max(s * n_rows, times * by_chance) for s, times in _SUSPECT_COPIES.items()):
        yield Finding(
            "repeated_rows",
            (),
            f"{n_copies:,} of {n_rows:,} rows repeat an earlier row. If they are copies of one "
            "case, the score is too good, since models are scored on rows that they have seen. "
            "Drop the copies, or name each row's case with groups=.",
        )


def _target_and_columns(data: TrainingData) -> Iterator[np.ndarray]:
    features = data.features
    yield data.y
    if features.is_sparse:  # one mixture of all the columns tells the rows apart
        yield features.values @ np.sqrt(2.0 + permutation(features.shape[1], 0))
    else:
        yield from map(features.column, range(features.shape[1]))


def _row_hashes(columns: Iterable[np.ndarray], n_rows: int) -> np.ndarray:
    hashes = np.zeros(n_rows, np.uint64)
    for column in columns:
        hashes = (hashes ^ column.view(f"u{column.itemsize}")) * _ODD_MULTIPLIER
        hashes ^= hashes >> np.uint64(32)
    return hashes


def _count_copies(hashes: np.ndarray) -> int:
    return int(np.count_nonzero(np.diff(np.sort(hashes)) == 0))  # many times faster than unique
