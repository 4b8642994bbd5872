"""What the command line knows of a fit, and the model does not."""

from collections.abc import Mapping
from typing import NamedTuple

NOT_IN_FIT = "Not among the columns of the fit"


class Origin(NamedTuple):
    """The command as typed, why each of the file's other columns was left out, and the warnings."""

    command: str
    left_out: Mapping[str, str]
    warnings: tuple[str, ...]
