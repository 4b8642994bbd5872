"""What the model is made of, and what it was asked for."""

from collections.abc import Mapping, Sequence

import numpy as np

from covey.data.warnings import holding_out
from covey.ensembles.stacking.leaderboard import Leaderboard
from covey.features.step import read_through
from covey.model.description import Description, Member, describe_inherited, members_of, outputs
from covey.model.leaves import own_trees
from covey.objectives import terms
from covey.plot.ensembles import oob_curve
from covey.report.blocks import Block, Cell, Figure, Grid, Noted, Section, Table, Text
from covey.report.drawing import draw
from covey.report.evidence import Evidence
from covey.report.refit_budget import Candidate
from covey.report.wording import in_sentence, metric_name, precise, quoted, short, span

_MOST_MEMBERS = 30
_VERDICTS = {"a": "worse", "b": "better", "no_evidence": "no clear difference"}
_KINDS = {
    "tree": "a single decision tree",
    "random_forest": "the mean of {n} trees, each grown on its own draw of the rows",
    "extra_trees": "the mean of {n} trees with random cuts",
    "bag": "a bag of {n} members, each fitted on its own draw of the rows",
    "adaboost": "a weighted vote of {n} members, each fitted to the mistakes of those before it",
    "vote": "a vote of {n} members",
    "boosting": "the sum of {n} trees, each of which corrects those before it",
}


def members_section(evidence: Evidence) -> Section:
    """Return the members' scores if they have names, and else what the ensemble is."""
    description = describe_inherited(evidence.model)
    members = members_of(evidence.model)
    if evidence.record.leaderboard is not None:
        blocks = _of_stack(evidence)
    elif description.method == "vote" and len(members) <= _MOST_MEMBERS:
        blocks = _of_vote(members, evidence)
    else:
        n_members = len(members) or len(own_trees(description.output))
        blocks = _of_homogeneous(description, n_members, evidence)
    if asked := " ".join(terms.sentences(evidence.model, quoted, evidence.class_names)):
        blocks.insert(1, Text(asked))
    return Section("members", "What it is made of", blocks)


def _of_stack(evidence: Evidence) -> list[Block]:
    record = evidence.record
    board = record.leaderboard
    n_used = sum(bool(entry.weight) for entry in board)
    text = f"The model is a stack: a weighted mean of {n_used} of the {len(board)} members tried."
    if board.entries[0].weight is None:
        text = f"The model is a stack: a final model combines the outputs of {len(board)} members."
    if record.verdict is not None:
        text += " " + _against_best(board)
    origin = "" if evidence.is_as_in_fit else " These are the fit's own held-out scores."
    return [Text(text + origin), _table(board, "Stack", record.member_seconds)]


def _against_best(board: Leaderboard) -> str:
    best = board.entries[0]
    return {
        "a": "It beats the best of them, {}.",
        "b": "It is worse than the best of them, {}.",
        "no_evidence": "There is no evidence that it beats the best of them, {}.",
    }[best.comparison.verdict].format(short(best.name))


def _of_vote(members: Sequence[Member], evidence: Evidence) -> list[Block]:
    with holding_out():
        each = np.concatenate(list(map(_member_outputs, evidence.candidates)))
    names = [str(member.name) for member in members]
    shares = np.array([member.weight for member in members])
    scorer = evidence.scorer(evidence.metric)
    board = Leaderboard.of(scorer, evidence.score, evidence.predictions, names, each, shares)
    text = f"The model is a vote of {len(names)} members, with weights that were set beforehand."
    return [Text(text), _table(board, "Vote", evidence.record.member_seconds)]


def _member_outputs(candidate: Candidate) -> np.ndarray:
    """Return a vote's members' outputs for its unseen rows, as (rows, members[, classes])."""
    vote, data = candidate
    each = [
        outputs(member.model, read_through(member.steps, data.X), data.classes)
        for member in members_of(vote)
    ]
    return np.stack(each, axis=1)


def _table(board: Leaderboard, whole: str, seconds: Mapping[str, float]) -> Table:
    own = board.stack
    rows: list[list[Cell]] = [[whole, Noted(precise(own.estimate, own), span(own)), "", "", ""]]
    for entry in board.entries[:_MOST_MEMBERS]:
        gap = entry.comparison
        # The comparison is of the whole less the member, and a reader starts from the member.
        ends = " to ".join(precise(-end, gap) for end in (gap.high, gap.low))
        rows.append(
            [
                Noted(short(entry.name), _VERDICTS[gap.verdict]),
                Noted(precise(entry.score.estimate, own), span(entry.score, own)),
                Noted(precise(-gap.estimate, gap), ends),
                "–" if not entry.weight else f"{entry.weight:.1%}",
                f"{seconds[entry.name]:,.2f} s" if entry.name in seconds else "",
            ]
        )
    rows.append(["Baseline", precise(own.baseline, own), "", "", ""])
    header = ["Member", metric_name(own.metric), "Difference", "Weight", "Time"]
    caption = (
        f"{'Higher' if own.greater_is_better else 'Lower'} {in_sentence(own.metric)} is better; "
        f"the small figures are 95% intervals. The difference is the member's score less the "
        f"{whole.lower()}'s, paired on the same rows."
    )
    first = board.entries[0]
    paired = precise(first.score.estimate + first.comparison.estimate, own)
    if paired != precise(own.estimate, own):
        caption += (
            f" It is measured from {paired}, the score with weights that were fitted on other "
            "folds. The first row corrects for the weights by resampling instead, and counts what "
            "is gained by any mean of the folds' models."
        )
    if seconds:
        caption += " The time is that of the member's fits for these scores."
    if len(board) > _MOST_MEMBERS:
        caption += f" These are the best {_MOST_MEMBERS} of {len(board):,}."
    width = 5 if seconds else 4
    return Table("", header[:width], [row[:width] for row in rows], "<>>>>"[:width], caption, 0)


def _of_homogeneous(description: Description, n_members: int, evidence: Evidence) -> list[Block]:
    what = _KINDS[description.method].format(n=f"{n_members:,}")
    blocks: list[Block] = [Text(f"The model is {what}. It has no unlike members to compare.")]
    if evidence.record.oob_curve is not None:
        svg = draw(lambda ax: oob_curve(evidence.model, ax=ax), "", "", height=2.4)
        caption = "Where the line is flat, more members would not help."
        blocks.append(Grid([Figure("The error as members were added", svg, caption)]))
    return blocks
