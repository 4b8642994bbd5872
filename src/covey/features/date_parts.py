"""The parts of a date that come round again, which no cut of the time axis can find."""

from dataclasses import dataclass

import numpy as np

from covey.data.cells import MISSING
from covey.data.features import Features
from covey.data.schema import Schema
from covey.features.step import Step

_N_PARTS = 4
_TICKS_A_DAY = {"us": 86_400 * 10**6, "ns": 86_400 * 10**9}


@dataclass(frozen=True, eq=False)
class DateParts(Step):
    """`with_date_parts`, for tables of this ``schema``."""

    schema: Schema

    def apply(self, table: Features) -> Features:
        """Return the table with its dates' parts."""
        return with_date_parts(table)

    def sources(self, given: np.ndarray) -> np.ndarray:
        """Credit each part to its date."""
        return given[date_sources(self.schema)]


def with_date_parts(features: Features) -> Features:
    """Append to a table, for each date: the day of the year, month and week, and the hour.

    The result depends on the schema alone, so a model needs to store nothing about it.
    """
    schema = features.schema
    parts = [
        part
        for index, column in sorted(schema.typed.items())
        if column.unit is not None
        for part in _parts(features.column(index), _TICKS_A_DAY[column.unit])
    ]
    return features.with_columns(parts) if parts else features


def date_sources(schema: Schema) -> np.ndarray:
    """Return for each column of a table with its dates' parts the one that it is from."""
    dates = sorted(index for index, column in schema.typed.items() if column.unit is not None)
    return np.append(np.arange(schema.n_columns), np.repeat(dates, _N_PARTS)).astype(np.intp)


def _parts(instants: np.ndarray, ticks_a_day: int) -> np.ndarray:
    days, ticks = np.divmod(instants, ticks_a_day)
    dates = days.astype("datetime64[D]")
    parts = np.array(
        [
            (dates - dates.astype("datetime64[Y]")).astype(np.int64),
            (dates - dates.astype("datetime64[M]")).astype(np.int64),
            (days + 3) % 7,  # 1970 began on a Thursday
            ticks / ticks_a_day * 24,
        ],
        np.float32,
    )
    parts[:, instants == MISSING] = np.nan
    return parts
