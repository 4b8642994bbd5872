"""Section 3: how close the predictions come."""

import math

from covey.inference.scores import Score
from covey.report.blocks import Cell, Noted, Section, Table
from covey.report.evidence import Evidence
from covey.report.sections.classification import classification_blocks
from covey.report.sections.regression import regression_blocks
from covey.report.wording import metric_name, precise, span


def scores_of(evidence: Evidence) -> dict[str, Score]:
    """Return the headline score, and the others that are usual for the task."""
    if evidence.data.classes is None:
        names = ["rmse", "mae", "r2"]
    else:
        names = ["accuracy", "balanced_accuracy"]
        if evidence.has_probabilities:
            names += ["log_loss"]
            names += [] if evidence.positive is None else ["roc_auc", "average_precision"]
    scores = {evidence.score.metric: evidence.score}
    for metric in map(evidence.named_metric, (name for name in names if name not in scores)):
        if math.isfinite(metric.score(evidence.data.y, evidence.predictions)):
            scores[metric.name] = evidence.scorer(metric).score(evidence.predictions)
    return scores


def accuracy_section(evidence: Evidence, scores: dict[str, Score]) -> Section:
    """Return the table of scores, and the task's figures."""
    rows: list[list[Cell]] = [
        [
            Noted(metric_name(name), f"{'higher' if s.greater_is_better else 'lower'} is better"),
            Noted(precise(s.estimate, s), span(s)),
            precise(s.baseline, s),
        ]
        for name, s in scores.items()
    ]
    notes = " ".join(dict.fromkeys(note for s in scores.values() for note in s.notes))
    table = Table("", ["Measure", "Model, 95% interval", "Baseline"], rows, "<>>", notes, 0)
    of_task = regression_blocks if evidence.data.classes is None else classification_blocks
    return Section("accuracy", "How close it comes", [table, *of_task(evidence)])
