"""The arguments of the commands that make a model."""

from enum import StrEnum
from typing import Annotated

import typer

from covey.cli import options as shared
from covey.cli.objective import Objective
from covey.data.files.options import ReadOptions


class TaskName(StrEnum):
    """What the target is."""

    regression = "regression"
    classification = "classification"


class EffortName(StrEnum):
    """How much work a fit does."""

    fast = "fast"
    balanced = "balanced"
    best = "best"


@shared.reads_table
@shared.grouped("objective", Objective)
def fit(
    context: typer.Context,
    data: shared.Data,
    *,
    target: Annotated[str, shared.column("The column to predict.")],
    output: Annotated[
        str | None, shared.output("MODEL", "Where to save; by default, DATA's name + .covey.")
    ] = None,
    report: Annotated[
        str | None, shared.side_file("Also write a report, as one HTML page.")
    ] = None,
    task: Annotated[
        TaskName | None, typer.Option(help="Overrule the guess from the target.")
    ] = None,
    positive: shared.Positive = None,
    drop: Annotated[list[str] | None, shared.column("Do not learn from it. Repeatable.")] = None,
    free_text: Annotated[
        list[str] | None, shared.column("Learn from its words, and no other's. Repeatable.")
    ] = None,
    weight: shared.Weight = None,
    group: shared.Group = None,
    time: Annotated[str | None, shared.column("Score on later rows, from earlier ones.")] = None,
    objective: Objective,
    metric: shared.Metric = None,
    effort: Annotated[
        EffortName, typer.Option(help="Trade time for accuracy.")
    ] = EffortName.balanced,
    time_limit: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Stop fitting after this long.")
    ] = None,
    seed: shared.Seed = 0,
    jobs: shared.Jobs = None,
    scheduler: shared.Scheduler = None,
    parts: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="With --scheduler: by default, the fewest that fit."),
    ] = None,
    exact: Annotated[
        bool,
        typer.Option("--exact", help="With --scheduler: one booster on all rows, and no parts."),
    ] = False,
    as_json: shared.AsJson = False,
    reading: ReadOptions,
) -> None:
    """Fit an ensemble to a table, score it on held-out rows, and save it."""
    from covey.cli.fit import run
    from covey.cli.roles import RoleOptions

    run(
        data,
        reading,
        RoleOptions(target, weight, group, time, drop or [], free_text or [], objective),
        output=output,
        report=report,
        arguments=context.obj or [],
        task=task.value if task else None,
        positive=positive,
        as_json=as_json,
        scheduler=scheduler,
        parts=parts,
        exact=exact,
        metric=metric,
        effort=effort.value,
        time_limit=time_limit,
        random_state=seed,
        n_jobs=jobs,
    )


@shared.reads_table
def distill(
    model: shared.Model,
    data: shared.Data,
    *,
    output: Annotated[str, shared.output("SMALL", "Where to save.")],
    rounds: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="The most rounds; by default up to 1000.")
    ] = None,
    leaves: Annotated[int, typer.Option(metavar="N", min=2, help="The most in a tree.")] = 63,
    synthetic: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, help="Rows to make up; by default 50,000 to 200,000."),
    ] = None,
    seed: shared.Seed = 0,
    jobs: shared.Jobs = None,
    trust: shared.Trust = None,
    as_json: shared.AsJson = False,
    reading: ReadOptions,
) -> None:
    """Fit one small booster to imitate a model on a table's rows, and say what is lost."""
    from covey.cli.distill import run

    run(
        model,
        data,
        reading,
        output=output,
        trust=trust,
        as_json=as_json,
        n_estimators=rounds or "auto",
        max_leaf_nodes=leaves,
        n_synthetic="auto" if synthetic is None else synthetic,
        random_state=seed,
        n_jobs=jobs,
    )
