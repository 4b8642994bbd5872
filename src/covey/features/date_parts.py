"""The parts of a date that come round again, which no cut of the time axis can find."""

from dataclasses import dataclass

import numpy as np

from covey.data.cells import MISSING
from covey.data.columns import Column, to_floats
from covey.data.features import Features
from covey.data.schema import Schema
from covey.data.zones import utc_offsets
from covey.features.step import Step

_N_PARTS = 4
_SECONDS_A_DAY = 86_400
_TICKS_A_SECOND = {"us": 10**6, "ns": 10**9}


@dataclass(frozen=True, eq=False)
class DateParts(Step):
    """`with_date_parts`, for tables of this ``schema``."""

    schema: Schema
    columns: tuple[int, ...] | None = None

    def apply(self, table: Features) -> Features:
        """Return the table with its dates' parts."""
        return with_date_parts(table, self.columns)

    def sources(self, given: np.ndarray) -> np.ndarray:
        """Credit each part to its date."""
        return given[date_sources(self.schema, self.columns)]


def date_columns(schema: Schema) -> tuple[int, ...]:
    """Return the positions of the dates, in order."""
    return tuple(sorted(at for at, column in schema.typed.items() if column.kind == "datetime"))


def with_date_parts(features: Features, columns: tuple[int, ...] | None = None) -> Features:
    """Append to a table, for each date: the day of the year, month and week, and the hour.

    ``columns`` are the dates' positions; by default all. The parts are those of the zone that the
    schema has for the column, whichever zone the rows came in.
    """
    schema = features.schema
    dates = date_columns(schema) if columns is None else columns
    parts = [part for at in dates for part in _parts(features.column(at), schema.column(at))]
    return features.with_columns(parts) if parts else features


def date_sources(schema: Schema, columns: tuple[int, ...] | None = None) -> np.ndarray:
    """Return for each column of a table with its dates' parts the one that it is from."""
    dates = date_columns(schema) if columns is None else columns
    return np.append(np.arange(schema.n_columns), np.repeat(dates, _N_PARTS)).astype(np.intp)


def day_columns(widened: Schema) -> list[int]:
    """Return the dates, and their days of the year and month, of a table that ends in its parts."""
    dates = date_columns(widened)
    starts = range(widened.n_columns - _N_PARTS * len(dates), widened.n_columns, _N_PARTS)
    return [*dates, *starts, *(start + 1 for start in starts)]


def unrepeated_days(features: Features) -> tuple[int, ...]:
    """Return where `with_date_parts` puts the days of year and month of dates within two years.

    A season that came only once cannot be told from a trend.
    """
    schema = features.schema
    positions: list[int] = []
    for number, at in enumerate(date_columns(schema)):
        instants = to_floats(features.column(at))
        span = np.fmax.reduce(instants) - np.fmin.reduce(instants)
        if span < 2 * 365 * _SECONDS_A_DAY * _TICKS_A_SECOND[str(schema.column(at).unit)]:
            start = schema.n_columns + _N_PARTS * number
            positions += [start, start + 1]
    return tuple(positions)


def _parts(instants: np.ndarray, column: Column) -> np.ndarray:
    assert column.unit is not None
    ticks_a_second = _TICKS_A_SECOND[column.unit]
    ticks_a_day = _SECONDS_A_DAY * ticks_a_second
    days, ticks = np.divmod(instants, ticks_a_day)
    if column.zone is not None:
        # The time of day is moved, and not the instant, which could overflow.
        ticks += utc_offsets(instants // ticks_a_second, column.zone) * ticks_a_second
        carried, ticks = np.divmod(ticks, ticks_a_day)
        days += carried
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
