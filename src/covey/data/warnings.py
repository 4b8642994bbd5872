"""Warnings about the data, shown at the caller's own line."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

from covey._caller import warn_caller
from covey.data.display import listing

_collected: ContextVar[list[Warning] | None] = ContextVar("collected", default=None)


class DataWarning(UserWarning):
    """The data holds something that covey worked around, and that may make a result worse."""


class CountWarning(DataWarning):
    """Odd values in new rows, counted by column so that batches can be added up."""

    def __init__(self, what: str, counts: Mapping[str, int]) -> None:
        super().__init__(what, counts)
        self.what = what
        self.counts = counts

    def __str__(self) -> str:
        found = [f"{n:,} in {name!r}" for name, n in self.counts.items()]
        return f"{self.what}: {listing(found, 10)}."


def warn_of_counts(what: str, counts: Mapping[str, int]) -> None:
    """Say how many values of each named column are odd, if any are."""
    if found := {name: int(n) for name, n in counts.items() if n}:
        warn(CountWarning(what, found))


def counts_ignored(ignored: bool = True) -> AbstractContextManager[None]:
    """Keep quiet about odd values meanwhile, when the same rows are read once more."""
    return _ignoring(CountWarning) if ignored else nullcontext()


def holding_out() -> AbstractContextManager[None]:
    """Silence members' warnings of new values: some training rows always look new to them."""
    return _ignoring(DataWarning)


@contextmanager
def _ignoring(category: type[Warning]) -> Iterator[None]:
    """Drop a kind of warning, whether it would be issued or collected."""
    if (collected := _collected.get()) is None:
        collected = []
    n_before = len(collected)
    with warnings.catch_warnings(action="ignore", category=category):
        yield
    collected[n_before:] = [one for one in collected[n_before:] if not isinstance(one, category)]


@contextmanager
def collecting() -> Iterator[list[Warning]]:
    """List this thread's warnings and issue none, so that a worker can send them to its client."""
    collected: list[Warning] = []
    token = _collected.set(collected)
    try:
        yield collected
    finally:
        _collected.reset(token)


def warn(message: str | Warning, category: type[Warning] = DataWarning) -> None:
    """Issue a warning from the nearest line that is outside covey."""
    if (collected := _collected.get()) is not None:
        collected.append(category(message) if isinstance(message, str) else message)
        return
    warn_caller(message, category)
