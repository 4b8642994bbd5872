"""Which members are tried at each level of effort, in the order that they are fitted."""

from covey.auto.members import Learner
from covey.auto.ridge import Ridge
from covey.data.training import TrainingData

N_FOLDS = {"fast": 5, "balanced": 5, "best": 8}


def recipe(effort: str, data: TrainingData) -> dict[str, Learner]:
    """Return the members by name."""
    return {"splines": Ridge(n_waves=8), "linear": Ridge(n_waves=0)}
