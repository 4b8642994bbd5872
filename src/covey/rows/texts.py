"""A row's numbers that come from the text in a cell, and not from its encoded value."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from covey.data.cells import MISSING
from covey.data.columns import Column

_MOST_LEVELS = 5000  # beyond, scoring them all would hold up the first row for too long


@dataclass
class TextReading:
    """Some ``scorers`` of what ``parse`` makes of a column, and the registers for their scores."""

    parse: Callable[[Any], Any]
    scorers: list[Callable[[Any], np.ndarray]] = field(default_factory=list)
    targets: list[int] = field(default_factory=list)

    def scores(self, cells: Any) -> np.ndarray:
        """Return them all, as (rows, targets)."""
        parsed = self.parse(cells)
        return np.hstack([score(parsed) for score in self.scorers])


class TextInput:
    """Fills in a reading's registers. The scores of a category's levels are worked out once."""

    def __init__(self, position: int, column: Column, reading: TextReading) -> None:
        self.position = position
        self.name = column.name
        self._reading = reading
        self._targets = np.array(reading.targets, np.intp)
        self._of_level = None
        if 0 < len(column.categories) <= _MOST_LEVELS:
            self._of_level = reading.scores(np.array([*column.categories, None], object))

    def look_up(self, registers: np.ndarray, may_be_unseen: bool) -> bool:
        """Go by the column's codes, if they tell what the text is."""
        if self._of_level is None:
            return False
        codes = registers[:, self.position].view(np.int64)
        if may_be_unseen and MISSING in codes:
            return False
        registers[:, self._targets] = self._of_level[np.maximum(codes, -1)]
        return True

    def read(self, registers: np.ndarray, cells: Any) -> None:
        """Go by the cells as they were given."""
        registers[:, self._targets] = self._reading.scores(cells)
