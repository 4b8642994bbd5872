"""pandas' own scalars, which may label classes and columns, as lists of plainer values."""

from typing import Any

from narwhals.dependencies import get_pandas

from covey.data.zones import find_zone, zone_name


def take_apart(value: Any) -> list[Any] | None:
    """Return the name of a pandas scalar's type and then its parts; None for any other value."""
    if (pandas := get_pandas()) is None:
        return None
    if isinstance(value, pandas.Interval):
        return ["Interval", value.left, value.right, value.closed]
    if isinstance(value, pandas.Period):
        return ["Period", value.ordinal, value.freqstr]
    if isinstance(value, pandas.Timedelta):
        return ["Timedelta", value.to_timedelta64()]
    if isinstance(value, pandas.Timestamp):
        zone = None if value.tz is None else zone_name(value.tz) or "UTC"
        return ["Timestamp", value.to_datetime64(), zone]
    return None


def put_together(parts: list[Any]) -> Any:
    """Undo `take_apart`."""
    try:
        import pandas as pd
    except ImportError:
        raise ImportError("The model has labels that are pandas' own: pip install pandas") from None
    match parts:
        case ["Interval", left, right, closed]:
            return pd.Interval(left, right, closed)
        case ["Period", ordinal, frequency]:
            return pd.Period(ordinal=ordinal, freq=frequency)
        case ["Timedelta", duration]:
            return pd.Timedelta(duration)
        case ["Timestamp", instant, None]:
            return pd.Timestamp(instant)
        case ["Timestamp", instant, zone] if find_zone(zone):
            return pd.Timestamp(instant, tz="UTC").tz_convert(find_zone(zone))
    raise ValueError("a label is none of pandas' types")
