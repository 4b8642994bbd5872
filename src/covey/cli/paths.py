"""Where a command writes, and what it must not write over."""

import os
import re
import sys
from contextlib import suppress
from pathlib import Path
from stat import S_ISREG
from typing import TextIO

from covey.data.files.atomic import check_writable

_TABLE_SUFFIX = r"\.(csv|tsv|xls[xmb]?|ods|parquet|pq|jsonl|ndjson)(\.gz)?$"
_DATA_SUFFIX = rf"{_TABLE_SUFFIX}|(\.(txt|tab|psv|data?|json))?(\.gz)?$"


def default_model_path(data: str) -> str:
    """Name a model after its table. Only the format's suffix goes: sales.2024.csv has a year."""
    stem = "" if data == "-" else re.sub(_DATA_SUFFIX, "", Path(data).name, flags=re.I)
    return f"{stem.strip('.') or 'model'}.covey"


def check_output(path: str, *inputs: str, option: str = "-o") -> None:
    """Raise before any work is done if the result could not or should not be written."""
    if os.path.isfile(path) and _is_among(os.stat(path), inputs):
        raise ValueError(f"Writing to {path} would replace an input. Give {option} another name.")
    check_writable(path)


def check_fit_outputs(model: str, report: str | None, data: str) -> None:
    """Do as `check_output` does. Neither a model nor a report is meant to replace any table."""
    _check_beside_tables(model, data, "-o")
    if report is not None:
        check_report(report, model, data, "--report")


def check_report(report: str, model: str, data: str, option: str) -> None:
    """Do as `check_output` does for a report, which is to replace no table and no model."""
    _check_beside_tables(report, data, option)
    # Windows and macOS take no notice of case.
    if os.path.realpath(report).casefold() == os.path.realpath(model).casefold():
        raise ValueError(f"The report would replace the model, {model}. Give it another name.")
    if report.lower().endswith(".covey") and os.path.isfile(report):
        raise ValueError(f"The report would replace a model, {report}. Give it another name.")


def _check_beside_tables(path: str, data: str, option: str) -> None:
    check_output(path, data, option=option)
    if os.path.isfile(path) and re.search(_TABLE_SUFFIX, path, re.I):
        raise ValueError(f"Writing to {path} would replace a table. Give {option} another name.")


def check_standard_output(*inputs: str) -> None:
    """Raise if the shell appends the result to an input, which would then never end."""
    if (status := _status_of(sys.stdout)) and S_ISREG(status.st_mode) and _is_among(status, inputs):
        raise ValueError("Standard output goes to an input. Send it to another file.")


def is_terminal(path: str | None) -> bool:
    """Say whether what is written to a path, or with none to standard output, is shown at once."""
    if path is None:
        return sys.stdout.isatty()
    if not Path(path).is_char_device():
        return False
    with open(path, "wb") as device:
        return device.isatty()


def _is_among(status: os.stat_result, inputs: tuple[str, ...]) -> bool:
    others = [os.stat(name) for name in inputs if name != "-" and os.path.isfile(name)]
    if "-" in inputs and (redirected := _status_of(sys.stdin)):
        others.append(redirected)
    return any(os.path.samestat(status, other) for other in others)


def _status_of(stream: TextIO | None) -> os.stat_result | None:
    with suppress(OSError, ValueError):  # It may be closed, or no file at all.
        return os.fstat(stream.fileno()) if stream else None
    return None
