"""Which of a table's columns are worth reading for their words."""

import unicodedata
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from covey.data.cells import as_categories, read_cells
from covey.data.containers import iter_columns
from covey.data.features import Features
from covey.data.labels import column_labels
from covey.data.matrices import as_matrix

_FEWEST_LEVELS = 30
_LEVELS_TO_READ = 500
_LEAST_LETTERS = 4
_FEWEST_WORDS = 2
_LETTERS_A_WORD = 3  # in scripts that put no space between words
_UNSPACED = ("CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN")
_MOST_COLUMNS = 10


class TextColumns(NamedTuple):
    """The positions of all the columns whose words are read, and of those that are ``free`` text.

    The others, such as job titles, repeat their values and so are categories as well.
    """

    positions: tuple[int, ...] = ()
    free: tuple[int, ...] = ()


def find_text(table: Any, chosen: Collection[int] | None) -> TextColumns:
    """Look at the ``chosen`` columns or, given None, at all; then keep those that are wordy."""
    if isinstance(table, Features) or as_matrix(table) is not None:
        if chosen:
            raise ValueError(
                "text_features names columns of numbers. Pass a table that holds the texts."
            )
        return TextColumns()
    found = []
    wordless = []
    for position, column in enumerate(iter_columns(table)):
        if chosen is not None and position not in chosen:
            continue
        with suppress(TypeError, ValueError, OverflowError):  # the schema will name the column
            cells = read_cells(column)
            if cells.kind != "category":
                if chosen is not None and not cells.missing().all():
                    wordless.append(column_labels(table)[position])
                continue
            cells = as_categories(cells)
            present = cells.values[cells.values >= 0]
            levels = sorted({str(cells.levels[code]) for code in np.unique(present).tolist()})
            if levels and (chosen is not None or is_wordy(levels)):
                is_free = 2 * len(levels) > len(present) and (
                    chosen is not None or _are_phrases(levels)
                )
                found.append((len(levels), position, is_free))
    if wordless:
        raise ValueError(
            f"text_features names {wordless[0]!r}, which holds no text. Leave it out, or convert "
            "it to strings."
        )
    if chosen is None:
        found = sorted(found, key=lambda one: -one[0])[:_MOST_COLUMNS]
    positions = tuple(sorted(position for _, position, _ in found))
    return TextColumns(positions, tuple(sorted(at for _, at, is_free in found if is_free)))


def is_wordy(levels: Sequence[Any]) -> bool:
    """Tell whether a category has many levels, which are made of letters rather than codes."""
    if len(levels) < _FEWEST_LEVELS:
        return False
    sample = _sample(levels)
    characters = "".join("".join(text.split()) for text in sample)
    n_letters = sum(unicodedata.category(one)[0] in "LM" for one in characters)
    n_wide = sum(unicodedata.east_asian_width(one) == "W" for one in characters)
    return 2 * n_letters > len(characters) and n_letters + n_wide >= _LEAST_LETTERS * len(sample)


def _are_phrases(levels: Sequence[str]) -> bool:
    sample = _sample(levels)
    n_unspaced = sum(unicodedata.name(one, "").startswith(_UNSPACED) for one in "".join(sample))
    n_words = sum(len(text.split()) for text in sample) + n_unspaced / _LETTERS_A_WORD
    return n_words >= _FEWEST_WORDS * len(sample)


def _sample(levels: Sequence[Any]) -> list[str]:
    return [str(level)[:200] for level in levels[:: 1 + len(levels) // _LEVELS_TO_READ]]
