"""covey fit."""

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
from covey.cli.terminal import plain, say, show_json, shown_warnings, working
from covey.data.columns import Column
from covey.data.files.conversion import ColumnType
from covey.data.files.names import quote
from covey.data.files.options import ReadOptions
from covey.data.files.reader import open_table
from covey.store.model_file import write_model

_MOST_SUGGESTED = 10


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


def run(
    data: str,
    reading: ReadOptions,
    roles: Roles,
    *,
    output: str | None,
    task: str | None,
    positive: str | None,
    as_json: bool,
    **parameters: Any,
) -> None:
    """Fit, save and report. ``parameters`` are those of the estimator."""
    output = output or ("model" if data == "-" else Path(data).name.split(".")[0]) + ".covey"
    check_output(output, data)
    with shown_warnings() as warnings:
        with working("Reading the table"):
            X, y, cells, extras = _read(data, reading, roles)
        guess = None if task else infer_task(y)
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
    if as_json:
        show_json(summary.as_dict(model, training) | {"model": output})
        return
    summary.show_task(model, training, *_hints(model, guess, roles))
    summary.show_scores(model)
    say()
    if suspects := [name for found in model.findings_ for name in found.columns]:
        _suggest_dropping(list(dict.fromkeys(suspects)))
    say(f"Saved to {output}. Next: ", plain(f"covey predict {shlex.quote(output)} FILE", "cyan"))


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
        {keyword: values[name] for keyword, name in extras.items()},
    )


def _estimator(y: pl.Series, classify: bool, positive: str | None, given: dict[str, Any]) -> Any:
    parameters = {name: value for name, value in given.items() if value is not None}
    if not classify:
        if not y.dtype.is_numeric():
            raise ValueError(
                f"Regression needs numbers, and {quote(y.name)} holds {quote(y[0])}. "
                "Use --task classification, or another target."
            )
        if positive is not None:
            raise ValueError("--positive is for classes. Drop it, or use --task classification.")
        return covey.AutoRegressor(**parameters)
    labels = y.unique().sort()
    if len(labels) == 1:
        raise ValueError(
            f"{quote(y.name)} has a single class, {quote(labels[0])}, so there is nothing to "
            "learn. Add rows of another class, or choose another target."
        )
    if positive is not None:
        parameters["pos_label"] = find_label(positive, labels.to_numpy())
    return covey.AutoClassifier(**parameters)
