"""Signs in a training table that its score would mislead."""

from collections.abc import Iterable, Iterator

import numpy as np

from covey.data.training import TrainingData
from covey.data.warnings import warn
from covey.resampling.schemes import permutation

_SUSPECT_SHARE = 0.2
_ODD_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def warn_of_repeated_rows(data: TrainingData) -> None:
    """Warn if far more rows are copies than chance explains, unless groups keep them together.

    A table of a few coarse columns repeats rows innocently, and does so too when each of its
    columns is shuffled.
    """
    if data.groups is not None:
        return
    n_copies = _count_copies(_columns(data), data.n_rows)
    if n_copies < _SUSPECT_SHARE * data.n_rows:
        return
    shuffled = (column[permutation(data.n_rows, i)] for i, column in enumerate(_columns(data)))
    if n_copies - _count_copies(shuffled, data.n_rows) >= _SUSPECT_SHARE * data.n_rows:
        warn(
            f"{n_copies} of {data.n_rows} rows repeat an earlier row. If they are copies of one "
            "case, the score is too good, since models are scored on rows that they have seen. "
            "Drop the copies, or give each case a group."
        )


def _columns(data: TrainingData) -> Iterator[np.ndarray]:
    features = data.features
    yield data.y
    if features.is_sparse:  # one mixture of all the columns tells the rows apart
        yield features.values @ np.sqrt(2.0 + permutation(features.shape[1], 0))
    else:
        yield from map(features.column, range(features.shape[1]))


def _count_copies(columns: Iterable[np.ndarray], n_rows: int) -> int:
    hashes = np.zeros(n_rows, np.uint64)
    for column in columns:
        hashes = (hashes ^ column.view(f"u{column.itemsize}")) * _ODD_MULTIPLIER
        hashes ^= hashes >> np.uint64(32)
    return n_rows - len(np.unique(hashes))
