"""Results on standard output, and all else on standard error, always as plain text."""

import json
import math
import re
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from rich.console import Console
from rich.padding import Padding
from rich.status import Status
from rich.table import Table
from rich.text import Text

# Control characters, and those that turn the direction of the text around.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
# The library's messages name its own parameters.
_AS_OPTIONS = {
    r"\bgroups=": "--group",
    r"\btime=": "--time",
    r"\bgive the column a categorical type": "name the column with --text",
    r"\bpos_label\b=?": "--positive",
    r"\bsample_weight\b=?": "--weight",
    r"\btime_limit\b=?": "--time-limit",
    r"\brandom_state\b=?": "--seed",
    r"\bn_jobs\b=?": "--jobs",
    r"\bn_resamples\b=?": "--resamples",
    r"\bconfidence_level\b=?": "--level",
    r"\bmethod='(\w+)'": r"--method \1",
}
_UNLIMITED_WIDTH = 10_000


def escaped(text: str) -> str:
    """Spell out the characters that a terminal would obey."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def plain(text: object, style: str = "") -> Text:
    """Return text in which neither markup nor an escape sequence acts."""
    return Text(escaped(str(text)), style)


def say(*parts: str | Text, stderr: bool = False) -> None:
    """Print a paragraph, broken between words on a terminal."""
    console = _console(stderr)
    text = Text.assemble(*(plain(p) if isinstance(p, str) else p for p in parts))
    with console.capture() as paragraph:
        # Windows' old console would show the codes of the colours.
        console.print(text.plain if console.legacy_windows else text)
    # A spinner or a progress bar takes over the stream, to print such lines above itself.
    (sys.stderr if stderr else sys.stdout).write(paragraph.get())


def say_error(message: str) -> None:
    """Print why the command stops."""
    say(plain("error: ", "bold red"), _with_options(message), stderr=True)


def show_table(rows: Sequence[Sequence[str]], align: str, bold_row: int | None = None) -> None:
    """Print a header and rows, with each column aligned by "<" or ">"."""
    table = Table(box=None, pad_edge=False, header_style="dim")
    for name, side in zip(rows[0], align, strict=True):
        justify: Any = "right" if side == ">" else "left"
        table.add_column(plain(name), justify=justify, overflow="fold")
    for number, row in enumerate(rows[1:]):
        table.add_row(*map(plain, row), style="bold" if number == bold_row else None)
    _console().print(Padding(table, (0, 0, 0, 2), expand=False))


def show_json(result: dict[str, Any]) -> None:
    """Print one JSON object, with null for numbers that JSON does not have."""

    def strict(value: Any) -> Any:
        if isinstance(value, dict):
            return {str(key): strict(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [strict(item) for item in value]
        if hasattr(value, "tolist"):
            return strict(value.tolist())
        return None if isinstance(value, float) and not math.isfinite(value) else value

    print(json.dumps(strict(result), indent=2, default=str))


@contextmanager
def working(activity: str, *, shown: bool = True) -> Iterator[Status]:
    """Show a spinner meanwhile, if somebody is watching."""
    console = _console(stderr=True)
    status = Status(plain(activity), console=console)
    if shown and sys.stderr.isatty():
        with status:
            yield status
    else:
        yield status


@contextmanager
def shown_warnings() -> Iterator[list[str]]:
    """Print each distinct warning as it comes, and list them."""
    messages: list[str] = []

    def show(message: Warning | str, *_: Any, **__: Any) -> None:
        if (text := _with_options(str(message))) not in messages:
            messages.append(text)
            say(plain("warning: ", "bold yellow"), text, stderr=True)

    with warnings.catch_warnings():
        warnings.simplefilter("always", UserWarning)
        warnings.showwarning = show
        yield messages


def _console(stderr: bool = False) -> Console:
    stream = sys.stderr if stderr else sys.stdout
    console = Console(file=stream, highlight=False, markup=False, emoji=False)
    console.width = min(console.width, 100) if console.file.isatty() else _UNLIMITED_WIDTH
    return console


def _with_options(message: str) -> str:
    for parameter, option in _AS_OPTIONS.items():
        message = re.sub(rf"(?<!['\w/]){parameter}", option, message)
    return message
