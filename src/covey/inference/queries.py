"""Rows that come in queries, and how well some scores put each query's rows in order (NDCG)."""

import numpy as np

USUAL_TOP = 10


def gains_of(relevance: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """Return 2^relevance − 1, in units of each query's best, since a large one would overflow."""
    greatest = np.zeros(queries.max() + 1)
    np.maximum.at(greatest, queries, relevance)
    # 1 − 2^−relevance. One form keeps a tiny one's digits, and the other is exact for grades.
    rest = np.where(relevance < 1, -np.expm1(-np.log(2) * relevance), 1 - np.exp2(-relevance))
    return np.exp2(relevance - greatest[queries]) * rest


class Queries:
    """The relevance of each row, and the query that it belongs to.

    A row is worth 2^relevance − 1, over log₂(1 + its place), down to place ``top``. A query's NDCG
    is the sum of that, as a share of the greatest possible; 1 if none of its rows is relevant.
    """

    def __init__(self, relevance: np.ndarray, groups: np.ndarray, top: int = USUAL_TOP) -> None:
        self._of_row = np.unique(groups, return_inverse=True)[1]
        self._sizes = np.bincount(self._of_row)
        self._gains = gains_of(relevance, self._of_row)
        self._starts = np.cumsum(self._sizes) - self._sizes
        places = np.arange(len(groups)) - np.repeat(self._starts, self._sizes)
        self._discounts = (places < top) / np.log2(places + 2)
        self._ideal = self._discounted_gains(relevance)

    def __len__(self) -> int:
        return len(self._sizes)

    def ndcg(self, scores: np.ndarray) -> np.ndarray:
        """Return each query's NDCG. Rows that tie get the mean over all their orders."""
        reached = self._discounted_gains(scores)
        return np.divide(reached, self._ideal, out=np.ones(len(self)), where=self._ideal > 0)

    def by_chance(self) -> np.ndarray:
        """Return each query's NDCG in a random order."""
        return self.ndcg(np.zeros(len(self._of_row)))

    def weights(self, of_rows: np.ndarray | None) -> np.ndarray | None:
        """Return each query's weight: the mean of its rows'."""
        return None if of_rows is None else np.bincount(self._of_row, of_rows) / self._sizes

    def _discounted_gains(self, scores: np.ndarray) -> np.ndarray:
        order = np.lexsort((-scores, self._of_row))
        is_first = np.append(True, np.diff(scores[order]) != 0)
        is_first[self._starts] = True
        ties = np.cumsum(is_first) - 1
        shared = np.bincount(ties, self._gains[order]) / np.bincount(ties)
        return np.add.reduceat(shared[ties] * self._discounts, self._starts)
