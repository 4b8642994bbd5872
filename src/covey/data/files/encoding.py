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
# Most such files are Western. A few words of English tip the balance where a table has few.
_WESTERN = b" of the and with\n"
_BLOCK_BYTES = 1 << 20


def find_encoding(file: Path, options: ReadOptions) -> str:
    """Return an encoding in which the whole file decodes, and say which if it was guessed."""
    remedy = f"name its encoding, as in {options.hint('encoding', 'cp1252')}"
    encoding = codecs.lookup(options.encoding or "utf-8").name
    with file.open("rb") as stream:
        start = stream.read(1024)
    if encoding in ("utf-16", "utf-32") and not re.match(rb"\xff\xfe|\0*\xfe\xff", start):
        encoding += "-be" if start.startswith(b"\0") else "-le"
    # UTF-16 passes for UTF-8 if it has only plain letters.
    is_wide = options.encoding is None and start.count(0) > len(start) / 4
    block = start if is_wide else _first_block_not_in(encoding, file)
    if block and options.encoding is None:
        encoding = _guess(block)
        texts = block.decode(encoding, "ignore").splitlines()
        shown = next((f": {quote(text)}" for text in texts if not text.isascii()), "")
        warn(f"The file is not UTF-8, and was read as {encoding}{shown}. If wrong, {remedy}.")
        block = _first_block_not_in(encoding, file)
    if block:
        with file.open(encoding=encoding, errors="replace") as lines:
            line = next((number for number, text in enumerate(lines, 1) if "\ufffd" in text), 1)
        raise ValueError(f"Line {line} is not valid {encoding}. Save it as UTF-8, or {remedy}.")
    return "utf-8-sig" if encoding == "utf-8" else encoding


def _guess(block: bytes) -> str:
    from chardet import detect

    if b"\0" not in block:
        # Digits would drown the words, and a word that is repeated is no more evidence.
        block = b" ".join(dict.fromkeys(re.findall(rb"[@-\xff]+", block))) + _WESTERN
    return codecs.lookup(detect(block, include_encodings=_ENCODINGS)["encoding"] or "utf-8").name


def _first_block_not_in(encoding: str, file: Path) -> bytes | None:
    decoder = codecs.getincrementaldecoder(encoding)()
    with file.open("rb") as stream:
        try:
            # To the end of a line, so that the guess sees no character cut in two.
            while block := stream.read(_BLOCK_BYTES) + stream.readline(_BLOCK_BYTES):
                decoder.decode(block, final=not stream.peek())
        except UnicodeError:
            return block
    return None
