"""covey fit."""

import math
import os
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

import polars as pl

from covey.cli import summary
from covey.cli.cluster import connected, refuse
from covey.cli.paths import check_fit_outputs, default_model_path
from covey.cli.roles import Columns, RoleOptions, estimator_for, guess_task
from covey.cli.targets import as_labels, has_value, rows_with_values
from covey.cli.terminal import plain, say, show_json, shown_warnings, working
from covey.data.display import counted
from covey.data.files.names import quote
from covey.data.files.options import ReadOptions, as_typed
from covey.data.files.reader import open_table
from covey.data.files.styles import Styles
from covey.inference.metrics import find_metric
from covey.model.estimator import check_parameters
from covey.model.record import FitRecord
from covey.objectives.task import Task
from covey.report.origin import Origin
from covey.store.model_file import write_model

_MOST_SUGGESTED = 10
_OPTIONS = {"sample_weight": "--weight", "groups": "--group", "time": "--time"}


class _Training(NamedTuple):
    X: pl.DataFrame
    y: pl.Series
    target_cells: pl.Series
    extras: dict[str, pl.Series]
    left_out: dict[str, str]
    columns: Columns
    styles: Styles


def run(
    data: str,
    reading: ReadOptions,
    roles: RoleOptions,
    *,
    output: str | None,
    report: str | None,
    arguments: list[str],
    task: str | None,
    positive: str | None,
    as_json: bool,
    scheduler: str | None,
    parts: int | None,
    exact: bool,
    **parameters: Any,
) -> None:
    """Fit, save and report. ``parameters`` are the estimator's, and ``arguments`` as typed."""
    is_named = bool(output)
    output = output or default_model_path(data)
    if scheduler is None:
        refuse(
            "is for a fit on a cluster. Drop it, or add --scheduler",
            parts=parts,
            exact=exact or None,
        )
    else:
        refuse(
            "needs the table on one machine. Drop it, or drop --scheduler",
            report=report,
            time=roles.time,
        )
        refuse(
            "cannot act with --scheduler: each worker has its --nthreads", jobs=parameters["n_jobs"]
        )
    if exact:
        _refuse_for_one_booster(roles, parts, positive, parameters)
    check_fit_outputs(output, report, data)
    _check_options(parameters["metric"], parameters["time_limit"])
    with shown_warnings() as warnings:
        if scheduler is None:
            with working("Reading the table"):
                X, y, cells, extras, left_out, columns, styles = _read(data, reading, roles)
            guess = None if task else guess_task(y, parameters["metric"], roles.objective)
            classify = (guess.name if guess else task) == "classification"
            y = as_labels(y, cells) if classify else y
            parameters |= columns.parameters
            weights = extras.get("sample_weight")
            model = estimator_for(y, classify, positive, roles.objective, parameters, weights)
            check_parameters(model)
            _announce_replacing(output, is_named)
            model.set_params(verbose=sys.stderr.isatty()).fit(X, y, **extras).set_params(verbose=0)
            training: dict[str, Any] = {**columns.notes(), "rows": len(y), "styles": styles.notes()}
        else:
            with connected(scheduler, data):
                from covey.cli.cluster_fit import fit_folder  # It needs the extra.

                _announce_replacing(output, is_named)
                model, guess, training = fit_folder(
                    data, reading, roles, task, positive, parts, exact, parameters
                )
        training |= {"task_reason": guess and guess.reason, "warnings": warnings}
        write_model(model, output, training)
        if report is not None:
            command = as_typed("covey", *arguments)
            origin = Origin(command, left_out, tuple(warnings))
            _write_report(model, X, y, extras.get("time"), report, origin, output)
    if as_json:
        show_json(summary.as_dict(model, training) | {"model": output, "report": report})
        return
    summary.show_task(model, training, *_hints(model, guess, roles, positive))
    summary.show_scores(model)
    say()
    if suspects := [name for found in summary.findings(model) for name in found.columns]:
        _suggest_dropping(list(dict.fromkeys(suspects)))
    if report is not None:
        say(f"The report is in {report}.")
    say(f"Saved to {output}. Next: ", plain(f"covey predict {as_typed(output)} FILE", "cyan"))


