"""The terms of an additive model: splines of the ordered columns, and one-hot categories."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from covey._deadline import seconds_left
from covey._kernel import Layer
from covey._parallel import raise_if_stopped
from covey.data.features import Features, float_columns
from covey.data.training import TrainingData
from covey.model.additive import AdditiveModel
from covey.resampling.schemes import sample_of

_N_KNOTS = 25
# Decomposing the design takes the square of its width for each row, so the width is bounded.
_MOST_TERMS = 300
_MOST_SPARSE_CANDIDATES = 5000
_MOST_COMPACT_LEVELS = 300
_LEAST_GAP = 1e-300  # between closer knots, a slope would overflow
_FARTHEST = 5.0  # in standard deviations
_SECONDS_A_TERM = 3e-7
_SECONDS_A_CLASS = 1e-6  # for each row: the design and a few steps on it
_FEWEST_SAMPLED_ROWS = 2000


class Spline(NamedTuple):
    """The terms of one ordered column: their heights at the knots, and for a missing value."""

    knots: np.ndarray
    heights: np.ndarray
    if_missing: np.ndarray

    def terms(self, values: np.ndarray) -> np.ndarray:
        """Return them for some values, as (values, terms)."""
        heights = np.vstack([self.heights, self.if_missing])
        starts = np.array([0, len(self.knots)], np.int64)
        layer = Layer.curves(np.zeros(len(self.if_missing)), starts, self.knots, heights)
        return layer.apply(values[:, None])


class Bends(NamedTuple):
    """How a column's curve may bend: by ``n_waves`` cosines, the k-th of height k^-``decay``."""

    n_waves: int
    decay: float = 1.0
    n_knots: int = _N_KNOTS


class Design:
    """A training table as terms, of which a ridge penalty gives smooth curves.

    ``dense`` has the centred terms of the ordered columns, and ``one_hot`` those of the categories.
    A ``compact`` design is for models that mix all terms: its rare levels share one term, so that
    it is narrow, and its straight lines level off, so that no outlier dominates.
    """

    def __init__(
        self, features: Features, targets: np.ndarray, bends: Bends, compact: bool = False
    ) -> None:
        self.ordered = _ordered_columns(features, targets)
        affordable = _MOST_TERMS // max(1, len(self.ordered)) - 1
        bends = bends._replace(n_waves=min(bends.n_waves, affordable))
        self.splines = []
        blocks = [np.empty((features.n_rows, 0))]
        for values in float_columns(features, self.ordered):
            raise_if_stopped()
            spline = _spline(values, bends, _FARTHEST if compact else np.inf)
            self.splines.append(spline if compact else _continued(spline))
            blocks.append(self.splines[-1].terms(values))
        self.dense = np.hstack(blocks)
        self.centre = self.dense.mean(axis=0)
        self.dense -= self.centre
        self.categorical = np.flatnonzero(features.schema.n_categories)
        self.n_levels = features.schema.n_categories[self.categorical]
        if compact:
            self.n_levels = _commonest_levels(self.n_levels)
        self.one_hot = _one_hot(features, self.categorical, self.n_levels)

    def all_terms(self, dtype: type) -> np.ndarray:
        """Return the terms of a compact design as one array, the dense ones first."""
        n_rows, n_dense = self.dense.shape
        terms: np.ndarray = np.zeros((n_rows, n_dense + self.one_hot.shape[1]), dtype)
        terms[:, :n_dense] = self.dense
        levels = self.one_hot.indices.reshape(n_rows, len(self.categorical))
        np.put_along_axis(terms, n_dense + levels, 1, axis=1)
        return terms

    def widths(self) -> np.ndarray:
        """Return the number of terms of each column, in the order of `all_terms`."""
        return np.array([*(len(s.if_missing) for s in self.splines), *self.n_levels + 1], np.intp)

    def model(self, intercept: np.ndarray, coefficients: np.ndarray) -> AdditiveModel:
        """Fold the coefficients of all terms, as (terms, outputs), into a curve for each column."""
        coefficients, one_hot = np.split(coefficients, [len(self.centre)])
        intercept = intercept - self.centre @ coefficients
        knots = [np.empty(0)]
        effects = [coefficients[:0]]
        missing_effects = [coefficients[:0]]
        for spline in self.splines:
            own, coefficients = np.split(coefficients, [len(spline.if_missing)])
            knots.append(spline.knots)
            effects.append(spline.heights @ own)
            missing_effects.append(spline.if_missing @ own)
        for n_levels in self.n_levels:
            levels, missing, one_hot = np.split(one_hot, [n_levels, n_levels + 1])
            knots.append(np.arange(n_levels, dtype=float))
            effects.append(levels)
            missing_effects.append(missing)
        return AdditiveModel(
            intercept,
            np.concatenate([self.ordered, self.categorical]),
            np.cumsum([len(part) for part in knots]),
            np.concatenate(knots),
            np.vstack(effects, dtype=one_hot.dtype),
            np.vstack(missing_effects, dtype=one_hot.dtype),
        )


