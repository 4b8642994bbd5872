"""What every way from one table to another has in common."""

from collections.abc import Iterable
from typing import Any

import numpy as np

NO_SOURCE = -1
"""Marks a column that is made of several of the user's, or of none."""


class Step:
    """Turns the table that a model is given into the one that a part of it reads."""

    __slots__ = ()

    def apply(self, table: Any) -> Any:
        """Return the new table. The given one is not changed."""
        raise NotImplementedError

    def sources(self, given: np.ndarray) -> np.ndarray:
        """Return the user's column behind each new column, from those behind the ``given`` ones."""
        return given


def read_through(steps: Iterable[Step], table: Any) -> Any:
    """Return a table as some steps leave it."""
    for step in steps:
        table = step.apply(table)
    return table
