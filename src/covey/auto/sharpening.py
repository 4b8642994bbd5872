"""Calibrating a stack's probabilities with one power (temperature scaling).

A mean of models that disagree is less sure than it has the right to be. Raising the probabilities
to a power mends that, and leaves the order of the classes as it is.
"""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize_scalar

from covey.data.training import TrainingData
from covey.ensembles.held_out import at, scored_rows, scorer_for, second_folds, spread_out
from covey.ensembles.leaderboard import Leaderboard
from covey.ensembles.stack_score import Assessment
from covey.ensembles.weights import Combiner, blend
from covey.inference.metrics import Metric
from covey.inference.scores import Score

POWERS = 0.5, 3.0
_PULL_TO_ONE = 10.0  # a normal prior on the power's logarithm, which matters only on few rows


def sharpened(probabilities: np.ndarray, power: float) -> np.ndarray:
    """Raise each row's probabilities to a power, and make them sum to one again."""
    raised = probabilities**power
    return raised / raised.sum(axis=1, keepdims=True)


def best_power(probabilities: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> float:
    """Return the power of least log loss, drawn a little towards 1."""
    logs = np.log(np.maximum(probabilities.T, 1e-7), order="C")
    of_truth = logs[y, np.arange(len(y))]

    def loss(power: float) -> float:
        losses = np.log(np.exp(power * logs).sum(axis=0)) - power * of_truth
        return len(y) * np.average(losses, weights=weights) + _PULL_TO_ONE * np.log(power) ** 2

    return float(minimize_scalar(loss, bounds=POWERS, options={"xatol": 0.005}).x)


def sharpen_stack(
    stack: Assessment,
    predictions: np.ndarray,
    names: tuple[str, ...],
    data: TrainingData,
    metric: Metric,
    combiner: Combiner,
    seed: int,
    n_threads: int,
) -> tuple[Assessment, float]:
    """Return the assessment of the calibrated stack, and its power.

    Each row is scored with weights and a power that were both fitted without it.
    """
    rows = scored_rows(predictions)
    predictions, scorer = predictions[rows], scorer_for(metric, data, rows, seed, n_threads)
    y, weights = scorer.y, scorer.weights
    terms, held_out = combiner.terms(predictions, y), stack.held_out[rows]
    before = metric.score(y, held_out, weights)
    for train, test in second_folds(data, rows, seed):
        blended = blend(predictions[train], combiner.solve(terms[train], at(weights, train)))
        power = best_power(blended, y[train], at(weights, train))
        held_out[test] = sharpened(held_out[test], power)
    score = _moved(stack.score, metric, before, metric.score(y, held_out, weights))
    leaderboard = Leaderboard.of(scorer, score, held_out, names, predictions, stack.weights)
    calibrated = Assessment(
        stack.weights, spread_out(held_out, rows, data.n_rows), score, leaderboard
    )
    return calibrated, best_power(blend(predictions, stack.weights), y, weights)


def _moved(score: Score, metric: Metric, before: float, after: float) -> Score:
    """Change a score as calibration changed the cross-fitted one, but never beyond perfection."""
    values = np.array([score.estimate, score.low, score.high])
    perfect = 1.0 if metric.greater_is_better else 0.0
    if not np.isfinite(after - before):
        return score
    if metric.reads == "anything":
        values += after - before
    elif before != perfect:
        values += (values - perfect) * (after - before) / (before - perfect)
    estimate, low, high = values.tolist()
    return replace(score, estimate=estimate, low=low, high=high)
