"""One column of any container, read into a form that no longer depends on the container."""

import datetime as dt
import numbers
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, Literal, NamedTuple

import narwhals as nw
import numpy as np
from narwhals.dependencies import get_pandas, is_pandas_series, is_pyarrow_chunked_array

from covey.data.zones import shared_zone, zone_name

Kind = Literal["number", "boolean", "duration", "integer", "datetime", "category", "text"]
Level = str | bool | int | float

MISSING = np.iinfo(np.int64).min
"""What stands for a missing value in a column of int64. It is also NumPy's NaT."""

LARGEST = np.iinfo(np.int64).max
EXACT_IN_FLOAT64 = 2**53
_HALVES_EXACT_IN_FLOAT32 = 2**22  # a threshold lies midway between two values


class Cells(NamedTuple):
    """The values of one column.

    ``values`` holds floats for a number, boolean or duration (in seconds), int64 for an integer
    that no float can hold, datetime64 of any unit for a datetime, and for a category, positions
    in ``levels`` with -1 for missing. Levels may repeat, and may be unused. ``zone`` is the
    name of the time zone that datetimes came in; their values are in UTC.
    """

    kind: Kind
    values: np.ndarray
    levels: Sequence[Any] = ()
    zone: str | None = None

    def missing(self) -> np.ndarray:
        """Return a mask of the missing cells."""
        if self.kind == "category":
            return self.values < 0
        return self.values == MISSING if self.kind == "integer" else np.isnan(self.values)


def read_cells(column: Any) -> Cells:
    """Read a 1-D NumPy array, or a pandas, polars or Arrow column. Floats are not copied."""
    if isinstance(column, np.ma.MaskedArray):
        return _read_masked(column)
    if isinstance(column, np.ndarray):
        return _read_array(column)
    if is_pandas_series(column):
        return _read_pandas(column)
    return _read_series(nw.from_native(column, series_only=True))


def without_categories(cells: Cells) -> Cells:
    """Turn categories whose levels are all numbers, all dates or all durations into those."""
    if cells.kind != "category":
        return cells
    typed = _type_objects(cells.levels)
    if typed is None:
        return cells
    blank = np.array([_blank(typed.values)], typed.values.dtype)
    return typed._replace(values=np.concatenate([typed.values, blank])[cells.values])


def as_categories(cells: Cells) -> Cells:
    """Treat each distinct value as a category, with levels that are plain JSON values."""
    if cells.kind != "category":
        present = ~cells.missing()
        distinct, positions = np.unique(cells.values[present], return_inverse=True)
        codes = np.full(len(present), -1)
        codes[present] = positions
        levels = list(distinct.astype(bool) if cells.kind == "boolean" else distinct)
        cells = Cells("category", codes, levels)
    return cells._replace(levels=[_plain_level(level) for level in cells.levels])


def factorize(objects: np.ndarray) -> Cells:
    """Give each distinct Python object a code, in order of first appearance."""
    items = objects.tolist()
    try:
        position = dict.fromkeys(items, -1)
    except TypeError as error:
        raise TypeError(
            f"each argument must be a string, a number, a date or missing ({error})"
        ) from None
    levels = [item for item in position if not _is_missing(item)]
    position.update(zip(levels, range(len(levels)), strict=True))
    return Cells("category", np.fromiter(map(position.get, items), np.int64, len(items)), levels)


def _read_array(array: np.ndarray) -> Cells:
    match array.dtype.kind:
        case "f":
            return Cells("number", as_floats(array))
        case "b":
            return Cells("boolean", as_floats(array))
        case "i" | "u":
            if fits_float(array) or array.max() > LARGEST:
                return Cells("number", as_floats(array))
            # The least int64 is taken, so it moves up by one.
            return Cells("integer", np.maximum(array.astype(np.int64), MISSING + 1))
        case "M":
            return Cells("datetime", array)
        case "m":
            return Cells("duration", _seconds(array))
        case "c":
            raise ValueError("Complex data not supported; split it into two real columns")
    return without_categories(factorize(array))


def fits_float(integers: np.ndarray) -> bool:
    """Tell whether float64 holds every one of these integers exactly."""
    return integers.itemsize < 8 or _all_within(integers, EXACT_IN_FLOAT64)


def as_floats(array: np.ndarray) -> np.ndarray:
    """Return aligned float32 for narrow floats and small integers, else float64."""
    if array.dtype.kind == "f":
        is_narrow = array.itemsize <= 4
    else:
        is_narrow = array.itemsize <= 2 or _all_within(array, _HALVES_EXACT_IN_FLOAT32)
    floats = array.astype(np.float32 if is_narrow else np.float64, copy=False)
    return floats if floats.flags.aligned else floats.copy()


def _all_within(integers: np.ndarray, limit: int) -> bool:
    return bool(integers.min(initial=0) >= -limit and integers.max(initial=0) <= limit)


def _seconds(durations: np.ndarray) -> np.ndarray:
    # Whole seconds and the rest are converted apart, so that every unit rounds alike.
    whole = durations.astype("m8[s]")
    second = np.timedelta64(1, "s")
    return whole / second + (durations - whole) / second


def _blank(values: np.ndarray) -> Any:
    return {"f": np.nan, "M": "NaT"}.get(values.dtype.kind, MISSING)


def _with_gaps(present: Cells, missing: np.ndarray) -> Cells:
    """Spread the cells that are present over a column that also has missing ones."""
    blank = -1 if present.kind == "category" else _blank(present.values)
    values = np.full(len(missing), blank, present.values.dtype)
    values[~missing] = present.values
    return present._replace(values=values)


