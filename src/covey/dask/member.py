"""The actor that does one worker's share of a job, in step with the others.

They sum along a binary tree. A member adds its children's arrays to its own and calls its parent,
whose reply is the total. So n members need log₂ n round trips, and none handles over three arrays.
"""

import asyncio
import queue
import threading
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import Future, InvalidStateError
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple, Protocol, TypeVar

import cloudpickle
import numpy as np
from distributed import Actor, KilledWorker, get_worker
from distributed.worker import WORKER_ANY_RUNNING

from covey import _kernel
from covey._parallel import as_dask_task
from covey.data.shard import AllReduce, Reduction
from covey.data.warnings import collecting

Result = TypeVar("Result")

PATIENCE = 0.2
"""The seconds after which any wait looks up, to see whether it is still of use."""

_OPERATIONS = {"sum": np.add, "max": np.maximum}


class MemberLostError(ConnectionError):
    """A member is gone, or no longer wanted, so that the others cannot go on."""


@contextmanager
def reaching_member() -> Iterator[None]:
    """Turn each of the ways in which Dask tells of a lost actor into a `MemberLostError`."""
    try:
        yield
    except (OSError, RuntimeError, KilledWorker) as error:
        raise MemberLostError from error


class Line(Protocol):
    """A job's connection to the other members, and to the client."""

    @property
    def all_reduce(self) -> AllReduce | None:
        """What sums over the members; None if this is the only one."""

    def report(self, news: Any, needs_answer: bool) -> bool:
        """Tell the client some news, which all members have. Return its answer, or else False."""


Job = Callable[[Any, Line], Any]
"""Given what a member holds and its line, it returns a result, which is the same for all."""


class Seat(NamedTuple):
    """A member's place in the tree, and the address and key of its parent. The root leads."""

    parent: tuple[str, str] | None
    n_children: int


class Status(NamedTuple):
    """What the leader has reported since it was last asked, and how a member's job has ended."""

    news: list[Any]
    awaits_answer: bool = False
    is_done: bool = False
    result: Any = None
    error: BaseException | None = None


class Member:
    """Holds what ``hold`` makes of some pieces, and runs a job on that in a thread of its own.

    The job also ends when the worker closes, or when the scheduler forgets the actor, as it does
    if the client dies.
    """

    def __init__(self, hold: Callable[[list[Any]], Any], pieces: list[Any]) -> None:
        self._worker = get_worker()
        self._held = hold(pieces)
        self._line: _MemberLine | None = None

    async def start(self, key: str, job: Job, seat: Seat) -> None:
        """Begin the job. ``key`` is this actor's."""
        worker = self._worker
        parent = seat.parent and Actor(Member, *seat.parent, worker=worker)
        line = self._line = _MemberLine(parent, seat.n_children)
        arguments = job, self._held, worker.state.nthreads
        self._held = None
        threading.Thread(target=line.run, args=arguments, name="covey", daemon=True).start()
        self._watch = asyncio.create_task(line.last_while(lambda: self._is_wanted(key)))

    async def contribute(self, values: np.ndarray) -> np.ndarray:
        """Take a child's array, and return the total of all members."""
        return await asyncio.wrap_future(self._started().expect(values))

    async def status(self, answer: bool | None) -> Status:
        """Take the answer to the last news if it needed one, and tell what has happened since."""
        return await asyncio.to_thread(self._started().status, answer)

    async def end(self) -> None:
        """End the job, if it is still going on."""
        self._started().end()

    def _is_wanted(self, key: str) -> bool:
        return key in self._worker.state.actors and self._worker.status in WORKER_ANY_RUNNING

    def _started(self) -> "_MemberLine":
        if self._line is None:  # Dask has made it anew, after its worker died.
            raise MemberLostError
        return self._line


