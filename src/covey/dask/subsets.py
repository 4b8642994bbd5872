"""Random subsets of a Dask column or table, and what the ways to resample it share."""

from dataclasses import dataclass
from typing import Any

import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.dataframe.dispatch import concat

from covey.dask.dealing import deal, split, unpack
from covey.inference.distribution import Deferred, Distribution
from covey.inference.samples import number_columns
from covey.resampling.seeds import derive_seed, derive_seeds

# The influences of no skew, which the skew of a statistic of very many rows is close to.
_NO_SKEW = np.array([[-1.0], [1.0]])


def random_numbers(n_rows: int, seed: int, partition: int) -> np.ndarray:
    """Return 64 random bits for each row of a partition."""
    return derive_seeds(derive_seed(seed, 0, partition), np.arange(n_rows))


def as_matrix(rows: pd.Series | pd.DataFrame) -> np.ndarray:
    """Return finite floats, as (columns, rows)."""
    table = pd.DataFrame(rows)
    if not len(table):
        return np.empty((table.shape[1], 0))
    if (gaps := table.isna().any()).any():
        raise ValueError(
            f"Column {gaps.idxmax()!r} has missing values (NaN); call dropna() or fill them in."
        )
    return np.array(number_columns([table]))


def require_rows(n_rows: int, what: str = "observations") -> None:
    """Raise unless there is something to resample."""
    if n_rows < 2:
        raise ValueError(f"The bootstrap needs at least 2 {what}, but got {n_rows}.")


def random_subsets(data: dd.Series | dd.DataFrame, seed: int) -> list[Any]:
    """Deal all rows into as many subsets as there are partitions, as parcels for `open_subset`."""
    data = data.optimize()
    return deal(data, _Cutter(data.npartitions, seed), data.npartitions)


def open_subset(parcel: pd.DataFrame) -> tuple[Any, int]:
    """Return a subset's rows, and the number of rows in all subsets."""
    pieces, lengths = zip(*unpack(parcel), strict=True)
    filled = [piece for piece in pieces if len(piece)] or [pieces[0]]
    return concat(filled), sum(lengths)


@dataclass(frozen=True)
class _Cutter:
    n_subsets: int
    seed: int

    def __call__(self, partition: Any, number: int) -> list[Any]:
        subsets = random_numbers(len(partition), self.seed, number) % self.n_subsets
        # Every piece tells its partition's length, which spares a pass to count the rows.
        return [(piece, len(partition)) for piece in split(partition, subsets, self.n_subsets)]


def without_skew(estimate: np.ndarray, replicates: np.ndarray, n_rows: int) -> Distribution:
    """Return the distribution of a statistic that has no jackknife. BCa then mends bias alone."""
    influence = Deferred(lambda: np.tile(_NO_SKEW, np.size(estimate)))
    return Distribution(estimate, replicates, influence, None, n_rows)
