"""How the rounds of an exact fit reach the client, which keeps them in case a worker is lost."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from covey import _kernel
from covey.dask.member import Line
from covey.ensembles.boosting.journal import Journal
from covey.ensembles.boosting.progress import Progress
from covey.members.jobs import reporting
from covey.model.tree_set import Tree


class Round(NamedTuple):
    """A round's trees as arrays, its scores, and the most rounds that the fit may have."""

    trees: list[dict[str, np.ndarray]]
    progress: Progress
    most_rounds: int


class Known(NamedTuple):
    """The rounds so far, whether the last of them ended the fit, and whether a later one could."""

    rounds: list[Round]
    is_stopped: bool
    has_callback: bool


class Logbook:
    """The client's side. It shows the progress, and asks the callback once about each round."""

    def __init__(self, callback: Callable[[Progress], Any] | None, verbose: int) -> None:
        self._callback = callback
        self._verbose = verbose
        self._rounds: list[Round] = []
        self._is_stopped = False
        self._bar: Iterator[int] | None = None

    def known(self) -> Known:
        """Return what a new try starts from."""
        return Known(list(self._rounds), self._is_stopped, self._callback is not None)

    def enter(self, one: Round) -> bool:
        """Keep the next round, and tell whether the fit is to end there."""
        self._rounds.append(one)
        if self._bar is None:
            label = f"Boosting, up to {one.most_rounds:,} rounds"
            self._bar = iter(
                reporting(range(one.most_rounds), one.most_rounds, label, self._verbose)
            )
        next(self._bar)
        self._is_stopped = bool(self._callback and self._callback(one.progress))
        return self._is_stopped

    def close(self) -> None:
        """Take down the progress bar."""
        self._bar = None


class RemoteJournal(Journal):
    """A worker's side."""

    def __init__(self, known: Known, line: Line) -> None:
        self._known = known
        self._line = line

    def recall(self, n_rounds: int, binning: _kernel.Binning) -> list[Tree]:
        """Return the trees that follow so many rounds, if the client had them."""
        rounds = self._known.rounds[n_rounds : n_rounds + 1]
        return [Tree(binning, **arrays) for one in rounds for arrays in one.trees]

    def record(self, trees: list[Tree], progress: Progress, most_rounds: int) -> bool:
        """Send a new round to the client, and wait for its answer if it has a callback."""
        known = self._known
        if progress.round <= len(known.rounds):
            return known.is_stopped and progress.round == len(known.rounds)
        one = Round([tree.arrays() for tree in trees], progress, most_rounds)
        return self._line.report(one, needs_answer=known.has_callback)
