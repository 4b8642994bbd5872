"""The loss of a ranker, which compares the rows of each query."""

from dataclasses import dataclass

import numpy as np

from covey import _kernel
from covey.data.shard import WHOLE, Shard
from covey.inference.metrics import METRICS, Metric
from covey.inference.queries import gains_of
from covey.objectives.losses import Loss

_PLACES_BEYOND_TOP = 20  # rows that are just short of the top should learn too


@dataclass(frozen=True)
class LambdaRank(Loss):
    """LambdaMART's stand-in for the NDCG of each query's first ``top`` rows (Burges, 2010).

    Each pair of rows in a query has the logistic loss of the more relevant one's lead, weighted by
    what the NDCG would change if they swapped places. It has derivatives, but no value.
    """

    top: int

    @property
    def max_step(self) -> float:
        return 10.0

    @property
    def metric(self) -> Metric:
        return METRICS["ndcg"]

    def start(self, y: np.ndarray, weights: np.ndarray | None, shard: Shard = WHOLE) -> np.ndarray:
        return np.zeros(1)

    def without(
        self, y: np.ndarray, weights: np.ndarray, offset: np.ndarray, shard: Shard = WHOLE
    ) -> tuple[np.ndarray, np.ndarray]:
        return y, weights  # A relevance is not in the units of the scores.

    def on_rows(self, y: np.ndarray, groups: np.ndarray | None, rows: np.ndarray) -> Loss:
        assert groups is not None
        depth = self.top + _PLACES_BEYOND_TOP
        return _OnQueries(self.top, ranked_queries(y[rows], groups[rows], rows, depth))

    def derive(self, y: np.ndarray, raw: np.ndarray, out: np.ndarray, pool: _kernel.Pool) -> None:
        raise NotImplementedError("It takes the queries: see `on_rows`.")


@dataclass(frozen=True)
class _OnQueries(LambdaRank):
    queries: _kernel.RankedQueries

    def derive(self, y: np.ndarray, raw: np.ndarray, out: np.ndarray, pool: _kernel.Pool) -> None:
        out.fill(0)  # for the rows that are held out
        self.queries.derive(raw[0], out[0, 0], out[1, 0], pool)


def ranked_queries(
    relevance: np.ndarray, groups: np.ndarray, positions: np.ndarray, depth: int
) -> _kernel.RankedQueries:
    """Hand rows to the kernel, by ascending query. Their scores will be at ``positions``."""
    _, queries, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    order = np.argsort(queries, kind="stable")
    gains = gains_of(relevance, queries)[order]
    rows = positions[order].astype(np.uint32)
    return _kernel.RankedQueries(rows, sizes.astype(np.uint32), gains, depth)
