"""The statistics that the kernel counts, and whose jackknife has a closed form."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from covey._parallel import kernel_pool
from covey.data.parameters import CALLABLE, one_of, real
from covey.inference.statistic import (
    Combination,
    OfSums,
    Resamples,
    Statistic,
    centred,
    squared_deviations,
    unit_of,
)


@dataclass(frozen=True)
class Named:
    """A statistic of ``n_columns`` columns of finite floats."""

    name: str
    build: Callable[..., Statistic]
    n_columns: int = 1

    def of(self, columns: Sequence[np.ndarray]) -> Statistic:
        """Bind it to data. A statistic of one column is taken of each of several."""
        if len(columns) == self.n_columns:
            return self.build(*columns)
        if self.n_columns == 1:
            return each_column(self.build, columns)
        raise ValueError(
            f"The {self.name} needs two columns, not {len(columns)}: pass a table of two, or a "
            "tuple of two arrays with paired=True."
        )


def each_column(build: Callable[..., Statistic], columns: Sequence[np.ndarray]) -> Statistic:
    """Return the vector of one statistic of each column."""
    return Combination([build(column) for column in columns], np.asarray)


def _mean(values: np.ndarray) -> Statistic:
    x, centre, unit = centred(values)
    estimate = np.mean(values / unit) * unit
    return OfSums([x], lambda sums: (centre * sums[0] + sums[1]) / sums[0] * unit, estimate)


def _sum(values: np.ndarray) -> Statistic:
    x, centre, unit = centred(values)
    return OfSums([x], lambda sums: (centre * sums[0] + sums[1]) * unit, np.sum(values))


def _variance(values: np.ndarray, ddof: int = 1) -> Statistic:
    x, _, unit = centred(values)
    return OfSums([x, x * x], lambda s: squared_deviations(*s) / (s[0] - ddof) * unit * unit)


def _std(values: np.ndarray, ddof: int = 1) -> Statistic:
    x, _, unit = centred(values)
    return OfSums([x, x * x], lambda s: np.sqrt(squared_deviations(*s) / (s[0] - ddof)) * unit)


def _correlation(first: np.ndarray, second: np.ndarray) -> Statistic:
    def finish(sums: np.ndarray) -> np.ndarray:
        n, x, y, xx, yy, xy = sums
        spreads = np.sqrt(squared_deviations(n, x, xx) * squared_deviations(n, y, yy))
        return np.where(spreads > 0, (xy - x * y / n) / spreads, np.nan).clip(-1, 1)

    x = centred(first)[0]
    y = centred(second)[0]
    return OfSums([x, y, x * x, y * y, x * y], finish)


def _ratio(numerator: np.ndarray, denominator: np.ndarray) -> Statistic:
    unit = max(unit_of(numerator), unit_of(denominator))
    return OfSums([numerator / unit, denominator / unit], lambda sums: sums[1] / sums[2])


def error_of_mean(values: np.ndarray, groups: np.ndarray | None = None) -> Statistic:
    """Return the standard error of a mean: s / sqrt(n), or its cluster-robust form for groups."""
    x, _, unit = centred(values)
    if groups is None:
        return OfSums(
            [x, x * x], lambda s: np.sqrt(squared_deviations(*s) / (s[0] * (s[0] - 1))) * unit
        )

    def finish(sums: np.ndarray) -> np.ndarray:
        # The sum over groups of (total - mean * size)**2, multiplied out.
        n, total, n_groups, totals_squared, totals_by_sizes, sizes_squared = sums
        mean = total / n
        squares = totals_squared - 2 * mean * totals_by_sizes + mean * mean * sizes_squared
        squares = np.where(squares > 1e-13 * totals_squared, squares, 0.0)
        return np.sqrt(squares * n_groups / (n_groups - 1)) / n * unit

    sizes = np.bincount(groups)[groups]
    totals = np.bincount(groups, x)[groups]
    return OfSums([x, 1 / sizes, totals * totals / sizes, totals, sizes], finish)


class _OfOrder(Statistic):
    """A quantile, interpolated linearly as by `numpy.quantile`."""

    def __init__(self, values: np.ndarray, level: float) -> None:
        self._values = values.copy()
        self._level = level
        self._order = np.argsort(values).astype(np.uint32)
        self.estimate = np.median(values) if level == 0.5 else np.quantile(values, level)

    def replicates(self, draws: Resamples) -> np.ndarray:
        """Return its value on each resample."""
        sampler = draws.schemes[0].sampler()
        out = np.empty(draws.n_resamples)
        with kernel_pool(draws.n_threads) as pool:
            sampler.quantiles(draws.seeds[0], self._values, self._order, self._level, pool, out)
        return out

    def without_each(self, parts: np.ndarray, sample: int) -> np.ndarray:
        """Return its value without each part, by skipping that part's rows in the sorted data."""
        sizes = np.bincount(parts)
        parts = parts[self._order]
        # For each place in the sorted data, the rows of other parts that come before it.
        others_before = np.argsort(parts, kind="stable")
        parts = parts[others_before]
        others_before -= np.arange(len(parts)) - (np.cumsum(sizes) - sizes)[parts]

        def value_at(ranks: np.ndarray) -> np.ndarray:
            skipped = np.bincount(parts[others_before <= ranks[parts]], minlength=len(sizes))
            return self._values[self._order.take(ranks + skipped, mode="clip")]

        position = self._level * (len(parts) - sizes - 1)
        low = value_at(position.astype(np.intp))
        return low + (value_at(np.ceil(position).astype(np.intp)) - low) * (position % 1)


@dataclass(frozen=True)
class Quantile:
    """What `quantile` returns: a function of an array, which `bootstrap` recognises."""

    level: float

    def __call__(self, values: Any, axis: int | None = None) -> Any:
        """Return the quantile of the values."""
        return np.quantile(values, self.level, axis=axis)


def quantile(level: float) -> Quantile:
    """Return the statistic that is one quantile of the data, for `bootstrap`.

    Parameters
    ----------
    level : float
        The share of the data below the quantile, from 0 to 1. Between two values the quantile is
        interpolated linearly, as by `numpy.quantile`.

    Returns
    -------
    callable
        A statistic that is as fast as the named ones.

    Examples
    --------
    >>> quantile(0.9)(range(11))
    np.float64(9.0)
    """
    real(0, 1).check("level", level)
    return Quantile(float(level))


STATISTICS = {
    named.name: named
    for named in (
        Named("mean", _mean),
        Named("sum", _sum),
        Named("variance", _variance),
        Named("std", _std),
        Named("median", partial(_OfOrder, level=0.5)),
        Named("correlation", _correlation, 2),
        Named("ratio", _ratio, 2),
    )
}

_NUMPY_TWINS = (
    (np.mean, STATISTICS["mean"]),
    (np.sum, STATISTICS["sum"]),
    (np.median, STATISTICS["median"]),
    (np.var, Named("var", partial(_variance, ddof=0))),
    (np.std, Named("std", partial(_std, ddof=0))),
)


def find_named(statistic: Any, is_one_column: bool) -> Named | None:
    """Return the named statistic that a caller means, or None for any other function.

    NumPy's functions count only on one column of numbers; elsewhere they mean something else.
    """
    (one_of(*STATISTICS) | CALLABLE).check("statistic", statistic)
    if isinstance(statistic, str):
        return STATISTICS[statistic]
    if isinstance(statistic, Quantile):
        return Named(f"{statistic.level:g} quantile", partial(_OfOrder, level=statistic.level))
    twins = (named for function, named in _NUMPY_TWINS if function is statistic)
    return next(twins, None) if is_one_column else None
