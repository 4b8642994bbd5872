"""Scores a booster as it grows, and decides when it has grown enough."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from covey import _kernel
from covey._parallel import thread_map
from covey.data.training import TrainingData
from covey.ensembles.boosting.rounds import Booster, Problem, bin_problem
from covey.inference.metrics import Metric
from covey.resampling.folds import Fold
from covey.trees.binning import bin_table
from covey.trees.tree_set import TreeSet

# Of y, raw scores and weights. Greater is better.
Scoring = Callable[[np.ndarray, np.ndarray, np.ndarray | None], float]


def scoring_for(problem: Problem, metric: Metric | None) -> Scoring:
    """Return the metric, negated if it is a loss, or else minus the mean of the fit's loss."""
    data, loss = problem.data, problem.loss
    if metric is not None:
        sign = 1 if metric.greater_is_better else -1
        return lambda y, raw, weights: sign * metric.score(y, loss.predict(raw.T.copy()), weights)
    # Rounds can be compared only on one loss, so a loss that adapts is held as it starts.
    start = np.broadcast_to(loss.start(data.y, data.weights)[:, None], (loss.n_scores, data.n_rows))
    fixed = loss.at_round(data.y, start, np.arange(data.n_rows))

    def minus_mean_loss(y: np.ndarray, raw: np.ndarray, weights: np.ndarray | None) -> float:
        values = fixed.values(y, raw)
        return -float(
            values.sum() / len(y) if weights is None else np.average(values, None, weights)
        )

    return minus_mean_loss


def watch_rows(booster: Booster, rows: np.ndarray, scoring: Scoring) -> Callable[[], float]:
    """Return a function that scores the booster as it stands, on rows of its own table."""
    data = booster.problem.data
    y, weights = data.y[rows], None if data.weights is None else data.weights[rows]
    return lambda: scoring(y, booster.raw.take(rows, axis=1), weights)


def watch_table(booster: Booster, data: TrainingData, scoring: Scoring) -> Callable[[], float]:
    """Return a function that scores the booster as it stands, on another table."""
    statistics, binning = booster.binned.statistics, booster.binned.table.binning
    features = data.features if statistics is None else statistics.encode(data.features)
    table = bin_table(features, booster.problem.settings.max_bins, 1, binning=binning)
    by_row = np.tile(booster.start, (data.n_rows, 1))
    TreeSet(binning, booster.trees, len(booster.start)).add_to(by_row, features, 1)
    raw, n_seen = by_row.T.copy(), len(booster.trees)
    rows, leaves = np.arange(data.n_rows, dtype=np.uint32), np.empty(data.n_rows, np.uint32)

    def score() -> float:
        nonlocal n_seen
        for tree in booster.trees[n_seen:]:
            tree.route(table, rows, leaves, booster.pool)
            _kernel.add_leaf_values(tree, leaves, raw[n_seen % len(raw)], booster.pool)
            n_seen += 1
        return scoring(data.y, raw, data.weights)

    return score


@dataclass
class Curve:
    """A score for each round, the first before any tree, and the best of them so far."""

    tol: float
    scores: list[float] = field(default_factory=list)
    best: int = 0

    def add(self, score: float) -> None:
        """Record the next score, which is the best only if it gains more than ``tol``."""
        self.scores.append(score)
        if score > self.scores[self.best] + self.tol:
            self.best = len(self.scores) - 1

    @property
    def rounds_since_best(self) -> int:
        """The number of rounds that have not improved on the best."""
        return len(self.scores) - 1 - self.best


def cross_validate(
    problem: Problem, folds: list[Fold], scoring: Scoring, tol: float, n_threads: int
) -> Curve:
    """Boost in all folds side by side, until their pooled score stops improving."""
    settings = problem.settings
    boosters: list[Booster] = []
    for fold in folds:
        shareable = boosters and boosters[0].binned.statistics is None
        binned = boosters[0].binned if shareable else bin_problem(problem, fold.train, n_threads)
        boosters.append(Booster(problem, binned, fold.train, _kernel.Pool(1)))
    watches = [watch_rows(b, fold.test, scoring) for b, fold in zip(boosters, folds, strict=True)]
    sizes = [len(fold.test) for fold in folds]

    def advance(index: int) -> list[float]:
        scores = []
        for _ in range(n_rounds):
            boosters[index].add_round()
            scores.append(watches[index]())
        return scores

    curve = Curve(tol)
    curve.add(np.average([watch() for watch in watches], weights=sizes))
    # No stretch can run past the stopping point, which is at least this far away.
    while n_rounds := min(
        settings.n_iter_no_change - curve.rounds_since_best,
        settings.n_estimators + 1 - len(curve.scores),
    ):
        scores = list(thread_map(advance, range(len(folds)), n_threads))
        for pooled in np.average(scores, axis=0, weights=sizes):
            curve.add(pooled)
    return curve
