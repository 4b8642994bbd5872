"""Turn a path, a pipe or a gzip file into plain bytes on disk."""

import gzip
import os
import shutil
import sys
import zipfile
import zlib
from pathlib import Path
from typing import IO

Source = str | os.PathLike[str] | IO[bytes]

# Tables shrink 3 to 50 times, and deflate at most about 1,000 times.
FREELY_UNPACKED_BYTES = 256 << 20
MAX_PACKING_RATIO = 200

ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeError, OSError)


def is_packed_too_tightly(unpacked: int, packed: int) -> bool:
    """Say whether data grows more on unpacking than any real table or model does."""
    return unpacked > max(FREELY_UNPACKED_BYTES, MAX_PACKING_RATIO * packed)


def source_name(source: Source) -> str:
    """Return what messages call the source."""
    if isinstance(source, str | os.PathLike):
        return "standard input" if source == "-" else os.fspath(source)
    return str(getattr(source, "name", "the stream"))


def existing_file(path: str | os.PathLike[str]) -> Path:
    """Return the path, or say what is wrong with it."""
    file = Path(os.path.expanduser(path))
    if not file.exists():
        raise FileNotFoundError(f"There is no file {path}. Check the name and the folder.")
    if file.is_dir():
        raise IsADirectoryError(f"{path} is a folder. Give the name of a file in it.")
    return file


def plain_file(source: Source, scratch: Path) -> Path:
    """Return a file that holds the source's unpacked bytes and can be read more than once."""
    source = sys.stdin.buffer if source == "-" else source
    if not isinstance(source, str | os.PathLike):
        file = _spool(source, scratch)
    elif not (file := existing_file(source)).is_file():
        with file.open("rb") as pipe:
            file = _spool(pipe, scratch)
    with file.open("rb") as stream:
        return _gunzip(stream, scratch) if stream.peek().startswith(b"\x1f\x8b") else file


def _spool(stream: IO[bytes], scratch: Path) -> Path:
    if not isinstance(stream.read(0), bytes):
        raise TypeError("Give a path, or a file that was opened in binary mode ('rb').")
    with (scratch / "spooled").open("wb") as copy:
        shutil.copyfileobj(stream, copy)
    return scratch / "spooled"


def _gunzip(packed: IO[bytes], scratch: Path) -> Path:
    try:
        with gzip.open(packed) as stream, (scratch / "unpacked").open("wb") as copy:
            while block := stream.read(1 << 22):
                copy.write(block)
                if is_packed_too_tightly(copy.tell(), packed.tell()):
                    raise ValueError(
                        f"It unpacks to more than {MAX_PACKING_RATIO} times its size, which is "
                        "the limit. If it really is a table, unpack it first with gunzip."
                    )
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError("The gzip file is cut short or damaged. Copy it again.") from error
    return scratch / "unpacked"
