"""Find the encoding of a text file."""

import codecs
import re
from pathlib import Path

from covey.data.files.options import ReadOptions
from covey.data.warnings import warn

MAX_LINE_BYTES = 16 << 20

# UTF-32's little-endian mark begins like UTF-16's, so it comes first.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}


def find_encoding(file: Path, options: ReadOptions, *, check_lines: bool = True) -> str:
    """Return an encoding in which the whole file decodes."""
    with file.open("rb") as stream:
        start = stream.read(4096)
    stated = options.encoding or _evident_encoding(start)
    encoding = codecs.lookup(stated or "utf-8").name
    if encoding in ("utf-16", "utf-32") and not start.startswith(tuple(_MARKS)):
        encoding += "-be" if start.startswith(b"\0") else "-le"
    fault = _first_fault(file, encoding, check_lines)
    if fault is not None and stated is None and not _holds_utf8(fault.object):
        encoding = _legacy_encoding(fault, options)
        fault = _first_fault(file, encoding, check_lines)
    if fault is not None:
        raise ValueError(
            f"Line {_line_of_fault(file, encoding)} is not valid {encoding}. Save the file as "
            f"UTF-8, or name its encoding, as in {options.hint('encoding', 'latin-1')}."
        )
    return "utf-8-sig" if encoding == "utf-8" else encoding


def _evident_encoding(start: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if start.startswith(mark):
            return encoding
    even = start[0::2].count(0)
    odd = start[1::2].count(0)
    if max(even, odd) > len(start) / 8 and min(even, odd) < max(even, odd) / 4:
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def _first_fault(file: Path, encoding: str, check_lines: bool) -> UnicodeDecodeError | None:
    decoder = codecs.getincrementaldecoder(encoding)()
    with file.open("rb") as stream:
        try:
            while block := stream.read(MAX_LINE_BYTES):
                decoder.decode(block)
                full = len(block) == MAX_LINE_BYTES
                if check_lines and full and b"\n" not in block and b"\r" not in block:
                    raise ValueError(
                        f"A line is longer than {MAX_LINE_BYTES >> 20} MB, which is the limit. "
                        "Check that this is a table."
                    )
            decoder.decode(b"", final=True)
        except UnicodeDecodeError as fault:
            return fault
    return None


def _holds_utf8(block: bytes) -> bool:
    """Tell UTF-8 with a few bad bytes from another encoding, where few bytes pair up by chance."""
    text = block.decode("utf-8", errors="replace")
    bad = text.count("\ufffd")
    return len(text) - len(text.encode("ascii", errors="ignore")) - bad > bad


def _legacy_encoding(fault: UnicodeDecodeError, options: ReadOptions) -> str:
    sample = fault.object[max(0, fault.start - 1000) : fault.start + 100_000]
    # Western languages scatter accents among ASCII letters; other scripts fill whole words.
    # Statistical detection confuses the Latin code pages on short texts, so it comes second.
    runs = re.findall(rb"[\x80-\xff]+", sample)
    in_words = re.search(rb"[a-z][\x9f\xb1\xb3\xb9\xbf][a-z]|[\x81\x8d\x8f\x90\x9d]", sample)
    if sum(map(len, runs)) <= 2 * len(runs) and not in_words:
        return "cp1252"
    import charset_normalizer

    guess = charset_normalizer.from_bytes(sample.rpartition(b"\n")[0] or sample).best()
    if guess is None:
        return "utf-8"
    warn(
        f"The file is not UTF-8, and was read as {guess.encoding}. If its text looks wrong, name "
        f"the encoding, as in {options.hint('encoding', 'cp1251')}."
    )
    return guess.encoding


def _line_of_fault(file: Path, encoding: str) -> int:
    with file.open(encoding=encoding, errors="replace") as lines:
        return next((number for number, line in enumerate(lines, 1) if "\ufffd" in line), 1)
