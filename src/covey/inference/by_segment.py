"""Each segment's score, bias and coverage, from a scorer of all the rows."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from covey.data.containers import take_optional
from covey.data.vectors import encode_labels, read_vector
from covey.inference.bias import Bias, bias_of
from covey.inference.clusters import Clusters
from covey.inference.margins import around, hull
from covey.inference.metrics import MEAN, METRICS
from covey.inference.perfect import is_undefined
from covey.inference.queries import Queries
from covey.inference.scorer import Scorer
from covey.inference.scores import Score
from covey.inference.segment_scores import Segment, SegmentScores
from covey.inference.segmenting import Segmentation
from covey.resampling import schemes

_FEWEST_ROWS = 5
_ENOUGH_ROWS = 30

_TINY = f"With under {_FEWEST_ROWS} {{}} there are no intervals."
_SMALL = f"With under {_ENOUGH_ROWS} {{}} the intervals are rough."
_ONE_UNIT = "The rows are of one group or block, so the intervals are about that one alone."
_FEW_UNITS = "The rows are of few groups or blocks, so the intervals are rough."
_ALIKE = "Every resample gave the same value, so an interval is absent."

Figure = tuple[float | None, float | None, float | None]
_ABSENT: Figure = (None, None, None)


def read_held(intervals: Any, scorer: Scorer, n_given: int, kept: np.ndarray | None) -> np.ndarray:
    """Tell for each row whether its prediction interval, or set of classes, holds the truth."""
    given = read_vector(intervals, "intervals", n_given, kept, wide=True)
    y = scorer.y
    is_callable = scorer.metric.reads == "anything"
    if given.dtype != bool if is_callable else not scorer.metric.classify:
        return _within(given, y)
    codes = encode_labels(y, "y")[1] if is_callable else y
    if given.dtype != bool or given.ndim != 2 or given.shape[1] <= codes.max():
        raise ValueError(
            "For classes, intervals must hold True or False for each row and class, as "
            f"predict_set gives them, not {given.dtype} of shape {given.shape}."
        )
    return given[np.arange(len(codes)), codes]


def _within(intervals: np.ndarray, y: np.ndarray) -> np.ndarray:
    if y.ndim > 1 or intervals.shape != (len(y), 2) or intervals.dtype.kind not in "fiu":
        raise ValueError(
            "intervals must hold a lower and an upper end for each row of one target, as "
            f"predict_interval gives them, not {intervals.dtype} of shape {intervals.shape}."
        )
    low, high = intervals.T
    if n_faulty := np.count_nonzero(~(low <= high)):
        raise ValueError(
            f"intervals has a missing end, or the upper end first, in {n_faulty:,} of the rows."
        )
    return (low <= y) & (y <= high)


@dataclass(frozen=True, eq=False)
class SegmentScorer:
    """Scores any of a scorer's rows. ``held`` says whose interval held the truth, if known.

    For a metric of queries, the scorer's parts are those, and the first ``top`` rows of each count.
    """

    scorer: Scorer
    predictions: np.ndarray
    held: np.ndarray | None
    top: int

    def scores(self, whole: Score, segmentation: Segmentation, by: str | None) -> SegmentScores:
        """Return the score of the ``whole``, with each segment's figures."""
        if self.scorer.metric.is_of_queries:
            _require_whole_queries(self.scorer.scheme.parts(), segmentation)
        bias = bias_of(self.scorer.metric, self.scorer.y, self.predictions)
        each = zip(segmentation.labels, segmentation.rows(), strict=True)
        everything = np.arange(len(self.predictions))
        return SegmentScores(
            **vars(whole),
            by=by,
            segments=tuple(self._segment(label, rows, bias) for label, rows in each),
            overall=self._segment("all", everything, bias, whole),
            bias_meaning=bias and bias.meaning,
        )

    def _segment(
        self, label: Any, rows: np.ndarray, bias: Bias | None, known: Score | None = None
    ) -> Segment:
        own = narrowed(self.scorer, rows)
        score = (known.estimate, known.low, known.high) if known else self._score(own, rows)
        excess = held = _ABSENT
        if bias is not None:
            excess = excess_of(own, bias, rows)
        if self.held is not None:
            held = mean_of(own, self.held[rows])
        notes = [f"{own.metric.name} is undefined on these rows."] * (score[0] is None)
        n_parts = len(np.unique(self.scorer.scheme.parts()[rows]))
        n_scored, noun = (n_parts, "queries") if own.metric.is_of_queries else (len(rows), "rows")
        if n_scored < _FEWEST_ROWS:
            notes.append(_TINY.format(noun))
        else:
            notes += [_SMALL.format(noun)] * (n_scored < _ENOUGH_ROWS)
            notes += [_FEW_UNITS] * bool(own.cautions) + [_ONE_UNIT] * (n_parts == 1)
            notes += [_ALIKE] * any(x is not None and low is None for x, low, _ in (score, excess))
        return Segment(label, len(rows), *score, *excess, *held, tuple(notes))

    def _score(self, own: Scorer, rows: np.ndarray) -> Figure:
        predictions = self.predictions[rows]
        if own.metric.is_of_queries:
            parts = np.unique(self.scorer.scheme.parts()[rows], return_inverse=True)[1]
            queries = Queries(own.y, parts, self.top)
            return figure_of(own.of_queries(queries), queries.ndcg(predictions))
        if own.metric.reads != "anything":
            return figure_of(own, predictions)
        try:
            return figure_of(own, predictions)
        except (ValueError, ArithmeticError):  # The function did work on all the rows.
            return _ABSENT


