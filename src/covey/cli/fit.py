"""covey fit."""

import difflib
import math
import os
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

import covey
from covey.auto.task import Task, infer_task
from covey.cli import summary
from covey.cli.models import check_output, find_label
from covey.cli.targets import as_labels, rows_with_values
from covey.cli.terminal import count, plain, say, show_json, shown_warnings, working
from covey.data.columns import Column
from covey.data.files.conversion import ColumnType
from covey.data.files.names import quote
from covey.data.files.options import ReadOptions
from covey.data.files.reader import open_table
from covey.inference.metrics import METRICS
from covey.report.origin import Origin
from covey.store.model_file import write_model

_MOST_SUGGESTED = 10
_OPTIONS = {"sample_weight": "--weight", "groups": "--group", "time": "--time"}


class Roles(NamedTuple):
    """The columns that are not simply learnt from."""

    target: str
    weight: str | None
    group: str | None
    time: str | None
    drop: list[str]


class _Training(NamedTuple):
    X: pl.DataFrame
    y: pl.Series
    target_cells: pl.Series
    extras: dict[str, pl.Series]
    left_out: dict[str, str]


def run(
    data: str,
    reading: ReadOptions,
    roles: Roles,
    *,
    output: str | None,
    report: str | None,
    arguments: list[str],
    task: str | None,
    positive: str | None,
    as_json: bool,
    **parameters: Any,
) -> None:
    """Fit, save and report. ``parameters`` are the estimator's, and ``arguments`` as typed."""
    output = output or ("model" if data == "-" else Path(data).name.split(".")[0]) + ".covey"
    check_output(output, data)
    if report is not None:
        _check_report(report, output, data)
    _check_options(parameters["metric"], parameters["time_limit"])
    with shown_warnings() as warnings:
        with working("Reading the table"):
            X, y, cells, extras, left_out = _read(data, reading, roles)
        guess = None if task else _guess_task(y, parameters["metric"])
        task = guess.name if guess else task
        if task == "classification":
            y = as_labels(y, cells)
        model = _estimator(y, task == "classification", positive, parameters)
        model.set_params(verbose=sys.stderr.isatty()).fit(X, y, **extras)
        training = {
            "target": y.name,
            "rows": len(y),
            "task_reason": guess and guess.reason,
            "warnings": warnings,
        }
        write_model(model.set_params(verbose=0), output, training)
        if report is not None:
            command = shlex.join(["covey", *arguments])
            _write_report(model, X, y, report, Origin(command, left_out, tuple(warnings)), output)
    if as_json:
        show_json(summary.as_dict(model, training) | {"model": output, "report": report})
        return
    summary.show_task(model, training, *_hints(model, guess, roles))
    summary.show_scores(model)
    say()
    if suspects := [name for found in model.findings_ for name in found.columns]:
        _suggest_dropping(list(dict.fromkeys(suspects)))
    if report is not None:
        say(f"The report is in {report}.")
    say(f"Saved to {output}. Next: ", plain(f"covey predict {shlex.quote(output)} FILE", "cyan"))


def _check_report(report: str, output: str, data: str) -> None:
    check_output(report, data, option="--report")
    if os.path.realpath(report) == os.path.realpath(output):
        raise ValueError(f"The report would replace the model, {output}. Give it another name.")


def _write_report(
    model: Any, X: pl.DataFrame, y: pl.Series, path: str, origin: Origin, saved_as: str
) -> None:
    from covey.report.writer import write_page

    try:
        with working("Writing the report"):
            write_page(model, X, y, path, origin)
    except BaseException:
        say(f"The model is saved in {saved_as}, but the report was not written.", stderr=True)
        raise


def _hints(model: Any, guess: Task | None, roles: Roles) -> Iterator[str]:
    """Say what was assumed, and which option changes it."""
    if guess:
        other = "classification" if guess.name == "regression" else "regression"
        remedy = f"; --task {other} overrules" if guess.could_be_other else ""
        yield f"The task was inferred, as {guess.reason}{remedy}."
    if getattr(model, "pos_label_", None) is not None and model.pos_label is None:
        yield "The rarer class is taken as positive; --positive overrules."
    if roles.time:
        yield f"Scores are those on later values of {quote(roles.time)}, from earlier ones only."
    if roles.group:
        yield f"Scores are those on new values of {quote(roles.group)}."


def _suggest_dropping(names: list[str]) -> None:
    if len(names) <= _MOST_SUGGESTED:
        options = shlex.join(word for name in names for word in ("--drop", name))
        say("To fit without the columns that were warned of, add: ", plain(options, "cyan"))


