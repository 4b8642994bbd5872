"""Times of day and durations, in the hours, minutes and seconds of a spreadsheet."""

from datetime import datetime, timedelta

import polars as pl

_CLOCK = (
    r"^(?:(?<sign>-)|\+)?(?:(?<days>\d{1,6}) days?,? )?(?<hours>\d{1,8}):(?<minutes>[0-5]\d)"
    r"(?::(?<seconds>(?:[0-5]\d|60)(?:[.,]\d+)?))?\s?(?<half>[ap]m)?$"
)


def parse_clock(cells: pl.Series) -> pl.Series:
    """Return cells such as 8:05, 8:05:30 pm or 26:24:00 as durations; null for any others."""

    def number(name: str) -> pl.Expr:
        return pl.col(name).str.replace(",", ".").cast(pl.Float64).fill_null(0)

    hours = (number("hours") % 12 + (pl.col("half") == "pm") * 12).fill_null(number("hours"))
    seconds = ((number("days") * 24 + hours) * 60 + number("minutes")) * 60 + number("seconds")
    signed = pl.when(pl.col("sign").is_null()).then(seconds).otherwise(-seconds)
    # "-1 day, 23:00" has a sign for its days alone.
    is_read = pl.col("hours").is_not_null() & (pl.col("sign").is_null() | pl.col("days").is_null())
    duration = pl.when(is_read).then((signed * 1e6).round().cast(pl.Int64).cast(pl.Duration("us")))
    parts = cells.str.to_lowercase().str.extract_groups(_CLOCK).struct.unnest()
    return parts.select(duration.alias(cells.name)).to_series()


def clock_text(values: pl.Series) -> pl.Series:
    """Spell times of day or durations as `parse_clock` and spreadsheets read them."""
    if values.dtype == pl.Time:
        return values.dt.to_string("%H:%M:%S%.f")
    size = pl.first().abs()
    sign = pl.when(pl.first() < timedelta(0)).then(pl.lit("-")).otherwise(pl.lit(""))
    rest = (size + datetime(1970, 1, 1)).dt.to_string(":%M:%S%.f")
    text = pl.concat_str(sign, size.dt.total_hours().cast(pl.String).str.zfill(2), rest)
    return values.to_frame().select(text.alias(values.name)).to_series()
