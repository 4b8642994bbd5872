"""The program: its commands, its signals and its exit status.

A command imports its work only when it runs, so that the help appears at once.
"""

import errno
import io
import os
import signal
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

import covey
from covey.cli.fit_commands import distill, fit
from covey.cli.model_commands import drift, export, info, predict
from covey.cli.scoring_commands import bootstrap, compare, evaluate, report
from covey.cli.terminal import say_error

BAD_INPUT = 2
# SIGBREAK is Windows' own, and it lacks the last two.
_STOP_SIGNALS = [
    one for one in signal.Signals if one.name in ("SIGTERM", "SIGBREAK", "SIGHUP", "SIGQUIT")
]

app = typer.Typer(
    help="Accurate models from a table, and how far they can be trusted.",
    epilog="Start with: covey fit DATA --target COLUMN",
    add_completion=False,
    rich_markup_mode=None,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"covey {covey.__version__}")
        raise typer.Exit


@app.callback()
def _covey(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


class _Command(TyperCommand):
    """Shows an argument as DATA, where later releases of Typer have {DATA} and DATA <str>."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [piece.strip("{}") for piece in super().collect_usage_pieces(ctx)]

    def get_help(self, ctx: Any) -> str:
        return super().get_help(ctx).replace(" <str>", " " * len(" <str>"))


for _command in (fit, predict, evaluate, compare, report, drift, export, distill, info, bootstrap):
    app.command(cls=_Command)(_command)


def main() -> None:
    """Run the command line as a program."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Windows gives files and pipes a code page, which like ASCII lacks most letters.
            is_legacy = sys.platform == "win32" or stream.encoding == "ascii"
            is_legacy &= "PYTHONIOENCODING" not in os.environ
            stream.reconfigure(encoding="utf-8" if is_legacy else None, errors="backslashreplace")
    for number in _STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # as nohup leaves it
            signal.signal(number, _stop)
    sys.exit(run(sys.argv[1:]))


def _stop(number: int, _: object) -> None:
    """Unwind, which removes the temporary files that the signal's own action would leave."""
    for other in _STOP_SIGNALS:  # A terminal that closes sends more than one.
        signal.signal(other, signal.SIG_IGN)
    sys.exit(128 + number)


def run(arguments: list[str]) -> int:
    """Run one command, and return its exit status."""
    try:
        app(arguments, prog_name="covey", obj=arguments)
    except SystemExit as stop:
        return int(stop.code or 0)
    except MemoryError:
        say_error("There is not enough memory. Use fewer rows or columns.")
    except OSError as error:
        say_error(_explained(error))
    except (ValueError, ImportError) as error:
        say_error(str(error))
    return BAD_INPUT


def _explained(error: OSError) -> str:
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return f"{error.strerror}. No file was replaced. Free some space, here and in TMPDIR."
    path = error.filename2 or error.filename  # The first of two is a draft.
    if isinstance(error, PermissionError) and path and sys.platform == "win32":
        return f"{error.strerror}: {path}. If another program has it open, close it there."
    place = f": {path}" if path else ""
    return f"{error.strerror}{place}." if error.strerror else str(error)
