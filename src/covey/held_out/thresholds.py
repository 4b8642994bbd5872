"""What flagging the rows above each probability would catch, and at what cost."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from covey.data.containers import take_optional
from covey.data.training import TrainingData
from covey.held_out.predictions import scored_rows

# Fixed beforehand, so that no line of the table is flattered by having been picked.
_LADDER = (0.9, 0.7, 0.5, 0.3, *(step / 10**k for k in range(1, 6) for step in (2, 1, 0.5)))
USUAL_THRESHOLD = 0.5
_COLUMNS = ("threshold", "flagged", "precision", "recall")
_ENOUGH_RECALL = 0.95


@dataclass(frozen=True, repr=False)
class Thresholds:
    """Held-out results of flagging the positive class at several thresholds. It prints as a table.

    Attributes
    ----------
    threshold : tuple of float
        The least probability that is flagged, descending. The last, 0, flags every row.
    flagged : tuple of float
        The share of all rows that is flagged.
    precision : tuple of float or None
        The share of the flagged rows that is positive; None if no row is flagged.
    recall : tuple of float
        The share of the positive rows that is flagged.
    used : float
        The threshold that the fit gave to ``predict``.
    """

    threshold: tuple[float, ...]
    flagged: tuple[float, ...]
    precision: tuple[float | None, ...]
    recall: tuple[float, ...]
    used: float = USUAL_THRESHOLD

    @classmethod
    def of(
        cls, data: TrainingData, held_out: np.ndarray, positive: int, used: float = USUAL_THRESHOLD
    ) -> Self | None:
        """Tally (rows, 2) held-out probabilities; None if no positive row has any."""
        rows = scored_rows(held_out)
        probabilities = held_out[rows, positive]
        is_positive = data.y[rows] == positive
        if not is_positive.any():
            return None
        weights = take_optional(data.weights, rows)
        prevalence = float(np.average(is_positive, weights=weights))
        lines: list[tuple[float, float, float | None, float]] = []
        for threshold in sorted({*_LADDER, used} - {0}, reverse=True):
            is_flagged = probabilities >= threshold
            flagged = float(np.average(is_flagged, weights=weights))
            hits = float(np.average(is_flagged & is_positive, weights=weights))
            if threshold in (USUAL_THRESHOLD, used) or (lines[-1][1] if lines else 0) < flagged < 1:
                lines.append(
                    (threshold, flagged, hits / flagged if flagged else None, hits / prevalence)
                )
            if threshold < min(USUAL_THRESHOLD, used) and hits >= _ENOUGH_RECALL * prevalence:
                break
        columns = zip(*lines, (0.0, 1.0, prevalence, 1.0), strict=True)
        return cls(**dict(zip(_COLUMNS, columns, strict=True)), used=used)

    def to_dict(self) -> dict[str, list[Any]]:
        """Return the table by column, ready for a data frame."""
        return {name: list(getattr(self, name)) for name in _COLUMNS}

    def cells(self) -> list[list[str]]:
        """Return the table as rows of text, with a header."""
        is_usual = self.used == USUAL_THRESHOLD
        notes = {0: "every row", self.used: "used by predict" if is_usual else "set by the fit"}
        return [
            [*_COLUMNS, ""],
            *(
                [f"{threshold:.3g}", *map(_percent, shares), notes.get(threshold, "")]
                for threshold, *shares in zip(*self.to_dict().values(), strict=True)
            ),
        ]

    def caution(self) -> str | None:
        """Say so if ``predict`` misses most of the positive rows, which a good score can hide."""
        usual = self.threshold.index(USUAL_THRESHOLD)
        recall = self.recall[usual]
        if recall >= 0.5 or self.used != USUAL_THRESHOLD:
            return None
        outcome = "flags nothing"
        if self.flagged[usual]:
            outcome = f"finds only {_percent(recall)} of the positive rows"
        return (
            f"At the usual threshold of {USUAL_THRESHOLD} it {outcome}. To find more, give a "
            "lower threshold, or the cost of a miss."
        )

    def __repr__(self) -> str:
        return "\n".join("{:>9}  {:>7}  {:>9}  {:>6}  {}".format(*r).rstrip() for r in self.cells())


def _percent(share: float | None) -> str:
    if share is None:
        return "-"
    return f"{100 * share:.1g}%" if 0 < share < 0.001 else f"{share:.1%}"
