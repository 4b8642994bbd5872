"""covey report."""

from typing import Any

import polars as pl
from sklearn.base import is_classifier

from covey.cli import summary
from covey.cli.models import open_model, reading_for
from covey.cli.paths import check_report
from covey.cli.remembered import RowRoles, read_target
from covey.cli.scoring_setup import Setup
from covey.cli.terminal import plain, say, shown_warnings, working
from covey.data.files.names import name_key
from covey.data.files.options import ReadOptions, as_typed
from covey.data.files.reader import TableFile, open_table
from covey.exporting.spelling import label_texts
from covey.model.estimator import TableEstimator
from covey.report.origin import NOT_IN_FIT, Origin
from covey.report.writer import write_page


def run(
    model_path: str,
    data: str,
    reading: ReadOptions,
    setup: Setup,
    *,
    output: str,
    time: str | None,
    no_time: bool,
    arguments: list[str],
) -> None:
    """Write the page. ``arguments`` are as typed."""
    check_report(output, model_path, data, "-o")
    file = open_model(model_path, setup.trust)
    model = file.model
    if not isinstance(model, TableEstimator):
        raise ValueError(
            f"A report is about one of covey's estimators, and {model_path} holds a "
            f"{type(model).__name__}. Use `covey evaluate`."
        )
    with shown_warnings() as warnings:
        with working("Reading the table"), open_table(data, reading_for(reading, file)) as table:
            y, rows = read_target([file], table, setup, time)
            roles = RowRoles([file], table, rows, setup)
            extras = roles.options()
            moments = roles.time(time, no_time)
            X = roles.features(model, y.name, time)
            left_out = _left_out(table, [y.name, *X.columns], roles.used | {"time": time})
        findings = [finding.message for finding in summary.findings(model)]
        origin = Origin(as_typed("covey", *arguments), left_out, (*findings, *warnings))
        with working("Writing the report"):
            write_page(model, X, _as_classes(model, y), output, origin, time=moments, **extras)
    for remark in roles.remarks:
        say(plain(remark, "dim"), stderr=True)
    say(f"Wrote {output}.", stderr=True)


def _left_out(table: TableFile, read: list[str], roles: dict[str, str | None]) -> dict[str, str]:
    """Say of each column that the model does not read why that is."""
    given = {table.find([name])[0]: f"Given as --{role}" for role, name in roles.items() if name}
    # An exposure may come from a column of another name, so the model's own can be absent.
    keys = set(map(name_key, read))
    unread = (name for name in table.names if name_key(name) not in keys)
    return {name: given.get(name, NOT_IN_FIT) for name in unread}


def _as_classes(model: Any, y: pl.Series) -> pl.Series:
    """Turn labels that were read as text back into the model's own, which may be dates."""
    if not is_classifier(model) or y.dtype != pl.String:
        return y
    own = dict(zip(label_texts(model.classes_), model.classes_.tolist(), strict=True))
    return pl.Series(y.name, [own[text] for text in y]) if own.keys() >= set(y) else y
