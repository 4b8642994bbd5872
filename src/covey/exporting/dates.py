"""The parts of a date, by arithmetic and a table of its zone's offsets.

No engine is asked for them: not all know time zones, and those that do may know other rules.
"""

import math
from functools import lru_cache

import numpy as np

from covey.data.columns import Column
from covey.data.zones import utc_offsets
from covey.exporting.values import Stairs, Value, choose, make

_DAY = 86_400
_TICKS_A_SECOND = {"us": 10**6, "ns": 10**9}
_DAYS_A_CYCLE = 146_097  # 400 years, after which dates fall on the same weekdays again
_YEAR_ZERO = -719_468  # its first of March, in days since 1970
# No clock was changed before 1830, and from 2100 each zone follows one rule.
_FIRST_CHANGE, _LAST_RULE = np.array(["1830", "2100"], "M8[s]").astype(np.int64).tolist()
_SHORTEST_OFFSET = 3 * _DAY


def date_parts(instants: Value, column: Column) -> list[Value]:
    """Return the day of the year, of the month and of the week, and the hour."""
    assert column.unit is not None
    ticks_a_second = _TICKS_A_SECOND[column.unit]
    ticks_a_day = _DAY * ticks_a_second
    known = instants.filled(0)
    # From here on, floats hold every number exactly.
    days = (known // ticks_a_day).as_float()
    ticks = (known % ticks_a_day).as_float()
    if column.zone is not None:
        ticks += _offset(days * _DAY + ticks // ticks_a_second, column.zone) * ticks_a_second
        days += ticks // ticks_a_day
        ticks = _remainder(ticks, ticks_a_day)
    hour = (ticks / ticks_a_day * 24).as_float32()
    parts = [*_days_of_year_and_month(days), _remainder(days + 3, 7), hour]
    return [part.where(instants.is_missing(), math.nan) for part in parts]


def _days_of_year_and_month(days: Value) -> tuple[Value, Value]:
    """Count in years that begin in March, and so end in their leap day (Hinnant, 2013)."""
    of_cycle = _remainder(days - _YEAR_ZERO, _DAYS_A_CYCLE)
    year = (of_cycle - of_cycle // 1460 + of_cycle // 36_524 - of_cycle // 146_096) // 365
    since_march = of_cycle - (year * 365 + _leap_days(year))
    month = (since_march * 5 + 2) // 153
    is_leap = _leap_days(year) - _leap_days(year - 1)
    of_year = (since_march + 59 + is_leap).where(month >= 10, since_march - 306)
    return of_year, since_march - (month * 153 + 2) // 5


def _leap_days(year: Value) -> Value:
    return year // 4 - year // 100 + year // 400


def _remainder(value: Value, divisor: int) -> Value:
    return value - value // divisor * divisor


def _offset(seconds: Value, zone: str) -> Value:
    cycle = _DAYS_A_CYCLE * _DAY
    later_cycles = (seconds - _LAST_RULE) // cycle * choose(seconds > _LAST_RULE, cycle, 0)
    return make("stairs", [seconds - later_cycles], data=_offsets(zone))


@lru_cache
def _offsets(zone: str) -> Stairs:
    """Find each second at which a zone's clocks change, to the end of its last rule's cycle."""
    moments = np.arange(_FIRST_CHANGE, _LAST_RULE + (_DAYS_A_CYCLE + 9) * _DAY, _SHORTEST_OFFSET)
    offsets = utc_offsets(moments, zone)
    changes = np.flatnonzero(np.diff(offsets))
    before, after = moments[changes], moments[changes + 1]
    while (after - before > 1).any():
        middle = (before + after) // 2
        has_changed = utc_offsets(middle, zone) != offsets[changes]
        before, after = np.where(has_changed, [before, middle], [middle, after])
    starts = np.append(moments[0], after)
    return Stairs(starts.astype(float), offsets[np.append(0, changes + 1)].astype(float))
