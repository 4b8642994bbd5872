"""The bootstrap of a Dask DataFrame, in one pass over its partitions."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import dask.dataframe as dd
import pandas as pd

from covey.dask import little_bootstraps, poisson, quantiles
from covey.dask.partitions import require_column, require_frame
from covey.data.parameters import one_of
from covey.inference.callables import name_of
from covey.inference.distribution import Request
from covey.inference.named import Quantile, find_named
from covey.inference.result import BootstrapResult, summarise, warn_of
from covey.inference.samples import N_RESAMPLES
from covey.resampling.seeds import RandomState, resolve_seed


def bootstrap(
    data: dd.Series | dd.DataFrame,
    statistic: str | Callable[..., Any] = "mean",
    *,
    n_resamples: int = 1999,
    method: str = "auto",
    confidence_level: float = 0.95,
    alternative: str = "two-sided",
    groups: str | None = None,
    random_state: RandomState = None,
) -> BootstrapResult:
    """Give a statistic of a Dask column or table its confidence interval, in one pass.

    Means, sums and ratios are resampled with Poisson counts, and quantiles by their ranks; their
    estimates are exact. Any other statistic gets the bag of little bootstraps, whose estimate is
    the statistic's mean over random subsets of the rows.

    Parameters
    ----------
    data : dask.dataframe.Series or DataFrame
        The observations, one a row, in any order.
    statistic : str or callable, default="mean"
        A name or a quantile, as for `covey.bootstrap`, or a function of a pandas Series or
        DataFrame. If the function has a parameter ``weights``, it gets how often each row counts.
        One without must not depend on the number of rows, as a total or a maximum does.
    n_resamples : int, default=1999
        The number of resamples.
    method : {"auto", "bca", "percentile", "basic", "normal"}, default="auto"
        The kind of interval. "auto" is BCa for means, sums and ratios, and else percentile.
    confidence_level : float, default=0.95
        The interval's nominal coverage.
    alternative : {"two-sided", "less", "greater"}, default="two-sided"
        "less" gives only an upper limit, and "greater" only a lower one.
    groups : str, optional
        For a mean, sum or ratio: the column of the clusters, which are drawn whole.
    random_state : int, Generator or RandomState, optional
        The seed. With the same partitions it gives the same result on any cluster.

    Returns
    -------
    BootstrapResult
    """
    request = Request.checked(method, confidence_level, alternative)
    one_of("auto", "bca", "percentile", "basic", "normal").check("method", method.lower())
    N_RESAMPLES.check("n_resamples", n_resamples)
    is_column = isinstance(data, dd.Series)
    require_frame(data.to_frame() if is_column else data, "covey.bootstrap")
    named = find_named(statistic, is_column and pd.api.types.is_numeric_dtype(data.dtype))
    name = named.name if named else name_of(statistic)  # type: ignore[arg-type]
    is_of_sums = named is not None and name in poisson.STATISTICS
    if groups is not None:
        require_column(data.to_frame() if is_column else data, "groups", groups)
        if not is_of_sums:
            raise ValueError(f"groups can be drawn for a mean, sum or ratio, but not the {name}.")
    n_columns = (1 if is_column else len(data.columns)) - (groups is not None)
    if named and (n_columns < 1 or named.n_columns not in (1, n_columns)):
        wanted = "two columns" if named.n_columns == 2 else "a column"
        raise ValueError(f"The {name} needs {wanted}, not {n_columns}. Select them from the frame.")
    if method.lower() == "auto" and not is_of_sums:
        request = replace(request, method="percentile")

    seed = resolve_seed(random_state)
    notes = tuple[str, ...]()
    if is_of_sums:
        distribution = poisson.resample(data, name, groups, n_resamples, seed)
    elif isinstance(statistic, Quantile) or (named and name == "median"):
        level = statistic.level if isinstance(statistic, Quantile) else 0.5
        distribution = quantiles.resample(data, level, n_resamples, seed)
    else:
        distribution, notes = little_bootstraps.resample(
            data, statistic, named is not None, name, n_resamples, seed
        )
    result = summarise(name, distribution, request)
    result = replace(result, notes=(*result.notes, *notes))
    warn_of(result.notes)
    return result
