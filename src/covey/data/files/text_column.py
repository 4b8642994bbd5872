"""A column of text that shares its work with its neighbours.

Starting an operation of polars costs as much as thousands of cells do. So short columns are put
end to end, and what one of them asks of each cell is worked out for them all.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import polars as pl

_CELLS_AT_ONCE = 1 << 15


@dataclass
class TextColumn:
    """A run of the ``joined`` cells, with the ``results`` of all that was done to them."""

    name: str
    joined: pl.Series
    results: dict[Any, Any]
    start: int
    length: int

    @cached_property
    def cells(self) -> pl.Series:
        """The column's own cells."""
        return self.joined.slice(self.start, self.length)

    def each(self, function: Callable[..., pl.Series], *arguments: Any) -> "TextColumn":
        """Apply a function whose answer for a cell depends only on that cell and the arguments."""
        key = (function.__code__, *arguments)
        if key not in self.results:
            self.results[key] = (function(self.joined, *arguments), {})
        joined, results = self.results[key]
        return TextColumn(self.name, joined, results, self.start, self.length)

    def matches(self, pattern: str) -> pl.Series:
        """Say of each cell whether it has the pattern; null where the cell is."""
        return self.each(lambda cells, pattern: cells.str.contains(pattern), pattern).cells

    @cached_property
    def sample(self) -> "TextColumn":
        """Some hundreds of the cells that are present, or all if the work is shared."""
        if self.length < _CELLS_AT_ONCE // 2:
            return replace(self)  # A column that held itself would not be freed at once.
        present = self.cells.drop_nulls()
        return next(text_columns({self.name: present.gather_every(len(present) // 500 + 1)}))

    def any(self, pattern: str) -> bool:
        """Say whether a cell has the pattern. The sample most often spares a long search."""
        return self.sample.matches(pattern).any() or self.matches(pattern).any()

    def all(self, pattern: str) -> bool:
        """Say whether all cells that are present have the pattern."""
        return self.sample.matches(pattern).all() and self.matches(pattern).all()

    def mostly(self, pattern: str) -> bool:
        """Say whether more than half of the cells that are present have the pattern."""
        return 2 * self.matches(pattern).sum() > self.cells.count()


def text_columns(columns: Mapping[str, pl.Series]) -> Iterator[TextColumn]:
    """Yield columns of one length, joined a few at a time."""
    names = list(columns)
    length = len(columns[names[0]]) if names else 0
    step = max(1, _CELLS_AT_ONCE // max(1, length))
    for first in range(0, len(names), step):
        neighbours = names[first : first + step]
        joined = pl.concat([columns[name].alias("") for name in neighbours], rechunk=True)
        results: dict[Any, Any] = {}
        for at, name in enumerate(neighbours):
            yield TextColumn(name, joined, results, at * length, length)
