"""Scores a booster as it grows, and keeps track of its best round."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from covey.data.training import TrainingData
from covey.ensembles.boosting.rounds import Booster, first_scores
from covey.inference.metrics import Metric
from covey.objectives.losses import Loss
from covey.objectives.offsets import best_start
from covey.objectives.ranking import LambdaRank, ranked_queries
from covey.trees.binning import add_rounds, bin_table

Watch = Callable[[], float]  # Scores a booster as it stands.


class Scoring:
    """The score of a fit: a metric or else its own loss, with the sign that makes more better."""

    def __init__(self, data: TrainingData, loss: Loss, metric: Metric | None) -> None:
        self._metric = metric
        self._start = best_start(data, loss)
        # Rounds can be compared only on one loss, so a loss that adapts is held as it starts.
        raw = first_scores(self._start, data)
        self._loss = loss.at_round(data.y, raw, np.arange(data.n_rows))

    def new_curve(self, tol: float, scores: list[float], best: int = 1) -> "Curve":
        """Return a curve for these scores to go on."""
        return Curve(tol, scores, best, is_asleep=self._metric is not None)

    def n_scored(self, data: TrainingData) -> int:
        """Return the number of things in a table that each have a score: its rows."""
        return data.n_rows

    def thinned(self, data: TrainingData, rows: np.ndarray, step: int) -> np.ndarray:
        """Return one in ``step`` of some rows, which can be scored in their place."""
        runs, _ = data.shard.ranked(rows)
        return np.concatenate([run[-first % step :: step] for first, run in runs])

    def of_rows(self, data: TrainingData, rows: np.ndarray) -> Callable[[np.ndarray], float]:
        """Return a function that scores these rows' raw scores, round after round."""
        y = data.y[rows]
        weights = None if data.weights is None else data.weights[rows]
        if (metric := self._metric) is not None:
            sign = 1 if metric.greater_is_better else -1
            return lambda raw: sign * metric.score(y, self._loss.predict(raw.T.copy()), weights)
        offset = 0 if data.offset is None else data.offset[rows]
        losses = self._loss.follow(y, self._start[:, None] + offset)
        shard = data.shard
        if weights is None:
            n_rows = shard.total(len(y))
            return lambda raw: -shard.sum(losses(raw)) / n_rows
        shares = weights / shard.sum(weights)
        return lambda raw: -shard.sum(losses(raw) * shares)


class QueryScoring(Scoring):
    """The mean NDCG of whole queries, which are the groups."""

    def __init__(self, data: TrainingData, loss: LambdaRank) -> None:
        super().__init__(data, loss, None)
        self._top = loss.top

    def n_scored(self, data: TrainingData) -> int:
        """Return the number of queries."""
        return data.n_units

    def thinned(self, data: TrainingData, rows: np.ndarray, step: int) -> np.ndarray:
        """Return the rows of one query in ``step``."""
        assert data.groups is not None
        return rows[np.unique(data.groups[rows], return_inverse=True)[1] % step == 0]

    def of_rows(self, data: TrainingData, rows: np.ndarray) -> Callable[[np.ndarray], float]:
        """Return a function that scores these rows' raw scores. A query's rows weigh the same."""
        assert data.groups is not None
        groups = data.groups[rows]
        queries = ranked_queries(data.y[rows], groups, np.arange(len(rows)), self._top)
        weights = data.row_weights[rows[np.unique(groups, return_index=True)[1]]]
        total = weights.sum()
        return lambda raw: float((queries.ndcg(raw[0]) * weights).sum() / total)


def watch_rows(booster: Booster, rows: np.ndarray, scoring: Scoring) -> Watch:
    """Watch rows of the booster's own table."""
    score = scoring.of_rows(booster.problem.data, rows)
    rows = rows.astype(np.intp)
    return lambda: score(booster.raw.take(rows, axis=1))


def watch_table(booster: Booster, data: TrainingData, scoring: Scoring) -> Watch:
    """Watch another table, which is binned once and then meets each new tree."""
    statistics = booster.binned.statistics
    binning = booster.binned.table.binning
    features = data.features if statistics is None else statistics.apply(data.features)
    table = bin_table(features, booster.problem.settings.max_bins, 1, binning=binning)
    raw = first_scores(booster.start, data)
    n_seen = 0
    score = scoring.of_rows(data, np.arange(data.n_rows))

    def watch() -> float:
        nonlocal n_seen
        add_rounds(raw, booster.trees[n_seen:], table, booster.pool)
        n_seen = len(booster.trees)
        return score(raw)

    return watch


@dataclass
class Curve:
    """A score before any tree and after each round, and the best round so far.

    A model keeps at least one round, so the score before any tree never counts as the best.
    A metric of labels stands still until the first prediction changes class, which for a rare class
    takes many rounds. Until then the curve `is_asleep`, and no patience is spent.
    """

    tol: float
    scores: list[float] = field(default_factory=list)
    best: int = 1
    is_asleep: bool = False
    _last_asleep: int = 0

    def add(self, score: float) -> None:
        """Record the next score, which is the best only if it gains more than ``tol``."""
        self.scores.append(score)
        self.is_asleep &= score == self.scores[0]
        if self.is_asleep:
            self._last_asleep = self.n_rounds
        if self.n_rounds == self.best and math.isnan(score):
            raise ValueError(
                "scoring is undefined on the held-out rows, which may be too few or lack a class. "
                "Hold out more rows, or use scoring='loss'."
            )
        if self.n_rounds > self.best and score > self.best_score + self.tol:
            self.best = self.n_rounds

    def has_stalled(self, patience: int) -> bool:
        """Tell whether so many rounds have passed without a gain."""
        return self.n_rounds >= max(self.best, self._last_asleep) + patience

    @property
    def n_rounds(self) -> int:
        """The number of rounds that were scored."""
        return len(self.scores) - 1

    @property
    def best_score(self) -> float:
        """The score at the best round."""
        return self.scores[self.best]
