"""Kernel regression on a few hundred landmarks (the Nyström method)."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

from covey.auto.links import Link
from covey.auto.members import Fitted
from covey.auto.ridge import Penalised
from covey.auto.smooth import KernelHead, SmoothModel, similarities
from covey.auto.splines import Design
from covey.data.training import TrainingData
from covey.resampling.schemes import permutation

_MOST_DIMENSIONS = 40
_SHARES = 0.5, 0.3, 0.2  # of a row and its two nearest neighbours in a landmark
_LEAST_RELEVANCE = 0.02  # a column that says nothing alone may still matter beside others
_AMPLITUDE = 8.0  # brings the useful penalties into the range that suits splines


@dataclass(frozen=True)
class Kernel(Penalised):
    """A smooth function of all columns at once. Columns that tell more count more in a distance."""

    n_landmarks: int

    def fit(self, data: TrainingData, seed: int, n_threads: int = 1) -> Fitted:
        """Place the rows in space, and fit a ridge regression on their similarities."""
        link = Link.of(data)
        targets = link.targets(data)
        design = Design(data.features, targets, n_waves=1, compact=True)
        terms = design.all_terms(np.float64)
        centre = terms.mean(axis=0)
        terms -= centre
        projection = _projection(terms, design.widths(), targets)
        points = terms @ projection
        landmarks = _landmarks(points, self.n_landmarks, seed)
        whitening = _AMPLITUDE * _inverse_root(similarities(landmarks, landmarks))
        basis = similarities(points, landmarks) @ whitening
        average, no_levels = basis.mean(axis=0), csr_array((data.n_rows, 0))
        intercept, coefficients, penalty = self.solve(data, link, basis - average, no_levels, seed)
        head = KernelHead(landmarks, whitening @ coefficients, intercept - average @ coefficients)
        curves = design.model(-centre @ projection, projection)
        return Fitted(SmoothModel(curves, head, link), penalty)


def _landmarks(points: np.ndarray, n_landmarks: int, seed: int) -> np.ndarray:
    """Return blends of neighbouring rows, since a model file must not hold the rows themselves."""
    drawn = points[permutation(len(points), seed, 1)[:n_landmarks]]
    nearest = np.argsort(cdist(drawn, points), axis=1, kind="stable")[:, : len(_SHARES)]
    # Uneven shares keep apart the landmarks of rows that are each other's neighbours.
    return np.average(points[nearest], axis=1, weights=_SHARES[: nearest.shape[1]])


def _projection(terms: np.ndarray, widths: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return the map from centred terms to a few coordinates with a total variance of 1."""
    sizes = np.square(terms).sum(axis=0)
    if not sizes.any():
        return np.zeros((len(sizes), 1))
    columns = np.repeat(np.arange(len(widths)), widths)
    centred = targets - targets.mean(axis=0)
    explained = np.square(terms.T @ centred).sum(axis=1) / np.where(sizes, sizes, 1)
    by_chance = np.square(centred).sum() / len(terms) * (sizes > 0)
    relevance = np.maximum(np.bincount(columns, explained - by_chance), 0)
    relevance = np.sqrt(relevance / (relevance.max() or 1) + _LEAST_RELEVANCE)
    column_sizes = np.bincount(columns, sizes)
    scales = np.sqrt(relevance / np.where(column_sizes, column_sizes, np.inf))[columns]
    variances, axes = np.linalg.eigh(terms.T @ terms * np.outer(scales, scales) / len(terms))
    kept = slice(-_MOST_DIMENSIONS, None)
    return scales[:, None] * axes[:, kept] / np.sqrt(variances[kept].sum())


def _inverse_root(matrix: np.ndarray) -> np.ndarray:
    """Return W for which ``W.T @ matrix @ W`` is the identity. Repeated landmarks drop out."""
    values, vectors = np.linalg.eigh(matrix)
    kept = values > 1e-9 * values[-1]
    return vectors[:, kept] / np.sqrt(values[kept])
