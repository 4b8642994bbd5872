"""Reads ``monotonic_cst``."""

from typing import Any

import numpy as np

from covey.data.labels import find_columns
from covey.data.schema import Schema


def read_directions(
    given: Any, schema: Schema, classes: np.ndarray | None = None
) -> np.ndarray | None:
    """Return -1, 0 or 1 for each column; None if no column is constrained."""
    if given is None:
        return None
    if hasattr(given, "items"):  # A dict, or a pandas Series.
        by_label = dict(given.items())
        positions = find_columns(by_label, schema.labels, "monotonic_cst")
        by_position = dict(zip(positions, by_label.values(), strict=True))
        if len(by_position) < len(by_label):
            raise ValueError(
                f"monotonic_cst has a column twice, by name and by position: {given!r}."
            )
        given = [by_position.get(index, 0) for index in range(schema.n_columns)]
    directions = np.asarray(given, object)
    if directions.shape != (schema.n_columns,) or any(to not in (-1, 0, 1) for to in directions):
        raise ValueError(
            f"monotonic_cst must have -1, 0 or 1 for each of the {schema.n_columns} columns, or be "
            f"a dict from columns to those, not {given!r}."
        )
    directions = directions.astype(np.int8)
    for index in np.flatnonzero(directions).tolist():
        column = schema.column(index)
        if column.kind in ("category", "text"):
            values = f"{len(column.categories):,} categories" if column.categories else "texts"
            raise ValueError(
                f"monotonic_cst cannot apply to {column.name!r}: its {values} are read in no "
                "order. Give the column as numbers, or drop its constraint."
            )
    if directions.any() and classes is not None and len(classes) > 2:
        raise ValueError("monotonic_cst has no meaning for more than two classes.")
    return directions if directions.any() else None
