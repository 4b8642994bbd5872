"""Where the members' fits run: on this machine's threads, or on a cluster."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from typing import TypeVar

from covey._cluster import Shared, cluster_threads
from covey._parallel import resolve_jobs, thread_map
from covey.auto.learners.base import Learner, UserLearner
from covey.held_out.cross_fit import Job

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class MemberJob(Job):
    """One fit, whose ``member`` is a position in the recipe.

    ``number`` is that of its fold; on all rows it is None, or one beyond the folds'. It wraps up at
    its ``deadline``, and is begun only if it is likely to finish by ``end``. Both are moments on
    the clock of `time.monotonic`.
    """

    member: int
    learner: Learner
    number: int | None = None
    deadline: float = math.inf
    end: float = math.inf

    @property
    def is_users(self) -> bool:
        """Whether it fits the user's own estimator, which may not be thread-safe."""
        return isinstance(self.learner, UserLearner)

    def has_time_for(self, seconds: float) -> bool:
        """Tell whether so many seconds are left."""
        return time.monotonic() + seconds < self.end


@dataclass(frozen=True)
class FitRunner:
    """Runs fits on ``n_threads`` threads, or on the cluster of joblib's Dask backend if any."""

    n_threads: int
    n_cluster_threads: int = field(default_factory=lambda: cluster_threads())

    @property
    def capacity(self) -> int:
        """The number of threads that fit members."""
        return self.n_cluster_threads or self.n_threads

    def members_abreast(self, n_folds: int) -> int:
        """Return how many members are worth trying at once, when time is short."""
        return max(1, self.n_cluster_threads // n_folds)

    def fits_abreast(self, n_fits: int, n_folds: int, are_users: bool = False) -> int:
        """Return how many fits run at once. A long table's few take all the threads in turn."""
        here = 1 if are_users else min(self.n_threads, n_folds)
        return max(1, min(self.n_cluster_threads or here, n_fits))

    def map(
        self,
        function: Callable[[MemberJob, int], Result],
        jobs: list[MemberJob],
        n_folds: int,
        shared: Shared,
    ) -> Iterator[Result]:
        """Yield ``function(job, its threads)``. The user's jobs must come last."""
        if self.n_cluster_threads:
            return shared.map(partial(_on_worker, function), jobs)
        own = [job for job in jobs if not job.is_users]
        n_outer = self.fits_abreast(len(own), n_folds)
        return chain(
            thread_map(lambda job: function(job, self.n_threads // n_outer), own, n_outer),
            (function(job, 1) for job in jobs[len(own) :]),
        )


def _on_worker(function: Callable[[MemberJob, int], Result], job: MemberJob) -> Result:
    from covey._cluster_task import on_this_clock

    job = replace(job, deadline=on_this_clock(job.deadline), end=on_this_clock(job.end))
    return function(job, resolve_jobs(None))
