"""Asking an ensemble's members side by side."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from sklearn import config_context, get_config

from covey._parallel import resolve_jobs, thread_map
from covey.data.containers import shape_of

Result = TypeVar("Result")

_ROWS_WORTH_THREADS = 2000


def ask_members(
    ask: Callable[[Any], Result], members: Iterable[Any], X: Any, n_jobs: int | None
) -> Iterator[Result]:
    """Yield ``ask(member)`` for each member, on threads if ``X`` has many rows."""
    if n_jobs == 1 or shape_of(X)[0] < _ROWS_WORTH_THREADS:
        return map(ask, members)
    settings = get_config()  # each thread has its own, and they decide what a pipeline passes on

    def ask_as_here(member: Any) -> Result:
        with config_context(**settings):
            return ask(member)

    return thread_map(ask_as_here, members, resolve_jobs(n_jobs))
