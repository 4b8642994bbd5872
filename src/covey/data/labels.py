"""Finding the columns that an argument names, by label or by position."""

import numbers
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from narwhals.dependencies import is_pandas_dataframe

from covey.data.containers import column_names
from covey.data.display import repr_listing
from covey.data.features import Features


def column_labels(table: Any) -> Sequence[Any]:
    """Return the labels as a frame has them, or the positions of a table that has none."""
    if is_pandas_dataframe(table):
        return table.columns.tolist()
    if isinstance(table, Features):
        return table.schema.labels
    return column_names(table) or range(table.shape[1])


def numbered_columns(labels: Sequence[Any]) -> frozenset[int]:
    """Return the positions of the labels that are numbers, which their names no longer show."""
    return frozenset(index for index, label in enumerate(labels) if _is_number(label))


def find_columns(keys: Iterable[Any], labels: Sequence[Any], parameter: str) -> list[int]:
    """Return the position of each column that an argument names.

    Parameters
    ----------
    keys : iterable
        Labels of any type, or positions. The numbers among them are labels if the table has every
        one as a label, and else positions. A label that is the text "1" is not the number 1.
    labels : sequence
        The table's `column_labels`, or its schema's ``labels``.
    parameter : str
        What an error calls the argument.

    Returns
    -------
    list of int
    """
    keys = list(map(_plain, keys))
    by_number = {label: index for index, label in enumerate(labels) if _is_number(label)}
    by_name = {name_of(label): index for index, label in enumerate(labels)}
    are_labels = all(key in by_number for key in keys if _is_number(key))

    def find(key: Any) -> int:
        if _is_number(key) and are_labels:
            return by_number[key]
        if type(key) is int and 0 <= key < len(labels):
            return key
        if str(key) in by_name:
            return by_name[str(key)]
        raise ValueError(
            f"There is no column {key!r}. {parameter} must be given a position below "
            f"{len(labels)}, or a label among {repr_listing(labels, 10)}."
        )

    return list(map(find, keys))


def name_of(label: Any) -> str:
    """Return the name under which a model knows the column of a label."""
    return str(_plain(label))


def _is_number(label: Any) -> bool:
    is_quantity = isinstance(label, numbers.Integral | float) and not isinstance(label, bool)
    return is_quantity and label == label  # a NaN can be found only by its name


def _plain(key: Any) -> Any:
    """Turn NumPy's scalars into Python's, which a frame's names were spelt from."""
    if isinstance(key, tuple):
        return tuple(map(_plain, key))
    return key.item() if isinstance(key, np.number | np.bool_ | np.str_) else key
