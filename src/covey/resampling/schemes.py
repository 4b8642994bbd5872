"""The ways to draw a resample. Each is one rule: from every stratum, choose some runs of rows.

Strata and groups are given as integer codes, one for each row.
"""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from covey import _kernel
from covey._kernel import Choice


def _nothing() -> np.ndarray:
    return np.empty(0, np.uint32)


@dataclass(frozen=True, eq=False)
class Scheme:
    """A rule that makes resample number ``index`` from a seed. Build one with a function below.

    Stratum ``s`` holds the next ``n_units[s]`` units, and ``n_draws[s]`` of them are chosen. Unit
    ``u`` is the rows ``order[begin[u]:end[u]]``. Without ``begin`` and ``end`` it is the one row
    ``order[u]``, and without ``order`` the rows stand in their own order.
    """

    n_rows: int
    size: int | None  # The rows in a resample, or None if that varies.
    n_units: ArrayLike
    n_draws: ArrayLike
    choice: Choice = Choice.WITH_REPLACEMENT
    begin: np.ndarray = field(default_factory=_nothing)
    end: np.ndarray = field(default_factory=_nothing)
    order: np.ndarray = field(default_factory=_nothing)
    # The scheme takes rows of one cluster to depend on each other, and strata to be fixed in size.
    clusters: np.ndarray | None = None
    strata: np.ndarray | None = None

    def rows(self, seed: int, index: int) -> np.ndarray:
        """Return the row numbers of one resample, in the order drawn."""
        if self.size is None:
            return self.sampler().rows(seed, index, 1, self.n_rows)
        return self.row_batch(seed, index, 1)[0]

    def row_batch(self, seed: int, first: int, n_resamples: int) -> np.ndarray:
        """Return consecutive resamples of a scheme of fixed size as the rows of a matrix."""
        assert self.size is not None
        drawn = self.sampler().rows(seed, first, n_resamples, self.size)
        drawn = drawn.reshape(n_resamples, self.size)
        if self.strata is None or self.clusters is not None:
            return drawn
        # Each place gets a row of its own stratum, as a statistic that goes by position expects.
        placed = np.empty_like(drawn)
        placed[:, self.order] = drawn
        return placed

    def counts(self, seed: int, index: int) -> np.ndarray:
        """Return how often one resample holds each row, as int32."""
        return self.sampler().counts(seed, index)

    def parts(self) -> np.ndarray:
        """Return each row's number among the parts that count as independent: rows or clusters."""
        return np.arange(self.n_rows) if self.clusters is None else self.clusters

    @property
    def n_parts(self) -> int:
        """The number of independent parts."""
        return self.n_rows if self.clusters is None else int(self.clusters.max()) + 1

    def sampler(self) -> _kernel.Sampler:
        """Return the kernel's form of this scheme."""
        parts = (self.n_units, self.n_draws, self.begin, self.end, self.order)
        arrays = [np.ascontiguousarray(part, np.uint32) for part in parts]
        return _kernel.Sampler(self.n_rows, self.choice, *arrays)


def plain(n_rows: int, n_draws: int | None = None, *, replace: bool = True) -> Scheme:
    """Draw rows (or columns) uniformly: as many as there are, unless ``n_draws`` says otherwise."""
    n_draws = n_rows if n_draws is None else n_draws
    choice = Choice.WITH_REPLACEMENT if replace else Choice.WITHOUT_REPLACEMENT
    return Scheme(n_rows, n_draws, [n_rows], [_checked(n_draws)], choice)


def stratified(strata: np.ndarray) -> Scheme:
    """Draw from each stratum as many rows as it has."""
    strata, sizes = _compact(strata)
    order = np.argsort(strata, kind="stable").astype(np.uint32)
    return Scheme(len(strata), len(strata), sizes, sizes, order=order, strata=strata)


