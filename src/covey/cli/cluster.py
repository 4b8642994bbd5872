"""The connection that --scheduler asks for."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from covey._extras import require_dask

_SECONDS_TO_CONNECT = 3
_SECONDS_FOR_A_WORKER = 10


def refuse(reason: str, **options: Any) -> None:
    """Raise if one of these options was given."""
    for name, value in options.items():
        if value is not None:
            raise ValueError(f"--{name.replace('_', '-')} {reason}.")


@contextmanager
def connected(address: str, folder: str) -> Iterator[Any]:
    """Yield a client of a cluster whose workers have covey and can see the folder."""
    require_dask()
    from distributed import Client, KilledWorker

    if not os.path.exists(folder):
        raise ValueError(
            f"There is no folder {folder}. --scheduler reads a folder of Parquet files."
        )
    try:
        client = Client(address, timeout=_SECONDS_TO_CONNECT)
    except (OSError, ValueError, RuntimeError):
        raise ValueError(
            f"No Dask scheduler answers at {address}. Start one with `dask scheduler`, and give "
            "the address that it prints, such as tcp://10.0.0.5:8786."
        ) from None
    with client:
        _check_workers(client, address, os.path.abspath(folder))
        try:
            yield client
        except KilledWorker:
            raise ValueError(
                "The workers died again and again at one task, most likely for want of memory. "
                "Give them more, or fewer threads; for a fit, ask for more --parts."
            ) from None


def _check_workers(client: Any, address: str, folder: str) -> None:
    try:
        client.wait_for_workers(1, timeout=_SECONDS_FOR_A_WORKER)
    except TimeoutError:
        raise ValueError(
            f"The scheduler has no workers. Start some with: dask worker {address}"
        ) from None

    def lack() -> str:  # It travels as code, since covey may be what is lacking.
        import importlib.util

        if importlib.util.find_spec("covey") is None:
            return "has no covey. Install it, with the extra 'dask', on every machine"
        return "" if os.path.exists(folder) else f"cannot see {folder}. Put it on a shared disk"

    for worker, lacking in sorted(client.run(lack).items()):
        if lacking:
            raise ValueError(f"The worker {worker} {lacking}.")
