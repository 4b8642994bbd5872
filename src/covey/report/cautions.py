"""Reasons to doubt a report's figures that follow from which rows it was given."""

from typing import NamedTuple

import numpy as np

from covey.data.training import TrainingData
from covey.held_out.provenance import RowOverlap, missing_roles
from covey.model.record import FitRecord

_FEWEST_CHECKED = 5
_MANY_ALIKE = 0.2


class Caution(NamedTuple):
    """A warning for the analyst, with the remedy, and the same in ``plain`` words."""

    text: str
    plain: str


UNKNOWN_ROWS = Caution(
    "The model, or one of its members, keeps no record of its training rows. If it was fitted on "
    "any of these rows, the scores are too good.",
    "It is not known whether the model has seen these rows before. If it has, it will do worse on "
    "new ones.",
)


def regrouped(roles: list[str]) -> Caution:
    """Say that the fit had other weights, groups or times."""
    return Caution(
        f"The fit was not given the same {' and '.join(roles)}, so the figures are those of copies "
        "that were. The model's own cv_score_ and intervals take no account of that.",
        "The test here differs from the one that was made when the model was built, so their "
        "figures may disagree.",
    )


def overlapping(record: FitRecord) -> Caution:
    """Say that the model saw some of the rows, which cannot be told from the rest."""
    is_one_fit = record.fingerprint is not None and record.fingerprint.digest is not None
    return Caution(
        "The model was fitted on some or all of these rows, so the figures are those of copies "
        "that were fitted on other rows of this table. To judge the model itself, give only new "
        f"rows{', or its whole training table' * is_one_fit}.",
        "The model had seen some of these rows, so the figures are those of stand-ins that were "
        "built in the same way.",
    )


def about_new_rows(record: FitRecord, table: TrainingData, known: RowOverlap) -> list[Caution]:
    """Return the doubts about rows that the model itself predicts."""
    n_checked = np.count_nonzero(known.checked)
    n_found = np.count_nonzero(known.found)
    cautions = []
    if known.overlaps:
        seen = f"{n_found:,} of the {table.n_rows:,} rows"
        text = f"{seen} were in the training table, and are left out of every score."
        cautions.append(Caution(text, f"It had learnt from {seen}, which are left out here."))
    elif n_found > _MANY_ALIKE * n_checked:
        alike = f"About {n_found / n_checked:.0%} of these rows equal"
        text = (
            f"{alike} a training row. The training table repeats rows too, so this may be chance; "
            "if they are copies, the scores are too good."
        )
        plain = f"{alike} one that it learnt from. If they are copies, it will do worse in use."
        cautions.append(Caution(text, plain))
    elif n_checked < min(_FEWEST_CHECKED, table.n_rows):
        text = (
            "These rows are too few to be looked up in the model's record of its long training "
            "table. If it was fitted on them, the scores are too good."
        )
        cautions.append(UNKNOWN_ROWS._replace(text=text))
    if "groups" in record.roles and table.groups is None:
        text = (
            "The fit had groups, and these rows came without groups=. If they come in groups too, "
            "the intervals are too narrow."
        )
        plain = "If these rows come in related groups, the figures are less sure than they look."
        cautions.append(Caution(text, plain))
    return cautions


def about_roles(record: FitRecord, table: TrainingData) -> list[Caution]:
    """Raise if copies would be tested on relatives of their rows, which the fit kept apart."""
    missing = missing_roles(record, table)
    for role in ("groups", "time"):
        if role in missing:
            raise ValueError(
                f"The model was fitted on these rows with {role}=, and has not kept those values. "
                f"Pass the same {role}= here: without them, the figures would be too good."
            )
    if not missing:
        return []
    text = "The fit had weights, and these figures have none. Pass sample_weight= here too."
    return [Caution(text, "It was built to count some rows more, but here all count alike.")]
