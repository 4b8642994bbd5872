"""A stack's score beside those of its members."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from covey.data.display import text_table
from covey.inference.scorer import Scorer
from covey.inference.scores import Comparison, Score, figures, interval_name, number_format

_AGAINST_STACK = {"a": "worse", "b": "better", "no_evidence": "no evidence"}


@dataclass(frozen=True)
class Entry:
    """One member's line on a leaderboard.

    Attributes
    ----------
    name : str
        The member's name.
    score : Score
        Its held-out score.
    weight : float or None
        Its weight in the stack; None under a final estimator.
    comparison : Comparison
        The stack (a) against the member (b), paired on the same rows.
    """

    name: str
    score: Score
    weight: float | None
    comparison: Comparison


@dataclass(frozen=True, repr=False)
class Leaderboard:
    """A stack's score and its members' entries, best first. It prints as a table.

    Attributes
    ----------
    stack : Score
        The stack's own score.
    entries : tuple of Entry
        The members, which iterating over the leaderboard also gives.
    """

    stack: Score
    entries: tuple[Entry, ...]

    @classmethod
    def of(
        cls,
        scorer: Scorer,
        score: Score,
        held_out: np.ndarray,
        names: Sequence[str],
        predictions: np.ndarray,
        weights: np.ndarray | None,
    ) -> Self:
        """Score each member's ``predictions``, and compare them with the stack's ``held_out``."""
        entries = [
            Entry(
                name,
                scorer.score(predictions[:, index], with_baseline=False),
                None if weights is None else float(weights[index]),
                scorer.compare(held_out, predictions[:, index]),
            )
            for index, name in enumerate(names)
        ]
        entries.sort(key=lambda entry: entry.score.estimate, reverse=bool(score.greater_is_better))
        return cls(score, tuple(entries))

    def __iter__(self) -> Iterator[Entry]:
        return iter(self.entries)

    def __len__(self) -> int:
        return len(self.entries)

    def to_dict(self) -> dict[str, list[Any]]:
        """Return the table by column, ready for a data frame. The first row is the stack's.

        ``difference`` is the stack's score minus the member's, with the combiner cross-fitted.
        """
        scores = [self.stack, *(entry.score for entry in self)]
        ends = {"estimate": "", "low": "_low", "high": "_high"}
        return {
            "name": ["stack", *(entry.name for entry in self)],
            **{end: [getattr(score, end) for score in scores] for end in ends},
            "weight": [None, *(entry.weight for entry in self)],
            **{
                f"difference{suffix}": [None, *(getattr(entry.comparison, end) for entry in self)]
                for end, suffix in ends.items()
            },
            "against_stack": [None, *(_AGAINST_STACK[entry.comparison.verdict] for entry in self)],
        }

    def cells(self) -> list[list[str]]:
        """Return the table as rows of text, from its header down to the baseline."""
        stack = self.stack
        shown = number_format(self.stack.low, self.stack.high)

        def figures_of(score: Score) -> list[str]:
            return figures(score.estimate, score.low, score.high, shown)

        rows = [
            ["", stack.metric, interval_name(stack.confidence_level), "weight", "against stack"],
            ["stack", *figures_of(stack), "", ""],
        ]
        for entry in self:
            weight = "" if entry.weight is None else f"{entry.weight:.3f}"
            verdict = _AGAINST_STACK[entry.comparison.verdict]
            rows.append([entry.name, *figures_of(entry.score), weight, verdict])
        return [*rows, ["baseline", f"{stack.baseline:{shown}}", "", "", ""]]

    def __repr__(self) -> str:
        return text_table(self.cells(), "<>>><")
