"""Turn a file's bytes into text."""

import codecs
import re
from pathlib import Path

from covey.data.files.names import quote
from covey.data.files.options import ReadOptions
from covey.data.warnings import warn

# What spreadsheets write besides UTF-8: Windows' code page for each script, and "Unicode text".
_ENCODINGS = ["gb18030", *(f"cp{page}" for page in (*range(1250, 1258), 874, 932, 949, 950))]
_ENCODINGS += [f"utf-{bits}{order}" for bits in (16, 32) for order in ("", "-le", "-be")]
_MARKS = {
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
}
_STEP_BYTES = 1 << 10  # small, since a guess goes by the start of its sample
_SAMPLE_BYTES = 1 << 16


def find_encoding(file: Path, options: ReadOptions) -> str:
    """Return an encoding in which the whole file decodes, and say which if it was guessed."""
    remedy = f"name its encoding, as in {options.hint('encoding', 'cp1252')}"
    encoding = codecs.lookup(options.encoding or "utf-8").name
    if encoding in _MARKS:
        encoding += _byte_order(file, encoding)
    sample = _bytes_from_fault(file, encoding)
    if sample and options.encoding is None:
        from chardet import detect  # Most files do not need it.

        # Digits would drown the words, and a word that is repeated is no more evidence.
        words = b" ".join(dict.fromkeys(re.findall(rb"[\0@-\xff]+", sample)))
        guess = detect(words, include_encodings=_ENCODINGS, compat_names=False)
        encoding = guess["encoding"] or encoding
        texts = sample.decode(encoding, "ignore").splitlines()
        shown = next((f": {quote(text)}" for text in texts if not text.isascii()), "")
        if not (sample := _bytes_from_fault(file, encoding)):
            warn(f"The file is not UTF-8, and was read as {encoding}{shown}. If wrong, {remedy}.")
    if sample:
        line = _line_of_fault(file, encoding)
        raise ValueError(f"Line {line} is not valid {encoding}. Save it as UTF-8, or {remedy}.")
    _require_text(file, encoding, options)
    return "utf-8-sig" if encoding == "utf-8" else encoding


def _byte_order(file: Path, encoding: str) -> str:
    """Return the suffix for wide text with no mark, which Python's own codec refuses."""
    with file.open("rb") as stream:
        start = stream.read(_SAMPLE_BYTES)
    if start.startswith(_MARKS[encoding]):
        return ""
    for order in ("-le", "-be"):  # In the wrong order, a line's end is no character at all.
        if "\n" in start.decode(encoding + order, "ignore"):
            return order
    return "-be" if start.startswith(b"\0") else "-le"


def _require_text(file: Path, encoding: str, options: ReadOptions) -> None:
    with file.open(encoding=encoding) as stream:
        start = stream.read(_SAMPLE_BYTES)
    if start.count("\0") > len(start) / 4:
        raise ValueError(
            "It is not text, or is UTF-16 with no mark. Save it as CSV, xlsx, Parquet or JSON "
            f"Lines, or use {options.either('encoding', ['utf-16-le', 'utf-16-be'])}."
        )


def _bytes_from_fault(file: Path, encoding: str) -> bytes | None:
    """Return a sample that starts shortly before the first bytes that do not decode, if any."""
    decoder = codecs.getincrementaldecoder(encoding)()
    with file.open("rb") as stream:
        try:
            while block := stream.read(_STEP_BYTES):
                decoder.decode(block)
            decoder.decode(b"", final=True)
        except UnicodeError:
            return decoder.getstate()[0] + block + stream.read(_SAMPLE_BYTES)
    return None


def _line_of_fault(file: Path, encoding: str) -> int:
    with file.open(encoding=encoding, errors="replace") as lines:
        return next((number for number, text in enumerate(lines, 1) if "\ufffd" in text), 1)
