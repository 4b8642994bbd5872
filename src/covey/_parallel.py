"""How many threads a call may use, and Python threads that Ctrl-C can stop."""

import numbers
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import Any, TypeVar

import joblib
from joblib.parallel import get_active_backend

from covey import _kernel

Item = TypeVar("Item")
Result = TypeVar("Result")

_this_thread = threading.local()
_turn = threading.RLock()


@cache
def _usable_cores() -> int:
    # joblib reads the affinity mask and the container's quota, which is too slow for every call.
    return int(joblib.cpu_count())


def _inside_parallel_work() -> bool:
    return getattr(_this_thread, "is_worker", False) or bool(get_active_backend()[0].nesting_level)


def on_dask_worker() -> bool:
    """Tell whether this thread is running a Dask task: any on a cluster, else one of covey's."""
    if getattr(_this_thread, "task_threads", 0):
        return True
    get_worker = getattr(sys.modules.get("distributed"), "get_worker", None)
    try:
        return get_worker is not None and get_worker() is not None
    except ValueError:
        return False


@contextmanager
def as_dask_task(n_threads: int) -> Iterator[None]:
    """Let ``n_jobs=None`` stand for several of a worker's threads, which would else be idle."""
    _this_thread.task_threads = n_threads
    try:
        yield
    finally:
        _this_thread.task_threads = 0


def taking_turns(is_unsafe: bool) -> AbstractContextManager[Any]:
    """Keep a Dask worker's threads from running code at once that is not thread-safe."""
    return _turn if is_unsafe and on_dask_worker() else nullcontext()


def resolve_jobs(n_jobs: int | None) -> int:
    """Return the number of threads that ``n_jobs`` stands for.

    None means every core that the process may use, or one inside other parallel work. A negative
    number counts back from all cores, as in joblib.
    """
    if n_jobs is None and on_dask_worker():
        return getattr(_this_thread, "task_threads", 0) or 1
    if n_jobs is None:
        return 1 if _inside_parallel_work() else _usable_cores()
    if not isinstance(n_jobs, numbers.Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or an integer other than 0, not {n_jobs!r}.")
    return int(n_jobs) if n_jobs > 0 else max(1, _usable_cores() + 1 + int(n_jobs))


@contextmanager
def kernel_pool(n_threads: int) -> Iterator[_kernel.Pool]:
    """Lend the kernel threads that end with the ``with`` block."""
    pool = _kernel.Pool(n_threads)
    try:
        yield pool
    finally:
        pool.close()


def thread_map(
    function: Callable[[Item], Result], items: Iterable[Item], n_threads: int
) -> Iterator[Result]:
    """Yield ``function(item)`` in order, computed on threads a bounded distance ahead.

    When the caller stops reading, through an error or Ctrl-C, kernel calls under way end too.
    """
    if n_threads == 1:
        yield from map(function, items)
        return
    stop = _kernel.StopFlag()
    stopped = threading.Event()

    def start_worker() -> None:
        _this_thread.is_worker = True
        _this_thread.stopped = stopped
        _kernel.watch(stop)

    executor = ThreadPoolExecutor(n_threads, initializer=start_worker)
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(executor.submit(function, item))
            if len(pending) > 8 * n_threads:
                yield _result(pending.popleft())
        while pending:
            yield _result(pending.popleft())
    finally:
        stop.set()
        stopped.set()
        executor.shutdown(cancel_futures=True)


def raise_if_stopped() -> None:
    """End a long Python loop on a thread of `thread_map` whose caller has stopped reading."""
    if (stopped := getattr(_this_thread, "stopped", None)) is not None and stopped.is_set():
        raise CancelledError


def _result(future: Future[Result]) -> Result:
    # An endless wait would sleep through a signal that another thread received.
    while not future.done():
        wait([future], timeout=0.1)
    return future.result()
