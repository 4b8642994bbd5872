"""Time zones: one name for each, whichever library gave it, and what its clocks show."""

import datetime as dt
import re
from collections.abc import Iterable
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

_SECONDS_A_DAY = 86_400
_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
# Python's dates span the years 1 to 9999. An instant beyond them takes the nearest one's offset.
_SECONDS_WITH_RULES = (-719_000 * _SECONDS_A_DAY, 2_932_000 * _SECONDS_A_DAY)
_FEW_INSTANTS = 16
_DATEUTIL_FILE = re.compile(r"tzfile\('(?:.*zoneinfo/)?(.+)'\)")


def find_zone(name: str) -> dt.tzinfo | None:
    """Return the zone of an IANA name or of an offset such as "+05:30"; None if there is none."""
    try:
        if name.startswith(("+", "-")):
            return dt.time.fromisoformat(f"00:00{name}").tzinfo
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        return None


def zone_name(zone: dt.tzinfo | str | None) -> str | None:
    """Return a zone's offset if that never changes, and else its IANA name.

    UTC is None, as is a zone that has no such name.
    """
    if isinstance(zone, str):
        zone = find_zone(zone)
    if zone is None:
        return None
    if (offset := zone.utcoffset(None)) is not None:
        return dt.timezone(offset).tzname(None).removeprefix("UTC") or None
    # The str of zoneinfo's and pytz's zones is their name, and dateutil's has its file's.
    from_file = _DATEUTIL_FILE.fullmatch(str(zone))
    name = from_file[1] if from_file else str(zone)
    return name if find_zone(name) else None


def shared_zone(dates: Iterable[Any]) -> str | None:
    """Return the name of the zone that all these Python dates have; None if they differ."""
    zones = (getattr(date, "tzinfo", None) for date in dates)
    distinct = {id(zone): zone for zone in zones}  # dateutil's cannot be hashed
    names = set(map(zone_name, distinct.values()))
    return names.pop() if len(names) == 1 else None


def utc_offsets(seconds: np.ndarray, name: str) -> np.ndarray:
    """Return by how many seconds a zone's clocks are ahead, at these seconds since 1970 UTC."""
    zone = find_zone(name)
    if len(seconds) <= _FEW_INSTANTS:
        return _ask(zone, seconds)
    # The zone is asked about each day, and about single instants only when its clocks change.
    days, day_of_row = np.unique(seconds // _SECONDS_A_DAY, return_inverse=True)
    at_start = _ask(zone, days * _SECONDS_A_DAY)
    at_end = _ask(zone, (days + 1) * _SECONDS_A_DAY)
    offsets = at_start[day_of_row]
    is_changing = (at_start != at_end)[day_of_row]
    offsets[is_changing] = _ask(zone, seconds[is_changing])
    return offsets


def _ask(zone: dt.tzinfo | None, seconds: np.ndarray) -> np.ndarray:
    first, last = _SECONDS_WITH_RULES
    counts = (min(max(count, first), last) for count in seconds.tolist())
    instants = (_EPOCH + dt.timedelta(seconds=count) for count in counts)
    offsets = (instant.astimezone(zone).utcoffset() or dt.timedelta() for instant in instants)
    return np.array([offset.total_seconds() for offset in offsets], np.int64)
