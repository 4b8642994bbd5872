"""The container: a zip of a JSON manifest and numbered parts, each under a checksum."""

import hashlib
import json
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

import covey
from covey.data.files.source import MAX_PACKING_RATIO, ZIP_ERRORS, is_packed_too_tightly
from covey.store.errors import DamagedError, NewerError

FORMAT_VERSION = 2
MAX_UNPACKED_BYTES = 32 << 30

_MANIFEST = "manifest.json"
_CHECKSUM = "manifest.sha256"
# Parsed JSON takes about this many times the memory of its text.
_JSON_GROWTH = 20


def write_archive(file: IO[bytes], content: dict[str, Any], parts: Sequence[bytes]) -> None:
    """Write the same bytes for the same content, whenever it is done."""
    manifest = {
        "format": "covey",
        "format_version": FORMAT_VERSION,
        "covey_version": covey.__version__,
        **content,
        "parts": [_digest(part) for part in parts],
    }
    text = json.dumps(manifest, allow_nan=False, separators=(",", ":")).encode()
    entries = {_MANIFEST: text, _CHECKSUM: _digest(text).encode()}
    entries |= {f"parts/{number}": part for number, part in enumerate(parts)}
    for compression in (zipfile.ZIP_DEFLATED, zipfile.ZIP_STORED):
        file.seek(0)
        file.truncate()
        with zipfile.ZipFile(file, "w") as archive:
            for name, data in entries.items():
                entry = zipfile.ZipInfo(name)
                entry.create_system = 3
                entry.external_attr = 0o644 << 16
                method = compression if _packs_well(data) else zipfile.ZIP_STORED
                archive.writestr(entry, data, method, compresslevel=1)
        # A model so regular that it would be refused as a zip bomb is written again unpacked.
        if not _is_bomb(archive, file.tell()):
            break
    check_size(archive, file.tell())


def read_archive(path: Path) -> tuple[dict[str, Any], list[bytes]]:
    """Return the manifest and the parts, or say why the file is no whole model of our version."""
    with path.open("rb") as file:
        # A zip starts with the name of its first entry, and ends with the list of them all.
        start = file.read(30 + len(_MANIFEST))
        starts_well = b"PK\x03\x04".startswith(start[:4]) and _MANIFEST.encode().startswith(
            start[30:]
        )
        if not zipfile.is_zipfile(file):
            raise _cut_short() if starts_well else _not_a_model()
        try:
            with zipfile.ZipFile(file) as archive:
                if not {_MANIFEST, _CHECKSUM} & set(archive.namelist()):
                    # In a cut file, this is the list of a member that is itself a zip.
                    raise _cut_short() if starts_well else _not_a_model()
                check_size(archive, path.stat().st_size)
                return _read_entries(archive)
        except ZIP_ERRORS as error:
            raise DamagedError(f"it cannot be unpacked ({error})") from error


def check_size(archive: zipfile.ZipFile, packed: int) -> None:
    """Refuse an archive by the sizes that it declares, beyond which nothing is ever unpacked."""
    unpacked = sum(entry.file_size for entry in archive.infolist())
    if unpacked > MAX_UNPACKED_BYTES or _is_bomb(archive, packed):
        raise ValueError(
            f"The model unpacks to {unpacked >> 20:,} MB, which is beyond the limits: "
            f"{MAX_UNPACKED_BYTES >> 30} GB, and {MAX_PACKING_RATIO} times the file's size in "
            "memory. It was altered, or is too large: fit fewer or smaller trees."
        )
    if any(
        e.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for e in archive.filelist
    ):
        raise DamagedError("it was packed by another method")


def _packs_well(data: bytes) -> bool:
    """Fitted floats hardly shrink, and unpacking them would take a third of a load."""
    sample = data[: 1 << 16]
    return len(zlib.compress(sample, 1)) < 0.8 * len(sample)


def _is_bomb(archive: zipfile.ZipFile, packed: int) -> bool:
    sizes = (
        entry.file_size * (_JSON_GROWTH if entry.filename.endswith(".json") else 1)
        for entry in archive.infolist()
    )
    return is_packed_too_tightly(sum(sizes), packed)


def _read_entries(archive: zipfile.ZipFile) -> tuple[dict[str, Any], list[bytes]]:
    text = _read(archive, _MANIFEST)
    try:
        manifest = json.loads(text)
    except ValueError as error:
        raise DamagedError("its manifest is not JSON") from error
    if not isinstance(manifest, dict) or manifest.get("format") != "covey":
        raise _not_a_model()
    # The version comes first, since a later one may keep its checksums in another way.
    version = manifest.get("format_version")
    if type(version) is int and version > FORMAT_VERSION:
        raise NewerError(f"format version {version}")
    if _read(archive, _CHECKSUM) != _digest(text).encode():
        raise DamagedError("its manifest does not match its checksum")
    if version not in range(1, FORMAT_VERSION + 1) or not isinstance(manifest.get("parts"), list):
        raise DamagedError("its manifest lacks a version or a list of parts")
    parts = [_read(archive, f"parts/{number}") for number in range(len(manifest["parts"]))]
    if list(map(_digest, parts)) != manifest["parts"]:
        raise DamagedError("an array does not match its checksum")
    return manifest, parts


def _read(archive: zipfile.ZipFile, name: str) -> bytes:
    try:
        entry = archive.getinfo(name)
    except KeyError:
        raise DamagedError(f"{name} is missing") from None
    with archive.open(entry) as stream:
        return stream.read(entry.file_size)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _cut_short() -> ValueError:
    return ValueError("The model file is cut short. Copy or save it again.")


def _not_a_model() -> ValueError:
    return ValueError("This is not a covey model file. Give one that `covey fit` or `save` wrote.")
