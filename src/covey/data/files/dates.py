"""Dates and times as people write them."""

import re

import polars as pl

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    name[:length]: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for length in (3, 4, len(name))
}
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_DAY = r"(?<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?<year>\d{4}|\d\d)"
_TIME = (
    r"(?:(?:t|,? +)(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d)(?:[.,](?<fraction>\d+))?)?"
    r" ?(?<half>[ap]m)? ?(?:z|utc|gmt)?(?:(?<sign>[-+])(?<hours>\d\d):?(?<minutes>\d\d)?)?)?"
)
_UNAMBIGUOUS = (
    r"(?<year>\d{4})[-/.](?<month>\d\d?|[a-z]+)[-/.](?<day>\d\d?)",
    rf"{_DAY}\.?[-/ ]?(?<month>[a-z]+)\.?,?[-/ ]?{_YEAR}",
    rf"(?<month>[a-z]+)\.?[-/ ]{_DAY},?[-/ ]{_YEAR}",
)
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


def parse_dates(cells: pl.Series, order: str) -> pl.Series:
    """Return the cells as Date, or as Datetime if one has a time; null where one is no date.

    A time with an offset becomes the same instant in UTC.
    """
    spellings = cells.drop_nulls().unique()
    unread = spellings
    read = [spellings.clear()]
    instants = [pl.Series(dtype=pl.Datetime("us"))]
    text = spellings.str.normalize("NFKC").str.to_lowercase()
    for form in (*_UNAMBIGUOUS, *_NUMERIC[order]):
        pattern = f"^{_WEEKDAY}{form}{_TIME}$"
        if (matches := text.str.contains(pattern)).any():
            read.append(unread.filter(matches))
            instants.append(_instants(text.filter(matches).str.extract_groups(pattern)))
            unread = unread.filter(~matches)
            text = text.filter(~matches)
    dates = cells.replace_strict(
        pl.concat(read), pl.concat(instants), default=None, return_dtype=pl.Datetime("us")
    )
    return dates.cast(pl.Date) if (dates.dt.truncate("1d") == dates).all() else dates


def may_start_with_year(cells: pl.Series, dates: pl.Series) -> bool:
    """Say whether dates such as 24-01-15 lie closer together if their year comes first."""
    if not cells.str.contains(r"^\d\d[-/.]\d\d[-/.]\d\d(?:\D|$)").all():
        return False
    others = parse_dates(cells, "ymd")
    return others.null_count() == cells.null_count() and _span(others) < _span(dates)


def presumed_order(cell: str, separator: str | None) -> str | None:
    """Return "dmy" for 03.04.2025: nobody who uses points puts the month first."""
    return "dmy" if re.match(r"\d+\.", cell) else None


def _span(dates: pl.Series) -> int:
    return int(dates.cast(pl.Date).cast(pl.Int64).drop_nulls().sort().diff().sum())


def _instants(parts: pl.Series) -> pl.Series:
    def number(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Int64, strict=False).fill_null(0)

    # As in POSIX, 69 to 99 are in the twentieth century.
    century = pl.when(number("year") < 69).then(2000).otherwise(1900)
    year = number("year") + pl.when(pl.col("year").str.len_chars() == 2).then(century).otherwise(0)
    month = pl.col("month").replace_strict(_MONTHS, default=number("month"))
    day = pl.format("{}-{}-{}", year, month, number("day")).str.to_date("%Y-%m-%d", strict=False)
    afternoon = (pl.col("half") == "pm").cast(pl.Int64) * 12
    hour = (number("hour") % 12 + afternoon).fill_null(number("hour"))
    offset = (number("hours") * 60 + number("minutes")) * pl.col("sign").replace_strict(
        {"-": -1}, default=1
    )
    fraction = pl.col("fraction").str.pad_end(6, "0").str.head(6).cast(pl.Int64, strict=False)
    time = pl.duration(
        hours=hour,
        minutes=number("minute") - offset,
        seconds=number("second"),
        microseconds=fraction.fill_null(0),
    )
    is_valid = (number("hour") <= 24) & (number("minute") < 60) & (number("second") <= 60)
    instant = pl.when(is_valid).then(day.cast(pl.Datetime("us")) + time)
    return parts.struct.unnest().select(instant).to_series()
