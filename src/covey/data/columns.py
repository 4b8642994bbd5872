"""What a model knows of one column, and how new cells are put in that column's terms."""

import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, get_args

import numpy as np

from covey.data.cells import (
    LARGEST,
    MISSING,
    Cells,
    Kind,
    Level,
    as_categories,
    without_categories,
)
from covey.data.iso_text import parse_date, parse_duration, parse_instant
from covey.data.zones import find_zone

FLOAT_KINDS = ("number", "boolean", "duration", "text")
_UNITS = ("us", "ns")
_FROM_A_FILE = "Convert the column, or read its file with covey.read_table(path, model=model)"
_ISO_EXAMPLES = {"datetime": "2024-12-31", "duration": "PT1H30M"}


@dataclass(frozen=True)
class Column:
    """The name and type of one column.

    Attributes
    ----------
    name : str
        The name in the training table; ``x0``, ``x1``, ... if that had none.
    kind : str
        "number", "boolean" (0 or 1) and "duration" (seconds) are encoded as floats, with NaN for
        missing. "integer" (whole numbers beyond 2**53), "datetime" and "category" are encoded as
        int64, with the least int64 for missing. "text" is encoded as its length, with a fraction
        that tells different texts apart; its words are read from the table itself.
    categories : tuple
        A category's levels, the most frequent first. A code is a position in it.
    unit : str or None
        What a datetime counts since 1970 UTC: "us", or "ns" if training instants were that fine.
    zone : str or None
        The time zone of the training dates, in which their parts are taken: an IANA name, or an
        offset such as "+05:30". None for UTC, and for dates that had no zone or several.
    """

    # A schema compares the names, and one that was derived without them equals its stored copy.
    name: str = field(compare=False)
    kind: Kind = "number"
    categories: tuple[Level, ...] = ()
    unit: str | None = None
    zone: str | None = None

    def __post_init__(self) -> None:
        # Columns are also built from model files.
        if not (
            self.kind in get_args(Kind)
            and self.unit in (_UNITS if self.kind == "datetime" else [None])
            and bool(self.categories) == (self.kind == "category")
            and all(isinstance(level, str | int | float) for level in self.categories)
        ):
            raise ValueError(f"The schema's column {self.name!r} has an invalid type.")
        if self.zone is not None and find_zone(self.zone) is None:
            raise ValueError(
                f"The time zone {self.zone!r} of column {self.name!r} is not known here. Update "
                "the package tzdata."
            )

    @classmethod
    def infer(cls, name: str, cells: Cells) -> "Column":
        """Describe the cells of a training column."""
        if cells.kind == "category":
            return cls(name, "category", _levels_by_frequency(as_categories(cells)))
        if cells.kind == "datetime":
            return cls(name, "datetime", unit=_exact_unit(cells.values), zone=cells.zone)
        return cls(name, cells.kind)

    def encode(self, cells: Cells) -> np.ndarray:
        """Return the cells as this column's floats or int64. An unseen category is missing."""
        if self.kind == "category":
            cells = as_categories(cells)
            codes = [self.codes.get(level, MISSING) for level in cells.levels]
            return np.array([*codes, MISSING], np.int64)[cells.values]
        if self.kind == "text":
            cells = as_categories(cells)
            return np.array([*map(_measure, cells.levels), np.nan])[cells.values]
        cells = without_categories(cells)
        if cells.kind == "category":
            try:
                cells = parse_text(cells, self.kind, partial(parse_date, unit=self.unit))
            except ValueError as error:
                raise ValueError(f"{error}. {_FROM_A_FILE}") from None
        if _family(cells.kind) != _family(self.kind):
            if not cells.missing().all():
                raise ValueError(f"it held {self.kind}s in training, and now holds {cells.kind}s")
            return np.full(len(cells.values), np.nan if self.kind in FLOAT_KINDS else MISSING)
        if self.kind == "datetime":
            return _ticks(cells.values, f"M8[{self.unit}]")
        if self.kind == "integer":
            return cells.values if cells.kind == "integer" else _floor_to_int64(cells.values)
        return to_floats(cells.values)

    @cached_property
    def codes(self) -> dict[Level, int]:
        """Each level's code."""
        return {level: code for code, level in enumerate(self.categories)}


