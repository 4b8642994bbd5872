"""The targets of a row's nearest neighbours, by its coordinates or by other smooth columns."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from covey._deadline import is_overdue
from covey._kernel import Layer, nearest_points
from covey._parallel import raise_if_stopped
from covey.data.features import Features
from covey.features.rotation import Rotation, plain_space, principal_axes
from covey.features.screen import agreement, best_first
from covey.features.step import Appending, Learnt
from covey.features.study import Study, as_float32
from covey.rows.row import Row
from covey.rows.values import Value

_N_BLOCKS = 5
_MOST_COLUMNS = 10
_MOST_PAIRED = 6
_MOST_LANDMARKS = 40_000
_FEWEST_ROWS = 100
_MOST_ROWS = 200_000  # beyond, trees see finer detail than the landmarks hold
_ROWS_TO_SCREEN = 4000
_LEAST_AGREEMENT = 2.0
COUNTS = (3, 12)
FEWEST_LANDMARKS = max(COUNTS) + 1
SOFTENING = 0.2  # of the distance at which weights end, so that no neighbour takes all
_SHARES = np.array([0.7, 0.2, 0.1])  # of a row and its two nearest neighbours in a landmark
_ROUGHLY = 1.0  # in training, a neighbour may be twice as far as the true one, which is far quicker


@dataclass(frozen=True, eq=False)
class Neighbours(Appending):
    """The mean targets of the 3 and of the 12 nearest landmarks, and the distance to the nearest.

    Attributes
    ----------
    space : Rotation
        Places a row.
    landmarks : ndarray of shape (landmarks, axes)
        Blends of three neighbouring rows, since a model must not hold the rows themselves.
    targets : ndarray of shape (landmarks, targets)
        The same blends of their targets.
    weights : ndarray of shape (landmarks,)
    """

    space: Rotation
    landmarks: np.ndarray
    targets: np.ndarray
    weights: np.ndarray

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_index"}

    @property
    def n_columns(self) -> int:
        """The number of columns that it adds."""
        return len(COUNTS) * self.targets.shape[1] + 1

    def reads(self) -> np.ndarray:
        """Return the positions of the columns that it reads."""
        return self.space.positions

    def columns(self, table: Features) -> list[np.ndarray]:
        """Return each count's mean of each target, and then the distance."""
        return list(as_float32(self._index.apply(self.space.points(table)).T).copy())

    def compile_columns(self, row: Row) -> list[Value]:
        """Record the search."""
        return row.recorder.layer(self._index, self.space.compile_columns(row))

    def layer(self, slack: float = 0.0) -> Layer:
        """Return what gives the columns of some points. With ``slack``, it searches roughly.

        A landmark at a share s of the distance to the first one left out has its own weight times
        ``(s + softening) ** -2 - (1 + softening) ** -2``.
        """
        arrays = self.landmarks, self.targets, self.weights
        return Layer.neighbours(*arrays, COUNTS, SOFTENING, slack)

    @cached_property
    def _index(self) -> Layer:
        return self.layer()


def learn_neighbours(study: Study) -> list[Learnt]:
    """Try a few spaces, and keep those in which neighbours' residuals are alike."""
    plain = plain_space(study, _MOST_COLUMNS)
    if plain is None or not _FEWEST_ROWS <= study.data.n_rows <= _MOST_ROWS:
        return []
    rows = study.sample(_ROWS_TO_SCREEN)
    sampled = study.features.take(rows)
    residuals = study.residuals[rows] * study.data.row_weights[rows, None]

    def score(points: np.ndarray) -> float:
        raise_if_stopped()
        found = nearest_points(points, 6, _ROUGHLY).T.copy()
        is_other = found != np.arange(len(rows))
        near = residuals.take(found, axis=0) * is_other[..., None]
        return agreement(near.sum(axis=0), residuals)

    n_columns = len(plain.positions)
    plain_points = plain.points(sampled)
    pairs = list(combinations(range(min(n_columns, _MOST_PAIRED)), 2))
    [best] = best_first([score(plain_points.take(pair, axis=1)) for pair in pairs], 1)
    spaces = [plain.keeping(pairs[best])]
    if n_columns > 2:
        variances, axes = principal_axes(plain, study)
        whitened = axes / np.sqrt(variances + 1e-3 * variances.mean())
        spreads = plain_points.std(axis=0, dtype=float)
        by_importance = np.diag(np.sqrt(study.importances[plain.positions]) / spreads)
        spaces += [replace(plain, matrix=whitened), replace(plain, matrix=by_importance)]
    in_time = (space for space in spaces if not is_overdue())
    kept = (space for space in in_time if score(space.points(sampled)) > _LEAST_AGREEMENT)
    return [learnt for space in kept if (learnt := _learn(space, study))]


def _learn(space: Rotation, study: Study) -> Learnt | None:
    points = space.points(study.features)
    rows = study.sample(_MOST_LANDMARKS)
    near = rows[nearest_points(points[rows], 8, _ROUGHLY)]

    def among(is_seen: np.ndarray) -> Neighbours:
        own = near[is_seen[rows]]
        # Each landmark takes the first three rows that may be seen.
        is_usable = is_seen[own]
        places = np.argsort(~is_usable, axis=1, kind="stable")[:, : len(_SHARES)]
        own = np.take_along_axis(own, places, 1).T
        shares = _SHARES[:, None] * is_seen[own] * study.data.row_weights[own]
        weights = shares.sum(axis=0)
        is_kept = weights > 0
        own = own[:, is_kept]
        shares = shares[:, is_kept] / weights[is_kept]
        landmarks = np.einsum("ji,jik->ik", shares, points.take(own, axis=0))
        targets = np.einsum("ji,jik->ik", shares, study.targets.take(own, axis=0))
        return _merged(space, as_float32(landmarks), targets, weights[is_kept])

    step = among(np.ones(len(points), bool))
    if len(step.weights) < FEWEST_LANDMARKS:
        return None
    columns = np.full((len(points), step.n_columns), np.nan, np.float32)
    blocks = study.blocks(_N_BLOCKS)
    for block in np.unique(blocks.of_row).tolist():
        raise_if_stopped()
        unaware = among(blocks.seen_by(block))
        if len(unaware.weights) >= FEWEST_LANDMARKS:
            own_rows = blocks.of_row == block
            columns[own_rows] = unaware.layer(_ROUGHLY).apply(points[own_rows])
    return Learnt(step, list(columns.T.copy()))


def _merged(
    space: Rotation, landmarks: np.ndarray, targets: np.ndarray, weights: np.ndarray
) -> Neighbours:
    """Make one of the landmarks that share a place, or a search would pick some of them."""
    # One number stands for each place, since sorting whole rows is slow.
    places = (landmarks * np.exp(np.arange(space.n_columns) / 7)).sum(axis=1)
    _, first, of_place = np.unique(places, return_index=True, return_inverse=True)
    totals = np.bincount(of_place, weights)
    means = np.column_stack([np.bincount(of_place, weights * one) / totals for one in targets.T])
    return Neighbours(space, landmarks[first], as_float32(means), as_float32(totals))