class _MemberLine:
    """The `Line` of a member. The job's thread and the worker's event loop meet in its queues."""

    def __init__(self, parent: Any, n_children: int) -> None:
        self._parent = parent
        self._n_children = n_children
        self._arrivals = queue.SimpleQueue[tuple[np.ndarray, Future[np.ndarray]]]()
        self._unanswered: set[Future[np.ndarray]] = set()
        self._statuses = queue.SimpleQueue[Status]()
        self._answers = queue.SimpleQueue[bool]()
        self._is_urgent = threading.Event()
        self._is_over = False
        self._stop = _kernel.StopFlag()

    @property
    def all_reduce(self) -> AllReduce | None:
        return None if self._parent is None and not self._n_children else self._reduce

    def report(self, news: Any, needs_answer: bool) -> bool:
        answer = False
        if self._parent is None:
            self._post(Status([news], needs_answer), is_urgent=needs_answer)
            answer = needs_answer and self._wait(self._answers.get)
        return needs_answer and bool(self._reduce(np.array([int(answer)]), "max")[0])

    def run(self, job: Job, held: Any, n_threads: int) -> None:
        _kernel.watch(self._stop)
        try:
            with as_dask_task(n_threads), collecting():  # The survey has warned of the table.
                result = job(held, self)
            status = Status([], is_done=True, result=result if self._parent is None else None)
        except BaseException as error:
            # A job that was ended may raise anything, and is no reason to give up the fit.
            cause = MemberLostError() if self._is_over else _portable(error)
            status = Status([], is_done=True, error=cause)
        self._post(status, is_urgent=True)

    async def last_while(self, is_wanted: Callable[[], bool]) -> None:
        try:
            while is_wanted():
                await asyncio.sleep(PATIENCE)
        finally:  # also if the event loop ends
            self.end()

    def end(self) -> None:
        self._is_over = True
        self._stop.set()
        for reply in list(self._unanswered):
            with suppress(InvalidStateError):
                reply.set_exception(MemberLostError())

    def expect(self, values: np.ndarray) -> Future[np.ndarray]:
        if self._is_over:
            raise MemberLostError
        reply = Future[np.ndarray]()
        self._unanswered.add(reply)
        reply.add_done_callback(self._unanswered.discard)
        self._arrivals.put((values, reply))
        return reply

    def status(self, answer: bool | None) -> Status:
        if answer is not None:
            self._answers.put(answer)
        if self._parent is None and self._is_urgent.wait(PATIENCE):
            self._is_urgent.clear()
        statuses = [self._statuses.get() for _ in range(self._statuses.qsize())]
        news = [one for status in statuses for one in status.news]
        return statuses[-1]._replace(news=news) if statuses else Status([])

    def _post(self, status: Status, is_urgent: bool) -> None:
        self._statuses.put(status)
        if is_urgent:
            self._is_urgent.set()

    def _reduce(self, values: np.ndarray, reduction: Reduction) -> np.ndarray:
        arrivals = [self._wait(self._arrivals.get) for _ in range(self._n_children)]
        for theirs, _ in arrivals:
            values = _OPERATIONS[reduction](values, theirs)
        if self._parent is not None:
            with reaching_member():
                values = self._wait(self._parent.contribute(values).result)
        for _, reply in arrivals:
            with suppress(InvalidStateError):  # A worker that closes cancels the calls to it.
                reply.set_result(values)
        return values

    def _wait(self, get: Callable[..., Result]) -> Result:
        while not self._is_over:
            with suppress(queue.Empty, TimeoutError):
                return get(timeout=PATIENCE)
        raise MemberLostError


def _portable(error: BaseException) -> BaseException:
    """Return a copy that is sure to reach the client: a call whose reply does not would never end.

    Its traceback is text, since frames would keep the rows alive.
    """
    note = "On a worker:\n" + "".join(traceback.format_tb(error.__traceback__)).rstrip()
    error.__context__ = error.__cause__ = None
    try:
        copy: BaseException = cloudpickle.loads(cloudpickle.dumps(error.with_traceback(None)))
    except Exception:
        copy = RuntimeError(repr(error))
    copy.add_note(note)
    return copy
