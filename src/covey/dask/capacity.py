"""How much the workers can take at once."""

import math
from typing import NamedTuple, Self

from distributed import get_client

from covey._parallel import resolve_jobs

_BYTES_A_CELL = 8
_MOST_PART_BYTES = 2**28
# A part is held as it arrived, joined and binned, and the shuffle and the fit need room too.
_ROOM_FOR_A_PART = 12
_IDLE_BYTES = 384 * 2**20  # what a worker takes once it has imported and read something


class Capacity(NamedTuple):
    """All the workers' threads, and the least threads and free memory a thread that any one has."""

    n_threads: int
    threads_a_worker: int
    bytes_a_thread: float

    @classmethod
    def current(cls) -> Self:
        """Ask the default client's scheduler. With no client, Dask runs on this machine."""
        try:
            client = get_client()
        except ValueError:
            n_cores = resolve_jobs(None)
            return cls(n_cores, n_cores, math.inf)
        workers = client.scheduler_info(n_workers=-1)["workers"].values()
        shares = [_free(one["memory_limit"] or math.inf) / one["nthreads"] for one in workers]
        threads = [one["nthreads"] for one in workers] or [1]
        return cls(sum(threads), min(threads), min(shares, default=math.inf))

    def fewest_parts(self, n_cells: int) -> int:
        """Return the fewest parts of a table that each fit a thread."""
        room = min(_MOST_PART_BYTES, self.bytes_a_thread / _ROOM_FOR_A_PART)
        return math.ceil(n_cells * _BYTES_A_CELL / room)

    def threads_a_part(self, n_parts: int) -> int:
        """Return the threads that a part's fit may use: more than one only if some are idle."""
        return max(1, min(self.threads_a_worker, self.n_threads // n_parts))


def _free(limit: float) -> float:
    return max(limit - _IDLE_BYTES, limit / 4)
