"""The arguments and options that several commands share."""

import functools
import inspect
import os
from collections.abc import Callable
from enum import StrEnum
from typing import Annotated, Any, get_args

import typer

from covey.data.files.options import ReadOptions


class DateOrder(StrEnum):
    """What comes first in 03/04/25."""

    dmy = "dmy"
    mdy = "mdy"
    ymd = "ymd"


class Ragged(StrEnum):
    """What to do with a row of the wrong length."""

    fill = "fill"
    skip = "skip"


def column(text: str) -> Any:
    """Declare an option that names a column."""
    return typer.Option(metavar="COLUMN", help=text)


def level(text: str) -> Any:
    """Declare the option that sets a confidence level."""

    def check(value: float | None) -> float | None:
        if value is not None and not 0 < value < 1:
            raise typer.BadParameter(f"give a share between 0 and 1, such as 0.9, not {value:g}.")
        return value

    return typer.Option(metavar="SHARE", help=text, callback=check)


def at_home(path: str | None) -> str | None:
    """Expand ~, which Windows' shells never do, and others not in --output=~/file."""
    return path and os.path.expanduser(path)


def model_argument(name: str = "MODEL") -> Any:
    """Declare an argument that names a model file."""
    return typer.Argument(metavar=name, help="A model file.", callback=at_home)


Data = Annotated[
    str,
    typer.Argument(
        metavar="DATA",
        help="A CSV, TSV, xlsx, Parquet or JSON Lines file, gzipped or not; - for standard input.",
        callback=at_home,
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")]
Seed = Annotated[int, typer.Option(metavar="N", help="The same seed gives the same result.")]
Jobs = Annotated[
    int | None, typer.Option(metavar="N", help="Threads to use; by default, all cores.")
]
Scheduler = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS", help="Work on this Dask cluster; DATA is a folder of Parquet files."
    ),
]
Resamples = Annotated[int, typer.Option(metavar="N", help="Bootstrap resamples.")]
Level = Annotated[float, level("The interval's confidence level.")]
Weight = Annotated[str | None, column("Each row's relative weight.")]
Group = Annotated[str | None, column("Rows that belong together, such as one customer's.")]
Positive = Annotated[
    str | None,
    typer.Option(
        metavar="LABEL", help="Of two classes, the one of interest; by default the rarer."
    ),
]
Trust = Annotated[
    list[str] | None,
    typer.Option(
        metavar="TYPE",
        help="Load members of this type or package from another library. Repeatable.",
    ),
]


def _about_file(kind: Any, metavar: str | None, text: str, *names: str) -> Any:
    option = typer.Option(*names, metavar=metavar, help=f"DATA: {text}")
    return Annotated[kind, option]


_READING = {
    "sheet": _about_file(str | None, "NAME", "a workbook's sheet, by name or number."),
    "encoding": _about_file(str | None, "NAME", "the text's encoding, such as cp1251."),
    "separator": _about_file(str | None, "CHAR", "the character between cells, or 'tab'."),
    "header_line": _about_file(int | None, "N", "the line of the column names; 0 for none."),
    "decimal": _about_file(str | None, "MARK", "the decimal mark: '.' or ','."),
    "date_order": _about_file(DateOrder | None, None, "what comes first in 03/04/25."),
    "missing": _about_file(list[str] | None, "WORD", "this too means missing. Repeatable."),
    "text": _about_file(list[str] | None, "COLUMN", "read it as text. Repeatable."),
    "ragged": _about_file(Ragged | None, None, "pad or leave out rows of the wrong length."),
    "rename_duplicates": _about_file(bool, None, "number repeated names.", "--rename-duplicates"),
}


def grouped(
    name: str, options: dict[str, Any], build: Callable[..., Any]
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Return a decorator that replaces a command's parameter by the options that ``build`` it."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def with_options(**arguments: Any) -> None:
            given = {key: value for key in options if (value := arguments.pop(key)) is not None}
            given = {key: v.value if isinstance(v, StrEnum) else v for key, v in given.items()}
            command(**arguments, **{name: build(**given)})

        added = [
            inspect.Parameter(
                key,
                inspect.Parameter.KEYWORD_ONLY,
                default=False if get_args(annotation)[0] is bool else None,
                annotation=annotation,
            )
            for key, annotation in options.items()
        ]
        own = inspect.signature(command).parameters.values()
        shown = [each for one in own for each in (added if one.name == name else [one])]
        with_options.__signature__ = inspect.Signature(shown)  # type: ignore[attr-defined]
        with_options.__annotations__ = {one.name: one.annotation for one in shown}
        return with_options

    return decorate


def _read_options(**given: Any) -> ReadOptions:
    if given.get("separator") in ("tab", "\\t"):
        given["separator"] = "\t"
    return ReadOptions(**given, command_line=True)


reads_table = grouped("reading", _READING, _read_options)
