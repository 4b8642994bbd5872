"""The segments in which a model does worst.

The worst of many segments looks worse than it is, since bad luck helped to make it the worst. So
they are picked on half of the rows, and measured on the other half.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from covey.data.display import counted
from covey.inference.by_segment import figure_of, narrowed
from covey.inference.scorer import Scorer
from covey.inference.segmenting import MISSING, OTHERS, segments_of
from covey.inference.statistic import unit_of
from covey.report.blocks import Bar, Cell, Noted, Section, Table, Text
from covey.report.evidence import Evidence
from covey.report.sections.importance import Ranking
from covey.report.sections.outcomes import N_RESAMPLES, Mean, Outcomes
from covey.report.wording import amount, in_sentence, metric_name, precise, quoted, short, span
from covey.resampling.schemes import permutation

_TITLE = "Where it does worst"
_MOST_COLUMNS = 30
_MOST_VALUES = 12
_N_BANDS = 5
_FEWEST_ROWS = 20  # in each half
_LEAST_SHARE = 0.01
_MOST_SHARE = 0.7
_MOST_SHOWN = 5


class _Segment(NamedTuple):
    column: str
    label: str
    picking: np.ndarray
    measuring: np.ndarray


class Error(NamedTuple):
    """A segment's loss, and that of the baseline."""

    column: str
    label: str
    n_rows: int
    loss: Mean
    baseline: float


class Bias(NamedTuple):
    """By how much a segment's predictions are too high, and if the other half agrees clearly."""

    column: str
    label: str
    n_rows: int
    actual: float
    predicted: float
    excess: Mean
    is_confirmed: bool


@dataclass(frozen=True)
class WeakSpots:
    """The segments that were picked, the worst first. The first error is that of all rows."""

    n_segments: int
    errors: list[Error]
    biases: list[Bias]
    outcomes: Outcomes

    @property
    def notable(self) -> Bias | None:
        """The first bias, if it is clear and large. A try of each would add up false alarms."""
        first = self.biases[0]
        is_large = self.outcomes.is_notable(first.excess.estimate)
        return first if first.is_confirmed and is_large else None


def find_weak_spots(
    evidence: Evidence, outcomes: Outcomes, ranking: Ranking | None
) -> WeakSpots | None:
    """Pick and measure the segments of greatest loss and bias; None if none has enough rows."""
    if evidence.quantile is not None:
        outcomes = outcomes.below(evidence.quantile)
    scorer = replace(evidence.scorer(evidence.loss), n_resamples=N_RESAMPLES)
    # Related rows share their luck, so a group or a stretch of time is all in one half.
    is_picking = (permutation(scorer.scheme.n_parts, evidence.seed) % 2 == 0)[scorer.scheme.parts()]
    counts = outcomes.weights > 0
    segments = list(_segments(evidence, ranking, is_picking, counts))
    if not segments:
        return None
    predictions = evidence.predictions
    trivial = scorer.baseline_predictions(predictions)
    excess = outcomes.predicted - outcomes.actual
    errors = excess / unit_of(excess)
    typical = outcomes.average(np.square(errors), np.flatnonzero(is_picking & counts))

    def loss(rows: np.ndarray) -> float:
        return _loss(scorer, predictions, rows)

    def error(segment: _Segment) -> Error:
        rows = segment.measuring
        own = Mean.of(figure_of(narrowed(scorer, rows), predictions[rows]))
        return Error(*segment[:2], len(rows), own, _loss(scorer, trivial, rows))

    def strength(rows: np.ndarray) -> float:
        """Return the bias in standard errors. A segment that had no events seems too steady."""
        weights = outcomes.weights[rows]
        squares = np.square(errors[rows]) + typical
        return abs(weights @ errors[rows]) / (math.sqrt(np.square(weights) @ squares) or 1)

    def bias(segment: _Segment) -> Bias:
        rows = segment.measuring
        mean = outcomes.bias_of(rows)
        seemed_high = outcomes.average(excess, segment.picking) > 0
        is_confirmed = mean.low > 0 if seemed_high else mean.high < 0
        actual = outcomes.average(outcomes.actual, rows)
        predicted = outcomes.average(outcomes.predicted, rows)
        return Bias(*segment[:2], len(rows), actual, predicted, mean, is_confirmed)

    whole = _Segment("All", "", np.flatnonzero(is_picking), np.flatnonzero(~is_picking))
    sign = -1 if scorer.metric.greater_is_better else 1
    hardest = [whole, *_worst(segments, lambda rows: sign * loss(rows))]
    slanted = _worst(segments, strength)
    return WeakSpots(len(segments), list(map(error, hardest)), list(map(bias, slanted)), outcomes)


def _loss(scorer: Scorer, predictions: np.ndarray, rows: np.ndarray) -> float:
    weights = None if scorer.weights is None else scorer.weights[rows]
    return scorer.metric.score(scorer.y[rows], predictions[rows], weights)


