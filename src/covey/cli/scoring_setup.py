"""The options that `covey evaluate` and `covey compare` both have, and `covey report` in part."""

from typing import Annotated, NamedTuple

from covey.cli import options as shared
from covey.cli.options import column

Target = Annotated[str | None, column("The true values, if not the column of the fit.")]
Exposure = Annotated[str | None, column("The exposure, if not the column of the fit.")]
NoWeight = Annotated[bool, shared.flag("--no-weight", "Ignore the weights of the fit.")]
NoGroup = Annotated[bool, shared.flag("--no-group", "Ignore the groups of the fit.")]


class Setup(NamedTuple):
    """Those options, as they were typed."""

    target: Target = None
    positive: shared.Positive = None
    weight: shared.Weight = None
    group: shared.Group = None
    exposure: Exposure = None
    no_weight: NoWeight = False
    no_group: NoGroup = False
    level: shared.Level = 0.95
    resamples: shared.Resamples = 1999
    seed: shared.Seed = 0
    trust: shared.Trust = None