def affordable_sample(data: TrainingData, most_rows: int, n_waves: int, seed: int) -> TrainingData:
    """Return the data, or a random sample if it has more rows than are useful or time allows.

    A design cannot be cut short, so its size must suit the deadline from the start.
    """
    n_terms = min(_MOST_TERMS, data.features.shape[1] * (1 + n_waves))
    n_classes = 0 if data.classes is None else len(data.classes)
    in_time = seconds_left() / (_SECONDS_A_TERM * n_terms + _SECONDS_A_CLASS * n_classes)
    n_rows = int(min(most_rows, max(_FEWEST_SAMPLED_ROWS, in_time)))
    return data if data.n_rows <= n_rows else data.take(sample_of(data.n_rows, n_rows, seed))


def _commonest_levels(n_levels: np.ndarray) -> np.ndarray:
    """Cap the numbers of levels alike. Codes go by frequency, so the last term takes the rare."""
    caps = np.arange(2, _MOST_COMPACT_LEVELS // 3)
    affordable = np.minimum(n_levels, caps[:, None]).sum(axis=1) <= _MOST_COMPACT_LEVELS
    return np.minimum(n_levels, caps[affordable].max(initial=2))


def _spline(values: np.ndarray, bends: Bends, farthest: float) -> Spline:
    """Return a straight line, cosines of the value's rank, and a flag for missing if needed.

    Cosines that shrink with their frequency are the eigenvectors of a roughness penalty, so one
    ridge penalty on all the terms makes a smoothing spline.
    """
    finite = np.sort(values[np.isfinite(values)])
    knots = finite[np.append(True, finite[1:] > finite[:-1])]
    if len(knots) > bends.n_knots:
        knots = finite[np.linspace(0, len(finite) - 1, bends.n_knots).astype(np.intp)]
    knots = knots[np.append(True, knots[1:] > knots[:-1] + _LEAST_GAP)]
    line = np.ldexp(knots, -np.frexp(np.abs(knots).max())[1])  # exact, and safe to square
    ranks = (np.searchsorted(finite, knots) + np.searchsorted(finite, knots, "right")) / 2
    frequencies = np.arange(1, min(bends.n_waves + 1, len(knots) if len(knots) > 2 else 0))
    waves = np.cos(np.pi * np.outer(ranks / len(finite), frequencies))
    along = np.interp(finite, knots, line)
    line = np.clip((line - along.mean()) / along.std(), -farthest, farthest)
    heights = np.column_stack([line, waves / frequencies**bends.decay])
    average = _knot_shares(finite, knots) @ heights
    if np.isnan(values).any():
        return Spline(knots, np.pad(heights, [(0, 0), (0, 1)]), np.append(average, 1))
    return Spline(knots, heights, average)


def _knot_shares(ascending: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Return each knot's weight in the mean of a broken line over some values."""
    starts = np.searchsorted(ascending, knots)
    counts = np.diff(starts, append=len(ascending))
    places = np.arange(len(knots))
    # So much of the values that lie between a knot and the next goes to the next.
    passed = np.add.reduceat(np.interp(ascending, knots, places), starts) - places * counts
    return (counts - passed + np.append(0, passed[:-1])) / len(ascending)


def _continued(spline: Spline) -> Spline:
    """Let each term follow its overall trend for one more range on each side.

    A curve's last piece rests on a few rows, so its slope would be mostly noise.
    """
    knots = spline.knots
    heights = spline.heights
    low = float(knots[0])
    high = float(knots[-1])
    before = low - (high - low)
    after = high + (high - low)
    if len(knots) < 3 or not math.isfinite(after - before):
        return spline
    along = (knots - low) / (high - low)
    along -= along.mean()
    rise = along @ heights / (along @ along)
    heights = np.vstack([heights[0] - rise, heights, heights[-1] + rise])
    return Spline(np.concatenate([[before], knots, [after]]), heights, spline.if_missing)


def _ordered_columns(features: Features, targets: np.ndarray) -> np.ndarray:
    """Return the ordered columns that vary; of too many, those most correlated with the target."""
    columns = np.flatnonzero(features.schema.n_categories == 0)
    if features.is_sparse and len(columns) > _MOST_SPARSE_CANDIDATES:
        counts = np.bincount(features.values.indices, minlength=len(columns))
        columns = np.sort(np.argsort(-counts, kind="stable")[:_MOST_SPARSE_CANDIDATES])
    if len(columns) <= _MOST_TERMS:
        return columns[[_varies(values) for values in float_columns(features, columns)]]
    centred = targets - targets.mean(axis=0)
    strengths = np.array([_strength(*cells, centred) for cells in _nonzeros(features, columns)])
    strongest = np.argsort(-strengths, kind="stable")[:_MOST_TERMS]
    return np.sort(columns[strongest[strengths[strongest] >= 0]])


def _varies(values: np.ndarray) -> bool:
    finite = values[np.isfinite(values)]
    return len(finite) > 0 and bool(finite.min() + 2 * _N_KNOTS * _LEAST_GAP < finite.max())


def _nonzeros(features: Features, columns: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield each column's rows that are not zero, and their values, alike from any container."""
    if not features.is_sparse:
        for values in float_columns(features, columns):
            yield (rows := np.flatnonzero(values)), values[rows]
        return
    stored = features.values[:, columns].tocsc()
    stored.eliminate_zeros()
    for start, stop in pairwise(stored.indptr):
        yield stored.indices[start:stop], stored.data[start:stop].astype(np.float64)


def _strength(rows: np.ndarray, values: np.ndarray, centred_targets: np.ndarray) -> float:
    """Return a multiple of the squared correlation, or -1 for a constant column.

    The column is zero but in ``rows``. As the targets sum to zero, the other rows need no visit.
    """
    n_zeros = len(centred_targets) - len(rows)
    is_finite = np.isfinite(values)
    if not _varies(np.append(values, 0) if n_zeros else values):
        return -1
    values = np.where(is_finite, values, 0) / np.abs(values[is_finite]).max()
    mean = values.sum() / (is_finite.sum() + n_zeros)
    deviations = np.where(is_finite, values - mean, 0)
    spread = deviations @ deviations + n_zeros * mean**2
    if n_zeros:
        deviations = deviations + mean
        centred_targets = centred_targets[rows]
    return np.square(deviations @ centred_targets).sum() / spread


def _one_hot(features: Features, columns: np.ndarray, n_levels: np.ndarray) -> sparse.csr_array:
    """Return a term for each level of each column, and one more for its missing values."""
    starts = np.concatenate([[0], np.cumsum(n_levels + 1)])
    terms = np.empty((features.n_rows, len(columns)), np.intp)
    for position, column in enumerate(columns):
        codes = np.minimum(features.column(column), n_levels[position] - 1)
        terms[:, position] = starts[position] + np.where(codes < 0, n_levels[position], codes)
    row_starts = np.arange(features.n_rows + 1) * len(columns)
    return sparse.csr_array(
        (np.ones(terms.size), terms.ravel(), row_starts), shape=(features.n_rows, starts[-1])
    )
