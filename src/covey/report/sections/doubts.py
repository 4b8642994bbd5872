"""What to beware of: for the analyst, and in plain words for the first screen."""

from collections.abc import Iterator

from covey.data.display import listing
from covey.report.cautions import Caution
from covey.report.evidence import Evidence
from covey.report.sections.coverage import LEVEL, Coverage
from covey.report.sections.outcomes import Outcomes
from covey.report.sections.segments import WeakSpots
from covey.report.wording import in_sentence, percent, precise, quoted

_FEW_ROWS = 100
_FEW_CASES = 30
_MANY_TIES = 0.01
_LOW_COVERAGE = LEVEL - 0.05
_FINDINGS = {
    "leak": "The answer can be read almost perfectly from {}. If that is not known in advance, the "
    "model will do far worse in use.",
    "extreme_target": "A few values are far from all the others, and sway both the model and these "
    "figures. Check that they are not mistakes.",
    "repeated_rows": "Many rows are there twice or more. If they are copies of one case, the model "
    "will do worse in use.",
    "tied_times": "Many rows have the very same time, so the test on later rows is a weak one.",
    "many_classes": "There are too few examples of each answer to learn it well.",
    "id": "It was given {}, which seems only to name the rows.",
}
_GRAVE = {"leak", "extreme_target", "repeated_rows", "tied_times"}


def is_in_doubt(evidence: Evidence) -> bool:
    """Tell whether the verdict itself may be wrong."""
    kinds = {finding.kind for finding in evidence.record.findings}
    return bool(evidence.cautions or kinds & _GRAVE or evidence.scorer(evidence.metric).cautions)


def doubts_about(evidence: Evidence) -> Iterator[Caution]:
    """Yield the warnings that follow from the model and from its results on these rows."""
    for text in evidence.scorer(evidence.metric).cautions:
        plain = "It was tested on few groups or stretches of time, and may do worse on others."
        yield Caution(text, plain)
    if evidence.thresholds and evidence.positive is not None:
        name = quoted(evidence.class_names[evidence.positive])
        plain = f"It misses most rows that are {name}. Finding more would mean more false alarms."
        if caution := evidence.thresholds.caution():
            yield Caution(caution, plain)
    own = evidence.record.cv_score
    score = evidence.score
    if evidence.basis != "new" or own is None or own.metric != score.metric:
        return
    if (is_higher := score.low > own.high) or score.high < own.low:
        way = "worse"
        cause = "These rows may differ in kind from those that it learnt from."
        if is_higher == bool(score.greater_is_better):
            way = "better"
            cause = "These rows are easier, or are altered copies of those that it learnt from."
        yield Caution(
            f"The {in_sentence(score.metric)} is clearly {way} here than the "
            f"{precise(own.estimate, own)} of the fit's own test. {cause}",
            f"It does clearly {way} here than when it was built. {cause}",
        )


def plain_doubts(
    evidence: Evidence, outcomes: Outcomes, coverage: Coverage | None, spots: WeakSpots | None
) -> list[str]:
    """Return all that a reader of the first screen should know, the gravest first."""
    findings = [
        _FINDINGS[one.kind].format(listing(list(map(quoted, one.columns)), 3))
        for one in evidence.record.findings
        if one.kind in _FINDINGS
    ]
    cautions = [one.plain for one in (*evidence.cautions, *doubts_about(evidence))]
    measured = [*_on_size(evidence), *_on_bias(evidence, outcomes, spots), *_on_ranges(coverage)]
    return [*findings, *cautions, *measured]


def _on_size(evidence: Evidence) -> Iterator[str]:
    data = evidence.data
    if data.n_rows < _FEW_ROWS:
        yield f"It was tested on only {data.n_rows} rows, so all these figures are rough."
    elif evidence.positive is not None or evidence.is_mostly_zero:
        is_case = data.y > 0 if evidence.positive is None else data.y == evidence.positive
        if is_case.sum() < _FEW_CASES:
            yield f"The test has only {is_case.sum()} cases to find, so these figures are rough."


def _on_bias(evidence: Evidence, outcomes: Outcomes, spots: WeakSpots | None) -> Iterator[str]:
    """Name a clear bias in all the rows, and a segment's if that is not just the same."""
    if evidence.class_names and not evidence.has_probabilities:
        return
    has_ties = False
    if evidence.quantile is not None:
        has_ties = outcomes.average(outcomes.actual == outcomes.predicted) > _MANY_TIES
        outcomes = outcomes.below(evidence.quantile)

    def matters(bias: float) -> bool:
        # Where values equal a true quantile, as counts do, more than the aim are at or below it.
        return outcomes.is_notable(bias) and not (has_ties and bias < 0)

    overall = outcomes.bias_of(outcomes.exposed)
    is_biased = (overall.low > 0 or overall.high < 0) and matters(overall.estimate)
    is_of_median = evidence.quantile is None and evidence.loss.quantile is not None
    if is_biased:
        means = map(outcomes.average, (outcomes.predicted, outcomes.actual))
        start = "It aims at a typical row, so for totals" if is_of_median else "On the whole"
        yield f"{start} {_bias(evidence, outcomes, *means)}."
    worst = spots.notable if spots else None
    if is_of_median or worst is None or not matters(worst.excess.estimate):
        return
    if not (is_biased and worst.excess.low <= overall.estimate <= worst.excess.high):
        where = f"Where {quoted(worst.column)} is {worst.label}"
        yield f"{where}, {_bias(evidence, outcomes, worst.predicted, worst.actual)}."


def _bias(evidence: Evidence, outcomes: Outcomes, predicted: float, actual: float) -> str:
    said, was = map(outcomes.spelt, (predicted, actual))
    if said == was:  # A large mean can hide a bias that is no trifle beside the errors.
        said, was = (f"{x:.1%}" if outcomes.is_share else f"{x:,.8g}" for x in (predicted, actual))
    is_high = predicted > actual
    if evidence.quantile is not None:
        way = "low" if is_high else "high"
        return f"its level is too {way}: {was} of the values are at or below it, and not {said}"
    if evidence.class_names and evidence.positive is None:
        way = "too sure" if is_high else "too unsure"
        return f"it is {way}: it expects to be right for {said} of the rows, and is for {was}"
    way = "high" if is_high else "low"
    return f"it predicts too {way}: {said}{outcomes.unit} on average, against an actual {was}"


def _on_ranges(coverage: Coverage | None) -> Iterator[str]:
    if coverage is None or coverage.data.classes is not None:
        return
    if (held := coverage.mean(coverage.held)) < _LOW_COVERAGE:
        yield (
            f"The range that comes with each prediction should hold the actual value {LEVEL:.0%} "
            f"of the time, but did so only {percent(held)} of the time."
        )
