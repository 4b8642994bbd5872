"""The interval for a share that is 0 or 1, where every resample agrees and so tells nothing."""

import numpy as np

from covey.inference.clusters import Clusters
from covey.inference.metric_input import MetricInput
from covey.inference.metrics import Metric

_SHARES = ("accuracy", "balanced_accuracy", "precision", "recall", "f1", "roc_auc")


def binomial_limits(
    metric: Metric, rows: MetricInput, units: np.ndarray, estimate: float, confidence_level: float
) -> tuple[float, float] | None:
    """Return the Clopper-Pearson limits for all or none of n trials; None for any other score."""
    if metric.reads == "anything" or metric.name not in _SHARES or estimate not in (0, 1):
        return None
    n_trials = min(_count(units[one], rows.weights[one]) for one in _trials(metric, rows))
    least = ((1 - confidence_level) / 2) ** (1 / n_trials) if n_trials else 0.0
    return (least, 1.0) if estimate else (0.0, 1 - least)


def is_undefined(metric: Metric, rows: MetricInput) -> bool:
    """Tell whether a score would be 0/0, whichever value a convention gives it."""
    if metric.reads == "anything":
        return False
    if metric.is_ordinal or metric.name in ("r2", "mcc"):
        lacks_positive = metric.positive is not None and metric.positive not in rows.y
        return not np.ptp(rows.y) or lacks_positive
    return metric.name in _SHARES and not all(one.any() for one in _trials(metric, rows))


def _trials(metric: Metric, rows: MetricInput) -> list[np.ndarray]:
    """Return the sets of rows that the score rests on. It is as certain as the smallest allows."""
    if metric.name == "accuracy":
        return [np.ones(len(rows.y), bool)]
    if rows.positive is None or not metric.has_positive:
        return [rows.y == label for label in np.unique(rows.y)]
    true = rows.y == rows.positive
    if metric.reads == "ranks":  # So many pairs share no row, and are therefore independent.
        return [true, ~true]
    flagged = rows.predictions == rows.positive
    return [{"precision": flagged, "recall": true, "f1": true | flagged}[metric.name]]


def _count(units: np.ndarray, weights: np.ndarray) -> float:
    return Clusters(units, weights).worth if len(units) else 0.0
