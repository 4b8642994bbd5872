"""Section 1: the report in plain words."""

import numpy as np

from covey.inference.scores import Comparison, Score
from covey.report.blocks import Block, Section, Text, Tile, Tiles, Warnings
from covey.report.evidence import Evidence
from covey.report.sections.coverage import LEVEL, Coverage
from covey.report.sections.importance import Ranking
from covey.report.wording import (
    amount,
    in_sentence,
    joined,
    metric_name,
    percent,
    precise,
    quoted,
    span,
)

_MOST_WARNINGS = 20
_MOST_NAMED = 3
_GRAVE = {"leak", "extreme_target", "repeated_rows", "tied_times"}
_OUTCOMES = {"a": "Better", "b": "Worse", "no_evidence": "Unclear"}


def summary_section(
    evidence: Evidence,
    target: str,
    scores: dict[str, Score],
    coverage: Coverage | None,
    ranking: Ranking | None,
    warnings: list[str],
) -> Section:
    """Return the verdict, the score beside its baseline, the method and the warnings."""
    score = evidence.score
    gap = _against_baseline(evidence)
    verdict = {
        "a": f"The model predicts {target} better than a constant guess does.",
        "b": f"The model predicts {target} worse than a constant guess does.",
        "no_evidence": f"There is no evidence that the model predicts {target} better than a "
        "constant guess does.",
    }[gap.verdict]
    kinds = {finding.kind for finding in evidence.record.findings}
    if evidence.cautions or kinds & _GRAVE or evidence.scorer(evidence.metric).cautions:
        verdict += " Read the warnings before you rely on that."
    sign = 1 if bool(score.greater_is_better) != (gap.verdict == "b") else -1
    ends = " to ".join(precise(end, score) for end in sorted([sign * gap.low, sign * gap.high]))
    direction = "higher" if score.greater_is_better else "lower"
    tiles = [
        Tile(
            f"{metric_name(score.metric)}, {direction} is better",
            precise(score.estimate, score),
            f"95% interval {span(score)}",
        ),
        Tile("Baseline", precise(score.baseline, score), "the best constant guess"),
        Tile(
            "Against the baseline",
            _OUTCOMES[gap.verdict],
            f"{'a gain of' if gap.verdict == 'no_evidence' else 'by'} {ends}",
        ),
    ]
    sentences = [*_in_practice(evidence, scores), *_on_coverage(coverage), *_on_columns(ranking)]
    blocks: list[Block] = [Text(verdict, "lead"), Text(" ".join(sentences)), Tiles(tiles)]
    if warnings:
        more = len(warnings) - _MOST_WARNINGS
        blocks.append(Warnings(warnings[:_MOST_WARNINGS] + [f"And {more:,} more."] * (more > 0)))
    return Section("summary", "In plain words", [*blocks, Text(_method(evidence), "method")])


def _against_baseline(evidence: Evidence) -> Comparison:
    if evidence.is_as_in_fit and evidence.record.verdict is not None:
        return evidence.record.verdict.against_baseline
    scorer = evidence.scorer(evidence.metric)
    return scorer.compare(evidence.predictions, scorer.baseline_predictions(evidence.predictions))


def doubts_about(evidence: Evidence) -> list[str]:
    """Return the warnings that follow from the model and from its results on these rows."""
    doubts = list(evidence.scorer(evidence.metric).cautions)
    if evidence.thresholds and (caution := evidence.thresholds.caution()):
        doubts.append(caution)
    own = evidence.record.cv_score
    score = evidence.score
    if evidence.basis == "new" and own is not None and own.metric == score.metric:
        is_higher = score.low > own.high
        is_lower = score.high < own.low
        if is_higher or is_lower:
            is_better = is_higher == bool(score.greater_is_better)
            doubts.append(
                f"The {in_sentence(score.metric)} is clearly {'better' if is_better else 'worse'} "
                f"here than the {precise(own.estimate, own)} of the fit's own test. "
                + (
                    "These rows are easier, or are altered copies of training rows."
                    if is_better
                    else "These rows may differ in kind from the training rows."
                )
            )
    return doubts


