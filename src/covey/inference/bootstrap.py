"""The bootstrap: a confidence interval for any statistic."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from covey._kernel import Choice
from covey._parallel import resolve_jobs
from covey.data.parameters import CALLABLE, NONE, integer
from covey.inference.callables import OfFunction, Sample, name_of
from covey.inference.distribution import Distribution, Request
from covey.inference.named import Named, each_column, error_of_mean, find_named
from covey.inference.result import BootstrapResult, ClassicalMean, summarise, warn_of
from covey.inference.samples import (
    N_RESAMPLES,
    is_one_column,
    number_columns,
    read_samples,
    read_schemes,
)
from covey.inference.statistic import Resamples, Statistic
from covey.resampling.schemes import Scheme
from covey.resampling.seeds import RandomState, derive_seed, resolve_seed

_DEFAULT_RESAMPLES = 9999


def bootstrap(
    data: Any,
    statistic: str | Callable[..., Any] = "mean",
    *,
    n_resamples: int = _DEFAULT_RESAMPLES,
    method: str = "auto",
    confidence_level: float = 0.95,
    alternative: str = "two-sided",
    paired: bool | None = None,
    strata: Any = None,
    groups: Any = None,
    block_length: int | None = None,
    indices: Any = None,
    standard_error: Callable[..., Any] | None = None,
    batch: int | None = None,
    n_jobs: int | None = None,
    random_state: RandomState = None,
) -> BootstrapResult:
    """Estimate a statistic's uncertainty by computing it again on resamples of the data.

    Parameters
    ----------
    data : array, series, table, or tuple of those
        The observations, one a row. A table's rows stay together.
    statistic : str or callable, default="mean"
        "mean", "sum", "variance", "std" (both with n - 1), "median" or `quantile` of each column;
        "correlation" or "ratio" (of sums) of two columns; or a function that returns a number or
        an array. A function gets the data in the form given, with one argument for each item of a
        tuple. If it has a parameter ``axis``, it gets many resamples in one call.
    n_resamples : int, default=9999
        The number of resamples.
    method : {"auto", "bca", "percentile", "basic", "normal", "studentized"}, default="auto"
        The kind of interval, in any letter case. "auto" is BCa, or percentile for blocks.
    confidence_level : float, default=0.95
        The interval's nominal coverage.
    alternative : {"two-sided", "less", "greater"}, default="two-sided"
        "less" gives only an upper limit, and "greater" only a lower one.
    paired : bool, optional
        Whether the items of a tuple share their rows. Required if they have the same length.
    strata : array-like of shape (n_rows,), optional
        Labels. Each resample has as many rows (or groups) of each label as the data has.
    groups : array-like of shape (n_rows,), optional
        Labels of clusters, which are drawn whole.
    block_length : int, optional
        For a time series: draw runs of this many consecutive rows, wrapping round at the end.
    indices : array-like of shape (n_resamples, n_draws), optional
        The resamples themselves, as row numbers from 0. For independent samples, this, ``strata``
        and ``groups`` are tuples with an item for each.
    standard_error : callable, optional
        The statistic's standard error as a function of the same arguments, for studentized
        intervals. The mean does not need it.
    batch : int, optional
        The most resamples that a thread holds at once. By default, about a megabyte of them.
    n_jobs : int, optional
        The number of threads; by default every core. A function without ``axis`` runs on several
        only if this is given. Under joblib's Dask backend, a function runs on the workers. The
        result does not depend on it.
    random_state : int, Generator or RandomState, optional
        The seed. Named statistics and functions get the same resamples from it.

    Returns
    -------
    BootstrapResult

    Warns
    -----
    DataWarning
        If the interval is doubtful, or comes from another method than the one asked for.

    Examples
    --------
    >>> result = bootstrap([2.1, 3.4, 1.9, 5.6, 4.2, 3.3, 2.8, 7.1], "mean", random_state=0)
    >>> low, high = result.confidence_interval
    >>> low < result.estimate < high
    True
    """
    request = Request.checked(
        method, confidence_level, alternative, in_blocks=block_length is not None
    )
    (integer(1) | NONE).check("batch", batch)
    (CALLABLE | NONE).check("standard_error", standard_error)
    samples = read_samples(data, paired)
    schemes = read_schemes(samples, block_length, strata=strata, groups=groups, indices=indices)
    seeds = sample_seeds(resolve_seed(random_state), len(samples))
    draws = Resamples(schemes, seeds, _count_resamples(n_resamples, schemes), resolve_jobs(n_jobs))
    of_function = partial(OfFunction, batch=batch, thread_safe=n_jobs is not None)

    error = None
    classical = None
    if named := find_named(statistic, is_one_column(samples)):
        name = named.name
        columns = _columns_for(named, samples)
        bound = named.of(columns)
        if name == "mean":
            error = error_of_means(columns, None if groups is None else schemes[0].clusters)
            classical = _classical_mean(columns, schemes[0])
    else:
        assert callable(statistic)
        name = name_of(statistic)
        bound = of_function(statistic, samples)
    require_finite(bound, name)
    if standard_error is not None:
        same = bound.samples if isinstance(bound, OfFunction) else samples
        error = _error_from(of_function(standard_error, same, name="standard_error"), bound)
    request.require_errors(error is not None)
    result = summarise(name, Distribution.of(bound, draws, error), request, classical)
    warn_of(result.notes)
    return result


def sample_seeds(seed: int, n_samples: int) -> list[int]:
    """Return a seed for each independent sample. The first keeps the caller's."""
    return [seed, *(derive_seed(seed, index) for index in range(1, n_samples))]


