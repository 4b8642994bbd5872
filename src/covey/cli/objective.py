"""The options of `covey fit` that say what to aim at, and what the model must respect."""

from enum import StrEnum
from typing import Annotated, Any, NamedTuple

import typer

from covey.cli.options import Threshold, column, level, number


class LossName(StrEnum):
    """What a model of a number minimises."""

    squared_error = "squared_error"
    absolute_error = "absolute_error"
    poisson = "poisson"
    gamma = "gamma"
    tweedie = "tweedie"
    quantile = "quantile"


_Loss = Annotated[
    LossName | None,
    typer.Option(
        metavar="NAME",
        help="squared_error or absolute_error; poisson for counts, gamma for amounts, tweedie for "
        "amounts that are often zero; quantile.",
    ),
]
_FOR_NUMBERS = ("loss", "quantile", "tweedie_power", "exposure", "bounds")
_FOR_CLASSES = ("threshold", "miss_cost")


class Objective(NamedTuple):
    """Those options, as they were typed."""

    loss: _Loss = None
    quantile: Annotated[float | None, level("Predict this quantile, and not the mean.")] = None
    tweedie_power: Annotated[
        float | None, number("POWER", "From 1 (Poisson) to 2 (gamma).", min=1, max=2)
    ] = None
    exposure: Annotated[str | None, column("Time at risk: predict it times a rate.")] = None
    offset: Annotated[str | None, column("Add it to the raw score, and do not learn from it.")] = (
        None
    )
    increasing: Annotated[
        list[str] | None, column("Predictions never fall with it. Repeatable.")
    ] = None
    decreasing: Annotated[
        list[str] | None, column("Predictions never rise with it. Repeatable.")
    ] = None
    bounds: Annotated[
        tuple[float, float] | None,
        number("LOW HIGH", "What the target can be; -inf or inf for no limit."),
    ] = None
    threshold: Threshold = None
    miss_cost: Annotated[
        float | None,
        number("COST", "Of a missed positive, in false alarms. It sets the threshold."),
    ] = None

    def option_for(self, classify: bool) -> str | None:
        """Return one of the given options that only this task has, if there is one."""
        names = _FOR_CLASSES if classify else _FOR_NUMBERS
        given = (name for name in names if getattr(self, name) is not None)
        return next(("--" + name.replace("_", "-") for name in given), None)

    def parameters(self) -> dict[str, Any]:
        """Return the estimator's parameters that name no column."""
        same = ("loss", "quantile", "tweedie_power", *_FOR_CLASSES)
        return {name: getattr(self, name) for name in same} | {"target_bounds": self.bounds}
