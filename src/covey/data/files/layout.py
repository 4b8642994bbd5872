"""Tell the rows that are data from empty ones, repeated headers and totals."""

import re
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from typing import NamedTuple

import polars as pl

from covey.data.display import listing
from covey.data.files.names import quote
from covey.data.files.words import as_strings
from covey.data.warnings import warn

_TOTAL = (
    r"(?i:(?:grand |sub[- ]?|sous-)?(?:total[es]?|totaal)(?: g[eé]n[eé]ral| geral)?|sum|summ?a"
    r"|(?:zwischen|gesamt)?summe|(?:ins)?gesamt(?:ergebnis)?|razem|celkem|toplam|yhteensä"
    r"|[合小総总總][計计]|[합소총]계|(?:общий )?итого?|всего)"
)
# These are often categories too, so their rows are never left out.
_STATISTIC = (
    r"(?i:average|avg|mean|median|min(?:imum)?|max(?:imum)?|std|count|overall|all|moyenne|m[eé]dia"
    r"|promedio|mittelwert|durchschnitt|gemiddelde|średnia|průměr|среднее|平均)"
)
_MAY_SUM_UP = rf"^(?:(?:[\d/-]+ |[^-\d]).*)?(?:{_TOTAL}|{_STATISTIC})"  # fails early on a number
_WORDS = re.compile(r"\W*[^\W\d]\D*(?:\(\d.*\))?")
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
    batches: Callable[[], Generator[RawRows]]  # at least one, which may be empty
    separator: str | None = None
    is_typed: bool = False  # whether its text is known to be no number or date


def numbered(frames: Iterable[pl.DataFrame], names: list[str]) -> Generator[RawRows]:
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


def without_totals(batches: Iterator[RawRows]) -> Generator[RawRows]:
    """Pass batches on, but for a last row of totals, and warn of other rows that may be no data."""
    last = next(batches)
    doubtful: dict[int, str] = {}
    for rows in filter(lambda rows: rows.cells.height, batches):
        if last.cells.height:
            doubtful.update(_summaries(last))
            yield last
        last = rows
    label = _last_label(last.cells)
    if re.fullmatch(f"{_TOTAL}:?", label):
        warn(f"Line {last.lines[-1]} ({quote(label)}) is a row of totals, and was left out.")
        last = RawRows(last.cells.head(-1), last.lines.head(-1))
    elif re.match(rf"(?:{_TOTAL}|{_STATISTIC})\b|(?i:sources?|notes?):", label):
        doubtful[last.lines[-1]] = label
    doubtful.update(_summaries(last))
    if named := [f"line {line} ({quote(doubtful[line])})" for line in sorted(doubtful)]:
        warn(f"These were read as data. Delete them if they are totals or notes: {listing(named)}.")
    yield last


def _reads(cells: pl.DataFrame, texts: Sequence[str]) -> pl.Series:
    """Mark the rows that have these texts."""
    is_same = pl.repeat(True, cells.height, eager=True)
    for column, text in zip(cells, texts, strict=True):
        is_same &= as_strings(column).str.strip_chars().fill_null("") == text.strip()
        if not is_same.any():
            break
    return is_same


def _last_label(cells: pl.DataFrame) -> str:
    """Return the only words in the last row, if no other row has them."""
    row = cells.row(-1, named=True) if cells.height > 2 and cells.width > 1 else {}
    labels = [name for name, cell in row.items() if type(cell) is str and _WORDS.fullmatch(cell)]
    is_alone = len(labels) == 1 and (cells[labels[0]].alias("") == row[labels[0]]).sum() == 1
    return row[labels[0]].strip() if is_alone else ""


def _summaries(rows: RawRows) -> Iterator[tuple[int, str]]:
    """Find the rows labelled "Subtotal", or "North average" where "North" is a value too."""
    leftmost = rows.cells.get_columns()[:_LABEL_COLUMNS] if rows.cells.width > 1 else []
    columns = [column.alias("") for column in leftmost if column.dtype == pl.String]
    for column in (one for one in columns if one.str.contains(_MAY_SUM_UP).any()):
        # A rating such as "Average" is frequent, or in two rows running.
        alone = column.set(~column.str.contains(rf"^\W*{_STATISTIC}\W*$"), None)
        is_rating = alone.count() > max(3, len(alone) / 6) or (alone == alone.shift()).any()
        words = _TOTAL if is_rating else f"{_TOTAL}|{_STATISTIC}"
        rest = column.str.replace(rf"\W*\b(?:{words})\b(?: for| of)?\W*", "")
        is_value = (rest == "") | rest.is_in(pl.concat(columns).unique().implode())
        is_summary = (rest != column) & (is_value | column.str.contains("(?i)sub.?total"))
        yield from zip(rows.lines.filter(is_summary), column.filter(is_summary), strict=True)
