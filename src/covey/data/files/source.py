"""Turn a path, a pipe or a gzip file into plain bytes on disk, and tell their format."""

import gzip
import os
import re
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

Source = str | os.PathLike[str] | IO[bytes]

# Tables shrink 3 to 50 times, and deflate at most about 1,000 times.
FREELY_UNPACKED_BYTES = 256 << 20
MAX_PACKING_RATIO = 200

ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeError, OSError)

_BINARY_FORMATS = {b"PAR1": "parquet", b"PK\x03\x04": "workbook", b"\xd0\xcf\x11\xe0": "workbook"}
_JSON = re.compile(rb'\s*((```|//).*\n\s*)?(\[\s*)?\{\s*["}]')
_OTHER_FORMATS = re.compile(
    rb"%PDF-|\x89PNG|\xff\xd8\xff|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|ARROW1|SQLite format|\x93NUMPY"
    rb"|\x80[\x02-\x05]|\x1f\x8b"
)


def is_packed_too_tightly(unpacked: int, packed: int) -> bool:
    """Say whether data grows more on unpacking than any real table or model does."""
    return unpacked > max(FREELY_UNPACKED_BYTES, MAX_PACKING_RATIO * packed)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Lend a temporary folder."""
    with tempfile.TemporaryDirectory(prefix="covey-", ignore_cleanup_errors=True) as folder:
        yield Path(folder)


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
    if source == "-":
        source = sys.stdin.buffer
    if not isinstance(source, str | os.PathLike):
        file = _spool(source, scratch)
    elif not (file := existing_file(source)).is_file():
        with file.open("rb") as pipe:
            file = _spool(pipe, scratch)
    return _gunzip(file, scratch) if _start(file).startswith(b"\x1f\x8b") else file


def file_format(file: Path) -> str:
    """Return "parquet", "workbook", "json" or "delimited", by content: names often lie."""
    start = _start(file)
    if start[:4] in _BINARY_FORMATS:
        return _BINARY_FORMATS[start[:4]]
    if _OTHER_FORMATS.match(start):
        raise ValueError("This format cannot be read. Save it as CSV, xlsx, Parquet or JSON Lines.")
    text = start.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")
    return "json" if _JSON.match(text) else "delimited"


def _start(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.read(1024)


def _spool(stream: IO[bytes], scratch: Path) -> Path:
    if not isinstance(stream.read(0), bytes):
        raise TypeError("Give a path, or a file that was opened in binary mode ('rb').")
    with (scratch / "spooled").open("wb") as copy:
        shutil.copyfileobj(stream, copy)
    return scratch / "spooled"


def _gunzip(file: Path, scratch: Path) -> Path:
    try:
        with (
            file.open("rb") as packed,
            gzip.open(packed) as stream,
            (scratch / "unpacked").open("wb") as copy,
        ):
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
