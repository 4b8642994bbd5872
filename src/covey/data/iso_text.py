"""Instants and durations that are spelt as in ISO 8601, which is how JSON brings them."""

import datetime as dt
import re
from decimal import Decimal

import numpy as np

_ZONE = r"(?:Z|([-+])([01]\d|2[0-3])(?::?([0-5]\d))?)"
_ZONED = re.compile(rf"(.+[T ]\d\d:[\d:.]+){_ZONE}", re.ASCII)
# A year, a month or a day with its hyphens, and then a time with its colons; or a gap.
_EXTENDED = re.compile(
    rf"\d{{4}}|[-+]?\d+-\d\d(?:-\d\d(?:[T ]\d\d(?::[\d:.]+{_ZONE}?)?)?)?|NAT|", re.ASCII
)
# Python takes any character between the date and the time, even a digit.
_DATE_AND_TIME = re.compile(r"[-W\d]{7,10}(?:[T ].+)?", re.ASCII)
_AMOUNT = r"(\d+(?:\.\d+)?)"
_DURATION = re.compile(
    rf"(-?)P(?=.)(?:(-?\d+)D)?(?:T(?=.)(?:{_AMOUNT}H)?(?:{_AMOUNT}M)?(?:{_AMOUNT}S)?)?", re.ASCII
)
_SECONDS_IN = (86_400, 3600, 60, 1)
_FINER_THAN_MICROSECONDS = re.compile(r"(\.\d{6})\d+")


def parse_date(text: str, unit: str | None) -> np.datetime64:
    """Read a cell of a column of dates. NumPy alone would take "20240501" for a year."""
    text = text.strip().upper()
    if unit == "us":  # or one such value would narrow the range of the others
        text = _FINER_THAN_MICROSECONDS.sub(r"\1", text)
    if _EXTENDED.fullmatch(text):
        return parse_instant(text)
    if not _DATE_AND_TIME.fullmatch(text):
        raise ValueError(f"{text!r} is no date.")
    instant = dt.datetime.fromisoformat(text)
    offset = np.timedelta64(instant.utcoffset() or dt.timedelta())
    return np.datetime64(instant.replace(tzinfo=None)) - offset


def parse_instant(text: str) -> np.datetime64:
    """Return an instant in UTC, which is also the zone of one that names none."""
    if text.upper() in ("", "NAT"):  # NumPy deprecates a gap that has no unit
        return np.datetime64("NaT", "D")
    if not (zoned := _ZONED.fullmatch(text)):
        return np.datetime64(text)
    local, sign, hours, minutes = zoned.groups("0")
    offset = np.timedelta64(60 * int(hours) + int(minutes), "m")
    return np.datetime64(local) + offset if sign == "-" else np.datetime64(local) - offset


def parse_duration(text: str) -> np.timedelta64 | dt.time:
    """Read days, hours, minutes and seconds such as "P1DT2H30M", or a time of day."""
    if not (parts := _DURATION.fullmatch(text)):
        if ":" not in text:
            raise ValueError(f"{text!r} is no duration.")
        return dt.time.fromisoformat(text)
    sign, *amounts = parts.groups("0")
    seconds = sum(Decimal(amount) * size for amount, size in zip(amounts, _SECONDS_IN, strict=True))
    return np.timedelta64(int(seconds * (-(10**9) if sign else 10**9)), "ns")
