"""Instants and durations that are spelt as in ISO 8601, which is how JSON brings them."""

import datetime as dt
import re
from decimal import Decimal

import numpy as np

_ZONED = re.compile(r"(.+[T ]\d\d:[\d:.]+)(?:Z|([-+])([01]\d|2[0-3])(?::?([0-5]\d))?)", re.ASCII)
_AMOUNT = r"(\d+(?:\.\d+)?)"
_DURATION = re.compile(
    rf"(-?)P(?=.)(?:(-?\d+)D)?(?:T(?=.)(?:{_AMOUNT}H)?(?:{_AMOUNT}M)?(?:{_AMOUNT}S)?)?", re.ASCII
)
_SECONDS_IN = (86_400, 3600, 60, 1)
_FINER_THAN_MICROSECONDS = re.compile(r"(\.\d{6})\d+")


def parse_instant(text: str, unit: str) -> np.datetime64:
    """Return an instant in UTC, which is also the zone of one that names none."""
    if unit == "us":  # or one such value would narrow the range of the others
        text = _FINER_THAN_MICROSECONDS.sub(r"\1", text)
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