def _read(data: str, reading: ReadOptions, roles: Roles) -> _Training:
    given = {"sample_weight": roles.weight, "groups": roles.group, "time": roles.time}
    with open_table(data, reading) as table:
        [target] = table.find([roles.target])
        extras = {keyword: table.find([name])[0] for keyword, name in given.items() if name}
        dropped = table.find(roles.drop)
        if target in (*dropped, *extras.values()):
            raise ValueError(f"{quote(target)} is the target, and cannot have another role too.")
        # Time is learnt from as well: it holds the trend and the seasons.
        unused = {target, *dropped, extras.get("sample_weight"), extras.get("groups")}
        features = [name for name in table.names if name not in unused]
        if not features:
            raise ValueError(f"{table.name} has no other column to predict {quote(target)} from.")
        types: dict[str, ColumnType] = dict.fromkeys([target, *features, *extras.values()])
        if name := extras.get("groups"):
            types[name] = None if name == extras.get("time") else "text"
        if name := extras.get("sample_weight"):
            types[name] = Column(name)
        rows = table.all_rows()
        values = table.convert(rows, types)
        present = rows_with_values(values.select(pl.nth(0)), table)
    values = values.filter(present)
    return _Training(
        values[features],
        values[target],
        rows.cells[target].filter(present),
        {role: _require_filled(values[name], _OPTIONS[role]) for role, name in extras.items()},
        {name: _why_unused(name, extras) for name in table.names if name in unused - {target}},
    )


def _why_unused(name: str, extras: dict[str, str]) -> str:
    roles = [_OPTIONS[role] for role, column in extras.items() if column == name]
    return f"Given as {roles[0]}" if roles else "Dropped with --drop"


def _require_filled(values: pl.Series, option: str) -> pl.Series:
    if n_absent := (values.fill_nan(None) if values.dtype.is_float() else values).null_count():
        raise ValueError(
            f"{option} {quote(values.name)} has no value in {n_absent:,} of "
            f"{count(len(values), 'row')}. Fill them in, or remove those rows."
        )
    return values


def _check_options(metric: str | None, time_limit: float | None) -> None:
    if metric is not None and metric not in METRICS:
        close = [name for name in METRICS if metric.lower() in name]
        close = close or difflib.get_close_matches(metric.lower(), METRICS, 1)
        remedy = f"Did you mean {close[0]}?" if close else f"Choose from {', '.join(METRICS)}."
        raise ValueError(f"There is no metric {quote(metric)}. {remedy}")
    if time_limit is not None and not 0 < time_limit < math.inf:
        raise ValueError(f"--time-limit must be a positive number of seconds, not {time_limit:g}.")


def _guess_task(y: pl.Series, metric: str | None) -> Task:
    """Go by the target's values, unless they could be either and the metric is for quantities."""
    guess = infer_task(y)
    is_open = guess.name == "classification" and guess.could_be_other
    if is_open and metric is not None and not METRICS[metric].classify:
        return Task("regression", f"the metric is {metric}", could_be_other=False)
    return guess


def _check_target(y: pl.Series, classify: bool) -> None:
    name, first = quote(y.name), quote(y[0])
    if len(y) == 1:
        raise ValueError(f"Only one row has a value for {name}. Add more rows to learn from.")
    if not classify and y.dtype.is_temporal():
        raise ValueError(
            f"Regression needs numbers, and {name} holds times such as {first}. Make it a count, "
            "such as the days since a start."
        )
    if not classify and not y.dtype.is_numeric():
        raise ValueError(
            f"Regression needs numbers, and {name} holds {first}. "
            "Use --task classification, or another target."
        )
    if y.n_unique() == 1:
        noun = "class" if classify else "value"
        raise ValueError(
            f"{name} has a single {noun}, {first}, so there is nothing to learn. Add rows of "
            f"another {noun}, or choose another target."
        )


def _estimator(y: pl.Series, classify: bool, positive: str | None, given: dict[str, Any]) -> Any:
    _check_target(y, classify)
    parameters = {name: value for name, value in given.items() if value is not None}
    if not classify:
        if positive is not None:
            raise ValueError("--positive is for classes. Drop it, or use --task classification.")
        return covey.AutoRegressor(**parameters)
    if positive is not None:
        labels = y.unique().sort()
        if len(labels) > 2:
            raise ValueError(
                f"--positive is for two classes, and {quote(y.name)} has {len(labels):,}. Drop it, "
                "or merge the other classes into one."
            )
        parameters["pos_label"] = find_label(positive, labels.to_numpy())
    return covey.AutoClassifier(**parameters)
