"""The client's side of a job that several workers do in step: deal, start, follow, try again."""

import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from typing import Any

import dask
import distributed

from covey.dask.member import PATIENCE, Job, Member, MemberLostError, Seat, reaching_member

_MOST_FRUITLESS_TRIES = 3
_SECONDS_BETWEEN_TASKS = 1


@dataclass(frozen=True)
class Teamwork:
    """A job on the pieces of a table.

    Attributes
    ----------
    pieces : list of dask.delayed
        In the table's order, in which each member gets its own.
    sizes : list of int
        Their numbers of rows.
    hold : callable
        Makes what a member holds from a list of pieces.
    make_job : callable
        Returns the `Job` for the next try, which may take up where the last one ended.
    on_news : callable
        Is given each piece of news once, and returns the answer.
    is_for_one : bool
        Whether one member must have all the pieces.
    """

    pieces: list[Any]
    sizes: list[int]
    hold: Callable[[list[Any]], Any]
    make_job: Callable[[], Job]
    on_news: Callable[[Any], bool]
    is_for_one: bool = False

    def run(self) -> Any:
        """Return the job's result, from the default client's workers or else from this process."""
        try:
            client = distributed.get_client()
        except ValueError:
            held = self.hold(list(dask.compute(*self.pieces)))
            return self.make_job()(held, _Alone(self.on_news))
        n_fruitless = 0
        while n_fruitless < _MOST_FRUITLESS_TRIES:
            team = _Team(client, self)
            with suppress(MemberLostError), closing(team):
                return team.run()
            n_fruitless = 0 if team.has_had_news else n_fruitless + 1
        raise ConnectionError(
            f"A worker was lost in each of {_MOST_FRUITLESS_TRIES} tries, before the fit had moved "
            "on. Most likely they lack the memory: give them more, or add workers."
        )


@dataclass(frozen=True)
class _Alone:
    """The `Line` of a job with no cluster."""

    on_news: Callable[[Any], bool]
    all_reduce = None

    def report(self, news: Any, needs_answer: bool) -> bool:
        return self.on_news(news)


class _Team:
    """One try, on the workers that there are."""

    def __init__(self, client: Any, work: Teamwork) -> None:
        self._client = client
        self._work = work
        self._members: dict[str, Any] = {}  # each worker's future of an actor
        self._actors: list[Any] = []
        self._last_task = time.monotonic()
        self.has_had_news = False

    def run(self) -> Any:
        self._make_members()
        actors = self._actors
        places = [(worker, future.key) for worker, future in self._members.items()]
        job = self._work.make_job()
        for rank, actor in enumerate(actors):  # Parents start first, and so are there when called.
            n_children = len(actors[2 * rank + 1 : 2 * rank + 3])
            seat = Seat(places[(rank - 1) // 2] if rank else None, n_children)
            self._result(self._call(actor, "start", places[rank][1], job, seat))
        answer = None
        while True:
            calls = [self._call(actor, "status", answer) for actor in actors]
            statuses = list(map(self._result, calls))
            leader = statuses[0]
            answers = list(map(self._work.on_news, leader.news))
            self.has_had_news |= bool(answers)
            answer = answers[-1] if leader.awaits_answer else None
            for status in statuses:
                if status.error is not None:
                    raise status.error
            if leader.is_done:
                return leader.result
            self._keep_awake()

    def close(self) -> None:
        """Free all that the workers hold."""
        try:
            # A member that went on would call a parent that Dask has dropped, and fill the logs.
            calls = []
            for actor in self._actors:
                with suppress(MemberLostError):
                    calls.append(self._call(actor, "end"))
            deadline = time.monotonic() + 2 * PATIENCE
            for call in calls:
                with suppress(OSError):
                    call.result(timeout=max(0, deadline - time.monotonic()))
        finally:
            self._client.cancel(list(self._members.values()))

    def _make_members(self) -> None:
        client = self._client
        with ExitStack() as until_held:
            pieces = client.compute(self._work.pieces)
            for piece in pieces:
                until_held.callback(piece.release)
            for piece in distributed.as_completed(pieces):
                if piece.status != "finished":
                    piece.result()  # which raises, unless it is only being made again
            for worker, own in self._deal(pieces).items():
                self._members[worker] = client.submit(
                    Member, self._work.hold, own, workers=[worker], actor=True, pure=False
                )
        self._actors = list(map(self._result, self._members.values()))

    def _deal(self, pieces: list[Any]) -> dict[str, list[Any]]:
        """Leave each piece where it is, unless that worker already has its share of the rows."""
        threads = self._client.nthreads()
        if not threads:
            raise MemberLostError
        if self._work.is_for_one:
            return {max(threads, key=threads.get): pieces}
        sizes = self._work.sizes
        room = {worker: sum(sizes) * n / sum(threads.values()) for worker, n in threads.items()}
        holders = self._client.who_has(pieces)
        owners = {}
        for number in sorted(range(len(pieces)), key=lambda number: -sizes[number]):
            near = [
                one for one in holders[pieces[number].key] if room.get(one, 0) > sizes[number] / 2
            ]
            owners[number] = max(near or room, key=room.__getitem__)
            room[owners[number]] -= sizes[number]
        dealt: dict[str, list[Any]] = {}
        for number, piece in enumerate(pieces):
            dealt.setdefault(owners[number], []).append(piece)
        return dealt

    def _keep_awake(self) -> None:
        """Run an empty task now and then. To a scheduler's idle timeout, actors do no work."""
        if time.monotonic() > self._last_task + _SECONDS_BETWEEN_TASKS:
            self._client.submit(int, pure=False).release()
            self._last_task = time.monotonic()

    def _call(self, actor: Any, method: str, *arguments: Any) -> Any:
        with reaching_member():
            return getattr(actor, method)(*arguments)

    def _result(self, future: Any) -> Any:
        """Wait for a future or a call. Either may never end if a worker dies."""
        while True:
            with reaching_member(), suppress(TimeoutError):
                return future.result(timeout=5 * PATIENCE)
            self._require_members()

    def _require_members(self) -> None:
        is_lost = self._actors and {one.status for one in self._members.values()} != {"finished"}
        if is_lost or not self._members.keys() <= self._client.nthreads().keys():
            raise MemberLostError