def is_missing(values: np.ndarray) -> np.ndarray:
    """Return a mask of the missing values in an encoded column."""
    return np.isnan(values) if values.dtype.kind == "f" else values == MISSING


def to_floats(values: np.ndarray) -> np.ndarray:
    """Return an encoded column as floats, with NaN for missing. Large integers are rounded."""
    return values if values.dtype.kind == "f" else np.where(values == MISSING, np.nan, values)


def parse_text(
    cells: Cells, kind: Kind, read_instant: Callable[[str], np.datetime64] = parse_instant
) -> Cells:
    """Read text as plain numbers, or as ISO 8601 durations or dates."""
    parsers: dict[Kind, Callable[[str], Any]] = {
        "datetime": read_instant,
        "duration": parse_duration,
        "integer": int,
    }
    parse = parsers.get(kind, float)
    unused = "P0D" if kind == "duration" else "1970"
    levels = list(cells.levels)
    used = np.bincount(cells.values + 1, minlength=len(levels) + 1)[1:] > 0
    for position, level in enumerate(levels):
        try:
            levels[position] = parse(str(level) if used[position] else unused)
        except ValueError:
            fault = f"{kind}s are needed, but it holds {level!r}"
            if example := _ISO_EXAMPLES.get(kind):
                fault += f", which is not ISO 8601 such as {example!r}"
            raise ValueError(fault) from None
    return without_categories(cells._replace(levels=levels))


def _measure(level: Level) -> float:
    text = str(level)
    return len(text) + zlib.crc32(text.encode(errors="replace")) / 2**32


def _family(kind: Kind) -> str:
    return "number" if kind in ("boolean", "integer") else kind


def _levels_by_frequency(cells: Cells) -> tuple[Level, ...]:
    counts: dict[Level, int] = {}
    tally = np.bincount(cells.values + 1, minlength=len(cells.levels) + 1)[1:]
    for level, count in zip(cells.levels, tally.tolist(), strict=True):
        if count:
            counts[level] = counts.get(level, 0) + count
    return by_frequency(counts)


def by_frequency(counts: Mapping[Level, int]) -> tuple[Level, ...]:
    """Return counted levels in the order of their codes: the most frequent first."""
    return tuple(sorted(counts, key=lambda level: (-counts[level], isinstance(level, str), level)))


def _exact_unit(instants: np.ndarray) -> str:
    """Choose microseconds, which span 290,000 years, unless they would merge distinct instants."""
    present = instants[~np.isnat(instants)]
    for unit in _UNITS:
        with suppress(OverflowError):  # Before 2.5, NumPy wraps around instead.
            if (present.astype(f"M8[{unit}]").astype(present.dtype) == present).all():
                return unit
    raise ValueError(
        "its dates are over 290,000 years from 1970, or finer than nanoseconds; pass numbers"
    )


def _ticks(instants: np.ndarray, dtype: str) -> np.ndarray:
    """Count instants in the unit of ``dtype``. Those out of its range become its extremes."""
    if instants.dtype == dtype or not np.can_cast(instants.dtype, dtype):
        return instants.astype(dtype, copy=False).view(np.int64)
    counts = instants.astype(np.int64)
    last_count = np.array(LARGEST, dtype).astype(instants.dtype).astype(np.int64)
    is_outside = (np.abs(counts) > last_count) & ~np.isnat(instants)
    ticks = np.where(is_outside, 0, counts).view(instants.dtype).astype(dtype).view(np.int64)
    return np.where(is_outside, np.sign(counts) * LARGEST, ticks)


def _floor_to_int64(floats: np.ndarray) -> np.ndarray:
    limit = np.nextafter(2.0**63, 0)
    whole = np.floor(np.nan_to_num(floats.astype(np.float64)).clip(-limit, limit))
    return np.where(np.isnan(floats), MISSING, whole.astype(np.int64))
