"""Names in figures: plain text, of a bounded length, in fonts that have their letters."""

from collections.abc import Iterable
from functools import cache
from typing import Any

import matplotlib as mpl
from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

from covey.data.display import shortened


def plain(texts: Iterable[str]) -> dict[str, Any]:
    """Return the properties under which matplotlib shows these texts as they are spelt."""
    usual = font_manager.findfont(font_manager.FontProperties())
    lacking = {ord(letter) for text in texts for letter in text if letter.isprintable()}
    lacking -= _letters(usual)
    families = list(mpl.rcParams["font.family"])
    for family, path in _installed() if lacking else ():
        if lacking & _letters(path):
            families.append(family)
            lacking -= _letters(path)
        if not lacking:
            break
    return {"parse_math": False, "usetex": False, "fontfamily": families}


def short(name: str, width: int = 34) -> str:
    """Return a name on one line, cut in the middle if it would crowd out the figure."""
    return shortened(name, width)


@cache
def _letters(path: str) -> frozenset[int]:
    try:
        return frozenset(FT2Font(path).get_charmap())
    except (OSError, RuntimeError):  # it was removed or broken after matplotlib listed it
        return frozenset()


def _installed() -> list[tuple[str, str]]:
    """List a regular font of each family, sans serif first. "Last Resort" has only boxes."""
    fonts = font_manager.fontManager.ttflist
    regular = {f.name: f.fname for f in fonts if f.style == "normal" and f.weight in (400, 500)}
    usable = (item for item in regular.items() if not item[0].startswith("Last Resort"))
    return sorted(usable, key=lambda item: ("Sans" not in item[0], item[0]))
