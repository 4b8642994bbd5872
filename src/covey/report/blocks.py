"""What a page is made of. All text is plain: the template escapes it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
from markupsafe import Markup


@dataclass(frozen=True)
class Text:
    """A paragraph, in one of the styles "", "lead", "note" and "method"."""

    text: str
    style: str = ""


@dataclass(frozen=True)
class Code:
    """Something to type."""

    text: str


@dataclass(frozen=True)
class Warnings:
    """Reasons for doubt, set apart."""

    title: str
    items: Sequence[str]


class Tile(NamedTuple):
    """A large figure between two small lines."""

    label: str
    value: str
    detail: str


@dataclass(frozen=True)
class Tiles:
    """Large figures side by side."""

    items: Sequence[Tile]


@dataclass(frozen=True)
class Terms:
    """Names and what they stand for."""

    title: str
    items: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Bar:
    """A cell with a bar and its interval. All places are shares of the cell's width."""

    start: float
    end: float
    low: float | None = None
    high: float | None = None
    is_faint: bool = False
    goal: float | None = None

    @classmethod
    def on_one_scale(cls, figures: Sequence[tuple[float, float, float]]) -> list[Self]:
        """Return a bar from zero for each estimate, with the interval that follows it."""
        values = np.array([(0, *figure) for figure in figures])
        finite = values[np.isfinite(values)]
        places = ((values - finite.min()) / (np.ptp(finite) or 1)).clip(0, 1)
        return [
            cls(min(zero, end), max(zero, end), None if math.isnan(low) else low, high)
            for zero, end, low, high in places.tolist()
        ]


@dataclass(frozen=True)
class Dot:
    """A cell with a dot, at a share of its width: a bar would need a scale from zero."""

    place: float


@dataclass(frozen=True)
class Shaded:
    """A cell whose background has a ``strength`` from 0 to 1."""

    text: str
    strength: float


@dataclass(frozen=True)
class Noted:
    """A cell with a second, smaller line."""

    text: str
    note: str


Cell = str | Bar | Dot | Shaded | Noted


@dataclass(frozen=True)
class Table:
    """Rows under a header. In ``align``, "<" is for words, ">" for numbers and "=" for bars."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    align: str
    caption: str = ""
    bold_row: int | None = None


@dataclass(frozen=True)
class Figure:
    """A drawing. The ``legend`` names its lines in the order of the colours."""

    title: str
    svg: Markup
    caption: str = ""
    legend: Sequence[str] = ()


@dataclass(frozen=True)
class Grid:
    """Figures and small tables, two abreast where there is room."""

    items: Sequence[Figure | Table]


Block = Text | Code | Warnings | Tiles | Terms | Table | Figure | Grid


@dataclass(frozen=True)
class Section:
    """A numbered part of the page."""

    anchor: str
    title: str
    blocks: list[Block] = field(default_factory=list)
