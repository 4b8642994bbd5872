"""Sections to HTML."""

import itertools
import re
from importlib.resources import files
from typing import Any

import jinja2
from markupsafe import Markup

from covey.report.blocks import Section
from covey.report.drawing import with_own_ids

_LONGEST_TEXT = 2000
# Control characters, and those that turn the direction of all the text after them.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\ud800-\udfff]")


def render(title: str, subtitle: str, sections: list[Section]) -> str:
    """Return the whole page, which refers to no other file and runs no script."""
    environment = jinja2.Environment(
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_tamed,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    numbers = itertools.count()
    environment.filters["kind"] = lambda value: type(value).__name__
    environment.filters["place"] = lambda share: f"{100 * min(max(share, 0), 1):.1f}%"
    environment.filters["with_own_ids"] = lambda svg: with_own_ids(svg, next(numbers))
    template, style = (
        files(__package__).joinpath(name).read_text("utf-8") for name in ("page.html", "page.css")
    )
    return environment.from_string(template).render(
        title=title, subtitle=subtitle, sections=sections, style=Markup(style)
    )


def _tamed(value: Any) -> Any:
    if isinstance(value, Markup) or not isinstance(value, str):
        return value
    return _UNSAFE.sub("\ufffd", value[:_LONGEST_TEXT]) + "…" * (len(value) > _LONGEST_TEXT)
