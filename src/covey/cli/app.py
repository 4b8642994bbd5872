"""The commands and their arguments. Each imports its work only when it runs."""

import errno
import io
import os
import signal
import sys
from enum import StrEnum
from typing import Annotated

import typer

import covey
from covey.cli import options as shared
from covey.cli.objective import Objective, Threshold, has_objective
from covey.cli.terminal import say_error
from covey.data.files.options import ReadOptions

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


class Task(StrEnum):
    """What the target is."""

    regression = "regression"
    classification = "classification"


class Effort(StrEnum):
    """How much work a fit does."""

    fast = "fast"
    balanced = "balanced"
    best = "best"


Model = Annotated[str, shared.model_argument()]
Target = Annotated[str | None, shared.column("The true values, if not the column of the fit.")]
Exposure = Annotated[str | None, shared.column("The exposure, if not the column of the fit.")]
NoWeight = Annotated[bool, typer.Option("--no-weight", help="Ignore the weights of the fit.")]
NoGroup = Annotated[bool, typer.Option("--no-group", help="Ignore the groups of the fit.")]
_METRICS = (
    "rmse, mae, r2, rmsle, poisson_deviance, gamma_deviance, tweedie_deviance, pinball, gini, "
    "ndcg; log_loss, brier, accuracy, balanced_accuracy, roc_auc, average_precision, precision, "
    "recall, f1, mcc."
)
Metric = Annotated[str | None, typer.Option(metavar="NAME", help=f"One of {_METRICS}")]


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


@app.command()
@shared.reads_table
@has_objective
def fit(
    context: typer.Context,
    data: shared.Data,
    *,
    target: Annotated[str, shared.column("The column to predict.")],
    output: Annotated[
        str | None,
        typer.Option(
            "--output",
            "-o",
            metavar="MODEL",
            help="Where to save; by default, DATA's name + .covey.",
            callback=shared.at_home,
        ),
    ] = None,
    report: Annotated[
        str | None,
        typer.Option(
            metavar="FILE", help="Also write a report, as one HTML page.", callback=shared.at_home
        ),
    ] = None,
    task: Annotated[Task | None, typer.Option(help="Overrule the guess from the target.")] = None,
    positive: shared.Positive = None,
    drop: Annotated[list[str] | None, shared.column("Do not learn from it. Repeatable.")] = None,
    free_text: Annotated[
        list[str] | None, shared.column("Learn from its words, and no other's. Repeatable.")
    ] = None,
    weight: shared.Weight = None,
    group: shared.Group = None,
    time: Annotated[str | None, shared.column("Score on later rows, from earlier ones.")] = None,
    objective: Objective,
    metric: Metric = None,
    effort: Annotated[Effort, typer.Option(help="Trade time for accuracy.")] = Effort.balanced,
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
    as_json: shared.AsJson = False,
    reading: ReadOptions,
) -> None:
    """Fit an ensemble to a table, score it on held-out rows, and save it."""
    from covey.cli.fit import run
    from covey.cli.roles import Roles

    run(
        data,
        reading,
        Roles(target, weight, group, time, drop or [], free_text or [], objective),
        output=output,
        report=report,
        arguments=context.obj or [],
        task=task.value if task else None,
        positive=positive,
        as_json=as_json,
        scheduler=scheduler,
        parts=parts,
        metric=metric,
        effort=effort.value,
        time_limit=time_limit,
        random_state=seed,
        n_jobs=jobs,
    )


