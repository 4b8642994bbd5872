"""Sharing out a limited time among the members, their stack and their final fits."""

import time
from collections.abc import Callable

from covey.auto.cross_validation import CrossValidation, Trial
from covey.auto.learners.base import Learner
from covey.data.training import TrainingData
from covey.ensembles.boosting.workload import Workload
from covey.members.jobs import reporting
from covey.objectives.losses import SquaredError

_SHARE_FOR_TRIALS = 0.7  # the rest is for the fits on all rows
_WEIGHING_A_MEMBER = 0.5  # what one more member adds, in weighings of the first alone
_SECONDS_A_FOLD = 2e-5  # for the leading members, and each unit of a boosting round's cost
_MOST_TREES_A_ROUND = 8  # those for many classes are smaller


def affordable_folds(data: TrainingData, thread_seconds: float) -> float:
    """Guess on how many folds the members can be tried. A few good fits beat many stunted ones."""
    n_classes = 0 if data.classes is None else len(data.classes)
    n_trees = min(n_classes, _MOST_TREES_A_ROUND) if n_classes > 2 else 1
    loss = SquaredError()  # of one tree a round
    return thread_seconds / (_SECONDS_A_FOLD * n_trees * Workload(data, loss).round_cost)


def run_in_time(
    validation: CrossValidation,
    learners: dict[str, Learner],
    weigh: Callable[[dict[str, Trial]], None],
    deadline: float,
) -> dict[str, Trial]:
    """Try the members in order while there is time, ``weigh`` them, and return their trials.

    The first member is weighed at once. From then on there is a usable model, and it is known
    how much time to keep for weighing the rest. A cluster tries as many of those at once as it
    has threads for.
    """
    start = time.monotonic()
    trials = dict[str, Trial]()
    weighing = 0.0
    names = list(learners)
    size = validation.runner.members_abreast(len(validation.folds))
    positions = range(len(names))
    waves = [positions[:1], *(positions[first : first + size] for first in positions[1::size])]
    for wave in reporting(waves, len(waves), "Fitting members", validation.verbose):
        n_others = len(trials) + len(wave) - 1
        spare = deadline - start - weighing * (1 + _WEIGHING_A_MEMBER * n_others)
        members = {position: learners[names[position]] for position in wave}
        found = validation.run_together(start + _SHARE_FOR_TRIALS * spare, members)
        trials |= {names[at]: trial for at, trial in zip(wave, found, strict=True) if trial}
        if 0 in wave:
            before = time.monotonic()
            weigh(trials)
            weighing = time.monotonic() - before
    if len(trials) > 1:
        weigh(trials)
    return trials
