"""Warnings about the data, shown at the caller's own line."""

import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from types import FrameType


class DataWarning(UserWarning):
    """The data holds something that covey worked around, and that may make a result worse."""


class CountWarning(DataWarning):
    """Odd values in new rows, counted by column so that batches can be added up."""

    def __init__(self, what: str, counts: Mapping[str, int]) -> None:
        super().__init__(what, counts)
        self.what, self.counts = what, counts

    def __str__(self) -> str:
        found = [f"{n:,} in {name!r}" for name, n in self.counts.items()]
        return f"{self.what}: {listing(found, 10)}."


def warn_of_counts(what: str, counts: Mapping[str, int]) -> None:
    """Say how many values of each named column are odd, if any are."""
    if found := {name: int(n) for name, n in counts.items() if n}:
        warn(CountWarning(what, found))


@contextmanager
def counts_ignored(ignored: bool = True) -> Iterator[None]:
    """Keep quiet about odd values meanwhile, when the same rows are read once more."""
    if not ignored:
        yield
        return
    with warnings.catch_warnings(action="ignore", category=CountWarning):
        yield


def warn(message: str | Warning, category: type[Warning] = DataWarning) -> None:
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