def _read_masked(column: np.ma.MaskedArray) -> Cells:
    return _with_gaps(_read_array(column.compressed()), np.ma.getmaskarray(column))


def _read_pandas(series: Any) -> Cells:
    pandas = get_pandas()
    dtype = series.dtype
    if isinstance(dtype, np.dtype):
        return _read_array(series.to_numpy())
    if isinstance(dtype, pandas.CategoricalDtype):
        return Cells("category", series.array.codes.astype(np.int64), dtype.categories.tolist())
    if isinstance(dtype, pandas.ArrowDtype):
        return read_cells(series.array.__arrow_array__())
    if isinstance(dtype, pandas.SparseDtype):
        return _read_array(np.asarray(series))
    if isinstance(dtype, pandas.DatetimeTZDtype):
        return Cells("datetime", series.dt.tz_convert(None).to_numpy(), zone=zone_name(dtype.tz))
    if isinstance(dtype, pandas.PeriodDtype):
        return _read_array(series.dt.to_timestamp().to_numpy())
    if dtype.kind == "f":
        return _read_array(series.to_numpy(dtype.numpy_dtype, na_value=np.nan))
    if dtype.kind in "biu":
        present = _read_array(series.dropna().to_numpy(dtype.numpy_dtype))
        return _with_gaps(present, series.isna().to_numpy())
    codes, levels = series.factorize()
    return Cells("category", codes, levels.tolist())


def _read_series(series: nw.Series) -> Cells:
    series = series.alias("")  # polars would take a name such as ^price$ for a pattern.
    dtype = series.dtype
    if dtype in (nw.Categorical, nw.Enum):
        native = series.to_native()
        if is_pyarrow_chunked_array(native):
            return as_categories(read_cells(native.cast(native.type.value_type)))
        return _read_text(series.cast(nw.String))
    if dtype == nw.String:
        return _read_text(series)
    if isinstance(dtype, nw.Datetime):
        return _read_array(series.to_numpy())._replace(zone=zone_name(dtype.time_zone))
    if dtype.is_float() or dtype in (nw.Date, nw.Duration):
        return _read_array(series.to_numpy())
    if dtype == nw.Boolean or (dtype.is_integer() and dtype not in (nw.Int128, nw.UInt128)):
        if not series.null_count():
            return _read_array(series.to_numpy())
        return _with_gaps(_read_array(series.drop_nulls().to_numpy()), series.is_null().to_numpy())
    return _read_array(np.fromiter(series.to_list(), object, len(series)))


def _read_text(series: nw.Series) -> Cells:
    if is_pyarrow_chunked_array(native := series.to_native()):
        # Arrow cannot filter string views.
        series = nw.from_native(native.cast("large_string"), series_only=True)
    levels = series.drop_nulls().unique().to_list()
    if not levels:
        return Cells("category", np.full(len(series), -1))
    codes = series.replace_strict(levels, list(range(len(levels))), return_dtype=nw.Int64)
    return Cells("category", codes.fill_null(-1).to_numpy(), levels)


def _is_missing(item: Any) -> bool:
    # NaN and NaT differ from themselves; pandas' NA refuses to say.
    return item is None or type(item).__name__ == "NAType" or bool(item != item)


def _type_objects(objects: Sequence[Any]) -> Cells | None:
    """Read Python objects that are all of one ordered kind; return None for any others."""
    types = set(map(type, objects))

    def all_are(*bases: type) -> bool:
        return all(issubclass(one, bases) for one in types)

    if types and all_are(bool, np.bool_):
        return _read_array(np.array(objects, bool))
    if types and all_are(dt.timedelta, np.timedelta64, dt.time):
        return Cells("duration", np.array([_seconds(_duration(item)) for item in objects]))
    if all_are(numbers.Real, Decimal, np.bool_):
        floats = np.array(objects, np.float64)
        size = np.abs(floats).max(initial=0)
        if EXACT_IN_FLOAT64 <= size <= LARGEST and all(item % 1 == 0 for item in objects):
            return _read_array(np.array([min(int(item), LARGEST) for item in objects]))
        return Cells("number", floats)
    if all_are(dt.date, np.datetime64):
        instants = np.array([_instant(item) for item in objects])
        return Cells("datetime", instants, zone=shared_zone(objects))
    return None


def _instant(item: Any) -> np.datetime64:
    if hasattr(item, "to_datetime64"):  # pandas' Timestamp, which has nanoseconds
        return item.to_datetime64()
    if getattr(item, "tzinfo", None) is not None:
        item = item.astimezone(dt.UTC).replace(tzinfo=None)
    return np.datetime64(item)


def _duration(item: Any) -> Any:
    if isinstance(item, dt.time):
        item = dt.datetime.combine(dt.date.min, item, tzinfo=None) - dt.datetime.min
    return item.to_timedelta64() if hasattr(item, "to_timedelta64") else np.timedelta64(item)


def _plain_level(level: Any) -> Level:
    if isinstance(level, str):
        return level if type(level) is str else str.__str__(level)
    if isinstance(level, bool | np.bool_):
        return bool(level)
    if isinstance(level, dt.date | np.datetime64):
        return str(np.datetime_as_string(_instant(level), unit="auto"))
    if isinstance(level, dt.timedelta | np.timedelta64 | dt.time):
        level = _seconds(_duration(level))
    if isinstance(level, numbers.Real | Decimal) and np.isfinite(float(level)):
        whole = int(level)  # type: ignore[arg-type]
        return whole if whole == level else float(level)
    return level.decode(errors="backslashreplace") if isinstance(level, bytes) else str(level)
