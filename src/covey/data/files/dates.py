"""Dates and times as people write them."""

from datetime import timedelta

import numpy as np
import polars as pl

from covey.data.files.clock import parse_clock
from covey.data.files.names import quote
from covey.data.files.text_column import TextColumn

_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:n]: at for at, name in enumerate(_NAMES.split(), 1) for n in (3, 4, len(name))}
_MONTHS |= {"q1": 1, "q2": 4, "q3": 7, "q4": 10}
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_DAY = r"(?<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?<year>\d{4}|\d\d)"
_RECENT_YEAR = r"(?<year>(?:1[6-9]|2[01])\d\d)"  # With no day, 1234-05 is a code.
_TIME = (
    r"(?:(?:t|,? +)(?<time>(?:[01]?\d|2[0-4]):[0-5]\d(?::(?:[0-5]\d|60)(?:[.,]\d+)?)? ?(?:[ap]m)?)"
    r" ?(?:z|utc|gmt)?(?:(?<hours>[-+]\d\d):?(?<minutes>[0-5]\d)?)?)?"
)
_UNAMBIGUOUS = (
    r"(?<year>\d{4})[-/.](?<month>\d\d?|[a-z]+)[-/.](?<day>\d\d?)",
    rf"{_DAY}\.?[-/ ]?(?<month>[a-z]+)\.?,?[-/ ]?{_YEAR}",
    rf"(?<month>[a-z]+)\.?[-/ ]{_DAY},?[-/ ]{_YEAR}",
    rf"{_RECENT_YEAR}[-/m](?<month>\d\d?)(?<day>)",
    rf"{_RECENT_YEAR}[-/ ]?(?<month>q[1-4]|[a-z]+)(?<day>)",
    rf"(?<month>\d\d?|q[1-4]|[a-z]+)\.?,?[-/. ]{_RECENT_YEAR}(?<day>)",
    r"(?<month>q[1-4]|[a-z]+)(?:-| ?['’])(?<year>\d\d)(?<day>)",  # "Jan 24" is more often a day.
)
SEASON = "|".join(rf"^\d\d{year:02}[-/]{(year + 1) % 100:02}$" for year in range(100))
# With points and a short year, all three parts have two digits: 1.2.10 is a version.
_YEAR_LAST = (
    r"(?<{0}>\d\d?)[-/](?<{1}>\d\d?)[-/](?<year>\d{{4}}|\d\d)",
    r"(?<{0}>\d\d?)\. ?(?<{1}>\d\d?)\. ?(?<year>\d{{4}})",
    r"(?<{0}>\d\d)\.(?<{1}>\d\d)\.(?<year>\d\d)",
)
_NUMERIC = {
    "dmy": [form.format("day", "month") for form in _YEAR_LAST],
    "mdy": [form.format("month", "day") for form in _YEAR_LAST],
    "ymd": [r"(?<year>\d\d)[-/.](?<month>\d\d?)[-/.](?<day>\d\d?)"],
}


def parse_dates(column: TextColumn, order: str) -> pl.Series:
    """Return the cells as Date, or as Datetime if one has a time; null where one is no date.

    A time with an offset becomes the same instant in UTC, and a month or a quarter its first day.
    """
    instants = column.each(_parse_instants, order)
    has_time = instants.each(lambda cells: cells.dt.truncate("1d") != cells).cells
    return instants.cells if has_time.any() else instants.cells.cast(pl.Date)


def may_start_with_year(column: TextColumn, dates: pl.Series) -> bool:
    """Say whether dates such as 24-01-15 lie closer together if their year comes first."""
    if not column.all(r"^\d\d[-/.]\d\d[-/.]\d\d(?:\D|$)"):
        return False
    others = parse_dates(column, "ymd")
    days = [one.cast(pl.Date).cast(pl.Int64).drop_nulls().to_numpy() for one in (others, dates)]
    return others.count() == dates.count() > 0 and np.ptp(days[0]) < np.ptp(days[1])


def doubt_about(column: TextColumn) -> str | None:
    """Say what was done to months such as Jan-24 that may be days, or of the last century."""
    if column.all(r"^\p{L}+-(?:0[1-9]|[12]\d|3[01])$") or column.any(r"^\w+\W+(?:[45]\d|6[0-8])$"):
        return f"{quote(column.cells.drop_nulls()[0])} was read as a month of 1969 to 2068"
    return None


def _parse_instants(cells: pl.Series, order: str) -> pl.Series:
    spellings = cells.unique()
    text = spellings.str.normalize("NFKC").str.to_lowercase()
    instants = spellings.clear(len(spellings)).cast(pl.Datetime("us"))
    for form in (*_UNAMBIGUOUS, *_NUMERIC[order]):
        if text.str.contains(pattern := f"^{_WEEKDAY}{form}{_TIME}$").any():
            instants = instants.fill_null(_instants(text.str.extract_groups(pattern)))
    return cells.replace_strict(spellings, instants, default=None, return_dtype=instants.dtype)


def _instants(groups: pl.Series) -> pl.Series:
    parts = groups.struct.unnest()
    # As in POSIX, 69 to 99 are in the twentieth century.
    year = pl.col("year").str.replace(r"^(69|[7-9]\d)$", "19${1}").str.replace(r"^\d\d$", "20${0}")
    month = pl.col("month").replace(_MONTHS)
    day = pl.format("{}-{}-{}", year, month, pl.col("day").replace("", "1"))
    midnight = parts.select(day.str.to_datetime("%Y-%m-%d", time_unit="us", strict=False))
    offset = parse_clock(parts["hours"] + ":" + parts["minutes"].fill_null("00"))
    time = parse_clock(parts["time"]).fill_null(timedelta()) - offset.fill_null(timedelta())
    return midnight.to_series() + time
