"""The order of the fits: heats on the first folds, then the rest for the members that help."""

import math
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import groupby

from covey.auto.cross_validation import CrossValidation, Trial
from covey.auto.heats import winners_of
from covey.auto.learners.base import Learner, UserLearner
from covey.ensembles.stacking.weights import Combiner
from covey.held_out.cross_fit import FoldFit
from covey.members.jobs import reporting, timed

Weigh = Callable[[dict[str, Trial]], None]

_MORE_FOR_HEATS = 1.5  # than their share of the fits, since fewer members go on
_SHARE_BEFORE_REFITS = 0.7
_SHARE_BEFORE_FEW_REFITS = 0.92
_WEIGHING_A_MEMBER = 0.5  # what one more member adds, in weighings of the first alone


@dataclass(frozen=True)
class Schedule:
    """Tries the ``learners`` by a ``deadline``, which may be infinite, and has them weighed."""

    validation: CrossValidation
    learners: dict[str, Learner]
    combiner: Combiner
    weigh: Weigh
    n_heats: int
    deadline: float

    def run(self) -> dict[str, Trial]:
        """Return the trials of the members that went through all their folds.

        Against a deadline, the first member is weighed at once, even if it lost its heats. From
        then on there is a usable model, and it is known how much time weighing takes.
        """
        validation = self.validation
        names = list(self.learners)
        start = time.monotonic()
        share = _SHARE_BEFORE_REFITS if validation.echo is None else _SHARE_BEFORE_FEW_REFITS
        heats = self._heats(start, share) if self.n_heats else {}
        has_result = bool(heats) and len(heats[0]) == self.n_heats
        winners = winners_of(heats, validation, self.combiner) if has_result else [0]
        waiting = [at for at in range(len(names)) if at in winners or not self._has_heats(at)]
        is_stopgap = 0 not in waiting and self.deadline < math.inf
        trials: dict[str, Trial] = {}
        weighing = 0.0
        for wave in self._waves([0] * is_stopgap + waiting, "Fitting members"):
            n_others = len(trials) + len(wave) - 1
            spare = self.deadline - start - weighing * (1 + _WEIGHING_A_MEMBER * n_others)
            for at, fits in self._rest(wave, start + share * spare).items():
                is_continued = not validation.is_out_of_bag(self.learners[names[at]])
                earlier = heats.get(at, []) if is_continued else []
                trials[names[at]] = Trial(earlier + fits, validation.echo)
            if 0 in wave and self.deadline < math.inf:
                weighing = timed(self.weigh, trials)[1]
        if is_stopgap and any(names[at] in trials for at in winners):
            del trials[names[0]]
        if self.deadline == math.inf or list(trials) != names[:1]:
            self.weigh(trials)
        return trials

    def _heats(self, start: float, share: float) -> dict[int, list[FoldFit]]:
        """Return the first folds' fits, of the members that there was time for."""
        validation = self.validation
        share *= min(0.6, _MORE_FOR_HEATS * self.n_heats / validation.n_fits)
        end = start + share * (self.deadline - start)
        fits: dict[int, list[FoldFit]] = {}
        title = "Trying members"
        for wave in self._waves(list(filter(self._has_heats, range(len(self.learners)))), title):
            fits |= validation.run(self._at(wave), range(self.n_heats), end, self._title(title))
        return fits

    def _rest(self, wave: list[int], end: float) -> dict[int, list[FoldFit]]:
        fits: dict[int, list[FoldFit]] = {}
        for has_heats, alike in groupby(wave, self._has_heats):
            numbers = range(self.n_heats if has_heats else 0, self.validation.n_fits)
            fits |= self.validation.run(
                self._at(alike), numbers, end, self._title("Fitting members")
            )
        return fits

    def _has_heats(self, position: int) -> bool:
        """The user's own members are always tried in full."""
        learner = self._at([position])[position]
        return self.n_heats > 0 and not isinstance(learner, UserLearner)

    def _at(self, positions: Iterable[int]) -> dict[int, Learner]:
        learners = list(self.learners.values())
        return {position: learners[position] for position in positions}

    def _waves(self, positions: list[int], title: str) -> Iterable[list[int]]:
        """Yield all members at once or, against a deadline, as many as there are threads for."""
        if self.deadline == math.inf:
            return [positions]
        size = self.validation.runner.members_abreast(self.validation.n_fits)
        waves = [
            positions[:1],
            *(positions[at : at + size] for at in range(1, len(positions), size)),
        ]
        return reporting(waves, len(waves), title, self.validation.verbose)

    def _title(self, title: str) -> str:
        """Count the fits on a progress bar, unless `_waves` counts the members."""
        return title if self.deadline == math.inf else ""
