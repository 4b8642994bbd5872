"""Another build of covey as a contender. It runs the same script, in step, in its own process."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from benchmarks.contenders import median_seconds

EARLIER = "earlier"

Calls = dict[str, Callable[[], Any]]
Timer = Callable[[Calls, int], dict[str, float]]


@contextmanager
def timer_with(command: list[str]) -> Iterator[Timer]:
    """Yield a `median_seconds` in which the command, which must time by `obey`, takes turns too."""

    def take_a_turn() -> None:
        print("go", file=other.stdin, flush=True)
        wait()

    def wait() -> None:
        if not other.stdout.readline():
            raise RuntimeError(f"{command[0]} has stopped.")

    def timer(calls: Calls, n_runs: int) -> dict[str, float]:
        wait()
        seconds = median_seconds({EARLIER: take_a_turn} | calls, n_runs)
        print("next", file=other.stdin, flush=True)
        return seconds

    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as other:
        yield timer


def obey(calls: Calls, n_runs: int) -> dict[str, float]:
    """Make covey's call whenever `timer_with` says so, which does the timing."""
    print("ready", flush=True)
    while sys.stdin.readline().strip() == "go":
        calls["covey"]()
        print("done", flush=True)
    return dict.fromkeys(calls, 0.0)
