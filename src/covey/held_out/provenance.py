"""Whether labelled rows are new to a model, which decides what a score on them is worth."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import numpy as np
from sklearn.frozen import FrozenEstimator

from covey.data.fingerprint import row_hashes
from covey.data.training import TrainingData
from covey.model.description import members_of
from covey.model.record import FitRecord
from covey.model.steps import Align

_FEWEST_UNSEEN = 30
_ROLES = {"sample_weight": "weights", "groups": "groups", "time": "time"}


class RowOverlap(NamedTuple):
    """What a model's fingerprints say of some rows.

    ``checked`` and ``found`` are masks: of the rows that could be looked up, and of those that
    equal a training row. ``is_known`` is False if a part of the model has no fingerprint.
    """

    is_training_table: bool
    overlaps: bool
    checked: np.ndarray
    found: np.ndarray
    is_known: bool

    @property
    def share(self) -> float:
        """An estimate of the share of the rows that were trained on."""
        return float(np.mean(self.found[self.checked] if self.checked.any() else self.found))


class ScoringPlan(NamedTuple):
    """Which rows can score a model, and whether the model itself or only its copies may predict."""

    predictor: Literal["model", "copies"]
    rows: np.ndarray
    overlap: RowOverlap


def plan_scoring(
    model: Any, data: TrainingData, on_overlap: Literal["keep", "avoid"]
) -> ScoringPlan:
    """Decide how a table can score a model. Its whole training table always takes copies.

    Rows that overlap the training table are kept as they are, for the caller to warn of; or they
    are avoided, by leaving them out if they can be told from the rest, and else by copies.
    """
    overlap = row_overlap(model, data)
    rows = np.arange(data.n_rows)
    if overlap.is_training_table:
        return ScoringPlan("copies", rows, overlap)
    if not overlap.overlaps or on_overlap == "keep":
        return ScoringPlan("model", rows, overlap)
    unseen = np.flatnonzero(~overlap.found)
    if overlap.checked.all() and len(unseen) >= _FEWEST_UNSEEN:
        return ScoringPlan("model", unseen, overlap)
    return ScoringPlan("copies", rows, overlap)


def row_overlap(model: Any, data: TrainingData) -> RowOverlap:
    """Look the rows up in the model's fingerprint, and in those of members fitted elsewhere."""
    checked = np.ones(data.n_rows, bool)
    found = np.zeros(data.n_rows, bool)
    is_own = False
    overlaps = False
    is_known = True
    for learner in _learners(model):
        fingerprint = FitRecord.of(learner).fingerprint
        hashes = None
        if fingerprint is not None:
            hashes = row_hashes(replace(data, X=Align.of(learner).apply(data.X)))
        if fingerprint is None or hashes is None:
            is_known = False
            continue
        own_checked, own_found = fingerprint.look_up(hashes)
        checked = checked & own_checked
        found = found | own_found
        if learner is model and fingerprint.is_of(hashes):
            is_own = True
        else:
            overlaps |= fingerprint.is_of(hashes) or fingerprint.overlaps(hashes)
    return RowOverlap(is_own and not overlaps, overlaps, checked, found, is_known)


def _learners(model: Any) -> Iterator[Any]:
    """Yield the model if it learnt from rows, and each member that did so before it joined."""
    members = members_of(model)
    if not any(member.is_prefit for member in members) or FitRecord.of(model).fingerprint:
        yield model
    for member in members:
        if isinstance(member.model, FrozenEstimator):
            yield from _learners(member.model.estimator)
        elif member.is_prefit:
            yield from _learners(member.model)
        else:
            yield from (one for one in _learners(member.model) if one is not member.model)


def as_in_fit(record: FitRecord, data: TrainingData) -> tuple[TrainingData, np.ndarray] | None:
    """Return the training table as the fit had it, and its held-out predictions, if it kept any."""
    kept = record.held_out
    hashes = row_hashes(data)
    if kept is None or kept.hashes is None or hashes is None:
        return None
    ours = np.argsort(hashes, kind="stable")
    theirs = np.argsort(kept.hashes, kind="stable")
    if not np.array_equal(hashes[ours], kept.hashes[theirs]):
        return None
    order = np.empty_like(ours)
    order[theirs] = ours
    ordered = data if np.array_equal(ours, theirs) else data.take(order)
    roles = {role: getattr(kept.data, role) for role in _ROLES.values()}
    roles = {role: values for role, values in roles.items() if getattr(ordered, role) is None}
    return replace(ordered, **roles), kept.predictions


def missing_roles(record: FitRecord, data: TrainingData) -> list[str]:
    """Return which of "sample_weight", "groups" and "time" the fit had, and these rows lack."""
    lacking = [role for role in record.roles if getattr(data, _ROLES[role]) is None]
    return [role for role in lacking if role != "sample_weight" or record.held_out is None]


def new_roles(record: FitRecord, data: TrainingData) -> list[str]:
    """Return which of those differ from the fit's, in a table that `as_in_fit` has ordered."""
    kept = record.held_out and record.held_out.data

    def is_new(role: str) -> bool:
        if (given := getattr(data, _ROLES[role])) is None or kept is None:
            return given is not None and role not in record.roles
        own = getattr(kept, _ROLES[role])
        if own is None or role != "groups":
            return own is None or not np.allclose(given, own)
        n_pairs = np.unique([given, own], axis=1).shape[1]  # the groups' names do not matter
        return not given.max() == own.max() == n_pairs - 1

    return list(filter(is_new, _ROLES))
