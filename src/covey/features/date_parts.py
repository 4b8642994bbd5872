"""The parts of a date that come round again, which no cut of the time axis can find."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from covey._kernel import Layer
from covey.data.columns import Column, to_floats
from covey.data.features import Features
from covey.data.schema import Schema
from covey.data.zones import utc_offsets
from covey.features.step import Step
from covey.rows.row import Row
from covey.rows.values import Value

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

    def compile(self, row: Row) -> Row:
        """Record the parts."""
        dates = date_columns(row.schema) if self.columns is None else self.columns
        each = (_compile_parts(row.values[at], row.schema.column(at)) for at in dates)
        return row.with_columns([part for parts in each for part in parts])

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
    bits = instants.view(np.float64)[:, None]
    inputs = np.hstack([bits, _zone_offsets(column, bits)])
    return _calendar(column).apply(inputs).T.astype(np.float32, order="C")


def _compile_parts(instant: Value, column: Column) -> list[Value]:
    recorder = instant.recorder
    offset = recorder.value_of(0.0)
    if column.zone is not None:
        [offset] = recorder.call(partial(_zone_offsets, column), [instant], column)
    return recorder.layer(_calendar(column), [instant, offset])


def _calendar(column: Column) -> Layer:
    return Layer.calendar(_TICKS_A_SECOND[str(column.unit)])


def _zone_offsets(column: Column, bits: np.ndarray) -> np.ndarray:
    """Return the seconds by which a zone is ahead. Instants come as layers take them."""
    if column.zone is None:
        return np.zeros(bits.shape)
    seconds = bits.view(np.int64)[:, 0] // _TICKS_A_SECOND[str(column.unit)]
    return utc_offsets(seconds, column.zone).astype(np.float64)[:, None]
