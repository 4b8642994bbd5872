"""How well a model does, in the target's own units: three large figures and what they mean."""

from typing import NamedTuple

import numpy as np

from covey.inference.scores import Score
from covey.report.blocks import Tile
from covey.report.evidence import Evidence
from covey.report.sections.deciles import TENTH, own_gains
from covey.report.sections.method import baseline_words
from covey.report.sections.outcomes import Outcomes
from covey.report.sections.seasons import Rival
from covey.report.wording import amount, percent, quoted


class Headline(NamedTuple):
    """The figures, and some sentences that go with them."""

    tiles: list[Tile]
    sentences: list[str]


def headline_of(
    evidence: Evidence, outcomes: Outcomes, scores: dict[str, Score], rival: Rival | None
) -> Headline:
    """Return the figures that are fair to what the model was asked for."""
    if evidence.quantile is not None:
        return _of_quantile(evidence, evidence.quantile)
    if evidence.class_names:
        return _of_classes(evidence, outcomes, scores["accuracy"])
    if evidence.is_mostly_zero and outcomes.has_total:
        return _of_order(evidence, outcomes, "Most rows have 0, so it is judged on many together.")
    miss = scores["mae"]
    # Absolute errors favour the median, which a good model of a skewed mean may lose to.
    is_no_closer = miss.estimate >= (miss.baseline or 0)
    if is_no_closer and evidence.against_baseline.verdict == "a" and outcomes.has_total:
        why = "Single rows vary too much to be foreseen, so it is judged on many together."
        return _of_order(evidence, outcomes, why)
    return _of_misses(evidence, miss, rival)


def _mean(evidence: Evidence, values: np.ndarray) -> float:
    return float(np.average(values, weights=evidence.data.weights))


def _of_misses(evidence: Evidence, miss: Score, rival: Rival | None) -> Headline:
    data = evidence.data
    misses = np.abs(data.y - evidence.predictions)
    most = np.quantile(misses, 0.9, weights=data.weights, method="inverted_cdf")
    third = Tile("Nine misses in ten", f"≤ {amount(most)}", "one in ten is larger")
    if rival is not None:
        detail = f"average miss, against the model's {amount(rival.gap.score_a)} on those rows"
        third = Tile(f"Repeating {rival.name}", amount(rival.gap.score_b), detail)
    likely = f"likely {amount(miss.low)} to {amount(miss.high)}"
    if data.time is not None:  # The interval says too little of how other periods could differ.
        likely = "over the tested time"
    tiles = [
        Tile("Average miss", amount(miss.estimate), likely),
        Tile(
            "Without the model",
            amount(miss.baseline or 0),
            f"average miss, {baseline_words(evidence)}",
        ),
        third,
    ]
    return Headline(tiles, [f"The actual values average {amount(_mean(evidence, data.y))}."])


def _of_quantile(evidence: Evidence, level: float) -> Headline:
    y = evidence.data.y
    predictions = evidence.predictions
    trivial = evidence.scorer(evidence.loss).baseline_predictions(predictions)
    own, plain = (amount(_mean(evidence, np.abs(y - one))) for one in (predictions, trivial))
    below = percent(_mean(evidence, y <= predictions))
    tiles = [
        Tile("At or below the level", below, f"of the actual values; the aim is {percent(level)}"),
        Tile("Average gap", own, "between the level and the actual value"),
        Tile("Without the model", plain, f"average gap, {baseline_words(evidence)}"),
    ]
    return Headline(tiles, [])


def _of_order(evidence: Evidence, outcomes: Outcomes, why: str) -> Headline:
    """Set the rows that are rated highest and lowest beside all of them."""
    curve = own_gains(evidence, outcomes)
    assert curve is not None
    top, rest = np.interp([TENTH, 1 - TENTH], *curve)
    actual, predicted = map(outcomes.average, (outcomes.actual, outcomes.predicted))
    high, low = (outcomes.spelt(actual * share / TENTH) for share in (top, 1 - rest))
    detail = f"on average{outcomes.unit}"
    if evidence.positive is not None:
        detail = f"are {quoted(evidence.class_names[evidence.positive])}"
    tiles = [
        Tile("The tenth it rates highest", high, detail),
        Tile("Picking at random", outcomes.spelt(actual), detail),
        Tile("The tenth it rates lowest", low, detail),
    ]
    totals = (
        f"Over all rows it expected {outcomes.spelt(predicted)}{outcomes.unit}, and the actual was "
        f"{outcomes.spelt(actual)}."
    )
    return Headline(tiles, [why, f"The top tenth holds {percent(top)} of the total.", totals])


def _of_classes(evidence: Evidence, outcomes: Outcomes, accuracy: Score) -> Headline:
    right = percent(accuracy.estimate)
    plain = percent(accuracy.baseline or 0)
    y = evidence.data.y
    positive = evidence.positive
    if positive is not None and (y == positive).any():
        overall = (
            f"It gives the right answer for {right} of all rows; {baseline_words(evidence)} is "
            f"right for {plain}."
        )
        if (evidence.labels == positive).any():
            return Headline(_of_flags(evidence, positive), [overall])
        if evidence.has_probabilities:
            return _of_order(evidence, outcomes, "It flags no row, so it is judged by their order.")
    weights = evidence.data.row_weights
    sizes = np.bincount(y, weights)
    found = np.bincount(y, weights * (evidence.labels == y))[sizes > 0] / sizes[sizes > 0]
    hardest = quoted(evidence.class_names[np.flatnonzero(sizes)[found.argmin()]])
    tiles = [
        Tile("Right answers", right, f"likely {percent(accuracy.low)} to {percent(accuracy.high)}"),
        Tile("Without the model", plain, baseline_words(evidence)),
        Tile("At its worst", percent(found.min()), f"right, among the rows that are {hardest}"),
    ]
    return Headline(tiles, [])


def _of_flags(evidence: Evidence, positive: int) -> list[Tile]:
    name = quoted(evidence.class_names[positive])
    is_positive = evidence.data.y == positive
    is_flagged = evidence.labels == positive
    share, flagged, hits = (
        _mean(evidence, mask) for mask in (is_positive, is_flagged, is_positive & is_flagged)
    )
    effort = f"of all {name}, by flagging {percent(flagged)} of the rows"
    return [
        Tile("Flags that are right", percent(hits / flagged), f"of the flagged rows are {name}"),
        Tile("Picking at random", percent(share), f"of all rows are {name}"),
        Tile("Cases found", percent(hits / share), effort),
    ]
