"""Shares through a link, against many of the population's scores and not just their mean.

A probability is flat at both ends, so the slope from the mean score alone would understate what a
column does for a row that is far out. This is DeepSHAP's mean of secants (Chen et al., 2022).
"""

import numpy as np

from covey.explain.shares import Shares
from covey.model.operations import Exp, Logistic, Softmax

Link = Exp | Logistic | Softmax

_N_STARTS = 64
_VALUES_AT_ONCE = 1 << 18
_LEAST_RUN = 1e-6  # of a logarithm: a shorter secant is lost in rounding


def through_link(link: Link, shares: Shares, n_reference: int) -> Shares:
    """Share out a link of some scores, whose first rows stand for the population."""
    if isinstance(link, Softmax) and len(shares.base) == 2:  # Only their difference counts.
        link, shares = Logistic(1 / link.divisor), shares.times(np.array([[-1.0], [1.0]]))
    starts = _starts(shares, n_reference)
    outputs = link.apply(shares.outputs)
    at_starts = link.apply(starts.outputs)
    if isinstance(link, Logistic):
        second = _of_one_score(shares, outputs[:, 1:], starts, at_starts[:, 1:])
        return Shares(outputs, at_starts.mean(axis=0), np.dstack([-second, second])).settled()
    n_columns, n_rows, n_scores = shares.values.shape
    values = np.empty((n_columns, *outputs.shape))
    theirs = starts.values.reshape(n_columns, -1) / _N_STARTS
    size = max(1, _VALUES_AT_ONCE // (at_starts.size * n_scores))
    for first in range(0, n_rows, size):
        rows = slice(first, first + size)
        slopes = _secants(link, outputs[rows], at_starts)
        own = shares.values[:, rows].swapaxes(0, 1) @ slopes.mean(axis=1)
        own -= theirs @ slopes.reshape(len(slopes), -1, outputs.shape[1])
        values[:, rows] = own.swapaxes(0, 1)
    return Shares(outputs, at_starts.mean(axis=0), values).settled()


def _starts(shares: Shares, n_reference: int) -> Shares:
    """Choose rows evenly over the range of the scores, and centre their values on zero."""
    scores = shares.outputs[:n_reference]
    ranked = np.lexsort((scores.max(axis=1), scores.argmax(axis=1)))
    values = shares.values[
        :, ranked[(2 * np.arange(_N_STARTS) + 1) * n_reference // _N_STARTS // 2]
    ]
    values -= values.mean(axis=1, keepdims=True)
    return Shares(shares.base + values.sum(axis=0), shares.base, values)


def _of_one_score(
    shares: Shares, outputs: np.ndarray, starts: Shares, at_starts: np.ndarray
) -> np.ndarray:
    """Do the same several times quicker. From a start with the row's own score, nothing moves."""
    runs = shares.outputs - starts.outputs.T
    slopes = (outputs - at_starts.T) * runs / (runs * runs + _LEAST_RUN**2)
    theirs = starts.values[..., 0] @ slopes.T / _N_STARTS
    return shares.values[..., 0] * slopes.mean(axis=1) - theirs


def _secants(link: Exp | Softmax, outputs: np.ndarray, at_starts: np.ndarray) -> np.ndarray:
    """Return the slopes from each start to each row, as (rows, starts, scores, outputs).

    An output moves by its logarithmic mean L times the move of its logarithm. For a softmax that
    is its score's move less a common one, which makes the moves cancel: diag(L) - L L' / sum(L).
    """
    means = _logarithmic_means(outputs, at_starts)
    if isinstance(link, Exp):
        return means[..., None] * np.eye(outputs.shape[1])
    parts = means / means.sum(axis=2, keepdims=True)
    return means[:, :, None] / link.divisor * (np.eye(outputs.shape[1]) - parts[..., None])


def _logarithmic_means(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return (a - b) / (log a - log b) for every two rows."""
    tiny = np.finfo(float).tiny
    a = np.maximum(a, tiny)[:, None]
    b = np.maximum(b, tiny)
    runs = np.log(a) - np.log(b)
    return np.divide(a - b, runs, out=(a + b) / 2, where=np.abs(runs) > _LEAST_RUN)
