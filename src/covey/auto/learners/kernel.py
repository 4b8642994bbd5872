"""Kernel regression on a few hundred landmarks (the Nyström method)."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

from covey._parallel import raise_if_stopped
from covey.auto.learners.base import Fitted
from covey.auto.learners.distances import learn_distances
from covey.auto.learners.ridge import Penalised
from covey.auto.learners.smooth import SmoothModel
from covey.auto.learners.splines import Bends, Design, affordable_sample
from covey.data.training import TrainingData
from covey.model.heads import KernelHead, similarities
from covey.objectives.links import Link
from covey.resampling.schemes import permutation

_MOST_DIMENSIONS = 40
_ROWS_A_LANDMARK = 20  # at most: more rows would add time, and little else
_SHARES = 0.5, 0.3, 0.2  # of a row and its two nearest neighbours in a landmark
_LEAST_RELEVANCE = 0.02  # a column that says nothing alone may still matter beside others
_AMPLITUDE = 8.0  # brings the useful penalties into the range that suits splines


@dataclass(frozen=True)
class Kernel(Penalised):
    """A smooth function of all columns at once, under a distance that is learnt from the target.

    With some ``shear``, whole columns are stretched and then mixed. With none, each term of a
    column's spline is stretched on its own, which can bend that column's axis.
    """

    n_landmarks: int
    n_steps: int = 20
    shear: float = 1.0
    power: float | None = None

    def fit(self, data: TrainingData, seed: int, n_threads: int = 1) -> Fitted:
        """Place the rows in space, and fit a ridge regression on their similarities."""
        # Each row costs about what it would in the widest design, whatever its columns.
        data = affordable_sample(data, _ROWS_A_LANDMARK * self.n_landmarks, self.n_landmarks, seed)
        link = Link.of(data, self.power)
        targets = link.targets(data)
        design = Design(data.features, targets, Bends(1 if self.shear else 3), compact=True)
        terms = design.all_terms(np.float64)
        centre = terms.mean(axis=0)
        terms -= centre
        projection, noise = self._projection(terms, design.widths(), targets, seed)
        points = terms @ projection
        landmarks = _landmarks(points, self.n_landmarks, seed)
        whitening = _AMPLITUDE * _inverse_root(similarities(landmarks, landmarks))
        raise_if_stopped()
        basis = similarities(points, landmarks) @ whitening
        raise_if_stopped()
        average = basis.mean(axis=0)
        no_levels = csr_array((data.n_rows, 0))
        # For independent numbers the noise is the right penalty. Else held-out rows choose it.
        is_plain = link.name == "identity" and data.groups is None and data.time is None
        ridge = replace(self, penalty=_AMPLITUDE**2 * noise) if is_plain else self
        basis = (basis - average).astype(np.float32)  # the solver's time goes on reading it
        intercept, coefficients, penalty = ridge.solve(data, link, basis, no_levels, seed)
        head = KernelHead(landmarks, whitening @ coefficients, intercept - average @ coefficients)
        curves = design.model(-centre @ projection, projection)
        return Fitted(SmoothModel(curves, head, link), penalty)

    def _projection(
        self, terms: np.ndarray, widths: np.ndarray, targets: np.ndarray, seed: int
    ) -> tuple[np.ndarray, float]:
        """Return the map from centred terms to a few coordinates, and the noise's share."""
        if not terms.any():
            return np.zeros((terms.shape[1], 1)), 1.0
        columns = np.repeat(np.arange(len(widths)), widths)
        scales = _first_scales(terms, columns, targets)
        owners = columns if self.shear else np.arange(len(columns))
        learnt, noise = learn_distances(
            terms * scales, owners, targets, self.shear, self.n_steps, seed
        )
        projection = scales[:, None] * learnt
        points = terms @ projection
        return projection @ np.linalg.eigh(points.T @ points)[1][:, -_MOST_DIMENSIONS:], noise


def _landmarks(points: np.ndarray, n_landmarks: int, seed: int) -> np.ndarray:
    """Return blends of neighbouring rows, since a model file must not hold the rows themselves."""
    drawn = points[permutation(len(points), seed, 1)[:n_landmarks]]
    distances = cdist(drawn, points)
    nearest = []
    for _ in _SHARES[: len(points)]:
        nearest.append(distances.argmin(axis=1))
        distances[np.arange(len(drawn)), nearest[-1]] = np.inf
    # Uneven shares keep apart the landmarks of rows that are each other's neighbours.
    return np.average(points[np.array(nearest)], axis=0, weights=_SHARES[: len(nearest)])


def _first_scales(terms: np.ndarray, columns: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return scales for a total variance of 1, of which a column gets more the more it tells."""
    sizes = np.square(terms).sum(axis=0)
    centred = targets - targets.mean(axis=0)
    explained = np.square(terms.T @ centred).sum(axis=1) / np.where(sizes, sizes, 1)
    by_chance = np.square(centred).sum() / len(terms) * (sizes > 0)
    relevance = np.maximum(np.bincount(columns, explained - by_chance), 0)
    relevance = np.sqrt(relevance / (relevance.max() or 1) + _LEAST_RELEVANCE)
    column_sizes = np.bincount(columns, sizes)
    scales = np.sqrt(relevance / np.where(column_sizes, column_sizes, np.inf))[columns]
    return scales / np.sqrt(np.square(scales) @ sizes / len(terms))


def _inverse_root(matrix: np.ndarray) -> np.ndarray:
    """Return W for which ``W.T @ matrix @ W`` is the identity. Repeated landmarks drop out."""
    values, vectors = np.linalg.eigh(matrix)
    kept = values > 1e-9 * values[-1]
    return vectors[:, kept] / np.sqrt(values[kept])
