"""What a model keeps of its training rows: each column's distribution, and its mean output."""

import re
import zlib
from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from covey.data.cells import Level, as_categories, read_cells
from covey.data.columns import Column
from covey.data.schema import Schema

FEWEST_ROWS = 5
"""A level or a word is kept only if so many rows have it, and a bin is made to hold so many."""

_WORD = re.compile(r"\w{1,30}")
_LONGEST = 2000  # characters of a text


class Bins(NamedTuple):
    """One column's bins: their ``edges`` as (bins, 2), a typical value of each, and its rows."""

    edges: np.ndarray
    points: np.ndarray
    counts: np.ndarray


@dataclass(frozen=True, eq=False)
class Histograms:
    """The `Bins` of all columns, end to end. Column ``j`` has those from ``starts[j]`` on."""

    starts: np.ndarray
    edges: np.ndarray
    points: np.ndarray
    counts: np.ndarray

    def bins(self, column: int) -> Bins:
        """Return a column's bins. A category has none."""
        own = slice(*self.starts[column : column + 2])
        return Bins(self.edges[own], self.points[own], self.counts[own])


@dataclass(frozen=True, eq=False)
class Tally:
    """The common ``levels`` of a category, or words of a text, with their ``counts``.

    ``n_rows`` had any at all, and ``n_distinct`` includes the rare ones.
    """

    levels: tuple[Level, ...]
    counts: np.ndarray
    n_rows: int
    n_distinct: int

    @classmethod
    def of(cls, found: Counter[Level]) -> Self:
        """Keep those of the counted levels that are common."""
        common = tuple(level for level, count in found.items() if count >= FEWEST_ROWS)
        counts = np.array([found[level] for level in common], np.int64)
        return cls(common, counts, found.total(), len(found))


@dataclass(frozen=True, eq=False)
class Moments:
    """The ``mean`` and the standard deviation of each output, over ``n_rows`` rows."""

    mean: np.ndarray
    deviation: np.ndarray
    n_rows: int
    is_held_out: bool = False

    @classmethod
    def of(cls, outputs: np.ndarray, is_held_out: bool = False) -> Self:
        """Measure outputs of shape (rows, outputs)."""
        unit = np.abs(outputs).max() or 1.0  # keeps the squares in range
        scaled = outputs / unit
        return cls(unit * scaled.mean(axis=0), unit * scaled.std(axis=0), len(outputs), is_held_out)


@dataclass(frozen=True, eq=False)
class Grouping:
    """How large a fit's groups were, and how alike their rows, as correlations from 0 to 1.

    Attributes
    ----------
    n_rows : int
        The number of rows in the whole table.
    size : float
        The size of a row's group in that table, on average over the rows.
    columns : ndarray of shape (columns, 2)
        The likeness of each column's being missing, and that of its values.
    outputs : float
        That of the predictions.
    """

    n_rows: int
    size: float
    columns: np.ndarray
    outputs: float

    def size_in_sample(self, n_rows: int) -> float:
        """Return what ``size`` comes to among so many of the table's rows, drawn at random."""
        return 1 + (self.size - 1) * (n_rows - 1) / (self.n_rows - 1)


@dataclass(frozen=True, eq=False, repr=False)
class Population:
    """A summary of a random sample of the training rows, each of which counts once.

    It says nothing of which values came together, so no row can be made of it again.

    Attributes
    ----------
    schema : Schema
        The model's or, if it leaves the encoding to its members, one with only the common levels.
    n_rows : int
        The size of the sample. Those that a column's bins or levels lack were missing.
    histograms : Histograms
        Of the encoded values, which for a text are its lengths.
    tallies : dict
        The `Tally` of each category and text, by its position.
    outputs : Moments or None
        Of the predictions or probabilities; None if the model could not give any.
    grouping : Grouping or None
        None if the rows are taken to be independent.
    """

    schema: Schema
    n_rows: int
    histograms: Histograms
    tallies: dict[int, Tally]
    outputs: Moments | None
    grouping: Grouping | None = None

    def __repr__(self) -> str:
        return f"Population({self.n_rows:,} rows, {self.schema.n_columns:,} columns)"

    def n_present(self, column: int) -> int:
        """Return how many of the rows had a value in a column."""
        if self.schema.n_categories[column]:
            return self.tallies[column].n_rows
        return int(self.histograms.bins(column).counts.sum())


def count_levels(column: Column, codes: np.ndarray) -> Counter[Level]:
    """Count the levels of an encoded category."""
    used, counts = np.unique(codes[codes >= 0], return_counts=True)
    levels = (column.categories[code] for code in used.tolist())
    return Counter(dict(zip(levels, counts.tolist(), strict=True)))


def word_of(text: str) -> str | None:
    """Pick one word of a text by its hash, so that the words of many are independent draws."""
    text = text[:_LONGEST]
    words = _WORD.findall(text.casefold())
    return words[zlib.crc32(text.encode(errors="replace")) % len(words)] if words else None


def count_words(column: Any) -> Counter[Level]:
    """Count one word of each text."""
    cells = as_categories(read_cells(column))
    codes, counts = np.unique(cells.values[cells.values >= 0], return_counts=True)
    found = Counter[Level]()
    for code, count in zip(codes.tolist(), counts.tolist(), strict=True):
        if word := word_of(str(cells.levels[code])):
            found[word] += count
    return Counter(dict(sorted(found.items())))  # in the same order from any container
