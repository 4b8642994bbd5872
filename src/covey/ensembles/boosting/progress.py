"""What a booster tells its callback."""

from dataclasses import asdict, dataclass
from typing import Any


@dataclass(frozen=True)
class Progress:
    """How far a booster has come. Less loss is better, whatever its ``scoring`` is.

    Attributes
    ----------
    round : int
        The number of rounds so far, from 1.
    train_loss : float
        This round's entry of ``train_score_``, negated.
    validation_loss : float or None
        That of ``validation_score_``, negated; None if no rows are held out.
    """

    round: int
    train_loss: float
    validation_loss: float | None

    def to_dict(self) -> dict[str, Any]:
        """Return the attributes by name."""
        return asdict(self)
