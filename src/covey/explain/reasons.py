"""The few columns that move each row's output most."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from covey.data.display import counted
from covey.explain.text import Tabular

_MOST_PRINTED = 20


@dataclass(frozen=True, eq=False, repr=False)
class Reasons(Tabular):
    """Each row's largest contributions, whether up or down, largest first. It prints as a table.

    Attributes
    ----------
    columns : ndarray of str, of shape (n_rows, n_reasons)
        The columns' names.
    effects : ndarray of shape (n_rows, n_reasons)
        What each adds to the row's output.
    subject : str
        What that output is, such as "probability of 'yes'".
    """

    columns: np.ndarray
    effects: np.ndarray
    subject: str

    def to_dict(self) -> dict[str, list[Any]]:
        """Return ``reason_1``, ``reason_1_effect``, and so on, ready for a data frame."""
        table = {}
        for number, (names, effects) in enumerate(
            zip(self.columns.T, self.effects.T, strict=True), 1
        ):
            table[f"reason_{number}"] = names.tolist()
            table[f"reason_{number}_effect"] = effects.tolist()
        return table

    def cells(self) -> list[list[str]]:
        """Return the first rows as text, after a header."""
        rows = [["row", *(f"reason {k + 1}" for k in range(self.columns.shape[1]))]]
        for row, names in enumerate(self.columns[:_MOST_PRINTED]):
            pairs = zip(names, self.effects[row], strict=True)
            rows.append([str(row), *(f"{name} {effect:+.4g}" for name, effect in pairs)])
        return rows

    def _title(self) -> str:
        return f"What moves the {self.subject} most, for {counted(len(self.columns), 'row')}"

    def _footnotes(self) -> tuple[str, ...]:
        n_more = len(self.columns) - _MOST_PRINTED
        return (f"and {counted(n_more, 'more row')}",) if n_more > 0 else ()


def largest(values: np.ndarray, names: tuple[str, ...], k: int, subject: str) -> Reasons:
    """Pick from values of shape (rows, columns). Of equal ones, the earlier column comes first."""
    order = np.argsort(-np.abs(values), axis=1, kind="stable")[:, :k]
    effects = np.take_along_axis(values, order, axis=1) + 0.0  # which leaves no -0.0
    return Reasons(np.array(names, object)[order], effects, subject)
