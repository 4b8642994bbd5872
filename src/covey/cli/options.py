"""The arguments and options that several commands share."""

import functools
import inspect
import os
from collections.abc import Callable
from enum import StrEnum
from typing import Annotated, Any, NamedTuple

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


def number(metavar: str, text: str, **limits: Any) -> Any:
    """Declare an option that takes a number."""
    return typer.Option(metavar=metavar, help=text, **limits)


def flag(name: str, text: str) -> Any:
    """Declare an option that takes no value, and has no opposite."""
    return typer.Option(name, help=text)


def level(text: str) -> Any:
    """Declare the option that sets a confidence level."""

    def check(value: float | None) -> float | None:
        if value is not None and not 0 < value < 1:
            raise typer.BadParameter(f"give a share between 0 and 1, such as 0.9, not {value:g}.")
        return value

    return typer.Option(metavar="SHARE", help=text, callback=check)


def _at_home(path: str | None) -> str | None:
    """Expand ~, which Windows' shells never do, and others not in --output=~/file."""
    return path and os.path.expanduser(path)


def model_argument(name: str = "MODEL") -> Any:
    """Declare an argument that names a model file."""
    return typer.Argument(metavar=name, help="A model file.", callback=_at_home)


def output(metavar: str, text: str) -> Any:
    """Declare the option that says where the result goes."""
    return typer.Option("--output", "-o", metavar=metavar, help=text, callback=_at_home)


def side_file(text: str) -> Any:
    """Declare an option that asks for a further file."""
    return typer.Option(metavar="FILE", help=text, callback=_at_home)


Model = Annotated[str, model_argument()]
Data = Annotated[
    str,
    typer.Argument(
        metavar="DATA",
        help="A CSV, TSV, xlsx, Parquet or JSON Lines file, gzipped or not; - for standard input.",
        callback=_at_home,
    ),
]
AsJson = Annotated[bool, flag("--json", "Print the result as one JSON object.")]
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
Threshold = Annotated[
    float | None,
    number("CHANCE", "Name the positive class from this probability on.", min=0, max=1),
]
METRIC_NAMES = (
    "rmse, mae, r2, rmsle, poisson_deviance, gamma_deviance, tweedie_deviance, pinball, gini, "
    "ndcg; log_loss, brier, accuracy, balanced_accuracy, roc_auc, average_precision, precision, "
    "recall, f1, mcc."
)
Metric = Annotated[str | None, typer.Option(metavar="NAME", help=f"One of {METRIC_NAMES}")]


def grouped(
    name: str, group: Any, finish: Callable[[Any], Any] = lambda given: given
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Return a decorator that makes a command's parameter of several options.

    They are the fields of the named tuple ``group``, which ``finish`` may turn into something else.
    A choice arrives as plain text.
    """
    fields = inspect.signature(group).parameters
    added = [field.replace(kind=field.KEYWORD_ONLY) for field in fields.values()]

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def with_options(**arguments: Any) -> None:
            values = (arguments.pop(field) for field in fields)
            given = group(*(v.value if isinstance(v, StrEnum) else v for v in values))
            command(**arguments, **{name: finish(given)})

        own = inspect.signature(command).parameters.values()
        shown = [each for one in own for each in (added if one.name == name else [one])]
        with_options.__signature__ = inspect.Signature(shown)  # type: ignore[attr-defined]
        with_options.__annotations__ = {one.name: one.annotation for one in shown}
        return with_options

    return decorate


def _of_data(metavar: str | None, text: str) -> Any:
    return typer.Option(metavar=metavar, help=f"DATA: {text}")


class _Reading(NamedTuple):
    sheet: Annotated[str | None, _of_data("NAME", "a workbook's sheet, by name or number.")] = None
    encoding: Annotated[str | None, _of_data("NAME", "the text's encoding, such as cp1251.")] = None
    separator: Annotated[str | None, _of_data("CHAR", "the character between cells, or 'tab'.")] = (
        None
    )
    header_line: Annotated[
        int | None, _of_data("N", "the line of the column names; 0 for none.")
    ] = None
    decimal: Annotated[str | None, _of_data("MARK", "the decimal mark: '.' or ','.")] = None
    date_order: Annotated[DateOrder | None, _of_data(None, "what comes first in 03/04/25.")] = None
    missing: Annotated[
        list[str] | None, _of_data("WORD", "this too means missing. Repeatable.")
    ] = None
    text: Annotated[list[str] | None, _of_data("COLUMN", "read it as text. Repeatable.")] = None
    ragged: Annotated[
        Ragged | None, _of_data(None, "pad or leave out rows of the wrong length.")
    ] = None
    rename_duplicates: Annotated[
        bool, flag("--rename-duplicates", "DATA: number repeated names.")
    ] = False


def _read_options(reading: _Reading) -> ReadOptions:
    given = {name: value for name, value in reading._asdict().items() if value is not None}
    if reading.separator in ("tab", "\\t"):
        given["separator"] = "\t"
    return ReadOptions(**given, command_line=True)


reads_table = grouped("reading", _Reading, _read_options)
