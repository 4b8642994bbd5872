"""Work on the cluster of joblib's Dask backend, with the data sent once.

The tasks go to the backend's client, and not through ``joblib.Parallel``, which shares only bare
arrays, sends them anew for each call, and lets tasks run on after an error.
"""

import math
import sys
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from itertools import islice, takewhile
from typing import Any, TypeVar

from joblib.parallel import get_active_backend

from covey._caller import warn_caller
from covey._parallel import on_dask_worker, thread_map

Item = TypeVar("Item")
Result = TypeVar("Result")

_TASKS_A_THREAD = 8  # enough to finish together, and few enough to hide the scheduler
_MOST_ATTEMPTS = 3

# As for any module's warnings, the default filter shows each only once.
_warned: dict[Any, Any] = {}


def _dask_backend() -> Any:
    """Return joblib's backend if it is Dask's. Work that has reached a worker stays there."""
    if "distributed" not in sys.modules or on_dask_worker():
        return None
    backend = get_active_backend()[0]
    is_dask = isinstance(getattr(backend, "client", None), sys.modules["distributed"].Client)
    return backend if is_dask else None


def cluster_threads() -> int:
    """Return the number of threads of the cluster that work should go to; 0 if there is none."""
    backend = _dask_backend()
    return 0 if backend is None else max(1, backend.effective_n_jobs(-1))


class Shared:
    """Large values that many jobs read. A cluster gets them once, and keeps them while this lives.

    The jobs use the values as they would on threads, from closures or arguments.
    """

    def __init__(self, *values: Any) -> None:
        self.values = values
        self._sent: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Shared, self.values

    def map(
        self, function: Callable[[Item], Result], items: Sequence[Item], n_threads: int = 1
    ) -> Iterator[Result]:
        """Yield ``function(item)`` in order: from the cluster if there is one, else from threads.

        Warnings and errors on the cluster are raised here, with the result that they belong to.
        """
        backend = _dask_backend()
        if backend is None or not items:
            return thread_map(function, items, n_threads)
        return self._map_until_done(backend, function, items)

    def _map_until_done(
        self, backend: Any, function: Callable[[Item], Result], items: Sequence[Item]
    ) -> Iterator[Result]:
        n_done = 0
        for attempts_left in reversed(range(_MOST_ATTEMPTS)):
            try:
                for result in self._map_on(backend, function, items[n_done:]):
                    yield result
                    n_done += 1
                return
            except CancelledError:
                # Dask runs a dead worker's tasks again, but cannot make what only that one held.
                if not attempts_left or backend.client.status != "running":
                    raise

    def _map_on(
        self, backend: Any, function: Callable[[Item], Result], items: Sequence[Item]
    ) -> Iterator[Result]:
        from covey._cluster_task import ClientState, Parcel, run_task

        client = backend.client
        n_threads = cluster_threads()
        smallest_worker = min(client.nthreads().values(), default=1)
        settings = ClientState.here(client, max(1, min(smallest_worker, n_threads // len(items))))
        work = _send(backend, Parcel.of((function, items, settings), self.values))
        if self._sent is None or self._sent.client is not client or self._sent.status != "finished":
            self._sent = _send(backend, Parcel.of(self.values))
        size = math.ceil(len(items) / (_TASKS_A_THREAD * n_threads))
        options = {"key": "covey", "pure": False} | backend.submit_kwargs
        starts = range(0, len(items), size)
        tasks = client.map(run_task, starts, size=size, work=work, shared=self._sent, **options)
        try:
            for parcel in _in_order(client, tasks):
                for result, caught in parcel.open():
                    _warn_again(caught)
                    yield result
        finally:
            if client.status == "running":
                client.cancel(tasks)


def _send(backend: Any, parcel: Any) -> Any:
    return backend.client.scatter(parcel, workers=_addresses(backend), broadcast=True, hash=False)


def _addresses(backend: Any) -> list[str] | None:
    """Return the workers that ``workers=`` allows. A task may name a host, but data may not."""
    wanted = backend.submit_kwargs.get("workers")
    if wanted is None:
        return None
    wanted = [wanted] if isinstance(wanted, str | int) else list(wanted)

    def allowed(dask_scheduler: Any) -> list[str]:
        workers = dask_scheduler.workers
        found = set()
        for one in wanted:
            try:
                found.add(dask_scheduler.coerce_address(one))
            except (TypeError, ValueError):  # It is no address or name, so it may be a host.
                found |= {address for address, worker in workers.items() if worker.host == one}
        return sorted(found & workers.keys())

    addresses = backend.client.run_on_scheduler(allowed)
    if not (addresses or backend.submit_kwargs.get("allow_other_workers")):
        raise ValueError(
            f"workers={wanted!r} names no worker of the cluster. Give their addresses, names or "
            "hosts as client.scheduler_info() lists them."
        )
    return addresses or None


def _in_order(client: Any, tasks: list[Any]) -> Iterator[Any]:
    """Take the tasks off the list as they finish, so that the workers can drop their results."""
    while tasks:
        while not tasks[0].done():  # an endless wait would sleep through Ctrl-C
            time.sleep(0.002)
        if tasks[0].status != "finished":
            ready = [tasks[0].result()]
        else:
            finished = takewhile(lambda task: task.status == "finished", tasks)
            ready = client.gather(list(islice(finished, 64)))
        del tasks[: len(ready)]
        yield from ready


def _warn_again(caught: list[tuple[Warning, str, int, str]]) -> None:
    for warning, file, line, module in caught:
        if module.startswith(
            ("dask.", "distributed.")
        ):  # it was meant for the line that called covey
            warn_caller(warning)
        else:
            warnings.warn_explicit(warning, type(warning), file, line, module, _warned)
