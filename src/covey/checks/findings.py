"""Signs in a training table that the model or its score would mislead."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from covey.checks.leaks import leaking_columns
from covey.data.columns import Column, is_missing
from covey.data.training import TrainingData
from covey.data.warnings import listing
from covey.resampling.schemes import permutation

_FEWEST_ROWS = 20
# A share of the rows that is suspect as copies, if it is so many times what chance gives.
_SUSPECT_COPIES = {0.05: 100, 0.2: 4}
_ODD_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_NEARLY_ALL = 0.95
_EXPECTED_TIES = 10  # that none of them occurs has a chance of exp(-10)
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|key|index|no|nr)$)|[a-z](Id|ID)$")
_ROWS_PER_CLASS = 5


@dataclass(frozen=True)
class Finding:
    """Something in the training table that the fit warned of.

    Attributes
    ----------
    kind : {"leak", "id", "constant", "repeated_rows", "many_classes"}
        What was found.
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


def check_table(data: TrainingData) -> tuple[Finding, ...]:
    """Return what is suspect in a table, the gravest first."""
    hashes = _row_hashes(_target_and_columns(data), data.n_rows)
    repeats = list(_repeated_rows(data, hashes))
    leaks = [
        index
        for index in leaking_columns(data, hashes if repeats else data.groups)
        if not _is_the_time(data, index)
    ]
    ids, constants = _ids_and_constants(data)
    return (
        *_about(
            data,
            "leak",
            leaks,
            "Likely leak in {names}: {it} alone predicts the target almost perfectly. If that "
            "will not be known when you predict, the score is too good: drop {them}.",
        ),
        *repeats,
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
