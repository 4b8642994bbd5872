"""Warnings about the data, shown at the caller's own line."""

import sys
import warnings
from types import FrameType


class DataWarning(UserWarning):
    """The data holds something that covey worked around, and that may make a result worse."""


def warn(message: str, category: type[Warning] = DataWarning) -> None:
    """Issue a warning from the nearest line that is outside covey."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_globals.get("__name__", "").partition(".")[0] == "covey":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def listing(items: list[str], limit: int = 5) -> str:
    """Join the first few items for a message, and count the rest."""
    rest = f" and {len(items) - limit} more" if len(items) > limit else ""
    return ", ".join(items[:limit]) + rest
