"""Cells as words: the spellings of missing values, of yes and no, and of a model's categories."""

import json
import re
from collections.abc import Sequence

import polars as pl

from covey.data.files.clock import clock_text, parse_clock
from covey.data.files.names import fold, quote, quote_all
from covey.data.files.text_column import TextColumn
from covey.data.warnings import warn

_SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#NV")
MISSING_IN_TEXT = (
    *("NA", "N/A", "n/a", "N/a", "n.a.", "N.A.", "<NA>", "NaN", "nan", "NaT", "NULL", "null"),
    *("\\N", "?", ".", "-", "--", "–", "—", *_SPREADSHEET_ERRORS),
)
# "None" is a real answer to "which garage?", but not to "how many?".
MISSING_IN_VALUES = sorted({*map(str.lower, MISSING_IN_TEXT), "none", "nil", "missing", "-nan"})
# Spreadsheets have more errors than those above, and translate them: #SPILL!, #WERT!, #¡VALOR!.
_GAP = rf"(?i)^(?:{'|'.join(map(re.escape, MISSING_IN_VALUES))}|#[¡¿]?\p{{L}}+[!?])$"
_YES = ("true", "yes", "y", "t", "1")
_TRUTH = {word: word in _YES for word in (*_YES, "false", "no", "n", "f", "0")}
_FEW_CATEGORIES = 200
_INVISIBLE = " \t\r\n\0\xa0\u2009\u200b\u202f\u3000\ufeff"


def flattened(column: pl.Series) -> pl.Series:
    """Return as text what CSV and sheets have no cell for: lists, objects, bytes and durations."""
    column = column.alias("")  # polars would take a name such as ^price$ for a pattern.
    if column.dtype.is_nested():
        as_json = json.JSONEncoder(ensure_ascii=False, default=str).encode
        texts = [None if cell is None else as_json(cell) for cell in column.to_list()]
        return pl.Series(texts, dtype=pl.String)
    if column.dtype == pl.Binary:
        # Older systems store text as bytes. This is how a model spells them as categories.
        decoded = [None if c is None else c.decode(errors="backslashreplace") for c in column]
        return pl.Series(decoded, dtype=pl.String)
    if column.dtype == pl.Duration:
        return clock_text(column)
    return column.cast(pl.String) if column.dtype in (pl.Categorical, pl.Enum) else column


def as_strings(cells: pl.Series) -> pl.Series:
    """Return a column of any type as text."""
    if cells.dtype.is_float():
        # A code such as 12345 becomes 12345.0 when pandas stores it beside a blank.
        return cells.alias("").fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return flattened(cells).cast(pl.String)


def trimmed(cells: pl.Series, missing: Sequence[str]) -> pl.Series:
    """Remove outer spaces; null where nothing is left, or one of the caller's ``missing``."""
    cells = cells.str.strip_chars(_INVISIBLE)
    return cells.set(cells.is_in(["", *missing]), None)


def without_gaps(cells: pl.Series) -> pl.Series:
    """Null every spelling of a missing number, date or truth value."""
    return cells.set(cells.str.contains(_GAP), None)


def as_text(column: TextColumn) -> pl.Series:
    """Null the spellings of a missing text, and give yes and no one spelling each."""
    cells = column.each(lambda cells: cells.str.normalize("NFC")).cells
    is_missing = column.each(lambda cells: cells.is_in(MISSING_IN_TEXT)).cells
    n_words = int((~is_missing).sum())
    if column.matches(f"(?i)^(?:{'|'.join(_TRUTH)})$").sum() == n_words:
        cells = cells.set(is_missing, None)
        lower = column.each(lambda cells: cells.str.to_lowercase()).cells.set(is_missing, None)
        is_uniform = lower.n_unique() == cells.n_unique()
        return cells if is_uniform else lower.replace_strict(usual_spellings(cells, lower))
    if (column.matches("^[A-Z]{2,4}$") & ~is_missing).sum() >= 0.9 * n_words:
        is_missing &= cells != "NA"  # Namibia, North America
    if (cells == "+").any():
        is_missing &= ~cells.is_in(["-", "--"])
    return cells.set(is_missing, None)


def warn_of_twins(cells: pl.Series, name: str) -> pl.Series:
    """Return the cells, with a warning if two of a few categories look like one."""
    levels = cells.unique(maintain_order=True)
    alike: dict[str, list[str]] = {}
    for level in filter(None, levels.to_list() if levels.count() <= _FEW_CATEGORIES else ()):
        alike.setdefault(fold(level).removesuffix("."), []).append(level)
    if twins := [same for key, same in alike.items() if len(same) > 1 and len(key) > 2]:
        warn(
            f"Column {quote(name)} has {quote_all(twins[0])}, which count as different. If they "
            "mean the same, spell them alike in the file."
        )
    return cells


def usual_spellings(cells: pl.Series, values: pl.Series) -> dict[object, str]:
    """Return the most frequent spelling of each value."""
    pairs = pl.DataFrame({"cell": cells, "value": values}).drop_nulls().group_by("value", "cell")
    return dict(pairs.len().sort("len", "cell").select("value", "cell").iter_rows())


def parse_truth(cells: pl.Series) -> pl.Series:
    """Return the cells as booleans; null where one is neither yes nor no."""
    return cells.str.to_lowercase().replace_strict(_TRUTH, default=None, return_dtype=pl.Boolean)


def spelt_as_categories(raw: TextColumn, categories: list[str], marks: Sequence[str]) -> pl.Series:
    """Spell each cell as the category that it stands for, and new ones as `as_text` would."""
    cells = raw.each(trimmed, marks).cells
    # Where a null is not the same as empty text, the model may know that as a category.
    if blanks := [level for level in categories if not level.strip()]:
        cells = raw.cells.zip_with(raw.cells.is_in(blanks), cells)
    alike = {fold(category): category for category in reversed(categories)}
    if alike.keys() <= _TRUTH.keys() and len({_TRUTH[key] for key in alike}) == len(alike) == 2:
        by_truth = {_TRUTH[key]: category for key, category in alike.items()}
        alike = {word: by_truth[truth] for word, truth in _TRUTH.items()}
    others = cells.filter(~cells.is_in(categories)).unique()
    composed = others.str.normalize("NFC")
    meanings = [None if one in MISSING_IN_TEXT else alike.get(fold(one), one) for one in composed]
    return cells.replace(others, pl.Series(meanings, dtype=pl.String))


def times_as_categories(times: pl.Series, categories: Sequence[str]) -> pl.Series:
    """Spell times or durations as the categories that they were in a text file: 8:05 AM."""
    spellings = pl.Series(categories, dtype=pl.String)
    by_clock = dict(zip(clock_text(parse_clock(spellings)), spellings, strict=True))
    by_clock.pop(None, None)
    return clock_text(times).replace(by_clock)
