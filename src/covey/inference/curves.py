"""The areas under the ROC and the precision-recall curve. The scores are sorted only once."""

from abc import abstractmethod

import numpy as np

from covey._parallel import kernel_pool
from covey.inference.statistic import Resamples, Statistic


class _Area(Statistic):
    """An area that is a weighted sum over the positive rows.

    Each row has a weight as a positive and one as a negative. For classes, one of them is zero.
    """

    _under_roc: bool

    def __init__(
        self, as_positive: np.ndarray, as_negative: np.ndarray, scores: np.ndarray
    ) -> None:
        order = np.argsort(-scores).astype(np.uint32)
        self._positives = order[as_positive[order] > 0]
        self._negatives = order[as_negative[order] > 0]
        self._positive_weights = as_positive[self._positives]
        self._negative_weights = as_negative[self._negatives]
        # Negated, so that they rise as `searchsorted` expects.
        self._positive_keys = -scores[self._positives]
        self._negative_keys = -scores[self._negatives]
        self._places = np.column_stack(
            [
                np.searchsorted(self._negative_keys, self._positive_keys, "left"),
                np.searchsorted(self._negative_keys, self._positive_keys, "right"),
                np.searchsorted(self._positive_keys, self._positive_keys, "right"),
            ]
        ).astype(np.uint32)
        self._true_positives = _running(self._positive_weights)
        self._false_positives = _running(self._negative_weights)
        with np.errstate(invalid="ignore"):
            self._terms = self._positive_terms()
            self.estimate = np.sum(self._positive_weights * self._terms) / np.sum(
                self._positive_weights
            )

    @abstractmethod
    def _positive_terms(self) -> np.ndarray:
        """Return the number for each positive row whose weighted mean is the area."""

    @abstractmethod
    def _slopes(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the area's derivative by the weight of each positive and each negative row."""

    def replicates(self, draws: Resamples) -> np.ndarray:
        """Return the area on each resample, NaN where it lacks a class that the area needs."""
        areas = np.empty(draws.n_resamples)
        with kernel_pool(draws.n_threads) as pool:
            draws.schemes[0].sampler().areas(
                draws.seeds[0],
                self._under_roc,
                self._positives,
                self._positive_weights,
                self._negatives,
                self._negative_weights,
                self._places,
                pool,
                areas,
            )
        return areas

    def without_each(self, parts: np.ndarray, sample: int) -> np.ndarray:
        """Return the area without each part, to first order: the infinitesimal jackknife."""
        of_positives, of_negatives = self._slopes()
        change = np.zeros(len(parts))
        change[self._positives] = self._positive_weights * of_positives
        change[self._negatives] += self._negative_weights * of_negatives
        return self.estimate - np.bincount(parts, change)

    def _positives_above(self, side: str) -> np.ndarray:
        """Count the positives that outscore each negative; with side "right", ties as well."""
        return np.searchsorted(self._positive_keys, self._negative_keys, side)  # type: ignore[call-overload]


class RocAuc(_Area):
    """The chance that a positive row outscores a negative one, with a tie counted as half."""

    _under_roc = True

    def _positive_terms(self) -> np.ndarray:
        above = self._false_positives[self._places[:, :2]].mean(axis=1)
        return 1 - above / self._false_positives[-1]

    def _slopes(self) -> tuple[np.ndarray, np.ndarray]:
        positives = self._true_positives[-1]
        negatives = self._false_positives[-1]
        above = sum(self._true_positives[self._positives_above(side)] for side in ("left", "right"))
        beaten = above / (2 * positives)
        return (self._terms - self.estimate) / positives, (beaten - self.estimate) / negatives


class AveragePrecision(_Area):
    """The mean, over the positive rows, of the precision with the threshold at that row's score."""

    _under_roc = False

    def _flagged(self) -> np.ndarray:
        return self._true_positives[self._places[:, 2]] + self._false_positives[self._places[:, 1]]

    def _positive_terms(self) -> np.ndarray:
        return self._true_positives[self._places[:, 2]] / self._flagged()

    def _slopes(self) -> tuple[np.ndarray, np.ndarray]:
        # A row's weight enters the precision at every positive row that does not outscore it.
        share = self._positive_weights / self._flagged()
        gains = _running(share * (1 - self._terms))
        losses = _running(share * self._terms)
        higher = np.searchsorted(self._positive_keys, self._positive_keys, "left")
        of_positives = self._terms - self.estimate + gains[-1] - gains[higher]
        of_negatives = losses[self._positives_above("left")] - losses[-1]
        return of_positives / self._true_positives[-1], of_negatives / self._true_positives[-1]


def _running(values: np.ndarray) -> np.ndarray:
    """Return the sum of the first k values, for each k from 0."""
    return np.append(0.0, np.cumsum(values))
