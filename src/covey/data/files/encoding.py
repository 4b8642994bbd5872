"""Turn a file's bytes into text."""

import codecs
from contextlib import suppress
from pathlib import Path

from covey.data.files.names import quote
from covey.data.files.options import ReadOptions
from covey.data.warnings import warn

# What spreadsheets write besides UTF-8: Windows' code page for each script, and "Unicode text".
_CODE_PAGES = [f"cp{page}" for page in (*range(1250, 1258), 874, 932, 949, 950)]
_ENCODINGS = [*_CODE_PAGES, "gb18030", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_BLOCK_BYTES = 1 << 16


def find_encoding(file: Path, options: ReadOptions) -> str:
    """Return an encoding in which the whole file decodes, and say which if it was guessed."""
    encoding = options.encoding or "utf-8"
    if options.encoding is None and (sample := _first_block_not_in_utf8(file)):
        from charset_normalizer import from_bytes

        # Tables are untidy as text, so no reading is ruled out for that.
        if guess := from_bytes(sample, steps=64, threshold=1, cp_isolation=_ENCODINGS).best():
            encoding = guess.encoding
            example = next((line for line in str(guess).splitlines() if not line.isascii()), "")
            warn(
                f"The file is not UTF-8, and was read as {encoding}"
                f"{f': {quote(example)}' if example else ''}. If that looks wrong, name its "
                f"encoding, as in {options.hint('encoding', 'cp1252')}."
            )
    try:
        with file.open(encoding=encoding) as text:
            while text.read(1 << 22):
                pass
    except UnicodeError:
        raise ValueError(
            f"Line {_line_of_fault(file, encoding)} is not valid {encoding}. Save the file as "
            f"UTF-8, or name its encoding, as in {options.hint('encoding', 'cp1252')}."
        ) from None
    return "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding


def _first_block_not_in_utf8(file: Path) -> bytes | None:
    decoder = codecs.getincrementaldecoder("utf-8")()
    with file.open("rb") as stream:
        while block := stream.read(_BLOCK_BYTES):
            if b"\0" not in block:
                block += stream.readline(_BLOCK_BYTES)  # so that no character is cut in two
            try:
                decoder.decode(block)
            except UnicodeError:
                return block
            if stream.tell() == len(block) and block.count(0) > len(block) / 4:
                return block  # UTF-16 decodes too, if it has only plain letters.
    return None


def _line_of_fault(file: Path, encoding: str) -> int:
    with suppress(UnicodeError), file.open(encoding=encoding, errors="replace") as lines:
        return next((number for number, line in enumerate(lines, 1) if "\ufffd" in line), 1)
    return 1
