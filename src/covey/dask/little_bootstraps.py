"""The bag of little bootstraps (Kleiner et al. 2014), for any statistic.

The n rows are dealt into random subsets. From b rows of a subset, a resample draws n, which are b
counts. How far the statistic then moves is pooled over the subsets. A statistic that cannot take
counts gets resamples of b rows, and its moves are scaled by sqrt(b / n), as a standard error is.
"""

import inspect
import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd

from covey.dask.subsets import as_matrix, open_subset, random_subsets, require_rows, without_skew
from covey.inference.callables import OfFunction
from covey.inference.distribution import Distribution
from covey.inference.intervals import spread
from covey.inference.statistic import Resamples, unit_of
from covey.resampling.schemes import permutation, plain
from covey.resampling.seeds import derive_seed

_SIZE_POWER = 0.7  # b is n to this power, as its authors advise, where that is not small
_ENOUGH_ROWS = 20_000
_FEWEST_ROWS = 4
_DRAWS_WORTH_A_BINOMIAL = 32
# A subset's halves may differ from it by this many standard errors of the estimate.
_DOUBTFUL_DRIFT = 1
_HOPELESS_DRIFT = 10

_DRIFTS = (
    "The {} changes with the number of rows, as a total or a maximum does, so its value on subsets "
    "may not be that on the whole table. Repartition into fewer partitions; for a total, take the "
    "parameter weights and multiply each row by it."
)


class _Subset(NamedTuple):
    n_rows: int
    estimate: np.ndarray
    of_halves: np.ndarray
    moves: np.ndarray


def resample(
    data: dd.Series | dd.DataFrame,
    function: Any,
    is_named: bool,
    name: str,
    n_resamples: int,
    seed: int,
) -> tuple[Distribution, tuple[str, ...]]:
    """Return the distribution of a function's value, and any reason to doubt it.

    A named one is a key of `WEIGHTED`.
    """
    parcels = random_subsets(data, seed)
    shares = map(len, np.array_split(range(n_resamples), len(parcels)))
    tasks = [
        dask.delayed(_of_subset)(parcel, function, is_named, share, derive_seed(seed, 1, number))
        for number, (parcel, share) in enumerate(zip(parcels, shares, strict=True))
    ]
    sizes, estimates, halves, moves = zip(*dask.compute(*tasks), strict=True)
    if len(shapes := {np.shape(one) for one in (*estimates, *halves)}) > 1:
        raise ValueError(f"The {name} must always have one shape, but had {sorted(shapes)}.")
    estimate = np.average(estimates, 0, sizes)
    if not np.isfinite(estimate).all():
        raise ValueError(
            f"The {name} is {estimate} on the data, so it has no interval. Look for missing "
            "values, a constant column or a division by zero."
        )
    pooled = np.concatenate(moves)
    distribution = without_skew(estimate, estimate + pooled, sum(sizes))
    drift = np.ravel(np.abs(estimate - np.average(halves, 0, sizes))) * (len(parcels) > 1)
    errors = np.array([spread(np.nan_to_num(one)) for one in pooled.reshape(n_resamples, -1).T])
    errors += 16 * np.spacing(np.abs(np.ravel(estimate)))
    if (drift > _HOPELESS_DRIFT * errors).any():
        raise ValueError(_DRIFTS.format(name))
    return distribution, (_DRIFTS.format(name),) * bool((drift > _DOUBTFUL_DRIFT * errors).any())


def _of_subset(
    parcel: pd.DataFrame, function: Any, is_named: bool, n_resamples: int, seed: int
) -> _Subset:
    rows, n = open_subset(parcel)
    require_rows(n)
    if len(rows) < _FEWEST_ROWS:
        raise ValueError(f"{n:,} rows are too few for so many partitions. Repartition into fewer.")
    if is_named:
        function = WEIGHTED[function]
        rows = as_matrix(rows).T
    elif rows.ndim == 1 and rows.hasnans:
        as_matrix(rows)  # which says what is wrong
    takes_counts = _takes_weights(function)

    def bound(chosen: np.ndarray) -> OfFunction:
        weights = {"weights": np.full(len(chosen), n / len(chosen))} if takes_counts else {}
        return OfFunction(partial(function, **weights), [[rows.take(chosen, axis=0)]])

    order = permutation(len(rows), seed)
    whole = bound(np.sort(order)).estimate
    halves = [bound(order[i::2]).estimate for i in (0, 1)]
    chosen = order[: max(round(n**_SIZE_POWER), _ENOUGH_ROWS)]
    little = bound(chosen)
    b = len(chosen)
    seed = derive_seed(seed, 0)
    if takes_counts or not n_resamples:
        few = rows.take(chosen, axis=0)
        values = [function(few, weights=_counts(b, n, seed, i)) for i in range(n_resamples)]
        moves = np.reshape(values, (n_resamples, *whole.shape)) - little.estimate
    else:
        moves = little.replicates(Resamples([plain(b)], [seed], n_resamples, 1)) - little.estimate
        moves *= math.sqrt(b / n)
    return _Subset(len(rows), whole, np.mean(halves, axis=0), moves)


def _counts(n_rows: int, n_draws: int, seed: int, index: int) -> np.ndarray:
    if n_draws < _DRAWS_WORTH_A_BINOMIAL * n_rows:
        return plain(n_rows, n_draws).counts(seed, index).astype(np.int64)
    return np.random.default_rng([seed, index]).multinomial(n_draws, np.full(n_rows, 1 / n_rows))


def _takes_weights(function: Callable[..., Any]) -> bool:
    try:
        return "weights" in inspect.signature(function).parameters
    except (TypeError, ValueError):  # Some built-in functions have no signature.
        return False


def _deviations(column: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, float]:
    """Return a column less its mean, in a unit that keeps squares in range, and that unit."""
    unit = unit_of(column)
    return column / unit - np.average(column / unit, weights=weights), unit


def _std(columns: np.ndarray, weights: np.ndarray, ddof: int = 1) -> np.ndarray:
    # Only so many rows are distinct, however often each one counts.
    factor = len(columns) / (len(columns) - 1) * (1 - (1 - ddof) / weights.sum())
    each = (_deviations(column, weights) for column in columns.T)
    return np.squeeze([np.sqrt(np.average(x * x, weights=weights) * factor) * u for x, u in each])


def _variance(columns: np.ndarray, weights: np.ndarray, ddof: int = 1) -> np.ndarray:
    return _std(columns, weights, ddof) ** 2


def _correlation(columns: np.ndarray, weights: np.ndarray) -> float:
    x, y = (_deviations(column, weights)[0] for column in columns.T)
    xy, xx, yy = (np.sum(weights * product) for product in (x * y, x * x, y * y))
    return float(np.clip(xy / np.sqrt(xx * yy), -1, 1)) if xx * yy else math.nan


WEIGHTED: dict[Any, Any] = {
    "std": _std,
    "variance": _variance,
    "correlation": _correlation,
    np.std: partial(_std, ddof=0),
    np.var: partial(_variance, ddof=0),
}