@app.command()
@shared.reads_table
def predict(
    model: Model,
    data: shared.Data,
    *,
    output: Annotated[
        str | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="A .csv, .tsv, .parquet or .xlsx file, or with --scheduler a new folder; by "
            "default, CSV on standard output.",
            callback=shared.at_home,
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
    threshold: Threshold = None,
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


@app.command()
@shared.reads_table
def evaluate(
    model: Model,
    data: shared.Data,
    *,
    target: Target = None,
    metric: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help=f"Repeatable: {_METRICS}")
    ] = None,
    by: Annotated[str | None, shared.column("Each segment's score, bias and coverage.")] = None,
    positive: shared.Positive = None,
    weight: shared.Weight = None,
    group: shared.Group = None,
    exposure: Exposure = None,
    no_weight: NoWeight = False,
    no_group: NoGroup = False,
    level: shared.Level = 0.95,
    resamples: shared.Resamples = 1999,
    seed: shared.Seed = 0,
    trust: shared.Trust = None,
    as_json: shared.AsJson = False,
    reading: ReadOptions,
) -> None:
    """Score a model on labelled rows that it has not seen, with intervals."""
    from covey.cli import scoring

    setup = scoring.Setup(
        target,
        positive,
        weight,
        group,
        level,
        resamples,
        seed,
        trust,
        exposure,
        no_weight,
        no_group,
    )
    scoring.evaluate(model, data, reading, setup, metric or [], as_json, by)


@app.command()
@shared.reads_table
def compare(
    model_a: Annotated[str, shared.model_argument("MODEL_A")],
    model_b: Annotated[str, shared.model_argument("MODEL_B")],
    data: shared.Data,
    *,
    target: Target = None,
    metric: Metric = None,
    positive: shared.Positive = None,
    weight: shared.Weight = None,
    group: shared.Group = None,
    exposure: Exposure = None,
    no_weight: NoWeight = False,
    no_group: NoGroup = False,
    level: shared.Level = 0.95,
    resamples: shared.Resamples = 1999,
    seed: shared.Seed = 0,
    trust: shared.Trust = None,
    as_json: shared.AsJson = False,
    reading: ReadOptions,
) -> None:
    """Say whether one model beats another, on labelled rows that neither has seen."""
    from covey.cli import scoring

    setup = scoring.Setup(
        target,
        positive,
        weight,
        group,
        level,
        resamples,
        seed,
        trust,
        exposure,
        no_weight,
        no_group,
    )
    scoring.compare(model_a, model_b, data, reading, setup, metric, as_json)


@app.command()
@shared.reads_table
def drift(
    model: Model,
    data: shared.Data,
    *,
    figure: Annotated[
        str | None,
        typer.Option(
            metavar="FILE", help="Also draw it, as .png, .svg or .pdf.", callback=shared.at_home
        ),
    ] = None,
    trust: shared.Trust = None,
    as_json: shared.AsJson = False,
    reading: ReadOptions,
) -> None:
    """Say whether new rows differ from those of the fit. It needs no labels."""
    from covey.cli.drift import run

    run(model, data, reading, figure, trust, as_json)


@app.command()
def export(
    model: Model,
    *,
    output: Annotated[
        str,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="A .onnx, .sql or .json file.",
            callback=shared.at_home,
        ),
    ],
    dialect: Annotated[
        str, typer.Option(metavar="NAME", help="For SQL: duckdb, postgres or sqlite.")
    ] = "duckdb",
    table: Annotated[
        str, typer.Option(metavar="NAME", help="For SQL: the table that the query reads.")
    ] = "input",
    level: Annotated[float, shared.level("The intervals' coverage.")] = 0.9,
    threshold: Threshold = None,
    trust: shared.Trust = None,
) -> None:
    """Write a model as ONNX, SQL or JSON, to predict without covey."""
    from covey.cli.export import run

    run(model, output, dialect=dialect, table=table, level=level, threshold=threshold, trust=trust)


@app.command()
@shared.reads_table
def distill(
    model: Model,
    data: shared.Data,
    *,
    output: Annotated[
        str,
        typer.Option(
            "--output", "-o", metavar="SMALL", help="Where to save.", callback=shared.at_home
        ),
    ],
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


@app.command()
def info(model: Model, trust: shared.Trust = None, as_json: shared.AsJson = False) -> None:
    """Describe a model: its target, score, members and columns."""
    from covey.cli.info import run

    run(model, trust, as_json)


@app.command()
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
