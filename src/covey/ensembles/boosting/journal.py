"""What follows a fit from round to round."""

from collections.abc import Callable
from typing import Any

from covey import _kernel
from covey.ensembles.boosting.progress import Progress
from covey.model.tree_set import Tree


class Journal:
    """Tells the caller's callback of each round. One that keeps the trees lets a fit be resumed."""

    def __init__(self, callback: Callable[[Progress], Any] | None = None) -> None:
        self._callback = callback

    def recall(self, n_rounds: int, binning: _kernel.Binning) -> list[Tree]:
        """Return the trees that follow so many rounds, if an earlier try at this fit grew them."""
        return []

    def record(self, trees: list[Tree], progress: Progress, most_rounds: int) -> bool:
        """Take note of a round, and tell whether the fit is to end there."""
        return bool(self._callback and self._callback(progress))
