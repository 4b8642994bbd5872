"""Rows near the given ones, on which a teacher shows what it does between them.

Each is a given row with some cells of a similar row, as in MUNGE (Buciluǎ, Caruana and
Niculescu-Mizil, 2006). No value is made up, so this works for any type of column.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

from covey.data.features import Features, float_columns

_N_NEIGHBOURS = 20
_STRANGERS = 0.2  # The share of the donors that are any row, and not a neighbour.
_N_BATCHES = 64
_ROWS_A_BLOCK = 2000  # Neighbours are sought within a block, so the cost is linear in the rows.
_MOST_COLUMNS = 200
_N_GRADES = 32  # of a number's rank
_MOST_LEVELS = 8
_LEVEL_GAP = 9  # Two levels then lie about as far apart as two random numbers do.


class Splice(NamedTuple):
    """The arguments of `spliced` that make one batch of rows."""

    rows: np.ndarray
    donors: np.ndarray
    turns: np.ndarray
    steps: np.ndarray


def splices(features: Features, n_rows: int, rng: np.random.Generator) -> Iterator[Splice]:
    """Yield the recipes of ``n_rows`` synthetic rows. Each batch swaps columns in its own order."""
    if not n_rows:
        return
    n_given, n_columns = features.shape
    bases = rng.permutation(n_given)[:n_rows]
    neighbours = bases[_neighbours(_positions(features.take(bases), rng))]
    for batch in np.array_split(np.arange(n_rows) % len(bases), min(_N_BATCHES, n_rows)):
        size = len(batch)
        near = neighbours[batch, rng.integers(neighbours.shape[1], size=size)]
        donors = np.where(rng.random(size) < _STRANGERS, rng.integers(n_given, size=size), near)
        steps = rng.integers(-(-n_columns // 2), size=size)
        yield Splice(bases[batch], donors, rng.permutation(n_columns), steps)


def _positions(features: Features, rng: np.random.Generator) -> np.ndarray:
    """Place the rows by their ranks and levels: at whole numbers, whose distances are exact."""
    columns = np.sort(rng.permutation(features.shape[1])[:_MOST_COLUMNS])
    n_levels = features.schema.n_categories[columns].clip(max=_MOST_LEVELS)
    axes = []
    for count, values in zip(n_levels, float_columns(features, columns), strict=True):
        if count:
            axes += [np.float32(_LEVEL_GAP) * (values == level) for level in range(count)]
        else:
            ranks = rankdata(np.nan_to_num(values, nan=-np.inf))
            axes.append((ranks * _N_GRADES // len(ranks)).astype(np.float32))
    return np.column_stack(axes)


def _neighbours(positions: np.ndarray) -> np.ndarray:
    """Return the numbers of some of the rows that are nearest to each, as (rows, neighbours)."""
    n_rows = len(positions)
    n_kept = min(_N_NEIGHBOURS, max(1, n_rows - 1))
    found = []
    for block in np.array_split(np.arange(n_rows), -(-n_rows // _ROWS_A_BLOCK)):
        points = positions[block]
        distances = np.square(points).sum(axis=1) - 2 * points @ points.T
        # Ties go to the earlier row, or the result would depend on the processor's way to sort.
        keys = distances.astype(np.int64) * len(block) + np.arange(len(block))
        np.fill_diagonal(keys, np.iinfo(np.int64).max)
        nearest = np.sort(np.partition(keys, n_kept - 1)[:, :n_kept]) % len(block)
        found.append(block[nearest])
    return np.vstack(found)
