"""Exact answers to three questions about ensembles. Every argument may be an array."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import special, stats

__all__ = ["ensemble_variance", "in_bag_fraction", "majority_probability"]

_CREDIT_FOR_A_TIE = {"wrong": 0.0, "coin": 0.5, "right": 1.0}
# Correlated votes are summed term by term.
_MAX_CORRELATED_VOTERS = 10_000_000


def majority_probability(
    p: ArrayLike,
    n_voters: ArrayLike,
    correlation: ArrayLike = 0.0,
    *,
    ties: Literal["wrong", "coin", "right"] = "wrong",
) -> Any:
    """Return the chance that the majority of some voters is right.

    Parameters
    ----------
    p : float or array-like
        The chance that one voter is right.
    n_voters : int or array-like
        The number of voters.
    correlation : float or array-like, default=0.0
        The correlation between any two voters' being right, from 0 to 1. The number of right
        votes is then beta-binomial: each question has its own difficulty, which all voters share.
    ties : {"wrong", "coin", "right"}, default="wrong"
        What an even split counts as. The default asks for a strict majority.

    Returns
    -------
    float or ndarray

    Examples
    --------
    >>> round(majority_probability(0.51, 1000), 4)
    0.7261
    """
    if ties not in _CREDIT_FOR_A_TIE:
        raise ValueError(f"ties must be 'wrong', 'coin' or 'right', not {ties!r}.")
    p = _within(p, "p", 0, 1)
    correlation = _within(correlation, "correlation", 0, 1)
    n_voters = _count(n_voters, "n_voters", 1)
    if ((n_voters > _MAX_CORRELATED_VOTERS) & (correlation > 0)).any():
        raise ValueError(f"With a correlation, n_voters is at most {_MAX_CORRELATED_VOTERS:,}.")
    majority = np.vectorize(_majority, otypes=[float])
    return _plain(majority(p, n_voters, correlation, _CREDIT_FOR_A_TIE[ties]))


def _majority(p: float, n_voters: float, correlation: float, credit: float) -> float:
    if correlation == 1 or p in (0, 1):
        return p
    n = int(n_voters)
    half = int(n_voters) // 2
    if correlation == 0:
        more = stats.binom.sf(half, n, p)
        exactly = stats.binom.pmf(half, n, p)
    else:
        chances = _beta_binomial(n, p, correlation)
        more = chances[half + 1 :].sum()
        exactly = chances[half]
    return min(more + credit * exactly * (n % 2 == 0), 1.0)


def _beta_binomial(n: int, p: float, correlation: float) -> np.ndarray:
    """Return the chance of each number of successes, from the ratios of neighbouring ones.

    The usual formula subtracts log-beta functions, which loses every digit at a tiny correlation.
    """
    k = np.arange(n)
    pull = correlation / (1 - correlation)
    steps = np.log((n - k) / (k + 1)) + np.log(p + k * pull) - np.log(1 - p + (n - k - 1) * pull)
    logs = np.append(0.0, np.cumsum(steps))
    chances = np.exp(logs - logs.max())
    return chances / chances.sum()


def in_bag_fraction(n_rows: ArrayLike, n_draws: ArrayLike | None = None) -> Any:
    """Return the expected share of rows that draws with replacement reach at least once.

    For k draws from m rows it is ``1 - (1 - 1/m)**k``, which for k = m tends to 0.632.

    Parameters
    ----------
    n_rows : int or array-like
        The number of rows.
    n_draws : int or array-like, optional
        The number of draws. By default, ``n_rows``.

    Returns
    -------
    float or ndarray

    Examples
    --------
    >>> round(in_bag_fraction(5, 5), 5)
    0.67232
    """
    n_rows = _count(n_rows, "n_rows", 1)
    n_draws = n_rows if n_draws is None else _count(n_draws, "n_draws", 0)
    return _plain(0.0 - special.expm1(special.xlog1py(n_draws, -1 / n_rows)))


def ensemble_variance(variance: ArrayLike, correlation: ArrayLike, n_members: ArrayLike) -> Any:
    """Return the variance of the average of equally variable, equally correlated estimates.

    It is ``variance * (correlation + (1 - correlation) / n_members)``. More members remove only
    the second term.

    Parameters
    ----------
    variance : float or array-like
        The variance of one member.
    correlation : float or array-like
        The correlation between any two members, from ``-1 / (n_members - 1)`` to 1.
    n_members : int or array-like
        The number of members.

    Returns
    -------
    float or ndarray

    Examples
    --------
    >>> ensemble_variance(4.0, 0.5, 4)
    2.5
    """
    variance = _within(variance, "variance", 0, np.inf)
    correlation = _within(correlation, "correlation", -1, 1)
    n_members = _count(n_members, "n_members", 1)
    if (correlation < -1 / np.maximum(n_members - 1, 1)).any():
        raise ValueError(
            "So many members cannot all disagree so much: correlation must be at least "
            "-1 / (n_members - 1)."
        )
    return _plain(variance * np.maximum(correlation + (1 - correlation) / n_members, 0))


def _within(value: ArrayLike, name: str, low: float, high: float) -> np.ndarray:
    array = np.asarray(value, np.float64)
    if not (np.isfinite(array) & (array >= low) & (array <= high)).all():
        bounds = f"at least {low}" if high == np.inf else f"from {low} to {high}"
        raise ValueError(f"{name} must be finite and {bounds}, not {value!r}.")
    return array


def _count(value: ArrayLike, name: str, low: int) -> np.ndarray:
    array = _within(value, name, low, np.inf)
    if (array % 1).any():
        raise ValueError(f"{name} must be a whole number, not {value!r}.")
    return array


def _plain(array: np.ndarray) -> Any:
    return array if np.ndim(array) else float(array)
