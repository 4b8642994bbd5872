"""The options that `covey evaluate` and `covey compare` both have."""

from typing import Annotated, NamedTuple

from covey.cli import options as shared
from covey.cli.options import column


class Setup(NamedTuple):
    """Those options, as they were typed."""

    target: Annotated[str | None, column("The true values, if not the column of the fit.")] = None
    positive: shared.Positive = None
    weight: shared.Weight = None
    group: shared.Group = None
    exposure: Annotated[str | None, column("The exposure, if not the column of the fit.")] = None
    no_weight: Annotated[bool, shared.flag("--no-weight", "Ignore the weights of the fit.")] = False
    no_group: Annotated[bool, shared.flag("--no-group", "Ignore the groups of the fit.")] = False
    level: shared.Level = 0.95
    resamples: shared.Resamples = 1999
    seed: shared.Seed = 0
    trust: shared.Trust = None
