"""Actual and predicted over time, and the model against last season's value."""

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from covey.data.display import counted
from covey.inference.scores import Comparison
from covey.inference.segmenting import mondays
from covey.plot.axes import date_ticks
from covey.report.blocks import Block, Cell, Figure, Grid, Noted, Section, Table, Text
from covey.report.drawing import draw, percent_tick
from covey.report.evidence import Evidence
from covey.report.sections.bands import mean_by
from covey.report.sections.outcomes import Outcomes
from covey.report.sections.seasons import (
    Rival,
    Series,
    find_moments,
    find_rivals,
    find_series,
    rival_metric,
)
from covey.report.wording import amount, in_sentence, joined, precise, quoted, span

_MOST_POINTS = 120
_FEWEST_POINTS = 16
_LATEST_POINTS = 56
_ROWS_A_SHARE = 50  # Fewer rows make a share, or a rare count, jump too much to be read.
_UNITS = {"h": "hour", "D": "day", "W": "week", "M": "month", "Y": "year"}
_VERDICTS = {
    "a": "the model is better",
    "b": "the model is worse",
    "no_evidence": "no clear winner",
}


class Timeline(NamedTuple):
    """Each judged row's date or number, the series, and the rivals from the hardest down."""

    times: np.ndarray
    series: Series
    rivals: list[Rival]


def trace_time(evidence: Evidence, moments: np.ndarray | None) -> Timeline | None:
    """Return what is known of time, if anything. ``moments`` has a value for each rank in it."""
    if evidence.data.time is None:
        return None
    moments = find_moments(evidence) if moments is None else moments
    series = find_series(evidence)
    return Timeline(moments[evidence.data.time], series, find_rivals(evidence, moments, series))


def time_section(evidence: Evidence, outcomes: Outcomes, timeline: Timeline) -> Section:
    """Return the figures of all the judged time and of its end, and the comparisons."""
    times = timeline.times
    is_noisy = outcomes.is_share or evidence.is_mostly_zero
    most = (
        np.clip(len(times) // _ROWS_A_SHARE, _FEWEST_POINTS, _MOST_POINTS)
        if is_noisy
        else _MOST_POINTS
    )
    periods, noun = _periods(times, int(most))
    caption = f"The {outcomes.label}{outcomes.unit} for each {noun}."
    if evidence.quantile is not None:
        caption += " The prediction is a quantile, and is not meant to run through the middle."
    figures = [_figure("Actual and predicted", outcomes, periods, slice(None), caption)]
    latest = np.unique(times)[-_LATEST_POINTS:]
    if noun != "time" and not is_noisy:
        caption = f"The last {len(latest)} times, one by one."
        figures.append(_figure("At the end", outcomes, times, times >= latest[0], caption))
    blocks: list[Block] = [Grid(figures)]
    if timeline.rivals:
        blocks.append(_table(evidence, timeline))
    else:
        reason = "Too few rows have a value from a season earlier to be compared with it."
        if evidence.class_names and (evidence.positive is None or not evidence.has_probabilities):
            reason = "Only numbers, and the chances of two classes, are compared with last season."
        blocks.append(Text(reason, "note"))
    return Section("time", "Over time", blocks)


def _periods(times: np.ndarray, most: int) -> tuple[np.ndarray, str]:
    """Return the start of each row's period, of which there are at most so many, and their name."""
    distinct, ranks = np.unique(times, return_inverse=True)
    if len(distinct) <= most:
        return times, "time"
    for unit, noun in _UNITS.items() if times.dtype.kind == "M" else ():
        starts = mondays(distinct) if unit == "W" else distinct.astype(f"M8[{unit}]")
        if max(4, most / 8) <= len(np.unique(starts)) <= most:
            return starts[ranks], noun
    length = -(-len(distinct) // most)
    return distinct[ranks // length * length], f"run of {length:,} times"


def _figure(
    title: str, outcomes: Outcomes, times: np.ndarray, rows: np.ndarray | slice, caption: str
) -> Figure:
    x, codes = np.unique(times[rows], return_inverse=True)

    def paint(ax: Axes) -> None:
        for values in (outcomes.actual, outcomes.predicted):
            means = mean_by(codes, values[rows], outcomes.weights[rows])
            ax.plot(x, means, ".-" if len(x) < 30 else "-", linewidth=1.2)
        if x.dtype.kind == "M":
            date_ticks(ax)
        if outcomes.is_share:
            ax.yaxis.set_major_formatter(percent_tick)

    svg = draw(paint, "" if x.dtype.kind == "M" else "time", outcomes.label)
    return Figure(title, svg, caption, ["Actual", "Predicted"])


def _table(evidence: Evidence, timeline: Timeline) -> Table:
    metric = rival_metric(evidence)
    scorer = evidence.scorer(metric)
    predictions = evidence.predictions
    constant = scorer.compare(predictions, scorer.baseline_predictions(predictions))
    rows = [_line(f"The value {one.name}", len(one.rows), one.gap) for one in timeline.rivals]
    rows.append(_line("The baseline", len(predictions), constant))
    caption = (
        f"The {in_sentence(metric.name)}, on the rows that have both, and the model's less the "
        "rival's with its 95% interval. An earlier value may be more recent than any that the "
        "model learnt from." + _matching(evidence, timeline.series)
    )
    if evidence.quantile is not None:
        caption += " The earlier values are shifted to reach the same quantile."
    if timeline.times.dtype.kind != "M":
        caption += " The time is no date, so the season is the usual length that fits best."
    header = ["Rival", "Model's error", "Rival's error", "Difference"]
    return Table("Against last season", header, rows, "<>>>", caption)


def _matching(evidence: Evidence, series: Series) -> str:
    if series.columns:
        return f" It is that of the same {joined(list(map(quoted, series.columns)))}."
    table = evidence.table
    assert table.time is not None
    if len(np.unique(table.time)) == table.n_rows and table.groups is None:
        return ""
    among = " in the same group" * (table.groups is not None)
    return f" Of several rows{among} at that time, it is the mean."


def _line(name: str, n_rows: int, gap: Comparison) -> list[Cell]:
    return [
        Noted(name, f"{counted(n_rows, 'row')}; {_VERDICTS[gap.verdict]}"),
        amount(gap.score_a),
        amount(gap.score_b),
        Noted(precise(gap.estimate, gap), span(gap)),
    ]
