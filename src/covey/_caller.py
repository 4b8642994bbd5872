"""Warnings that point at the user's own line, however deep in covey they arise."""

import sys
import warnings
from types import FrameType

_OWN_PACKAGES = ("covey", "functools")  # a cached property passes through the second


def warn_caller(message: str | Warning, category: type[Warning] | None = None) -> None:
    """Issue a warning from the nearest line that is outside covey."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and _package_of(frame) in _OWN_PACKAGES:
        frame = frame.f_back
        level = level + 1
    warnings.warn(message, category, stacklevel=level)


def _package_of(frame: FrameType) -> str:
    return frame.f_globals.get("__name__", "").partition(".")[0]
