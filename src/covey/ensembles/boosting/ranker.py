"""The gradient boosting ranker."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils import Tags

from covey.data.limits import MAX_ROWS
from covey.data.parameters import Rule, integer, one_of
from covey.data.training import TrainingData, prepare
from covey.data.vectors import relative_weights
from covey.data.warnings import warn
from covey.ensembles.boosting.base import GradientBoosting
from covey.ensembles.boosting.estimators import SHARED_DOCS
from covey.ensembles.boosting.rounds import Problem
from covey.ensembles.boosting.stopping import QueryScoring, Scoring
from covey.ensembles.boosting.training import Boosted
from covey.inference.metrics import METRICS
from covey.inference.queries import USUAL_TOP, Queries
from covey.model.estimator import require_fitted
from covey.objectives.losses import Loss
from covey.objectives.ranking import LambdaRank


@dataclass(kw_only=True, eq=False, repr=False)
class GradientBoostingRanker(GradientBoosting):
    """Gradient-boosted trees that put the rows of each query in order of relevance (LambdaMART).

    Rows are held out in whole queries, and scored by their NDCG: ``scoring`` may be "loss" or
    "ndcg", which are the same.

    Parameters
    ----------
    k : int, default=10
        How many of each query's first rows count, in `score` and in stopping early. The trees
        learn from the pairs that have a row among the first ``k + 20``.
    """

    __doc__ = (__doc__ or "") + SHARED_DOCS
    _rules: ClassVar[dict[str, Rule]] = {
        "k": integer(1, MAX_ROWS),
        "scoring": one_of("loss", "ndcg"),
    }
    # Neither method works without the queries, so scikit-learn may route them unasked.
    __metadata_request__fit: ClassVar = {"groups": True}
    __metadata_request__score: ClassVar = {"groups": True}

    k: int = USUAL_TOP

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "ranker"
        tags.target_tags.required = True
        tags.target_tags.positive_only = True
        return tags

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
        groups_val: Any = None,
    ) -> Self:
        """Grow the trees.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
            An array, a data frame or a sparse matrix.
        y : array-like of shape (n_rows,)
            Each row's relevance, 0 or more. A row is worth 2^relevance − 1.
        sample_weight : array-like of shape (n_rows,), optional
            Relative weights. Rows of weight zero are dropped. A query then weighs the mean of its
            rows' weights.
        groups : array-like of shape (n_rows,)
            Each row's query, by any label. A query's rows need not be next to each other.
        X_val, y_val, sample_weight_val, groups_val : optional
            Queries to stop on, in place of an inner split.

        Returns
        -------
        self
        """
        if X_val is not None and groups_val is None:
            raise ValueError("X_val needs each row's query. Give those as groups_val.")
        held_out = X_val, y_val, sample_weight_val, groups_val
        return self._fit(X, y, sample_weight, groups, held_out)

    def _make_loss(self, data: TrainingData | None = None) -> Loss:
        if data is not None:
            _checked_queries(data)
        return LambdaRank(int(self.k))

    def _as_trees_read(self, data: TrainingData) -> TrainingData:
        if data.weights is not None:
            queries = _checked_queries(data)
            means = np.bincount(queries, data.weights) / np.bincount(queries)
            data = data.with_values(weights=relative_weights(means[queries]))
        return super()._as_trees_read(data)

    def _pose(
        self, data: TrainingData, given: dict[str, Any], directions: np.ndarray | None
    ) -> Problem:
        _warn_if_nothing_differs(data)
        return super()._pose(data, given, directions)

    def _scoring(self, data: TrainingData, loss: Loss) -> Scoring:
        assert isinstance(loss, LambdaRank)
        return QueryScoring(data, loss)

    def _keep(self, boosted: Boosted, loss: Loss) -> None:
        if _is_always_best(boosted.validation_scores) and not _is_always_best(boosted.train_scores):
            warn(
                "The held-out queries cannot tell one round from another: their NDCG is 1 from the "
                "start, as when no query has two rows that differ in relevance. Hold out other "
                "queries, or give n_estimators and no rows to stop on."
            )
        super()._keep(boosted, loss)

    def _terms(self) -> dict[str, str]:
        return super()._terms() | {"scoring": "ndcg", "k": str(self.k)}

    def predict(self, X: Any) -> np.ndarray:
        """Return each row's score. Within a query, the row of the highest should come first."""
        raw = self._raw_of_one_row(X)
        return self._description.predict(X) if raw is None else self.loss_.predict(raw)

    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        """Yield what `predict` would return after each round."""
        return (self.loss_.predict(raw) for raw in self._staged_raw(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None) -> float:
        """Return the queries' mean NDCG at ``k``, which `covey.evaluate` gives with an interval.

        Parameters
        ----------
        X, y, sample_weight, groups
            As for `fit`.

        Returns
        -------
        float
            From 0 to 1. A query with no relevant row counts as 1.
        """
        require_fitted(self)
        self._rules["k"].check("k", self.k)
        data = prepare(X, y, sample_weight, groups)
        queries = Queries(data.y, _checked_queries(data), self.k)
        each = queries.ndcg(self.predict(data.X))
        return float(np.average(each, weights=queries.weights(data.weights)))


def _checked_queries(data: TrainingData) -> np.ndarray:
    """Return each row's query, if the rows have queries and can be ranked."""
    if data.groups is None:
        raise ValueError(
            "A ranker needs each row's query. Give those as groups=; within scikit-learn's "
            "tools, also call sklearn.set_config(enable_metadata_routing=True)."
        )
    METRICS["ndcg"].require_target(data.y, data.target_name)
    return data.groups


def _is_always_best(scores: np.ndarray) -> bool:
    return len(scores) > 0 and np.allclose(scores, 1, rtol=1e-12, atol=0)


def _warn_if_nothing_differs(data: TrainingData) -> None:
    of_one_row = np.empty(data.n_units)
    of_one_row[data.groups] = data.y
    if (data.y == of_one_row[data.groups]).all():
        name = "y" if data.target_name is None else repr(data.target_name)
        warn(
            f"Nothing can be learnt: no query has two rows that differ in {name}. Check that the "
            "rows of one query have the same value in groups."
        )
