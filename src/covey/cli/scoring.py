"""covey evaluate and covey compare."""

from sklearn.base import is_classifier

import covey
from covey.cli.labelled_rows import INTERVAL_LEVEL, LabelledRows
from covey.cli.models import open_model
from covey.cli.scoring_setup import Setup
from covey.cli.terminal import plain, say, show_json, show_table, shown_warnings, working
from covey.data.display import counted
from covey.data.files.names import quote
from covey.data.files.options import ReadOptions
from covey.inference.metrics import find_metric
from covey.inference.scores import figures, interval_name, number_format
from covey.inference.segment_scores import SegmentScores

_MOST_COLUMNS = 6  # that fit a terminal


def evaluate(
    path: str,
    data: str,
    reading: ReadOptions,
    setup: Setup,
    metrics: list[str],
    as_json: bool,
    by: str | None = None,
) -> None:
    """Print a model's scores. The first is the one that its fit aimed at."""
    for name in metrics:
        find_metric(name)
    file = open_model(path, setup.trust)
    with shown_warnings() as warnings, working("Scoring"):
        rows = LabelledRows([file], data, reading, setup, by)
        segments = rows.segments() if by else {}
        names = metrics or rows.usual_metrics()
        split = metrics or names[:1]
        scores = [rows.run(covey.evaluate, n, **(segments if n in split else {})) for n in names]
    has_intervals = "intervals" in segments
    if as_json:
        about = {"scores": {score.metric: score.to_dict() for score in scores}, "rows": len(rows.y)}
        about |= {"interval_level": INTERVAL_LEVEL if has_intervals else None} if by else {}
        show_json(scores[0].to_dict() | about | rows.roles | {"warnings": warnings})
        return
    say(plain(path, "bold"), f" on {counted(len(rows.y), 'row')} of {rows.source}.")
    _show_remarks(rows.remarks)
    if rows.positive is not None:
        say(f"The positive class is {quote(rows.positive)}.")
    table = [["", "score", interval_name(setup.level), "baseline", "better is"]]
    for score in scores:
        shown = number_format(score.low, score.high)
        cells = figures(score.estimate, score.low, score.high, shown)
        direction = "higher" if score.greater_is_better else "lower"
        table.append([score.metric, *cells, f"{score.baseline:{shown}}", direction])
    say()
    show_table(table, "<>>><", bold_row=0)
    for score in scores:
        if isinstance(score, SegmentScores):
            _show_segments(score, has_intervals, is_classifier(file.model))


def _show_segments(score: SegmentScores, has_intervals: bool, classify: bool) -> None:
    cells = score.cells()
    tables = [cells]
    if len(cells[0]) > _MOST_COLUMNS:  # The score, and then the bias and the coverage.
        tables = [[row[:4] for row in cells], [[row[0], *row[4:]] for row in cells]]
    for table in tables:
        say()
        show_table(table, "<".ljust(len(table[0]), ">"), bold_row=0)
    say()
    kind = "sets" if classify else "intervals"
    coverage = f"The model gives no prediction {kind}, so there is no coverage."
    if has_intervals:
        coverage = f"The coverage is that of the model's {INTERVAL_LEVEL:.0%} prediction {kind}."
    _show_remarks([coverage, *score.footnotes()])


def _show_remarks(remarks: list[str]) -> None:
    for remark in remarks:
        say(plain(remark, "dim"))


def compare(
    path_a: str,
    path_b: str,
    data: str,
    reading: ReadOptions,
    setup: Setup,
    metric: str | None,
    as_json: bool,
) -> None:
    """Print the verdict on two models."""
    if metric is not None:
        find_metric(metric)
    files = [open_model(path, setup.trust) for path in (path_a, path_b)]
    if len({is_classifier(file.model) for file in files}) == 2:
        raise ValueError("One model predicts classes and the other numbers. Give two of one kind.")
    with shown_warnings() as warnings, working("Scoring"):
        rows = LabelledRows(files, data, reading, setup)
        comparison = rows.run(covey.compare, metric or rows.usual_metrics()[0])
    if as_json:
        about = {"a": path_a, "b": path_b, "rows": len(rows.y), "warnings": warnings}
        show_json(comparison.to_dict() | about | rows.roles)
        return
    verdict, _, details = comparison.describe(path_a, path_b).rpartition(f": {comparison.metric} ")
    say(plain(f"{verdict}.", "bold"))
    say(f"On {counted(len(rows.y), 'row')}, {comparison.metric} {details}")
    _show_remarks(rows.remarks)
