"""Text for a terminal or a notebook: counts, names and tables, whose first row is the header."""

import unicodedata
from collections.abc import Iterable, Sequence
from html import escape

import numpy as np

Rows = Sequence[Sequence[str]]

# Styles stand in the tags: a style sheet would reach the notebook's other outputs too.
_CELL = "padding:0.15em 0.6em;border:0;overflow-wrap:anywhere;text-align:"
_RULE = "border-bottom:1px solid rgba(128,128,128,0.5)"


def counted(number: int | np.integer, noun: str, plural: str | None = None) -> str:
    """Return "1 row", "2,000 rows" or "3 classes"."""
    plural = plural or noun + ("es" if noun.endswith("s") else "s")
    return f"{number:,} {noun if number == 1 else plural}"


def listing(items: list[str], limit: int = 5) -> str:
    """Join the first few items for a message, and count the rest."""
    rest = f" and {len(items) - limit} more" if len(items) > limit else ""
    return ", ".join(items[:limit]) + rest


def repr_listing(values: Iterable[object], limit: int = 5) -> str:
    """Do as `listing` does, with each value as Python spells it."""
    return listing(list(map(repr, values)), limit)


def text_table(rows: Rows, align: str | None = None) -> str:
    """Align each column by "<" or ">": by default the first to the left, and the others right."""
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]

    def line(row: Sequence[str]) -> str:
        gaps = [" " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)]
        cells = zip(row, gaps, align or "<".ljust(len(row), ">"), strict=True)
        padded = (cell + gap if side == "<" else gap + cell for cell, gap, side in cells)
        return "  ".join(padded).rstrip()

    return "\n".join(map(line, rows))


def shortened(text: str, width: int) -> str:
    """Return a text on one line. If it is too wide its middle goes, as names differ at the ends."""
    text = " ".join(text.split())
    if _width(text) <= width:
        return text
    head = text[: width // 2]
    tail = text[-((width - 1) // 2) :]
    while _width(head + tail) >= width:
        head, tail = (head[:-1], tail) if _width(head) > _width(tail) else (head, tail[1:])
    return f"{head}…{tail}"


def _width(text: str) -> int:
    """Count the cells of a terminal that a text takes."""
    visible = (letter for letter in text if not unicodedata.combining(letter))
    return sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in visible)


def html_table(rows: Rows, title: str = "", notes: Sequence[str] = (), n_left: int = 1) -> str:
    """Return a table in which all text is escaped, with ``n_left`` columns aligned to the left."""

    def line(row: Sequence[str], tag: str, extra: str = "") -> str:
        sides = ("left" if at < n_left else "right;white-space:nowrap" for at in range(len(row)))
        cells = (
            f'<{tag} style="{_CELL}{side};{extra}">{escape(text)}</{tag}>'
            for side, text in zip(sides, row, strict=True)
        )
        return f"<tr>{''.join(cells)}</tr>"

    body = "".join(line(row, "td") for row in rows[1:])
    # The classes keep Jupyter's MathJax from reading a name such as $a$ as a formula.
    return (
        '<div class="tex2jax_ignore mathjax_ignore" style="overflow-x:auto">'
        f"{html_line(title)}"
        '<table style="border-collapse:collapse;margin:0.3em 0;font-variant-numeric:tabular-nums">'
        f"<thead>{line(rows[0], 'th', _RULE)}</thead><tbody>{body}</tbody></table>"
        f"{''.join(map(html_line, notes))}</div>"
    )


def html_line(text: str) -> str:
    """Return a line of escaped text, or nothing for no text."""
    return (
        f'<div style="margin:0.3em 0;overflow-wrap:anywhere">{escape(text)}</div>' if text else ""
    )
