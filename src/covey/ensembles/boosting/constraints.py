"""Reads ``monotonic_cst`` and ``interaction_cst``."""

from collections import defaultdict
from collections.abc import Collection
from itertools import chain, combinations
from typing import Any

import numpy as np

from covey.data.labels import find_columns
from covey.data.schema import Schema


def read_directions(given: Any, schema: Schema) -> np.ndarray | None:
    """Return -1, 0 or 1 for each column; None if no column is constrained."""
    if given is None:
        return None
    if hasattr(given, "items"):  # A dict, or a pandas Series.
        by_label = dict(given.items())
        positions = find_columns(by_label, schema.labels, "monotonic_cst")
        by_position = dict(zip(positions, by_label.values(), strict=True))
        given = [by_position.get(index, 0) for index in range(schema.n_columns)]
    directions = np.asarray(given, object)
    if directions.shape != (schema.n_columns,) or any(to not in (-1, 0, 1) for to in directions):
        raise ValueError(
            f"monotonic_cst must have -1, 0 or 1 for each of the {schema.n_columns} columns, or be "
            f"a dict from columns to those, not {given!r}."
        )
    directions = directions.astype(np.int8)
    for index in np.flatnonzero(directions * schema.n_categories).tolist():
        name = schema.column(index).name
        raise ValueError(f"monotonic_cst cannot apply to {name!r}: its categories have no order.")
    return directions if directions.any() else None


def read_interactions(given: Any, schema: Schema) -> list[set[int]]:
    """Return the sets of columns that may meet on a path. Unlisted columns form one more set."""
    everything = range(schema.n_columns)
    if given is None:
        return []
    if isinstance(given, str):
        size = min(schema.n_columns, {"no_interactions": 1, "pairwise": 2}[given])
        return [set(columns) for columns in combinations(everything, size)]
    if not all(isinstance(each, Collection) and not isinstance(each, str) for each in given):
        raise ValueError(f"interaction_cst must be a list of lists of columns, not {given!r}.")
    # All are found at once, so that numbers are labels in every set or in none.
    positions = iter(find_columns(chain(*given), schema.labels, "interaction_cst"))
    sets = [{next(positions) for _ in columns} for columns in given]
    return [*sets, set(everything).difference(*sets)]


def for_derived_columns(sets: list[set[int]], sources: np.ndarray) -> list[set[int]]:
    """Turn sets of a table's columns into sets of the columns that were made of them."""
    made_of = defaultdict(list)
    for column, source in enumerate(sources.tolist() if sets else ()):
        made_of[source].append(column)
    return [{column for source in each for column in made_of[source]} for each in sets]
