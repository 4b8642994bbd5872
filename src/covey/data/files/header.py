"""Find the names of the columns among the first rows of a sheet or a text file."""

import re
import statistics
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate, zip_longest
from typing import NamedTuple

from covey.data.files.names import name_key, quote_all
from covey.data.files.options import ReadOptions
from covey.data.files.words import MISSING_IN_VALUES
from covey.data.warnings import warn

SAMPLE_ROWS = 200

_NUMBER = re.compile(r"[-+]?\d*[.,]?\d+")
_YEAR = re.compile(r"(19|20)\d\d")
_VALUE = re.compile(r"\W*(?!1/\D|10\^)(\d.*|inf)")  # a number or a date, and no unit such as 1/s


class Record(NamedTuple):
    """One row of a file as text, and the line on which it starts."""

    line: int
    cells: Sequence[str]


def filled(cells: Sequence[str]) -> list[int]:
    """Return the positions of the cells that hold more than spaces."""
    return [position for position, cell in enumerate(cells) if cell.strip()]


def numbers_in(cells: Sequence[str]) -> dict[int, str]:
    """Return the cells that are plain numbers, by position."""
    return {at: cell for at, cell in enumerate(map(str.strip, cells)) if _NUMBER.fullmatch(cell)}


def find_header(sample: Sequence[Record], options: ReadOptions) -> Record:
    """Return the names and the header's last line, given the first rows that are not empty."""
    if not sample:
        raise ValueError("The file is empty. Export the table again.")
    if options.header_line == 0:
        return Record(0, [""] * len(sample[0].cells))
    if options.header_line not in (None, sample[0].line):
        raise ValueError(f"Line {options.header_line} is empty, so it cannot be the header.")
    header = sample[0] if options.header_line else _guess_header(sample, options)
    at = sample.index(header)
    if at and sample[at - 1].line == header.line - 1 and len(filled(sample[at - 1].cells)) > 1:
        header = Record(header.line, _completed(header.cells, sample[at - 1].cells))
    for row in range(at + 1, min(at + 3, len(sample))):
        second = sample[row]
        if not _continues_header(header, second, sample[row + 1 : row + 21], options):
            break
        # Groups stand above the names, and units below them.
        names = [header.cells[k].strip() for k in filled(second.cells[: len(header.cells)])]
        are_groups = "" in names or len(set(names)) < len(names)
        cells = _completed(second.cells, header.cells) if are_groups else header.cells
        header = Record(second.line, cells)
        warn(
            f"Line {second.line} has words above numbers, and was taken for part of the header. "
            f"The columns are {quote_all(cells, 4)}. If it is a row of data, name its words, as in "
            f"{options.hint('missing', second.cells[filled(second.cells)[-1]].strip())}."
        )
    return header


def likely_header(sample: Sequence[Record]) -> Record:
    """Return the first row that is not a title, a note or a row of group names."""
    usual = statistics.median_high(len(filled(record.cells)) for record in sample)
    for record in sample[:-1]:
        used = filled(record.cells)
        first = record.cells[used[0]].strip()
        is_note = first.endswith(":") and len(used) <= 2
        is_comment = first.startswith("#") and len(used) < usual
        # pandas and R leave the name of their index column empty.
        lacks_only_index = used == list(range(1, usual))
        is_sparse = len(used) < usual and len(used) <= max(2, usual / 2) and not lacks_only_index
        if not (is_note or is_comment or is_sparse):
            return record
    return sample[-1]


def looks_like_data(record: Record, is_first: bool) -> bool:
    """Say whether a row holds numbers that are unlikely names: years and 0, 1, 2 are likely."""
    numbers = list(numbers_in(record.cells).values())
    if not is_first and not all(map(_YEAR.fullmatch, numbers)):
        return True
    is_fraction = [not number.isdigit() for number in numbers]
    return any(is_fraction) and len(numbers) * 2 >= len(record.cells) and not _rise(numbers, 10)


def _guess_header(sample: Sequence[Record], options: ReadOptions) -> Record:
    header = likely_header(sample)
    below = [record for record in sample if record.line > header.line]
    if looks_like_data(header, is_first=header is sample[0]) or _is_like_rows(header, below):
        raise ValueError(
            f"Line {header.line} looks like data, and no line above it names all the columns. "
            f"Give the header's line, as in {options.hint('header_line', 1)}, or "
            f"{options.hint('header_line', 0)} if there is none."
        )
    # Among nothing but words, a header cannot be told from the rows.
    if header is not sample[0] and not any(numbers_in(record.cells) for record in below):
        warn(
            f"Line {header.line} was taken for the header, and what is above it was left out. If "
            f"that is wrong, use {options.hint('header_line', sample[0].line)}."
        )
    return header


def _continues_header(
    header: Record, row: Record, below: Sequence[Record], options: ReadOptions
) -> bool:
    """Say whether a row has words, and no values, above the columns of values."""
    gaps = {"", *MISSING_IN_VALUES, *map(str.lower, options.missing)}
    as_text = set(map(name_key, options.text))
    n_words = 0
    columns = zip_longest(header.cells, row.cells, *(one.cells for one in below), fillvalue="")
    for name, cell, *others in columns:
        values = [other.strip() for other in others if other.strip().lower() not in gaps]
        # A third row of the header may follow.
        values = values[1:] if len(values) > 2 and values[0] != cell.strip() else values
        if values and all(map(_VALUE.fullmatch, values)) and name_key(name) not in as_text:
            if _VALUE.fullmatch(cell.strip()):
                return False
            n_words += cell.strip().lower() not in gaps
    # One word may be a typed value, unless the row has nothing else.
    is_alone = sum(cell.strip().lower() not in gaps for cell in row.cells) == 1 < len(header.cells)
    return list(row.cells) != list(header.cells) and n_words >= (1 if is_alone else 2)


def _completed(names: Sequence[str], groups: Sequence[str]) -> list[str]:
    """Put its group before a name that is repeated, or in place of one that is absent."""
    counts = Counter(map(str.strip, names))
    groups = [*groups, *[""] * len(names)][: len(names)]
    spread: Iterable[str] = accumulate(groups, lambda left, own: own if own.strip() else left)
    return [
        own if not name.strip() else f"{group} {name}" if counts[name.strip()] > 1 else name
        for name, own, group in zip(names, groups, spread, strict=True)
    ]


def _is_like_rows(header: Record, below: Sequence[Record]) -> bool:
    """Say whether every column of numbers starts with a number that is an unlikely name."""
    numbers = numbers_in(header.cells)
    names = list(numbers.values())
    is_count = _rise(names, 3) or names in (["0"], ["0", "1"], ["1", "2"])
    if is_count or all(map(_YEAR.fullmatch, names)):
        return False
    return numbers.keys() == {at for record in below[:20] for at in numbers_in(record.cells)}


def _rise(numbers: list[str], fewest: int) -> bool:
    """Recognise a scale, such as the wavelengths that name the columns of spectra."""
    values = [float(number.replace(",", ".")) for number in numbers]
    scale = sorted(set(values))
    return len(values) >= fewest and values in (scale, scale[::-1])
