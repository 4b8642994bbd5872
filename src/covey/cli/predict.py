"""covey predict."""

import os
import sys
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl
from rich.status import Status
from sklearn.base import is_classifier

from covey.cli.cluster import connected
from covey.cli.models import open_model, reading_for, set_threshold
from covey.cli.paths import check_output, check_standard_output, is_terminal
from covey.cli.predicted_rows import Added, PredictedRows, is_calibrated
from covey.cli.terminal import escaped, say, shown_warnings, working
from covey.data.display import counted
from covey.data.files.names import unused_name
from covey.data.files.options import ReadOptions
from covey.data.files.reader import open_table
from covey.data.files.words import flattened
from covey.data.files.writer import output_suffix, write_csv, write_table
from covey.data.warnings import CountWarning, warn, warn_of_counts
from covey.explain.contributions import subject_of_reasons


def run(
    model_path: str,
    data: str,
    reading: ReadOptions,
    *,
    output: str | None,
    added: Added,
    threshold: float | None,
    escape: bool,
    trust: list[str] | None,
    scheduler: str | None,
) -> None:
    """Write the table with its predictions, a batch at a time."""
    output = None if output == "-" else output
    folder = output if scheduler is not None and output and _names_a_folder(output) else None
    if (
        scheduler is not None
        and output
        and Path(output).resolve().is_relative_to(Path(data).resolve())
    ):
        raise ValueError(f"{output} would become part of the input, {data}. Give -o another place.")
    if folder:
        _check_folder(folder)
    elif output:
        output_suffix(output)
        check_output(output, model_path, data)
    else:
        check_standard_output(model_path, data)
    file = open_model(model_path, trust)
    model = file.model
    reading = reading_for(reading, file)
    _check_added(model, added)
    set_threshold(model, threshold)
    if scheduler is None:
        with _predicting(bool(output)) as status, open_table(data, reading) as table:
            scored = PredictedRows(model, table, added, status)
            _write(scored, output, escape, len(table.names) if table.is_all_text else 0)
        n_rows = scored.n_rows
    else:
        with connected(scheduler, data) as client, _predicting(bool(output)) as status:
            from covey.cli.cluster_predict import PredictedFolder  # It needs the extra.

            pieces = PredictedFolder(client, model, data, reading, added, status)
            if folder:
                pieces.write_folder(folder)
            else:
                _write(pieces, output, escape)
        n_rows = pieces.n_rows
    if added.n_reasons:
        say(f"A reason's effect is on the {subject_of_reasons(model)}.", stderr=True)
    if output:
        say(f"Wrote {counted(n_rows, 'row')} to {output}.", stderr=True)


def _check_added(model: Any, added: Added) -> None:
    if added.quantiles and is_classifier(model):
        raise ValueError("--quantile is for numbers, and this model predicts classes. Drop it.")
    if outside := [level for level in added.quantiles if not 0 < level < 1]:
        raise ValueError(f"--quantile must be between 0 and 1, such as 0.9, not {outside[0]:g}.")
    option = "--quantile" if added.quantiles else "--level" if added.level else None
    if option and not is_calibrated(model):
        raise ValueError(
            f"This {type(model).__name__} has no held-out errors to make intervals or sets from. "
            f"Drop {option}, or use a model from `covey fit`."
        )


def _write(
    batches: Iterable[pl.DataFrame], output: str | None, escape: bool, n_untyped: int = 0
) -> None:
    if is_terminal(output):
        batches = map(_for_terminal, batches)
    if output:
        write_table(batches, output, n_untyped=n_untyped, escape_formulas=escape)
    else:
        write_csv(batches, sys.stdout.buffer, escape_formulas=escape)
        sys.stdout.buffer.flush()


def _for_terminal(rows: pl.DataFrame) -> pl.DataFrame:
    columns: dict[str, pl.Series] = {}
    for column in rows:
        cells = flattened(column)
        if cells.dtype == pl.String:
            cells = pl.Series([cell and escaped(cell) for cell in cells], dtype=pl.String)
        columns[unused_name(escaped(column.name), set(columns))] = cells
    return pl.DataFrame(columns)


def _names_a_folder(path: str) -> bool:
    is_bare = "." not in Path(path).name and not os.path.exists(path)
    return is_bare or path.endswith(("/", os.sep)) or os.path.isdir(path)


def _check_folder(path: str) -> None:
    if not os.path.exists(path):
        check_output(path)
    elif not os.path.isdir(path) or os.listdir(path):
        raise ValueError(f"{path} is not an empty folder. Remove it, or give -o another name.")


@contextmanager
def _predicting(shown: bool) -> Iterator[Status]:
    with shown_warnings(), _added_up_warnings(), working("Predicting", shown=shown) as status:
        yield status


@contextmanager
def _added_up_warnings() -> Iterator[None]:
    """Hold warnings back, and give each once with its counts summed over the batches."""
    with warnings.catch_warnings(record=True) as caught:
        yield
    totals: dict[str, Counter[str]] = {}
    for warning in (one.message for one in caught):
        if isinstance(warning, CountWarning):
            totals.setdefault(warning.what, Counter()).update(warning.counts)
        else:
            warn(warning)
    for what, counts in sorted(totals.items()):
        warn_of_counts(what, dict(sorted(counts.items(), key=lambda item: (-item[1], item[0]))))