def _require_whole_queries(queries: np.ndarray, segmentation: Segmentation) -> None:
    of_one_row = np.empty(queries.max() + 1, np.intp)
    of_one_row[queries] = segmentation.codes
    if n_split := len(np.unique(queries[segmentation.codes != of_one_row[queries]])):
        raise ValueError(
            f"ndcg scores whole queries, but the segments split {n_split:,} of the "
            f"{len(of_one_row):,}. Segment by something that all rows of a query share."
        )


def narrowed(scorer: Scorer, rows: np.ndarray) -> Scorer:
    """Return the scorer of some rows. It draws their groups or blocks, unless there is just one."""
    parts = np.unique(scorer.scheme.parts()[rows], return_inverse=True)[1]
    is_grouped = 0 < parts.max() < len(rows) - 1
    return replace(
        scorer,
        y=scorer.y[rows],
        weights=take_optional(scorer.weights, rows),
        scheme=schemes.grouped(parts) if is_grouped else schemes.plain(len(rows)),
        trivial=take_optional(scorer.trivial, rows),
    )


def excess_of(scorer: Scorer, bias: Bias, rows: np.ndarray) -> Figure:
    """Return the bias of some rows, given their own scorer."""
    estimate, low, high = mean_of(scorer, bias.predicted[rows] - bias.actual[rows])
    weights = np.ones(len(rows)) if scorer.weights is None else scorer.weights
    ends = bias.of_few_events(rows, weights, scorer.request.confidence_level)
    if ends is None or len(rows) < _FEWEST_ROWS:
        return estimate, low, high
    return estimate, *hull([ends, ends if low is None or high is None else (low, high)])


def mean_of(scorer: Scorer, values: np.ndarray) -> Figure:
    """Return the mean of a value for each of a scorer's rows, or the share that is True."""
    if values.dtype != bool:
        is_constant = not np.ptp(values)
        return (
            (float(values[0]), None, None)
            if is_constant
            else figure_of(replace(scorer, metric=MEAN), values)
        )
    # As an accuracy, a share of none or all gets the binomial interval.
    always = replace(scorer, metric=METRICS["accuracy"], y=np.ones(len(values), np.int32))
    return figure_of(always, values.astype(np.int32))


def figure_of(scorer: Scorer, predictions: np.ndarray) -> Figure:
    """Return a score and its interval, as far as the rows allow them."""
    metric = scorer.metric
    rows = metric.rows(scorer.y, predictions, scorer.weights)
    if is_undefined(metric, rows):
        return _ABSENT
    statistic = metric.build(rows)
    if not math.isfinite(estimate := float(statistic.estimate)):
        return _ABSENT
    if len(predictions) < _FEWEST_ROWS:
        return estimate, None, None
    score = scorer.score(predictions, with_baseline=False)
    low, high = score.low, score.high
    # Resamples show too little of a few rows' spread, as they do of a few groups'.
    if (singly := Clusters(np.arange(len(predictions)), scorer.weights)).need_student:
        without = singly.without_each(statistic, metric.is_ordinal)
        margin = singly.margin(without, score.confidence_level)
        low, high = hull([(low, high), around(estimate, margin, metric)])
    return (estimate, float(low), float(high)) if low < high else (estimate, None, None)
