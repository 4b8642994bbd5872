"""Explanations as tables of text."""

import numpy as np

from covey.data.columns import is_missing
from covey.data.display import html_table, text_table
from covey.data.features import Features
from covey.explain.decoding import decoded

_SECONDS = {"days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1}


class Tabular:
    """A result that prints as a table under a title, in a terminal or a notebook."""

    def cells(self) -> list[list[str]]:
        """Return the table as rows of text, after its header."""
        raise NotImplementedError

    def _title(self) -> str:
        raise NotImplementedError

    def _footnotes(self) -> tuple[str, ...]:
        return ()

    def __repr__(self) -> str:
        return "\n".join([self._title(), text_table(self.cells()), *self._footnotes()])

    def _repr_html_(self) -> str:
        return html_table(self.cells(), self._title(), self._footnotes())


def output_names(stem: str, classes: np.ndarray | None, n_outputs: int) -> list[str]:
    """Name a column for each class or output, unless there is just one."""
    if classes is None and n_outputs == 1:
        return [stem]
    return [f"{stem}_{key}" for key in (range(n_outputs) if classes is None else classes)]


def in_fitting_unit(durations: np.ndarray) -> tuple[np.ndarray, str]:
    """Return durations as numbers, in the largest unit of which the longest has two."""
    seconds = durations / np.timedelta64(1, "s")
    unit = next((u for u in _SECONDS if np.abs(seconds).max() >= 2 * _SECONDS[u]), "seconds")
    return seconds / _SECONDS[unit], unit


def value_texts(values: np.ndarray) -> list[str]:
    """Spell a column's values, with no more digits than it takes to tell them apart."""
    if values.dtype.kind == "M":
        return np.datetime_as_string(values, unit="auto").tolist()
    if values.dtype.kind == "f":
        for digits in (6, 10, 17):
            texts = [f"{value:.{digits}g}" for value in values]
            if len(set(texts)) == len(np.unique(values)):
                break
        return texts
    return list(map(str, values.tolist()))


def cell_text(features: Features, row: int, column: int) -> str:
    """Spell one value of an encoded table."""
    cell = features.take(slice(row, row + 1)).column(column)
    if is_missing(cell)[0]:
        return "(missing)"
    return value_texts(decoded(features.schema.column(column), cell))[0]