def _count_resamples(n_resamples: int, schemes: list[Scheme]) -> int:
    N_RESAMPLES.check("n_resamples", n_resamples)
    counts = {int(np.sum(one.n_units)) for one in schemes if one.choice is Choice.IN_TURN}
    if not counts or n_resamples != _DEFAULT_RESAMPLES:
        counts.add(int(n_resamples))
    if len(counts) > 1:
        raise ValueError(
            f"indices and n_resamples give different numbers of resamples: {sorted(counts)}. "
            "Leave out n_resamples, and give each sample as many rows of indices."
        )
    return counts.pop()


def _columns_for(named: Named, samples: list[Sample]) -> list[np.ndarray]:
    if len(samples) > 1:
        raise ValueError(
            f"The {named.name} is a statistic of one sample. To compare independent samples, pass "
            "a function of them, such as lambda a, b, axis: a.mean(axis) - b.mean(axis)."
        )
    return number_columns(samples[0])


def error_of_means(columns: list[np.ndarray], groups: np.ndarray | None) -> Callable[[], Statistic]:
    """Return a function that makes the standard error of each column's mean."""
    # Copies, because the errors may be asked for after the caller has changed the data.
    kept = [column.copy() for column in columns]
    return lambda: each_column(partial(error_of_mean, groups=groups), kept)


def _classical_mean(columns: list[np.ndarray], scheme: Scheme) -> ClassicalMean | None:
    if len(columns) > 1 or scheme.clusters is not None or scheme.strata is not None:
        return None
    return ClassicalMean(float(error_of_mean(columns[0]).estimate), scheme.n_rows - 1)


def _error_from(error: Statistic, statistic: Statistic) -> Callable[[], Statistic]:
    if np.shape(error.estimate) != np.shape(statistic.estimate) or (error.estimate < 0).any():
        raise ValueError(
            "standard_error must return a number of at least 0 for each of the statistic's, "
            f"which has shape {np.shape(statistic.estimate)}, but it returned {error.estimate}."
        )
    return lambda: error


def require_finite(statistic: Statistic, name: str) -> None:
    """Raise unless the statistic has a value on the data."""
    if not np.isfinite(statistic.estimate).all():
        raise ValueError(
            f"The {name} is {statistic.estimate} on the data itself, so it has no interval. Look "
            "for missing values, a constant column or a division by zero."
        )
