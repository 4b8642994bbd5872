"""Whether a target is a quantity or a set of classes, and which of two classes is the positive."""

from typing import Any, Literal, NamedTuple

import numpy as np

from covey.data.cells import read_cells
from covey.data.containers import shape_of
from covey.data.display import listing
from covey.data.training import TrainingData
from covey.data.vectors import read_vector

_MOST_CODES = 10
_LEAST_ROWS_PER_CODE = 5


class Task(NamedTuple):
    """What to do with a target, why in words, and whether the other task is possible too."""

    name: Literal["regression", "classification"]
    reason: str
    could_be_other: bool = True


def infer_task(y: Any) -> Task:
    """Guess the task from the target's values, ignoring those that are missing.

    Text and booleans are classes. So are whole numbers that look like codes: two values, or up to
    ten consecutive ones that each recur. Any other numbers are a quantity.
    """
    cells = read_cells(read_vector(y, "y", shape_of(y)[0]))
    present = cells.values[~cells.missing()]
    distinct = np.unique(present)
    count = len(distinct)
    if cells.kind in ("category", "boolean"):
        return Task("classification", f"the target has {count:,} labels", could_be_other=False)
    if cells.kind in ("number", "integer") and (distinct == np.floor(distinct)).all():
        are_codes = (
            count <= _MOST_CODES
            and len(present) >= _LEAST_ROWS_PER_CODE * count
            and (np.diff(distinct) == 1).all()
        )
        if count <= 2 or are_codes:
            return Task("classification", f"the target has only {count} distinct whole numbers")
    return Task("regression", f"the target is a number with {count:,} distinct values")


def positive_class(labels: list[Any], totals: np.ndarray, pos_label: Any) -> int | None:
    """Return the position of the positive class: that given, or of two the one of less weight."""
    if len(labels) < 2:
        raise ValueError(
            f"The target has only one class, {labels[0]!r}; a classifier needs at least two."
        )
    if pos_label is None:
        return int(totals[1] <= totals[0]) if len(labels) == 2 else None
    if len(labels) != 2 or pos_label not in labels:
        raise ValueError(
            f"pos_label={pos_label!r} must be one of exactly two classes, but the target "
            f"has {listing(list(map(repr, labels)))}."
        )
    return labels.index(pos_label)


def positive_of(data: TrainingData, pos_label: Any) -> int | None:
    """Do as `positive_class` does, for the classes and weights of some rows."""
    assert data.classes is not None
    totals = np.bincount(data.y, data.weights, len(data.classes))
    return positive_class(data.classes.tolist(), totals, pos_label)
