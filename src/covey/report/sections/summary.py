"""The first screen, for a reader who knows the business and no term of statistics."""

from covey.data.display import counted
from covey.objectives import terms
from covey.report.blocks import Bar, Block, Cell, Noted, Section, Table, Text, Tiles, Warnings
from covey.report.evidence import Evidence
from covey.report.sections.doubts import is_in_doubt
from covey.report.sections.effect_words import effect_in_words
from covey.report.sections.effects import Effect
from covey.report.sections.headline import Headline
from covey.report.sections.importance import Ranking
from covey.report.sections.method import baseline_words
from covey.report.sections.seasons import Rival
from covey.report.wording import joined, percent, quoted, short

_MOST_DOUBTS = 5
_MOST_NAMED = 4
_ALWAYS = (
    "It has learnt what went together in these rows, not what causes what. If things change, test "
    "it again."
)


def summary_section(
    evidence: Evidence,
    target: str,
    rival: Rival | None,
    headline: Headline,
    drivers: Block,
    doubts: list[str],
    n_warnings: int,
) -> Section:
    """Return the verdict, what is predicted and how well, the drivers, and what to beware of."""
    promises = terms.constraints(evidence.model, quoted, evidence.class_names)
    about = [_task(evidence, target), *promises, *terms.bounds(evidence.model)]
    more = f" The next section has {counted(n_warnings, 'warning')} for the analyst."
    blocks: list[Block] = [
        Text(_verdict(evidence, target, rival), "lead"),
        Text(" ".join(about)),
        Tiles(headline.tiles),
        Text(" ".join([_test(evidence), *headline.sentences]), "method"),
        drivers,
        Warnings("Beware", [*doubts[:_MOST_DOUBTS], _ALWAYS + more * (n_warnings > 0)]),
    ]
    return Section("summary", "In plain words", blocks)


def _verdict(evidence: Evidence, target: str, rival: Rival | None) -> str:
    outcome = evidence.against_baseline.verdict
    baseline = baseline_words(evidence)
    verdict = {
        "a": f"The model predicts {target} better than {baseline}",
        "b": f"The model predicts {target} worse than {baseline}",
        "no_evidence": f"There is no evidence that the model predicts {target} better than "
        f"{baseline}",
    }[outcome]
    if rival is not None:
        link = "and" if (outcome == "a") == (rival.gap.verdict == "a") else "but"
        how = {"a": "better", "b": "worse", "no_evidence": "not clearly better"}[rival.gap.verdict]
        link = f", {link}" if outcome != "no_evidence" else ". It is"
        verdict += f"{link} {how} than repeating the value of {rival.name}"
    return f"{verdict}." + " Read the warnings before you rely on that." * is_in_doubt(evidence)


def _task(evidence: Evidence, target: str) -> str:
    names = list(map(quoted, evidence.class_names))
    if evidence.positive is not None:
        name = names[evidence.positive]
        if evidence.thresholds is None:
            return f"It flags the rows in which it expects {target} to be {name}."
        return (
            f"For each row it gives the chance that {target} is {name}, and flags the row if that "
            f"is at least {percent(evidence.thresholds.used)}."
        )
    if names:
        which = joined(names) if len(names) <= _MOST_NAMED else f"{len(names):,} possible answers"
        return f"For each row it chooses among {which}."
    if evidence.quantile is not None:
        return (
            f"For each row it gives a level that {target} should stay at or below "
            f"{percent(evidence.quantile)} of the time."
        )
    text = f"For each row it gives the value of {target} to expect on average"
    if evidence.loss.quantile is not None:
        text = f"For each row it gives a value of {target} that is as likely too high as too low"
    if exposure := evidence.offsets.exposure:
        text += f", in proportion to {quoted(exposure.name)}"
    if offset := evidence.offsets.offset:
        text += f", starting from {quoted(offset.name)}"
    return f"{text}."


def _test(evidence: Evidence) -> str:
    data = evidence.data
    rows = f"Tested on {data.n_rows:,} rows"
    if evidence.basis == "new":
        return f"{rows} that are new to it."
    if data.time is not None:
        return f"{rows}, each predicted from earlier ones only."
    return f"{rows}, each predicted without having been seen."


def drivers_block(evidence: Evidence, ranking: Ranking | None, effects: list[Effect]) -> Block:
    """Return up to three columns, with the way in which each moves the prediction."""
    if ranking is None or not ranking.drivers:
        return Text("No column could be shown to help the predictions.", "note")
    of_column = {effect.dependence.column: effect for effect in effects}
    first = ranking.drivers[0]
    rows: list[list[Cell]] = [
        [
            Noted(short(one.column), effect_in_words(evidence, of_column[one.column])),
            Bar(0, one.estimate / first.estimate, is_faint=not one.low > 0),
        ]
        for one in ranking.drivers
    ]
    is_clear = all(one.low > 0 for one in ranking.drivers)
    header = ["What drives it most, with all else as it is", "How much it matters"]
    return Table("", header, rows, "<=", "" if is_clear else "A grey bar could be chance.")
