"""A fitted model in words and as JSON, for `covey fit` and `covey info`."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from covey.cli.terminal import plain, say, show_table
from covey.data.display import counted
from covey.data.files.names import quote, quote_all
from covey.exporting.spelling import label_texts
from covey.model.description import members_of
from covey.model.record import FitRecord
from covey.objectives import terms
from covey.objectives.judging import ranking_top

_WHY_SIGNS_DIFFER = "The table differs, since this comparison takes the weights from other rows."


def as_dict(model: Any, training: dict[str, Any]) -> dict[str, Any]:
    """Return the model's task, score and weights, with the notes on its training."""
    record = FitRecord.of(model)
    score = record.cv_score
    entries = record.leaderboard or ()
    result = {
        "task": _task(model),
        "target": training.get("target"),
        "rows": training.get("rows"),
        "weight": training.get("weight"),
        "group": training.get("group"),
        "score": score and score.to_dict(),
        "weights": {entry.name: entry.weight for entry in entries},
        "members": {entry.name: entry.score.to_dict() for entry in entries},
        "text_columns": text_columns(model),
        "warnings": training.get("warnings", []),
        **terms.as_dict(model),
    }
    result |= {
        name: training[name] for name in ("task_reason", "parts", "rounds") if name in training
    }
    if "parts" in training:
        result["weights"] = {member.name: member.weight for member in members_of(model)}
    if record.fidelity is not None:
        result["fidelity"] = record.fidelity.to_dict()
    if record.verdict is not None:
        result["verdict"] = record.verdict.to_dict()
    if "parts" in training or record.verdict is not None:
        result["findings"] = [finding.to_dict() for finding in findings(model)]
    if is_classifier(model):
        thresholds = record.thresholds
        result |= {
            "classes": model.classes_,
            "positive": record.pos_label,
            "threshold": record.threshold,
            "thresholds": thresholds and thresholds.to_dict(),
        }
    return result


def _task(model: Any) -> str:
    if is_classifier(model):
        return "classification"
    return "ranking" if ranking_top(model) else "regression"


def findings(model: Any) -> list[Any]:
    """Return what was suspect in the table: for a pasted model, in any of its parts."""
    found = (record.findings for record in _records(model))
    return list({(one.kind, one.columns): one for some in found for one in some}.values())


def text_columns(model: Any) -> list[str]:
    """Return the columns whose words are read: for a pasted model, by any of its parts."""
    return list(dict.fromkeys(name for record in _records(model) for name in record.text_columns))


def _records(model: Any) -> list[FitRecord]:
    return list(map(FitRecord.of, [model, *(member.model for member in members_of(model))]))


def show_task(model: Any, training: dict[str, Any], *hints: str) -> None:
    """Print what the model predicts and from what, and any hints on changing that."""
    task = _task(model).capitalize()
    target = f" of {training['target']}" if "target" in training else ""
    sizes = {"row": training.get("rows"), "column": FitRecord.of(model).n_features_in}
    known = " and ".join(counted(size, noun) for noun, size in sizes.items() if size)
    say(plain(task + target, "bold"), f" from {known}." if known else ".")
    if is_classifier(model):
        named = _positive(model)
        classes = (
            f"{counted(len(model.classes_), 'class')}: {quote_all(label_texts(model.classes_), 8)}."
        )
        say(classes, f" The positive class is {named}." if named else "")
    if texts := text_columns(model):
        say(f"It learns from the words in {quote_all(texts, 8)}.")
    labels = label_texts(model.classes_) if is_classifier(model) else []
    for sentence in terms.sentences(model, quote, labels):
        say(sentence)
    if training.get("parts", 1) > 1:
        say(f"It is the mean of {training['parts']:,} stacks, each fitted on a part of the rows.")
    if "rounds" in training:
        say(f"It is one booster of {counted(training['rounds'], 'round')}, and has no score yet.")
    for hint in hints:
        say(plain(hint, "dim"))


def show_scores(model: Any) -> None:
    """Print the held-out scores, if the model has any."""
    record = FitRecord.of(model)
    if record.fidelity is not None:
        say()
        say(str(record.fidelity))
    if (score := record.cv_score) is None:
        return
    say()
    if (leaderboard := record.leaderboard) is None:
        say(f"On held-out rows: {score}.")
        _show_cautions(score.notes)
        return
    direction = "higher" if score.greater_is_better else "lower"
    say(f"Scores on held-out rows ({direction} is better):")
    say()
    show_table(leaderboard.cells(), "<>>><", bold_row=0)
    if score.notes:
        say()
        _show_cautions(score.notes)
    if thresholds := record.thresholds:
        say()
        say(f"Flagging a row when the probability of {_positive(model)} reaches a threshold:")
        say()
        show_table(thresholds.cells(), ">>>><")
    if record.verdict is not None:
        _show_verdict(record.verdict, score.estimate - leaderboard.entries[0].score.estimate)


def _show_verdict(verdict: Any, in_table: float) -> None:
    """Print it. ``in_table`` is the stack's score less its best member's."""
    on_baseline, on_member, *cautions = verdict.sentences()
    say()
    say(plain(on_baseline, "bold" if verdict.against_baseline.verdict == "a" else "bold yellow"))
    say(on_member)
    if in_table * verdict.against_member.estimate < 0:
        say(plain(_WHY_SIGNS_DIFFER, "dim"))
    _show_cautions(cautions)


def _show_cautions(cautions: Iterable[str]) -> None:
    for caution in cautions:
        say(plain(caution, "yellow"))


def _positive(model: Any) -> str:
    label = FitRecord.of(model).pos_label
    return "" if label is None else quote(label_texts(np.array([label]))[0])
