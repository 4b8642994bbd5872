"""Text in a table that looks like numbers or dates, and would be learnt from as categories."""

import re
from typing import Any

import narwhals as nw
import numpy as np

from covey.data.columns import Column
from covey.data.warnings import warn

_FEWEST_LEVELS = 8  # fewer can be learnt one by one, and may well be grades
_MOST_READ = 200
_LEAST_SHARE = 0.7  # which leaves room for a few words that mean missing

# Digits after a leading zero, or more of them than an integer holds, are a code.
_WHOLE = r"(?:0|[1-9]\d{0,17}|[1-9]\d{0,2}(?:[,' \xa0\u202f]\d{3})+)"
_DIGITS = rf"(?:{_WHOLE}(?:[.,]\d*)?|\.\d+|[1-9]\d{{0,2}}(?:\.\d{{3}})+,\d+)(?:e[-+]?\d+)?"
_SIGN = r"[-+−]?"
_UNIT = r"(?: ?[%$€£¥₹]| ?[kmb]| [a-z]{1,3}|[kmc]m|[km]?g|ml|lbs?|[mb]n| ?°[cf]?)"
_AMOUNT = rf"(?:[$€£¥₹] ?{_SIGN})?{_DIGITS}{_UNIT}?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAYS = (
    r"[12]\d{3}[-/.][01]?\d[-/.][0-3]?\d",
    r"[12]\d{3}[-/](?:0[1-9]|1[0-2])",
    r"(?:0?[1-9]|1[0-2])[-/][12]\d{3}",
    rf"(?:{_MONTH}|q[1-4])[- ](?:[12]\d)?\d\d",
    r"[12]\d{3}[- ]?q[1-4]",
    r"[0-3]?\d[-/.][0-3]?\d[-/.][12]\d{3}",
    r"[0-3]?\d/[0-3]?\d/\d\d",
    rf"[0-3]?\d[- ]{_MONTH}[- ]\d{{2,4}}",
    rf"{_MONTH} [0-3]?\d(?:st|nd|rd|th)?,? \d{{4}}",
)
_TIME = r"(?:[t ]\d\d?:\d\d[\d:.,]* ?(?:[ap]m)? ?(?:z|utc|[-+][\d:]+)?)?"
_LOOKS = {
    "numbers": re.compile(rf"{_SIGN}{_AMOUNT}|\({_AMOUNT}\)", re.IGNORECASE),
    "dates": re.compile(rf"(?:{'|'.join(_DAYS)}){_TIME}", re.IGNORECASE),
    "durations": re.compile(r"(?:\d+ days?,? )?\d+:[0-5]\d:[0-5]\d(?:\.\d+)?"),
}


def warn_of_lookalike(column: Column, raw: Any) -> None:
    """Warn if the categories are mostly numbers or times, unless ``raw`` has a categorical type."""
    if len(column.categories) < _FEWEST_LEVELS:
        return
    step = -(-len(column.categories) // _MOST_READ)
    texts = [str(level).strip() for level in column.categories[::step]]
    for what, pattern in _LOOKS.items():
        alike = list(filter(pattern.fullmatch, texts))
        if len(alike) >= _LEAST_SHARE * len(texts) and not _is_categorical(raw):
            warn(
                f"Column {column.name!r} holds text that looks like {what}, such as {alike[0]!r}. "
                f"It is read as unordered categories, so convert it to {what}. If they are labels, "
                "give the column a categorical type."
            )


def _is_categorical(raw: Any) -> bool:
    if isinstance(raw, np.ndarray):
        return False
    return nw.from_native(raw, series_only=True).dtype in (nw.Categorical, nw.Enum)
