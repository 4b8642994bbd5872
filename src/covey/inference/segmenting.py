"""A column's rows in segments: by value, by band of a number, or by period of the calendar."""

from typing import Any, NamedTuple

import numpy as np
from narwhals.dependencies import is_into_series

from covey.data.cells import Cells, as_categories, read_cells
from covey.data.containers import take_rows
from covey.data.vectors import read_vector
from covey.data.zones import utc_offsets

MISSING = "(missing)"
OTHERS = "(others)"

_MOST_CATEGORIES = 100
_FIRST_MONDAY = np.datetime64("1970-01-05")


class Segmentation(NamedTuple):
    """The segments' labels in order, and each row's position among them. None is empty."""

    labels: list[Any]
    codes: np.ndarray

    def rows(self) -> list[np.ndarray]:
        """Return the numbers of each segment's rows."""
        ends = np.cumsum(np.bincount(self.codes))
        return np.split(np.argsort(self.codes, kind="stable"), ends[:-1])


def read_column(values: Any, name: str, n_rows: int, kept: np.ndarray | None) -> Cells:
    """Check one value a row, and read it. A series keeps its categories and its time zone."""
    array = read_vector(values, name, n_rows, kept)
    if not is_into_series(values):
        return read_cells(array)
    return read_cells(values if kept is None else take_rows(values, kept))


def segments_of(cells: Cells, most_values: int = 31, n_bands: int = 10) -> Segmentation:
    """Give each value a segment or, of over ``most_values`` numbers or dates, each stretch."""
    is_missing = cells.missing()
    if is_missing.all():
        return Segmentation([MISSING], np.zeros(len(is_missing), np.intp))
    present = cells._replace(values=cells.values[~is_missing])
    if cells.kind == "datetime":
        labels, own = _periods(on_the_clock(present), most_values, n_bands)
    elif cells.kind == "category" or len(np.unique(present.values)) <= most_values:
        labels, own = _values(as_categories(present))
    else:
        labels, own = _bands(present.values, n_bands)
    if cells.kind == "duration":
        labels = [f"{label} s" for label in labels]
    codes = np.full(len(is_missing), len(labels))
    codes[~is_missing] = own
    return Segmentation(labels + [MISSING] * bool(is_missing.any()), codes)


def on_the_clock(cells: Cells) -> np.ndarray:
    """Return dates, none of them missing, as the clocks of their own zone show them."""
    if cells.zone is None:
        return cells.values
    seconds = cells.values.astype("M8[s]").view(np.int64)
    return cells.values + utc_offsets(seconds, cells.zone).astype("m8[s]")


def mondays(dates: np.ndarray) -> np.ndarray:
    """Return the first day of each date's week."""
    days = dates.astype("M8[D]")
    return days - (days - _FIRST_MONDAY) % np.timedelta64(7, "D")


def _values(cells: Cells) -> Segmentation:
    """Keep the commonest values, in their own order, and pool the rest."""
    used = np.flatnonzero(np.bincount(cells.values)).tolist()
    levels = sorted({cells.levels[at] for at in used}, key=lambda one: (isinstance(one, str), one))
    place = {level: at for at, level in enumerate(levels)}
    codes = np.array([place.get(level, 0) for level in cells.levels])[cells.values]
    if len(levels) <= _MOST_CATEGORIES:
        return Segmentation(levels, codes)
    kept = np.sort(np.argsort(-np.bincount(codes), kind="stable")[: _MOST_CATEGORIES - 1])
    pooled = np.full(len(levels), len(kept))
    pooled[kept] = np.arange(len(kept))
    return Segmentation([*(levels[at] for at in kept), OTHERS], pooled[codes])


def _bands(values: np.ndarray, n_bands: int) -> Segmentation:
    """Cut at quantiles. Equal values share a band, and one that would fill a band has its own."""
    distinct, ranks, counts = np.unique(values, return_inverse=True, return_counts=True)
    is_large = counts * n_bands >= len(values)
    is_first = np.diff((np.cumsum(counts) - counts) * n_bands // len(values), prepend=-1) > 0
    is_first |= is_large
    firsts = np.flatnonzero(is_first)
    lasts = np.append(firsts[1:], len(distinct)) - 1
    labels = _spelt(distinct[firsts], distinct[lasts])
    return Segmentation(labels, (np.cumsum(is_first) - 1)[ranks])


def _spelt(lows: np.ndarray, highs: np.ndarray) -> list[str]:
    """Name bands by their ends, with the fewest digits that show each one's width."""
    for digits in range(3, 18):
        ends = [
            (_rounded(a, digits), _rounded(b, digits)) for a, b in zip(lows, highs, strict=True)
        ]
        is_wide = [low != high for low, high in ends]
        if len(set(ends)) == len(ends) and np.array_equal(is_wide, lows < highs):
            break
    return [" to ".join(dict.fromkeys(pair)) for pair in ends]


def _rounded(end: Any, digits: int) -> str:
    if not isinstance(end, np.floating):
        return str(end)
    return f"{end:z.{max(digits, _whole_digits(float(end)))}g}"


def _whole_digits(number: float) -> int:
    return len(f"{abs(number):.0f}") if abs(number) < 1e15 else 0


def _periods(dates: np.ndarray, most: int, n_bands: int) -> Segmentation:
    """Take the finest unit of the calendar that gives no more than so many segments."""
    distinct, ranks = np.unique(dates, return_inverse=True)
    months = distinct.astype("M8[M]")
    years = distinct.astype("M8[Y]")
    units: list[tuple[np.ndarray, Any]] = [
        (distinct, lambda date: np.datetime_as_string(date, unit="auto")),
        (distinct.astype("M8[h]"), "{}:00".format),
        (distinct.astype("M8[D]"), str),
        (mondays(distinct), "week of {}".format),
        (months, str),
        (months - (months.view(np.int64) % 3).astype("m8[M]"), _quarter),
        (years, str),
    ]
    for starts, spell in units:
        periods, codes = np.unique(starts, return_inverse=True)
        if len(periods) <= most:
            return Segmentation([str(spell(period)) for period in periods], codes[ranks])
    return _bands(years[ranks], n_bands)


def _quarter(month: np.datetime64) -> str:
    return f"{month.astype('M8[Y]')} Q{month.astype(np.int64) % 12 // 3 + 1}"
