"""A moment by which the fit on this thread should wrap up with what it has."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_deadline = ContextVar("deadline", default=math.inf)


@contextmanager
def finishing_by(moment: float) -> Iterator[None]:
    """Set the deadline, on the clock of `time.monotonic`, for the ``with`` block."""
    token = _deadline.set(moment)
    try:
        yield
    finally:
        _deadline.reset(token)


def seconds_left() -> float:
    """Return the time until the deadline; infinity if there is none."""
    moment = _deadline.get()
    return moment if moment == math.inf else moment - time.monotonic()


def is_overdue() -> bool:
    """Tell whether the deadline has passed."""
    return seconds_left() <= 0