def grouped(
    groups: np.ndarray, n_draws: int | None = None, *, strata: np.ndarray | None = None
) -> Scheme:
    """Draw whole groups: ``n_draws`` of them, or from each stratum as many as it has."""
    groups, sizes = _compact(groups)
    end = np.cumsum(sizes)
    if strata is None:
        units = np.arange(len(sizes))
        n_units = np.array([len(sizes)])
    else:
        strata = _compact(strata)[0]
        group_strata = _stratum_of_each_group(groups, strata)
        units = np.argsort(group_strata, kind="stable")
        n_units = np.bincount(group_strata)
    draws = n_units if n_draws is None else np.full(len(n_units), _checked(n_draws))
    return Scheme(
        n_rows=len(groups),
        size=int(draws.sum() * sizes[0]) if np.all(sizes == sizes[0]) else None,
        n_units=n_units,
        n_draws=draws,
        begin=(end - sizes)[units].astype(np.uint32),
        end=end[units].astype(np.uint32),
        order=np.argsort(groups, kind="stable").astype(np.uint32),
        clusters=groups,
        strata=strata,
    )


def some_of_groups(groups: np.ndarray, n_groups: int) -> Scheme:
    """Make the draws of `grouped` on all ``n_groups`` for some rows, which may lack some groups."""
    sizes = np.bincount(groups, minlength=n_groups)
    end = np.cumsum(sizes)
    order = np.argsort(groups, kind="stable")
    return Scheme(
        len(groups), None, [n_groups], [n_groups], begin=end - sizes, end=end, order=order
    )


def blocks(n_moments: int, length: int, moments: np.ndarray | None = None) -> Scheme:
    """Join runs of ``length`` consecutive moments that start anywhere and wrap round at the end.

    Each row is a moment, unless ``moments`` gives each row's rank in time.
    """
    moments = np.arange(n_moments) if moments is None else moments
    n_rows = len(moments)
    order = np.argsort(moments, kind="stable").astype(np.uint32)
    starts = np.searchsorted(moments[order], np.arange(n_moments)).astype(np.uint32)
    starts = np.concatenate([starts, n_rows + starts])
    n_whole, rest = divmod(n_moments, length)
    # The last block is cut short, so it comes from a second stratum of shorter runs.
    lengths = [length, rest] if rest else [length]
    return Scheme(
        n_rows=n_rows,
        size=n_rows if n_rows == n_moments else None,
        n_units=[n_moments] * len(lengths),
        n_draws=[n_whole, 1][: len(lengths)],
        begin=np.tile(starts[:n_moments], len(lengths)),
        end=np.concatenate([starts[run : run + n_moments] for run in lengths]),
        order=np.concatenate([order, order[: starts[length - 1]]]),
        clusters=moments // length,
    )


def given(n_rows: int, indices: np.ndarray) -> Scheme:
    """Take resample number ``i`` from ``indices[i]``, whatever the seed."""
    n_resamples, size = indices.shape
    begin = np.arange(n_resamples) * size
    order = indices.astype(np.uint32).ravel()
    return Scheme(n_rows, size, [n_resamples], [1], Choice.IN_TURN, begin, begin + size, order)


def permutation(n_items: int, seed: int, index: int = 0) -> np.ndarray:
    """Return the numbers below ``n_items`` in random order."""
    return plain(n_items, replace=False).rows(seed, index)


def sample_of(n_rows: int, most: int | None, seed: int) -> np.ndarray:
    """Return the numbers of all rows, or of ``most`` at random, in ascending order."""
    if most is None or n_rows <= most:
        return np.arange(n_rows)
    return np.sort(permutation(n_rows, seed)[:most]).astype(np.intp)


def _checked(n_draws: int) -> int:
    if not 0 <= n_draws < 2**31:
        raise ValueError(f"A resample holds fewer than 2**31 draws; {n_draws:,} were asked for.")
    return n_draws


def _compact(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Renumber codes without gaps, and count each."""
    _, compact, sizes = np.unique(codes, return_inverse=True, return_counts=True)
    return compact, sizes


def _stratum_of_each_group(groups: np.ndarray, strata: np.ndarray) -> np.ndarray:
    group_strata = np.empty(groups.max() + 1, np.intp)
    group_strata[groups] = strata
    n_split = len(np.unique(groups[group_strata[groups] != strata]))
    if n_split:
        raise ValueError(
            f"{n_split} of the groups have rows in several strata. A group is drawn whole, so give "
            "all its rows one stratum, or leave out strata."
        )
    return group_strata
