"""The old addresses of moved classes and functions, as the pickles of past releases name them."""

import sys
from collections.abc import Callable
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# For each old module: the modules that now have its names. All are under `covey`.
MOVED: dict[str, dict[str, str]] = {
    "auto.additive": {"model.additive": "AdditiveModel"},
    "auto.checks": {"checks.findings": "Finding"},
    "auto.guided": {"auto.learners.guided": "Guide GuidedModel ResidualModel"},
    "auto.links": {"objectives.links": "Link"},
    "auto.new_rows": {"checks.new_rows": "Ranges"},
    "auto.smooth": {"auto.learners.smooth": "SmoothModel", "model.heads": "KernelHead NetworkHead"},
    "auto.thresholds": {"held_out.thresholds": "Thresholds"},
    "dask.pasting": {"dask.fitting": "fit"},
    "data.files.reader": {"store.table_file": "read_table"},
    "ensembles.bagging": {"ensembles.bagging.estimators": "BaggingClassifier BaggingRegressor"},
    "ensembles.boosting.custom_loss": {"objectives.custom_loss": "Custom"},
    "ensembles.boosting.losses": {
        "objectives.losses": "AbsoluteError Exponential Huber LogLoss Pinball SquaredError Tweedie"
    },
    "ensembles.boosting.target_statistics": {"features.target_statistics": "TargetStatistics"},
    "ensembles.draws": {"members.draws": "Draws"},
    "ensembles.forest": {
        "ensembles.bagging.forest": (
            "ExtraTreesClassifier ExtraTreesRegressor RandomForestClassifier RandomForestRegressor"
        )
    },
    "ensembles.held_out": {"held_out.predictions": "HeldOut"},
    "ensembles.leaderboard": {"ensembles.stacking.leaderboard": "Entry Leaderboard"},
    "ensembles.members": {"members.fitting": "Recoded"},
    "ensembles.noise": {"model.intervals": "AdaptiveIntervals NoiseForest"},
    "ensembles.stacking": {"ensembles.stacking.estimators": "StackingClassifier StackingRegressor"},
    "trees.tree_set": {"model.tree_set": "TreeSet"},
}


def lost_names(module: str) -> Callable[[str], Any]:
    """Return the ``__getattr__`` by which a module serves the names that have left it."""

    def find(name: str) -> Any:
        for home, names in MOVED[module.removeprefix("covey.")].items():
            if name in names.split():
                return getattr(import_module(f"covey.{home}"), name)
        raise AttributeError(f"module {module!r} has no attribute {name!r}")

    return find


class _VanishedModules:
    """Imports a module that no longer has a file, as one that has only its `lost_names`."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        package, _, rest = name.partition(".")
        if package != "covey" or rest not in MOVED:
            return None
        return ModuleSpec(name, self)  # type: ignore[arg-type]  # importlib.abc is slow to import

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = lost_names(module.__name__)


def install() -> None:
    """Let Python ask for vanished modules, after it has looked everywhere else."""
    sys.meta_path.append(_VanishedModules())
