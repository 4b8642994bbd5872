"""Column names: tidy them, tell duplicates apart, and find the one that a person means."""

import difflib
import itertools
import unicodedata
from collections.abc import Sequence

from covey.data.display import listing
from covey.data.files.options import ReadOptions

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


def distinct_names(
    header: Sequence[str], options: ReadOptions, at: Sequence[int] = ()
) -> list[str]:
    """Return a name for each cell of a header, or for those ``at`` some positions."""
    if not header:
        raise ValueError("The file is empty. Export the table again.")
    names = {k: tidy(header[k]) or f"column_{k + 1}" for k in at or range(len(header))}
    check_width(len(names))
    taken = set(names.values())
    seen: dict[str, list[int]] = {}
    for position, name in names.items():
        twins = seen.setdefault(name, [])
        if twins and not options.rename_duplicates:
            raise ValueError(
                f"Columns {twins[0] + 1} and {position + 1} are both named {quote(name)}. Rename "
                f"one, or use {options.hint('rename_duplicates', True)} to call the second "
                f"{quote(name + '_2')}. If the names are on another line of the header, give "
                f"that, as in {options.hint('header_line', 2)}."
            )
        if twins:
            names[position] = unused_name(name, taken, first=len(twins) + 1)
            taken.add(names[position])
        twins.append(position)
    return list(names.values())


def unused_name(name: str, taken: set[str], first: int = 2) -> str:
    """Return the name, with a number added if it is taken."""
    numbered = (f"{name}_{number}" for number in itertools.count(first))
    return next(one for one in numbered if one not in taken) if name in taken else name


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