def _in_practice(evidence: Evidence, scores: dict[str, Score]) -> list[str]:
    data = evidence.data
    if evidence.metric.name == "pinball" and (level := evidence.metric.quantile):
        below = float(np.average(data.y <= evidence.predictions, weights=data.weights))
        return [
            f"It predicts a level that {percent(level)} of the values should not exceed, and "
            f"{percent(below)} do not."
        ]
    if data.classes is None:
        mae = scores["mae"]
        return [
            f"Its predictions miss by {amount(mae.estimate)} on average, where always guessing "
            f"the same value would miss by {amount(mae.baseline or 0)}."
        ]
    accuracy = scores["accuracy"]
    sentences = [
        f"It names the right class for {percent(accuracy.estimate)} of the rows, where always "
        f"naming the commonest would be right for {percent(accuracy.baseline or 0)}."
    ]
    if evidence.positive is not None and (is_positive := data.y == evidence.positive).any():
        is_flagged = evidence.labels == evidence.positive
        share, flagged, hits = (
            float(np.average(mask, weights=data.weights))
            for mask in (is_positive, is_flagged, is_positive & is_flagged)
        )
        outcome = "it flags none"
        if flagged:
            outcome = (
                f"it finds {percent(hits / share)} of them, and {percent(hits / flagged)} of the "
                "rows that it flags are right"
            )
        label = quoted(data.classes[evidence.positive])
        sentences.append(f"The class {label} has {percent(share)} of the rows: {outcome}.")
    return sentences


def _on_coverage(coverage: Coverage | None) -> list[str]:
    if coverage is None or coverage.data.classes is not None or np.isinf(coverage.sizes).any():
        return []
    return [
        f"Its {LEVEL:.0%} intervals are {amount(coverage.mean(coverage.sizes))} wide on average, "
        f"and held the true value for {percent(coverage.mean(coverage.held))} of the rows."
    ]


def _on_columns(ranking: Ranking | None) -> list[str]:
    if not (ranking and ranking.clear):
        return []
    return [f"It relies most on {joined([quoted(n) for n in ranking.clear[:_MOST_NAMED]])}."]


def _method(evidence: Evidence) -> str:
    """Say which rows were judged, and by which model they were predicted."""
    data = evidence.data
    n_given = evidence.table.n_rows
    rows = (
        f"{data.n_rows:,} rows"
        if data.n_rows == n_given
        else f"{data.n_rows:,} of the {n_given:,} rows"
    )
    n_copies = len(evidence.candidates)
    copies = (
        "a copy of the model that was"
        if n_copies == 1
        else f"one of {n_copies} copies of the model,"
    )
    refitted = f"each predicted by {copies} fitted on up to {evidence.n_fitted:,} other rows"
    if evidence.basis == "new":
        text = f"Judged on new rows: {rows}, predicted by the finished model."
    elif evidence.basis == "held_out":
        text = (
            f"Judged on the training table, by held-out predictions: {rows}, each predicted "
            "during the fit by members that had not seen it."
        )
    elif evidence.basis != "overlapping":
        text = f"Judged on the training table, by held-out predictions: {rows}, {refitted}."
        if evidence.is_as_in_fit and evidence.record.cv_score is not None:
            text += " The headline score is the fit's own, from its held-out predictions."
    else:
        text = f"Judged on rows that overlap the training table: {rows}, {refitted}."
    if evidence.basis not in ("new", "held_out") and evidence.n_fitted < 0.6 * n_given:
        text += " The model itself learnt from more rows, and is likely to do somewhat better."
    if data.time is not None and evidence.basis != "new":
        text += " Later rows were predicted from earlier ones only."
    if data.groups is not None and evidence.basis != "new":
        text += " Whole groups were held out together."
    return text + (" Rows count by their weights." if data.weights is not None else "")