def _segments(
    evidence: Evidence, ranking: Ranking | None, is_picking: np.ndarray, counts: np.ndarray
) -> Iterator[_Segment]:
    """Yield the values and bands with enough rows that count, of the columns that matter most."""
    names = evidence.names
    places = {one.column: place for place, one in enumerate(ranking.columns if ranking else ())}
    positions = sorted(evidence.learnt, key=lambda at: places.get(names[at], len(places)))
    n_rows = len(is_picking)
    fewest = max(_FEWEST_ROWS, _LEAST_SHARE * n_rows / 2)
    for position in positions[:_MOST_COLUMNS]:
        cells = evidence.column(position)
        judged = cells._replace(values=cells.values[evidence.rows])
        found = segments_of(judged, _MOST_VALUES, _N_BANDS)
        for label, rows in zip(found.labels, found.rows(), strict=True):
            halves = [rows[counts[rows] & (is_picking[rows] == side)] for side in (True, False)]
            is_sizeable = min(map(len, halves)) >= fewest and len(rows) <= _MOST_SHARE * n_rows
            if is_sizeable and label is not OTHERS:
                yield _Segment(names[position], _spelt(label, judged.kind), *halves)


def _spelt(label: object, kind: str) -> str:
    if label is MISSING:
        return "blank"
    return quoted(label) if kind == "category" and isinstance(label, str) else str(label)


def _worst(segments: list[_Segment], badness: Callable[[np.ndarray], float]) -> list[_Segment]:
    """Return the worst by the picking rows, at most one of each column."""
    worst: dict[str, _Segment] = {}
    for segment in sorted(segments, key=lambda one: -badness(one.picking)):
        worst.setdefault(segment.column, segment)
    return list(worst.values())[:_MOST_SHOWN]


def segments_section(evidence: Evidence, spots: WeakSpots | None) -> Section:
    """Return the segments of greatest loss, and those of clearest bias."""
    if spots is None:
        reason = "No value or range of a column has enough rows to be judged on its own."
        return Section("segments", _TITLE, [Text(reason, "note")])
    text = (
        f"The rows were split by one column at a time, into {counted(spots.n_segments, 'segment')} "
        "in all. The worst of so many would owe much to bad luck. So they were picked and put in "
        "order on half of the rows, and the figures are from the other half."
    )
    tables = [_errors(evidence, spots.errors)]
    if evidence.has_probabilities or not evidence.class_names:
        tables.append(_biases(spots.outcomes, spots.biases, evidence.quantile is not None))
    return Section("segments", _TITLE, [Text(text), *tables])


def _name(line: Error | Bias) -> Noted:
    name = ": ".join(filter(None, [short(line.column), line.label]))
    return Noted(name, counted(line.n_rows, "row"))


def _figure(mean: Mean) -> Noted:
    return Noted(precise(mean.estimate, mean), "" if math.isnan(mean.low) else span(mean))


def _errors(evidence: Evidence, errors: list[Error]) -> Table:
    bars = Bar.on_one_scale([line.loss for line in errors])
    whole = errors[0].loss.estimate

    def could_be_chance(loss: Mean) -> bool:
        is_worse = loss.high < whole if evidence.loss.greater_is_better else loss.low > whole
        return not is_worse

    bars[1:] = [
        replace(bar, is_faint=could_be_chance(line.loss))
        for line, bar in zip(errors[1:], bars[1:], strict=True)
    ]
    rows: list[list[Cell]] = [
        [_name(line), bar, _figure(line.loss), amount(line.baseline)]
        for line, bar in zip(errors, bars, strict=True)
    ]
    name = evidence.loss.name
    caption = (
        f"The {in_sentence(name)} with its 95% interval. A grey bar is not clearly worse than all "
        "rows. Where the baseline is poor too, the rows are harder; where it is as good as the "
        "model, the model does not help."
    )
    header = ["Segment", "", metric_name(name), "Baseline"]
    return Table("The largest errors", header, rows, "<=>>", caption, bold_row=0)


def _biases(outcomes: Outcomes, biases: list[Bias], is_of_quantile: bool) -> Table:
    scale = 100 if outcomes.is_share else 1
    excesses = [Mean(*(scale * value for value in line.excess)) for line in biases]
    what = f"predicted {outcomes.label} less the actual"
    if is_of_quantile:  # A quantile that is too high has too many values below it.
        excesses = [Mean(-estimate, -high, -low) for estimate, low, high in excesses]
        what = "share of values at or below their prediction, less the aim"
    rows: list[list[Cell]] = [
        [
            _name(line),
            Noted(outcomes.spelt(line.predicted), f"actual {outcomes.spelt(line.actual)}"),
            replace(bar, is_faint=not line.is_confirmed),
            _figure(excess),
        ]
        for line, excess, bar in zip(biases, excesses, Bar.on_one_scale(excesses), strict=True)
    ]
    unit = ", in percentage points" if outcomes.is_share else outcomes.unit
    caption = (
        f"The {what}{unit}, with its 95% interval. Where a bar is grey, the second half did not "
        "bear out the first."
    )
    header = ["Segment", outcomes.predicted_name, "", "Bias"]
    return Table("Too high or too low", header, rows, "<>=>", caption)
