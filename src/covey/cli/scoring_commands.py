"""The arguments of the commands that give figures with their confidence intervals."""

from typing import Annotated

import typer

from covey.cli import options as shared
from covey.cli.scoring_setup import Exposure, NoGroup, NoWeight, Setup, Target
from covey.data.files.options import ReadOptions


@shared.reads_table
@shared.grouped("setup", Setup)
def evaluate(
    model: shared.Model,
    data: shared.Data,
    *,
    metric: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help=f"Repeatable: {shared.METRIC_NAMES}")
    ] = None,
    by: Annotated[str | None, shared.column("Each segment's score, bias and coverage.")] = None,
    setup: Setup,
    as_json: shared.AsJson = False,
    reading: ReadOptions,
) -> None:
    """Score a model on labelled rows that it has not seen, with intervals."""
    from covey.cli import scoring

    scoring.evaluate(model, data, reading, setup, metric or [], as_json, by)


@shared.reads_table
@shared.grouped("setup", Setup)
def compare(
    model_a: Annotated[str, shared.model_argument("MODEL_A")],
    model_b: Annotated[str, shared.model_argument("MODEL_B")],
    data: shared.Data,
    *,
    metric: shared.Metric = None,
    setup: Setup,
    as_json: shared.AsJson = False,
    reading: ReadOptions,
) -> None:
    """Say whether one model beats another, on labelled rows that neither has seen."""
    from covey.cli import scoring

    scoring.compare(model_a, model_b, data, reading, setup, metric, as_json)


@shared.reads_table
def report(
    context: typer.Context,
    model: shared.Model,
    data: shared.Data,
    *,
    output: Annotated[str, shared.output("PAGE", "Where to write the HTML.")],
    target: Target = None,
    weight: shared.Weight = None,
    group: shared.Group = None,
    time: Annotated[str | None, shared.column("Also follow the predictions over time.")] = None,
    exposure: Exposure = None,
    no_weight: NoWeight = False,
    no_group: NoGroup = False,
    no_time: Annotated[bool, shared.flag("--no-time", "Ignore the times of the fit.")] = False,
    trust: shared.Trust = None,
    reading: ReadOptions,
) -> None:
    """Write a model's report as one HTML page, from its training table or new labelled rows."""
    from covey.cli.report import run

    setup = Setup(target, None, weight, group, exposure, no_weight, no_group, trust=trust)
    run(
        model,
        data,
        reading,
        setup,
        output=output,
        time=time,
        no_time=no_time,
        arguments=context.obj or [],
    )


@shared.reads_table
def bootstrap(
    data: shared.Data,
    *,
    column: Annotated[list[str], shared.column("The values; twice for a correlation or ratio.")],
    statistic: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="mean, median, sum, variance, std, correlation, ratio, or a percentile like p90.",
        ),
    ] = "mean",
    by: Annotated[
        str | None, shared.column("Each group's interval; of two, the difference.")
    ] = None,
    group: shared.Group = None,
    method: Annotated[
        str, typer.Option(metavar="NAME", help="bca, percentile, basic, normal or studentized.")
    ] = "bca",
    level: shared.Level = 0.95,
    resamples: shared.Resamples = 9999,
    seed: shared.Seed = 0,
    jobs: shared.Jobs = None,
    as_json: shared.AsJson = False,
    reading: ReadOptions,
) -> None:
    """Give a statistic of a column its confidence interval."""
    from covey.cli.bootstrap import Question, run

    run(
        data,
        reading,
        Question(column, statistic, by, group),
        as_json,
        method=method,
        confidence_level=level,
        n_resamples=resamples,
        random_state=seed,
        n_jobs=jobs,
    )
