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
    """

    schema: Schema
    n_rows: int
    histograms: Histograms
    tallies: dict[int, Tally]
    outputs: Moments | None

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


def count_words(column: Any) -> Counter[Level]:
    """Count one word of each text, picked by its hash, so that the words are independent draws."""
    cells = as_categories(read_cells(column))
    codes, counts = np.unique(cells.values[cells.values >= 0], return_counts=True)
    found = Counter[Level]()
    for code, count in zip(codes.tolist(), counts.tolist(), strict=True):
        text = str(cells.levels[code])[:_LONGEST]
        if words := _WORD.findall(text.casefold()):
            found[words[zlib.crc32(text.encode(errors="replace")) % len(words)]] += count
    return Counter(dict(sorted(found.items())))  # in the same order from any container
