"""How close the predictions come, and how that was tested."""

import math

from covey.inference.scores import Score
from covey.report.blocks import Block, Cell, Noted, Section, Table, Text, Warnings
from covey.report.evidence import Evidence
from covey.report.sections.classification import classification_blocks
from covey.report.sections.method import baseline_words, method_of
from covey.report.sections.regression import regression_blocks
from covey.report.wording import in_sentence, metric_name, precise, span

_MOST_WARNINGS = 20


def scores_of(evidence: Evidence) -> dict[str, Score]:
    """Return the headline score, and the others that are usual for the task."""
    if evidence.quantile is not None:  # The others would blame it for not being the mean.
        names = ["pinball"]
    elif evidence.data.classes is None:
        names = [evidence.loss.name, "rmse", *["mae", "r2"] * (not evidence.is_mostly_zero)]
    else:
        names = ["accuracy", "balanced_accuracy"]
        if evidence.has_probabilities:
            names += ["log_loss"]
            names += [] if evidence.positive is None else ["roc_auc", "average_precision"]
    scores = {evidence.score.metric: evidence.score}
    others = [name for name in dict.fromkeys(names) if name not in scores]
    for metric in map(evidence.named_metric, others):
        if math.isfinite(metric.score(evidence.data.y, evidence.predictions)):
            scores[metric.name] = evidence.scorer(metric).score(evidence.predictions)
    return scores


def accuracy_section(evidence: Evidence, scores: dict[str, Score], warnings: list[str]) -> Section:
    """Return the method, the warnings, the table of scores, and the task's figures."""
    rows: list[list[Cell]] = [
        [
            Noted(metric_name(name), f"{'higher' if s.greater_is_better else 'lower'} is better"),
            Noted(precise(s.estimate, s), span(s)),
            precise(s.baseline, s),
        ]
        for name, s in scores.items()
    ]
    notes = " ".join(dict.fromkeys(note for s in scores.values() for note in s.notes))
    caption = f"{_against_baseline(evidence)} {notes}".strip()
    if evidence.has_own_score and evidence.data.time is not None:
        caption += " Only the first row's interval allows for how much whole periods differ."
    table = Table("", ["Measure", "Model, 95% interval", "Baseline"], rows, "<>>", caption, 0)
    blocks: list[Block] = [Text(method_of(evidence))]
    if warnings:
        more = len(warnings) - _MOST_WARNINGS
        shown = warnings[:_MOST_WARNINGS] + [f"And {more:,} more."] * (more > 0)
        blocks.append(Warnings("Warnings", shown))
    of_task = regression_blocks if evidence.data.classes is None else classification_blocks
    return Section("accuracy", "How close it comes", [*blocks, table, *of_task(evidence)])


def _against_baseline(evidence: Evidence) -> str:
    gap = evidence.against_baseline
    return (
        f"The baseline is {baseline_words(evidence)}. The model's {in_sentence(gap.metric)} less "
        f"the baseline's is {precise(gap.estimate, gap)}, with a 95% interval of {span(gap)}."
    )
