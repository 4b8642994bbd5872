"""What a student loses of its teacher's answers."""

from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from covey.data.display import counted, repr_listing


@dataclass(frozen=True)
class Fidelity:
    """How closely a distilled booster follows its teacher, on rows that it has not seen.

    The figures are those of a copy that was fitted without some of the given rows. A teacher partly
    remembers the noise in its training rows, so on those they are worse than on new ones.
    ``str()`` puts them in words.

    Attributes
    ----------
    r2 : float
        The share of the variance of the teacher's predictions or probabilities that is reproduced.
    mean_gap, largest_gap : float
        The absolute difference between the two models' predictions. For classes, that of the
        probability in which a row differs most.
    agreement : float or None
        The share of the rows that get the same label; None for numbers.
    n_held_out : int
        The number of rows behind these figures.
    n_given, n_synthetic : int
        The numbers of given and of synthetic rows that the student learnt from.
    unread : tuple of str
        The columns of free text, which the student ignores.
    """

    r2: float
    mean_gap: float
    largest_gap: float
    agreement: float | None
    n_held_out: int
    n_given: int
    n_synthetic: int
    unread: tuple[str, ...] = ()

    @classmethod
    def of(cls, taught: np.ndarray, learnt: np.ndarray, **others: Any) -> Self:
        """Compare the teacher's outputs with the student's, each as (rows, outputs)."""
        gaps = np.abs(learnt - taught)
        spread = np.abs(taught - taught.mean(axis=0))
        if np.ptp(taught, axis=0).any():
            unit = spread.max()  # or the squares might overflow
            r2 = 1 - np.square(gaps / unit).sum() / np.square(spread / unit).sum()
        else:
            r2 = np.allclose(learnt, taught, atol=1e-6 * np.abs(taught).max())
        by_row = gaps.max(axis=1)
        return cls(
            r2=float(r2),
            mean_gap=float(by_row.mean()),
            largest_gap=float(by_row.max()),
            n_held_out=len(taught),
            **others,
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the attributes by name."""
        return asdict(self)

    def __str__(self) -> str:
        outputs = "predictions" if self.agreement is None else "probabilities"
        sentences = [
            f"On {counted(self.n_held_out, 'held-out row')}, the student reproduces "
            f"{max(self.r2, 0):.1%} of the variance of its teacher's {outputs}.",
            f"They differ by {_rounded(self.mean_gap)} on average, and by at most "
            f"{_rounded(self.largest_gap)}.",
        ]
        if self.agreement is not None:
            sentences.append(f"The label is the same in {self.agreement:.1%} of the rows.")
        if self.unread:
            sentences.append(f"The student does not read the text in {repr_listing(self.unread)}.")
        return " ".join(sentences)


def _rounded(gap: float) -> str:
    return f"{gap:,.0f}" if 100 <= gap < 1e15 else f"{gap:.3g}"
