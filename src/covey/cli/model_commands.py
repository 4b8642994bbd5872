"""The arguments of the commands that use a model, and need no labels."""

from typing import Annotated

import typer

from covey.cli import options as shared
from covey.data.files.options import ReadOptions


@shared.reads_table
def predict(
    model: shared.Model,
    data: shared.Data,
    *,
    output: Annotated[
        str | None,
        shared.output(
            "FILE",
            "A .csv, .tsv, .parquet or .xlsx file, or with --scheduler a new folder; by "
            "default, CSV on standard output.",
        ),
    ] = None,
    level: Annotated[
        float | None,
        shared.level("The intervals' coverage (default 0.9). For classes, adds prediction sets."),
    ] = None,
    quantile: Annotated[
        list[float] | None,
        typer.Option(metavar="SHARE", help="Also give this quantile of the target. Repeatable."),
    ] = None,
    threshold: shared.Threshold = None,
    reasons: Annotated[
        int | None,
        typer.Option(metavar="K", min=1, help="Name the K columns that move each row most."),
    ] = None,
    escape: Annotated[
        bool, typer.Option(help="In CSV, put ' before text that a spreadsheet would run.")
    ] = True,
    trust: shared.Trust = None,
    scheduler: shared.Scheduler = None,
    reading: ReadOptions,
) -> None:
    """Add predictions to a table's rows, with intervals or class probabilities."""
    from covey.cli.predict import run
    from covey.cli.predicted_rows import Added

    run(
        model,
        data,
        reading,
        output=output,
        added=Added(level, tuple(quantile or ()), reasons),
        threshold=threshold,
        escape=escape,
        trust=trust,
        scheduler=scheduler,
    )


@shared.reads_table
def drift(
    model: shared.Model,
    data: shared.Data,
    *,
    figure: Annotated[str | None, shared.side_file("Also draw it, as .png, .svg or .pdf.")] = None,
    trust: shared.Trust = None,
    as_json: shared.AsJson = False,
    reading: ReadOptions,
) -> None:
    """Say whether new rows differ from those of the fit. It needs no labels."""
    from covey.cli.drift import run

    run(model, data, reading, figure, trust, as_json)


def export(
    model: shared.Model,
    *,
    output: Annotated[str, shared.output("FILE", "A .onnx, .sql or .json file.")],
    dialect: Annotated[
        str, typer.Option(metavar="NAME", help="For SQL: duckdb, postgres or sqlite.")
    ] = "duckdb",
    table: Annotated[
        str, typer.Option(metavar="NAME", help="For SQL: the table that the query reads.")
    ] = "input",
    level: Annotated[float, shared.level("The intervals' coverage.")] = 0.9,
    threshold: shared.Threshold = None,
    trust: shared.Trust = None,
) -> None:
    """Write a model as ONNX, SQL or JSON, to predict without covey."""
    from covey.cli.export import run

    run(model, output, dialect=dialect, table=table, level=level, threshold=threshold, trust=trust)


def info(model: shared.Model, trust: shared.Trust = None, as_json: shared.AsJson = False) -> None:
    """Describe a model: its target, score, members and columns."""
    from covey.cli.info import run

    run(model, trust, as_json)