def _announce_replacing(output: str, is_named: bool) -> None:
    if not is_named and os.path.exists(output):
        say(f"This will replace {output}. To keep it, stop now and give -o a name.", stderr=True)


def _refuse_for_one_booster(
    roles: RoleOptions, parts: int | None, positive: str | None, parameters: dict[str, Any]
) -> None:
    objective = roles.objective
    is_constrained = objective.increasing or objective.decreasing
    refuse(
        "cannot act with --exact, which fits one booster. Drop one of the two",
        parts=parts,
        group=roles.group,
        free_text=roles.free_text or None,
        positive=None if is_constrained else positive,
        metric=parameters["metric"],
        effort=None if parameters["effort"] == "balanced" else parameters["effort"],
        time_limit=parameters["time_limit"],
        quantile=objective.quantile,
        bounds=objective.bounds,
        threshold=objective.threshold,
        miss_cost=objective.miss_cost,
    )


def _write_report(
    model: Any, X: pl.DataFrame, y: pl.Series, time: Any, path: str, origin: Origin, saved_as: str
) -> None:
    from covey.report.writer import write_page

    try:
        with working("Writing the report"):
            write_page(model, X, y, path, origin, time=time)
    except BaseException:
        say(f"The model is saved in {saved_as}, but the report was not written.", stderr=True)
        raise


def _hints(
    model: Any, guess: Task | None, roles: RoleOptions, positive: str | None
) -> Iterator[str]:
    """Say what was assumed, and which option changes it."""
    if guess:
        other = "classification" if guess.name == "regression" else "regression"
        remedy = f"; --task {other} overrules" if guess.could_be_other else ""
        yield f"The task was inferred, as {guess.reason}{remedy}."
    if FitRecord.of(model).pos_label is not None and positive is None:
        yield "The rarer class is taken as positive; --positive overrules."
    if roles.time:
        yield f"Scores are those on later values of {quote(roles.time)}, from earlier ones only."
    if roles.group:
        yield f"Scores are those on new values of {quote(roles.group)}."


def _suggest_dropping(names: list[str]) -> None:
    if len(names) <= _MOST_SUGGESTED:
        options = " ".join(as_typed("--drop", name) for name in names)
        say("To fit without the columns that were warned of, add: ", plain(options, "cyan"))


def _read(data: str, reading: ReadOptions, roles: RoleOptions) -> _Training:
    with open_table(data, reading) as table:
        columns = roles.find(table)
        target, features, extras, types, _ = columns
        rows = table.all_rows()
        values = table.with_labels(table.convert(rows, types), features)
        present = rows_with_values(values[target].to_frame(), table)
    values = values.filter(present)
    learnt = {target, *features}
    return _Training(
        values[features],
        values[target],
        rows.cells[target].filter(present),
        {role: _require_filled(values[name], _OPTIONS[role]) for role, name in extras.items()},
        {name: _why_unused(name, extras) for name in table.names if name not in learnt},
        columns,
        table.styles(),
    )


def _why_unused(name: str, extras: dict[str, str]) -> str:
    roles = [_OPTIONS[role] for role, column in extras.items() if column == name]
    return f"Given as {roles[0]}" if roles else "Dropped with --drop"


def _require_filled(values: pl.Series, option: str) -> pl.Series:
    if n_absent := (~has_value(values)).sum():
        raise ValueError(
            f"{option} {quote(values.name)} has no value in {n_absent:,} of "
            f"{counted(len(values), 'row')}. Fill them in, or remove those rows."
        )
    return values


def _check_options(metric: str | None, time_limit: float | None) -> None:
    if metric is not None:
        find_metric(metric)
    if time_limit is not None and not 0 < time_limit < math.inf:
        raise ValueError(f"--time-limit must be a positive number of seconds, not {time_limit:g}.")
