"""Column names: tidy them, tell duplicates apart, and find the one that a person means."""

import difflib
import unicodedata
from collections.abc import Mapping, Sequence

from covey.data.files.options import ReadOptions
from covey.data.warnings import listing

MAX_FILE_COLUMNS = 100_000


def tidy(text: str) -> str:
    """Remove what the eye cannot see: outer and repeated spaces, and split accents."""
    return unicodedata.normalize("NFC", " ".join(text.strip("\ufeff\u200b\0").split()))


def fold(text: str) -> str:
    """Return a key that is equal for texts that differ only in spacing, letter case or width."""
    return unicodedata.normalize("NFKC", tidy(text)).casefold()


def quote(text: object) -> str:
    """Show a name or a cell in a message, briefly."""
    text = str(text)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def quote_all(names: Sequence[str], limit: int = 12) -> str:
    """Show the first of many names."""
    return listing([quote(name) for name in names], limit)


def check_width(n_columns: int) -> None:
    """Refuse a table that is too wide to work with."""
    if n_columns > MAX_FILE_COLUMNS:
        raise ValueError(
            f"It has {n_columns:,} columns, and the limit is {MAX_FILE_COLUMNS:,}. "
            "Check that each row is on a line of its own."
        )


def distinct_names(header: Mapping[int, str], options: ReadOptions) -> dict[int, str]:
    """Return a name for each position, given what the header has there."""
    if not header:
        raise ValueError("The file is empty. Export the table again.")
    check_width(len(header))
    names = {position: tidy(name) or f"column_{position + 1}" for position, name in header.items()}
    taken = set(names.values())
    seen: dict[str, list[int]] = {}
    for position, name in names.items():
        twins = seen.setdefault(name, [])
        twins.append(position)
        if len(twins) == 1:
            continue
        if not options.rename_duplicates:
            raise ValueError(
                f"Columns {twins[0] + 1} and {position + 1} are both named {quote(name)}. Rename "
                f"one, or use {options.hint('rename_duplicates', True)} to call the second "
                f"{quote(name + '_2')}. If the names are on another line of the header, give "
                f"that, as in {options.hint('header_line', 2)}."
            )
        names[position] = unused_name(name, taken, first=len(twins))
        taken.add(names[position])
    return names


def unused_name(name: str, taken: set[str], first: int = 2) -> str:
    """Return the name, with a number added if it is taken."""
    candidate = name
    while candidate in taken:
        candidate = f"{name}_{first}"
        first = first + 1
    return candidate


def match_names(wanted: Sequence[str], names: Sequence[str], noun: str = "column") -> list[str]:
    """Find each wanted name, exactly or else apart from case, spaces and underscores, or raise."""
    exact = set(names)
    alike: dict[str, list[str]] = {}
    for name in names:
        alike.setdefault(name_key(name), []).append(name)
    # A column that is wanted under its own name does not also stand in for "X" when it is "x".
    claimed = exact.intersection(wanted)
    found = [
        [name] if name in exact else [n for n in alike.get(name_key(name), []) if n not in claimed]
        for name in wanted
    ]
    absent = [name for name, matches in zip(wanted, found, strict=True) if len(matches) != 1]
    if len(absent) > 1:
        raise ValueError(f"There are no {noun}s {quote_all(absent)}. It has {quote_all(names)}.")
    if absent:
        near = difflib.get_close_matches(name_key(absent[0]), alike, n=1)
        remedy = (
            f"Did you mean {quote(alike[near[0]][0])}?" if near else f"It has {quote_all(names)}."
        )
        raise ValueError(f"There is no {noun} {quote(absent[0])}. {remedy}")
    return [matches[0] for matches in found]


def name_key(name: str) -> str:
    """Return a key that is equal for names that differ only in case, spaces or underscores."""
    return fold(name.replace("_", " "))
