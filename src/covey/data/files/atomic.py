"""Write a file so that a crash or a full disk leaves the old one whole."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO


def check_writable(path: str | os.PathLike[str]) -> None:
    """Raise now what writing to ``path`` would raise after the work is done."""
    path = os.path.expanduser(path)
    target = Path(os.path.realpath(path))
    if target.is_dir():
        raise IsADirectoryError(f"{path} is a folder. Give the name of a file to write.")
    if _is_stream(path):
        return
    if not target.parent.is_dir():
        raise FileNotFoundError(f"There is no folder {Path(path).parent}. Create it first.")
    if not all(os.access(place, os.W_OK) for place in (target.parent, target) if place.exists()):
        raise PermissionError(f"You may not write {path}. Choose another place.")
    if target.exists():
        target.open("ab").close()  # Windows refuses this while a spreadsheet has the file open.


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """Yield a new file that takes the place of ``path`` if the block ends without an error."""
    check_writable(path)
    path = os.path.expanduser(path)
    if _is_stream(path):
        with tempfile.TemporaryFile() as spool:
            yield spool
            spool.seek(0)
            with open(path, "wb") as stream:
                shutil.copyfileobj(spool, stream)
        return
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _is_stream(path: str | os.PathLike[str]) -> bool:
    """Tell a pipe or a device, which renaming would destroy, from a file."""
    return os.path.exists(path) and not os.path.isfile(path)
