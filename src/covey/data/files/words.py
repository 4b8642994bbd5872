"""Cells as words: the spellings of missing values, of yes and no, and of a model's categories."""

import json
from collections.abc import Sequence

import polars as pl

from covey.data.files.clock import clock_text, parse_clock
from covey.data.files.names import fold, quote, quote_all
from covey.data.warnings import warn

_SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#NV")
MISSING_IN_TEXT = (
    *("NA", "N/A", "n/a", "N/a", "n.a.", "N.A.", "<NA>", "NaN", "nan", "NaT", "NULL", "null"),
    *("\\N", "?", ".", "-", "--", "–", "—", *_SPREADSHEET_ERRORS),
)
# "None" is a real answer to "which garage?", but not to "how many?".
_MISSING_IN_VALUES = sorted({*map(str.lower, MISSING_IN_TEXT), "none", "nil", "missing", "-nan"})
_TRUE_FALSE = {"true": True, "false": False}
_YES_NO = {"yes": True, "no": False, "y": True, "n": False}
_TRUTH = {**_TRUE_FALSE, **_YES_NO, "t": True, "f": False, "1": True, "0": False}
_FEW_CATEGORIES = 200
_INVISIBLE = " \t\r\n\0\xa0\u2009\u200b\u202f\u3000\ufeff"


def flattened(column: pl.Series) -> pl.Series:
    """Return as text what CSV and sheets have no cell for: lists, objects, bytes and durations."""
    if column.dtype.is_nested():
        cells = column.to_list()
        texts = [
            None if c is None else json.dumps(c, ensure_ascii=False, default=str) for c in cells
        ]
        return pl.Series(column.name, texts, dtype=pl.String)
    if column.dtype == pl.Binary:
        # Older systems store text as bytes. This is how a model spells them as categories.
        decoded = [None if c is None else c.decode(errors="backslashreplace") for c in column]
        return pl.Series(column.name, decoded, dtype=pl.String)
    if column.dtype == pl.Duration:
        return clock_text(column)
    return column.cast(pl.String) if column.dtype in (pl.Categorical, pl.Enum) else column


def trimmed(cells: pl.Series, missing: Sequence[str]) -> pl.Series:
    """Remove outer spaces; null where nothing is left, or one of the caller's ``missing``."""
    cells = cells.str.strip_chars(_INVISIBLE)
    return cells.set(cells.is_in(["", *missing]), None)


def without_gaps(cells: pl.Series) -> pl.Series:
    """Null every spelling of a missing number, date or truth value."""
    return cells.set(cells.str.to_lowercase().is_in(_MISSING_IN_VALUES), None)


def as_text(cells: pl.Series) -> pl.Series:
    """Null the spellings of a missing text, and give yes and no one spelling each."""
    is_missing = cells.is_in(MISSING_IN_TEXT)
    others = cells.filter(~is_missing)
    words = others.unique()
    if _are_within(words, _TRUTH) and not words.is_empty():
        usual = usual_spellings(others, others.str.to_lowercase())
        return cells.str.to_lowercase().replace_strict(usual, default=None)
    if not words.is_empty() and others.str.contains("^[A-Z]{2,4}$").sum() >= 0.9 * len(others):
        is_missing &= cells != "NA"  # Namibia, North America
    if "+" in words:
        is_missing &= ~cells.is_in(["-", "--"])
    return cells.set(is_missing, None).str.normalize("NFC")


def warn_of_twins(cells: pl.Series) -> pl.Series:
    """Return the cells, with a warning if two of a few categories look like one."""
    levels = cells.drop_nulls().unique(maintain_order=True)
    if len(levels) <= _FEW_CATEGORIES:
        keys = levels.str.normalize("NFKC").str.to_lowercase().str.strip_suffix(".")
        is_twin = keys.is_duplicated() & (keys.str.len_chars() > 2)
        if is_twin.any():
            twins = levels.filter(keys == keys.filter(is_twin)[0]).to_list()
            warn(f"Column {quote(cells.name)} has {quote_all(twins)}, which count as different.")
    return cells


def usual_spellings(cells: pl.Series, values: pl.Series) -> dict[object, str]:
    """Return the most frequent spelling of each value."""
    pairs = pl.DataFrame({"cell": cells, "value": values}).drop_nulls().group_by("value", "cell")
    return dict(pairs.len().sort("len", "cell").select("value", "cell").iter_rows())


def are_true_or_false(cells: pl.Series) -> bool:
    """Say whether every cell is "true" or "false", in any letter case."""
    return _are_within(cells.drop_nulls().head(10), _TRUE_FALSE) and _are_within(cells, _TRUE_FALSE)


def parse_truth(cells: pl.Series) -> pl.Series:
    """Return the cells as booleans; null where one is neither yes nor no."""
    return cells.str.to_lowercase().replace_strict(_TRUTH, default=None, return_dtype=pl.Boolean)


def spelt_as_categories(cells: pl.Series, categories: Sequence[str]) -> pl.Series:
    """Spell each cell as the category that it stands for; leave new ones as they are."""
    known = set(categories)
    alike = {fold(category): category for category in reversed(categories)}
    if alike.keys() <= _TRUTH.keys() and len({_TRUTH[key] for key in alike}) == len(alike) == 2:
        by_truth = {_TRUTH[key]: category for key, category in alike.items()}
        alike = {word: by_truth[truth] for word, truth in _TRUTH.items()}

    def category_of(cell: str) -> str | None:
        if cell in known:
            return cell
        return None if cell in MISSING_IN_TEXT else alike.get(fold(cell), cell)

    spellings = cells.drop_nulls().unique()
    meanings = pl.Series([category_of(cell) for cell in spellings], dtype=pl.String)
    return cells.replace_strict(spellings, meanings, default=None, return_dtype=pl.String)


def times_as_categories(times: pl.Series, categories: Sequence[str]) -> pl.Series:
    """Spell times or durations as the categories that they were in a text file: 8:05 AM."""
    spellings = pl.Series(categories, dtype=pl.String)
    by_clock = dict(zip(clock_text(parse_clock(spellings)), spellings, strict=True))
    by_clock.pop(None, None)
    return clock_text(times).replace(by_clock)


def _are_within(cells: pl.Series, words: dict[str, bool]) -> bool:
    return cells.str.to_lowercase().is_in(list(words)).all()
