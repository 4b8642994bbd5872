"""The columns that a model was trained on."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from covey.data.columns import Column
from covey.data.limits import MAX_COLUMNS
from covey.data.record_reader import RecordReader


@dataclass(frozen=True, repr=False)
class Schema:
    """The columns of a training table.

    Only what differs from a complete column of numbers is stored, so that a million sparse
    columns cost nothing.

    Attributes
    ----------
    n_columns : int
        The number of columns.
    names : tuple of str or None
        Their names, if the table had any.
    typed : dict
        The columns whose kind is not "number", by position.
    incomplete, empty : frozenset of int
        The positions of the columns in which some, and all, training values were missing.
    numbered : frozenset of int
        The positions of the columns whose label was a number, and not the text that names it.
    """

    n_columns: int
    names: tuple[str, ...] | None
    typed: dict[int, Column]
    incomplete: frozenset[int]
    empty: frozenset[int]
    numbered: frozenset[int] = field(default=frozenset(), compare=False)

    def __repr__(self) -> str:
        shown = map(self.column, range(min(self.n_columns, 8)))
        described = ", ".join(f"{column.name}: {column.kind}" for column in shown)
        return f"Schema({described}{', ...' if self.n_columns > 8 else ''})"

    def __getstate__(self) -> dict[str, Any]:
        return {one.name: getattr(self, one.name) for one in fields(self)}

    def column(self, index: int) -> Column:
        """Return the column at a position."""
        return self.typed.get(index) or Column(column_name(self.names, index))

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        """Every column. For very wide tables, prefer `typed` and `n_categories`."""
        return tuple(map(self.column, range(self.n_columns)))

    @cached_property
    def record_reader(self) -> RecordReader:
        """What encodes a dict."""
        return RecordReader(self.columns, self.incomplete, self.empty)

    @property
    def labels(self) -> Sequence[str | float]:
        """What `find_columns` knows the columns by: names, numbers, or else their positions."""
        if self.names is None:
            return range(self.n_columns)
        pairs = enumerate(self.names)
        return [_number(name) if index in self.numbered else name for index, name in pairs]

    @cached_property
    def n_categories(self) -> np.ndarray:
        """The number of levels in each column; 0 where its values are ordered."""
        counts = np.zeros(self.n_columns, np.int64)
        for index, column in self.typed.items():
            counts[index] = len(column.categories)
        return counts

    @cached_property
    def takes_matrix(self) -> bool:
        """Whether a matrix of floats can hold every column."""
        return all(column.kind in ("number", "boolean") for column in self.typed.values())

    @cached_property
    def complete(self) -> np.ndarray:
        """The positions of the columns in which no training value was missing."""
        return np.setdiff1d(np.arange(self.n_columns), list(self.incomplete), assume_unique=True)

    def take_columns(self, indices: Sequence[int] | np.ndarray) -> "Schema":
        """Return the schema of the columns at the given positions."""
        old = np.asarray(indices).tolist()
        names = self.names and tuple(self.names[index] for index in old)
        typed = {
            new: replace(self.typed[index], name=column_name(names, new))
            for new, index in enumerate(old)
            if index in self.typed
        }
        incomplete = frozenset(new for new, index in enumerate(old) if index in self.incomplete)
        empty = frozenset(new for new in incomplete if old[new] in self.empty)
        numbered = frozenset(new for new, index in enumerate(old) if index in self.numbered)
        return Schema(len(old), names, typed, incomplete, empty, numbered)

    def widened(self, n_more: int) -> "Schema":
        """Return the schema with further columns of numbers, and so without names."""
        typed = self._unnamed if self.names else self.typed
        return replace(self, n_columns=self.n_columns + n_more, names=None, typed=typed)

    @cached_property
    def _unnamed(self) -> dict[int, Column]:
        # Kept, since making a column checks each of its levels.
        return {i: replace(column, name=column_name(None, i)) for i, column in self.typed.items()}

    def to_dict(self) -> dict[str, Any]:
        """Return the schema as plain JSON values."""
        return {
            "n_columns": self.n_columns,
            "names": self.names and list(self.names),
            "typed": [
                {
                    "index": index,
                    "kind": column.kind,
                    "categories": list(column.categories),
                    "unit": column.unit,
                    "zone": column.zone,
                }
                for index, column in self.typed.items()
            ],
            "incomplete": sorted(self.incomplete),
            "empty": sorted(self.empty),
            "numbered": sorted(self.numbered),
        }

    @classmethod
    def from_dict(cls, plain: dict[str, Any]) -> "Schema":
        """Rebuild a schema from `to_dict`'s values. Raise ValueError if they contradict."""
        n_columns = plain["n_columns"]
        names = plain["names"] and tuple(plain["names"])
        marked = [plain["incomplete"], plain["empty"], plain.get("numbered", [])]
        positions = [*(c["index"] for c in plain["typed"]), *chain(*marked)]
        if not (
            type(n_columns) is int
            and 0 < n_columns <= MAX_COLUMNS
            and (names is None or list(map(type, names)).count(str) == len(names) == n_columns)
            and all(type(index) is int and 0 <= index < n_columns for index in positions)
        ):
            raise ValueError("The schema's names or positions do not fit its number of columns.")
        typed = {
            c["index"]: Column(
                column_name(names, c["index"]),
                c["kind"],
                tuple(c["categories"]),
                c["unit"],
                c.get("zone"),
            )
            for c in plain["typed"]
        }
        return cls(n_columns, names, typed, *map(frozenset, marked))


def column_name(names: tuple[str, ...] | None, index: int) -> str:
    """Return the name of the column at a position: ``x0``, ``x1``, ... if there are none."""
    return names[index] if names else f"x{index}"


def _number(name: str) -> float:
    return int(name) if name.removeprefix("-").isdigit() else float(name)
