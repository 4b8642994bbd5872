"""What `covey.drift` returns."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from covey.data.display import counted, repr_listing
from covey.explain.text import Tabular

_MOST_PRINTED = 30


@dataclass(frozen=True)
class PredictionDrift:
    """How the predictions have moved.

    Attributes
    ----------
    distance : float
        The move of their mean, in standard deviations of training. Of several outputs, the largest.
    p_value : float
        Adjusted as the columns' are.
    drifted : bool
        Whether that is below 0.05.
    change : str
        The mean in training and now.
    """

    distance: float
    p_value: float
    drifted: bool
    change: str


@dataclass(frozen=True, eq=False, repr=False)
class Drift(Tabular):
    """How far new rows are from a model's training rows. It prints as a table.

    Attributes
    ----------
    columns : tuple of str
        The model's columns, first those that it relies on most. The arrays follow this order.
    distance : ndarray
        From 0 to 1: the largest change in the share of rows that are missing, below or above some
        value, or of some category.
    drifted : list of str
        The columns whose change is beyond chance.
    p_value : ndarray
        Multiplied by the number of tests, so that each can be compared with 0.05.
    reliance : ndarray
        Each column's share in what moves the predictions.
    changes : tuple of str
        Each column's clearest change, in words.
    prediction : PredictionDrift or None
        None if the model could not predict its own training rows.
    n_rows : int
        The number of new rows.
    """

    columns: tuple[str, ...]
    distance: np.ndarray
    drifted: list[str]
    p_value: np.ndarray
    reliance: np.ndarray
    changes: tuple[str, ...]
    prediction: PredictionDrift | None
    n_rows: int

    @property
    def verdict(self) -> str:
        """One sentence on the columns."""
        rows = counted(self.n_rows, "row")
        if not self.drifted:
            return f"In {rows}, no column differs from training by more than chance."
        some = f"{len(self.drifted):,} of {counted(len(self.columns), 'column')}"
        verb = "has" if len(self.drifted) == 1 else "have"
        return f"In {rows}, {some} {verb} drifted: {repr_listing(self.drifted)}."

    @property
    def notes(self) -> tuple[str, ...]:
        """What is printed below the table: how the predictions have moved."""
        n_more = len(self.columns) - len(self.shown(_MOST_PRINTED))
        notes = [f"and {counted(n_more, 'more column')}"] * (n_more > 0)
        if (own := self.prediction) is not None:
            state = "have drifted" if own.drifted else "have not clearly moved"
            size = f"{own.distance:.2f} standard deviations"
            notes.append(f"The predictions {state} ({own.change}; {size}).")
        return tuple(notes)

    def shown(self, most: int) -> np.ndarray:
        """Return the positions of at most so many columns, with the drifted ones among them."""
        is_steady = ~np.isin(self.columns, self.drifted)
        return np.sort(np.argsort(is_steady, kind="stable")[:most])

    def to_dict(self) -> dict[str, Any]:
        """Return the attributes as plain values."""
        return {
            "columns": list(self.columns),
            "distance": self.distance.tolist(),
            "drifted": list(self.drifted),
            "p_value": self.p_value.tolist(),
            "reliance": self.reliance.tolist(),
            "changes": list(self.changes),
            "prediction": self.prediction and dict(vars(self.prediction)),
            "n_rows": self.n_rows,
        }

    def cells(self) -> list[list[str]]:
        """Return the table as rows of text, after its header."""
        rows = [["column", "reliance", "distance", "drifted", "training to now"]]
        for at in self.shown(_MOST_PRINTED):
            figures = f"{self.reliance[at]:.0%}", f"{self.distance[at]:.3f}"
            flag = ("yes", self.changes[at]) if self.columns[at] in self.drifted else ("no", "")
            rows.append([self.columns[at], *figures, *flag])
        return rows

    def _title(self) -> str:
        return self.verdict

    def _footnotes(self) -> tuple[str, ...]:
        return self.notes
