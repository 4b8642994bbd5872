"""How many folds a limited time allows."""

from covey.data.training import TrainingData
from covey.ensembles.boosting.workload import Workload
from covey.objectives.losses import SquaredError

_SECONDS_A_FOLD = 2e-5  # for the leading members, and each unit of a boosting round's cost
_MOST_TREES_A_ROUND = 8  # those for many classes are smaller


def affordable_folds(data: TrainingData, thread_seconds: float) -> float:
    """Guess on how many folds the members can be tried. A few good fits beat many stunted ones."""
    n_classes = 0 if data.classes is None else len(data.classes)
    n_trees = min(n_classes, _MOST_TREES_A_ROUND) if n_classes > 2 else 1
    loss = SquaredError()  # of one tree a round
    return thread_seconds / (_SECONDS_A_FOLD * n_trees * Workload(data, loss).round_cost)
