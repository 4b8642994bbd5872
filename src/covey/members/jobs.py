"""Running members' fits side by side, with results in a fixed order."""

import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from joblib import wrap_non_picklable_objects
from joblib.parallel import LokyBackend, MultiprocessingBackend, get_active_backend
from narwhals.dependencies import is_polars_dataframe, is_polars_series
from sklearn.utils.parallel import Parallel, delayed

from covey._cluster import Shared, cluster_threads
from covey._parallel import on_dask_worker, resolve_jobs
from covey.data.training import TrainingData

Result = TypeVar("Result")

_SECONDS_WORTH_PROCESSES = 4.0  # each must first import scikit-learn

_pool_owner: int | None = None


def for_members(data: TrainingData) -> Shared:
    """Return the table, labels, weights and groups, as `fit_member` takes them."""
    return Shared(data.X, data.labels, data.weights, data.groups)


def run_jobs(
    function: Callable[..., Result],
    jobs: Sequence[tuple[Any, ...]],
    n_jobs: int | None,
    shared: Shared | None = None,
) -> Iterator[Result]:
    """Yield ``function(*job, *shared.values)`` for each job, under scikit-learn's settings."""
    shared = shared or Shared()
    jobs = [(*job, *shared.values) for job in jobs]
    if cluster_threads() or on_dask_worker():
        return shared.map(lambda job: function(*job), jobs)
    return _through_joblib(function, jobs, n_jobs)


def timed(function: Callable[..., Result], *arguments: Any) -> tuple[Result, float]:
    """Return the function's result, and the seconds that it took."""
    start = time.monotonic()
    return function(*arguments), time.monotonic() - start


def _through_joblib(
    function: Callable[..., Result], jobs: Sequence[tuple[Any, ...]], n_jobs: int | None
) -> Iterator[Result]:
    """Run the jobs on this machine.

    With ``n_jobs=None`` and no backend chosen, jobs run here until the rest prove long enough to
    repay starting processes. Threads would be quicker to start, but some solvers share one random
    generator between threads, and would then give other results.
    """
    n_workers = resolve_jobs(n_jobs)
    backend, chosen_jobs = get_active_backend()
    done = 0
    if n_jobs is None and chosen_jobs is None and isinstance(backend, LokyBackend):
        start = time.thread_time()
        while done < len(jobs) and (n_workers == 1 or not _is_long(start, done, len(jobs))):
            yield function(*jobs[done])
            done += 1
    elif n_jobs is None and chosen_jobs is not None:
        n_workers = chosen_jobs
    if done < len(jobs):
        if isinstance(backend, LokyBackend) and n_workers != 1 and not _claim_pool():
            n_workers = 1
        if isinstance(backend, MultiprocessingBackend):
            function = wrap_non_picklable_objects(function, keep_wrapper=False)
            if any(is_polars_dataframe(one) or is_polars_series(one) for one in jobs[0]):
                n_workers = 1  # Its processes may be forks, in which polars would hang.
        return_as = "generator" if backend.supports_return_generator else "list"
        parallel = Parallel(n_workers, return_as=return_as)
        yield from parallel(delayed(function)(*job) for job in jobs[done:])


def _is_long(start: float, done: int, total: int) -> bool:
    """Judge by this thread's own time, which a busy machine or a threaded member cannot inflate."""
    left = total - done
    spent = time.thread_time() - start
    is_past_warm_up = done > 0 and spent > _SECONDS_WORTH_PROCESSES / 10
    return is_past_warm_up and left > 1 and spent / done * left > _SECONDS_WORTH_PROCESSES


def _claim_pool() -> bool:
    """Tell whether joblib's processes are ours. A forked child would wait for them for ever."""
    global _pool_owner
    _pool_owner = _pool_owner or os.getpid()
    return _pool_owner == os.getpid()


def reporting(results: Iterable[Result], total: int, what: str, verbose: int) -> Iterable[Result]:
    """Pass ``results`` on, and if ``verbose`` count them on standard error."""
    if not verbose:
        return results
    from rich.console import Console
    from rich.progress import track

    console = Console(file=sys.stderr)
    return track(results, what, total, console=console, transient=console.is_terminal)
