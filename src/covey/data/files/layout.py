"""Tell the rows that are data from empty ones, repeated headers and totals."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import polars as pl

from covey.data.files.names import quote
from covey.data.files.words import as_strings
from covey.data.warnings import listing, warn

_TOTAL = (
    r"(?i:(?:grand |sub[- ]?|sous-)?(?:totals?|totale|totaal)|sum|(?:zwischen|gesamt)?summe|gesamt"
    r"|[合小総总][計计]|итого|всего)"
)
BATCH_CELLS = 2_000_000
_LABEL_COLUMNS = 5  # The label of a total stands at the left.


class RawRows(NamedTuple):
    """Some rows as the file has them, and the line of each, for messages."""

    cells: pl.DataFrame
    lines: pl.Series

    def filter(self, keep: pl.Series) -> "RawRows":
        """Return the rows where ``keep`` is true."""
        return self if keep.all() else RawRows(self.cells.filter(keep), self.lines.filter(keep))


class RawTable(NamedTuple):
    """An open file of any format."""

    names: list[str]
    batches: Callable[[], Iterator[RawRows]]  # at least one, which may be empty
    separator: str | None = None
    is_typed: bool = False  # whether its text is known to be no number or date


def numbered(frames: Iterable[pl.DataFrame], names: list[str]) -> Iterator[RawRows]:
    """Name the columns and count the rows of a file that has no lines."""
    first = 1
    for cells in frames:
        cells.columns = names
        yield RawRows(cells, pl.int_range(first, first + cells.height, eager=True))
        first += cells.height


def without_blanks_and_headers(rows: RawRows, names: Sequence[str]) -> RawRows:
    """Drop the rows of nothing but spaces, and the header's repeats in files that were joined."""
    rows = rows.filter(~_reads(rows.cells, [""] * len(names)))
    if len(names) > 1 and (is_header := _reads(rows.cells, names)).any():
        line = rows.lines.filter(is_header)[0]
        warn(f"Line {line} repeats the header. Such lines were left out.")
        return rows.filter(~is_header)
    return rows


def without_totals(batches: Iterator[RawRows]) -> Iterator[RawRows]:
    """Pass batches on, but for a last row that sums up the others, and warn of subtotals."""
    last = next(batches)
    subtotals: list[str] = []
    for rows in filter(lambda rows: rows.cells.height, batches):
        if last.cells.height:
            subtotals += _subtotals(last)
            yield last
        last = rows
    if label := _label_of_totals(last.cells):
        warn(f"Line {last.lines[-1]} ({quote(label)}) is a row of totals, and was left out.")
        last = RawRows(last.cells.head(-1), last.lines.head(-1))
    # Anywhere else, such a label may be a category like any other.
    if subtotals := [*subtotals, *_subtotals(last)]:
        warn(f"These were read as data. Delete them if they sum up others: {listing(subtotals)}.")
    yield last


def _reads(cells: pl.DataFrame, texts: Sequence[str]) -> pl.Series:
    """Mark the rows that have these texts."""
    is_same = pl.repeat(True, cells.height, eager=True)
    for column, text in zip(cells, texts, strict=True):
        is_same &= as_strings(column).str.strip_chars().fill_null("") == text.strip()
        if not is_same.any():
            break
    return is_same


def _label_of_totals(cells: pl.DataFrame) -> str | None:
    if cells.height < 3 or cells.width < 2:
        return None
    words = [
        (name, cell)
        for name, cell in cells.row(-1, named=True).items()
        if isinstance(cell, str) and re.search(r"[^\W\d]", cell) and not re.search(r"\d", cell)
    ]
    if len(words) != 1:
        return None
    name, word = words[0]
    is_total = re.fullmatch(f"{_TOTAL}:?", word.strip())
    return word if is_total and (cells[name] == word).sum() == 1 else None


def _subtotals(rows: RawRows) -> Iterable[str]:
    """Name the rows labelled "Subtotal", or "North total" where "North" is a value too."""
    leftmost = rows.cells.get_columns()[:_LABEL_COLUMNS] if rows.cells.width > 1 else []
    columns = [column.alias("") for column in leftmost if column.dtype == pl.String]
    found: dict[int, str] = {}
    for column in columns:
        if (is_total := column.str.contains(_TOTAL)).any():
            rest = column.str.replace(rf"\W*\b{_TOTAL}\b(?: for| of)?\W*", "")
            is_value = (rest == "") | rest.is_in(pl.concat(columns).unique().implode())
            is_total &= (rest != column) & (is_value | column.str.contains("(?i)sub.?total"))
            found.update(zip(rows.lines.filter(is_total), column.filter(is_total), strict=True))
    return (f"line {line} ({quote(found[line])})" for line in sorted(found))
