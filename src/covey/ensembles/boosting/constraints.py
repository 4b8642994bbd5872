"""Reads ``interaction_cst``."""

from collections import defaultdict
from collections.abc import Collection
from itertools import chain, combinations
from typing import Any

import numpy as np

from covey.data.labels import find_columns
from covey.data.schema import Schema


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
