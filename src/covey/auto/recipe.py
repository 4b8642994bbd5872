"""Which members are tried at each level of effort, in the order that they are fitted."""

from covey.auto.members import Forest, Learner
from covey.auto.ridge import Ridge
from covey.data.training import TrainingData
from covey.ensembles import forest

N_FOLDS = {"fast": 5, "balanced": 5, "best": 8}
_N_TREES = {"fast": 100, "balanced": 200, "best": 400}
# This bounds a forest's size on long tables, where boosters do the fine work.
_MOST_LEAVES = 4000


def recipe(effort: str, data: TrainingData) -> dict[str, Learner]:
    """Return the members by name. A cheap and safe one is first, for a short time limit."""
    members = {
        "splines": Ridge(n_waves=8),
        "extra_trees": _extra_trees(effort, data),
        "forest": _random_forest(effort, data),
        "linear": Ridge(n_waves=0),
    }
    return members


def _extra_trees(effort: str, data: TrainingData) -> Forest:
    """Deep trees with random thresholds, which follow fine structure smoothly."""
    kind = forest.ExtraTreesRegressor if data.classes is None else forest.ExtraTreesClassifier
    return Forest(
        kind(
            n_estimators=_N_TREES[effort],
            max_features=0.6,
            max_samples=0.75,
            min_samples_leaf=1 + data.n_rows // _MOST_LEAVES,
        )
    )


def _random_forest(effort: str, data: TrainingData) -> Forest:
    """Trees with larger leaves and fewer columns, for noisy targets."""
    kind = forest.RandomForestRegressor if data.classes is None else forest.RandomForestClassifier
    return Forest(
        kind(
            n_estimators=_N_TREES[effort],
            max_features=0.3,
            min_samples_leaf=3 + 2 * data.n_rows // _MOST_LEAVES,
        )
    )
