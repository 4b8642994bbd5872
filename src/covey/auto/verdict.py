"""Whether a stack beats the baseline and its own best member, in words."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from covey.ensembles.stacking.leaderboard import Leaderboard
from covey.inference.scorer import Scorer
from covey.inference.scores import Comparison, number_format

_FEW = "This rests on few groups or periods, and may not hold for others."


@dataclass(frozen=True, repr=False)
class Verdict:
    """The stack in two paired comparisons on held-out rows. It prints as sentences.

    Attributes
    ----------
    against_baseline : Comparison
        The stack (a) against the best constant prediction (b), with any exposure and offset.
    best_member : str
        The name of the member with the best score.
    against_member : Comparison
        The stack (a) against that member (b).
    cautions : tuple of str
        Reasons why the model may be less useful than its score suggests.
    """

    against_baseline: Comparison
    best_member: str
    against_member: Comparison
    cautions: tuple[str, ...]

    @classmethod
    def of(
        cls, scorer: Scorer, held_out: np.ndarray, leaderboard: Leaderboard, cautions: list[str]
    ) -> Self:
        """Compare the stack's cross-fitted predictions, which its weights do not flatter."""
        baseline = scorer.compare(held_out, scorer.baseline_predictions(held_out))
        best = leaderboard.entries[0]
        if scorer.cautions:
            cautions = [*cautions, _FEW]
        return cls(baseline, best.name, best.comparison, tuple(cautions))

    def sentences(self) -> list[str]:
        """Return the verdict on the baseline, that on the best member, and the cautions."""
        return [
            _in_words(self.against_baseline, "the baseline"),
            _in_words(self.against_member, f"its best member, {self.best_member}"),
            *self.cautions,
        ]

    def to_dict(self) -> dict[str, Any]:
        """Return the attributes as plain values, and the sentences as ``text``."""
        return {
            "against_baseline": self.against_baseline.to_dict(),
            "best_member": self.best_member,
            "against_member": self.against_member.to_dict(),
            "cautions": list(self.cautions),
            "text": " ".join(self.sentences()),
        }

    def __repr__(self) -> str:
        return "\n".join(self.sentences())


def _in_words(comparison: Comparison, rival: str) -> str:
    low = comparison.low
    high = comparison.high
    estimate = comparison.estimate
    if low == high == 0:
        return f"The stack scores the same as {rival}."
    claim = {
        "a": f"The stack beats {rival}",
        "b": f"The stack is worse than {rival}",
        "no_evidence": f"There is no evidence that the stack beats {rival}",
    }[comparison.verdict]
    side = "higher"
    if estimate < 0:
        side = "lower"
        estimate = -estimate
        low, high = -high, -low
    shown = number_format(low, high)
    return (
        f"{claim}: its {comparison.metric} is {side} by {estimate:{shown}} "
        f"({comparison.confidence_level:.0%} interval {low:{shown}} to {high:{shown}})."
    )
