"""Whether labelled rows are new to a model, which decides what a score on them is worth."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.frozen import FrozenEstimator

from covey.data.fingerprint import row_hashes
from covey.data.training import TrainingData
from covey.ensembles.bagging.bag import Bag
from covey.ensembles.named import NamedEnsemble

_ROLES = {"sample_weight": "weights", "groups": "groups", "time": "time"}
_SAME_TABLE = (
    "rows='out_of_bag' needs the training rows in their order, with the sample_weight and groups "
    "that the fit was given."
)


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


def row_overlap(model: Any, data: TrainingData) -> RowOverlap:
    """Look the rows up in the model's fingerprint, and in those of members fitted elsewhere."""
    checked = np.ones(data.n_rows, bool)
    found = np.zeros(data.n_rows, bool)
    is_own = False
    overlaps = False
    is_known = True
    for learner in _learners(model):
        fingerprint = getattr(learner, "fingerprint_", None)
        hashes = fingerprint and row_hashes(replace(data, X=learner._align(data.X)))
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
    is_named = isinstance(model, NamedEnsemble)
    is_prefit = is_named and model._is_prefit()
    if not is_prefit or hasattr(model, "fingerprint_"):
        yield model
    for member in model.estimators_ if is_named else ():
        if isinstance(member, FrozenEstimator):
            yield from _learners(member.estimator)
        elif is_prefit:
            yield from _learners(member)
        else:
            yield from (learner for learner in _learners(member) if learner is not member)


def as_in_fit(model: Any, data: TrainingData) -> tuple[TrainingData, np.ndarray] | None:
    """Return the training table as the fit had it, and its held-out predictions, if it kept any."""
    kept = getattr(model, "held_out_", None)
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


def missing_roles(model: Any, data: TrainingData) -> list[str]:
    """Return which of "sample_weight", "groups" and "time" the fit had, and these rows lack."""
    roles = model.fingerprint_.roles if hasattr(model, "fingerprint_") else ()
    lacking = [role for role in roles if getattr(data, _ROLES[role]) is None]
    return [role for role in lacking if role != "sample_weight" or not hasattr(model, "held_out_")]


def new_roles(model: Any, data: TrainingData) -> list[str]:
    """Return which of those differ from the fit's, in a table that `as_in_fit` has ordered."""
    kept = model.held_out_.data if hasattr(model, "held_out_") else None

    def is_new(role: str) -> bool:
        if (given := getattr(data, _ROLES[role])) is None or kept is None:
            return given is not None and role not in model.fingerprint_.roles
        own = getattr(kept, _ROLES[role])
        if own is None or role != "groups":
            return own is None or not np.allclose(given, own)
        n_pairs = np.unique([given, own], axis=1).shape[1]  # the groups' names do not matter
        return not given.max() == own.max() == n_pairs - 1

    return list(filter(is_new, _ROLES))


def why_not_out_of_bag(model: Any, data: TrainingData) -> str | None:
    """Return what keeps a model from predicting these rows out of bag, or None if nothing does."""
    if not isinstance(model, Bag):
        return "Only covey's bags and forests have out-of-bag rows. Pass held-out rows."
    if model.draws_ is None:
        return "It is not known which rows this model's members drew. Pass held-out rows."
    if model.draws_.takes_all:
        return "Every member saw every row. Fit with bootstrap=True, or pass held-out rows."
    if data.checksum() != model.checksum_:
        return _SAME_TABLE
    if hasattr(model, "fingerprint_") and (hashes := row_hashes(data)) is not None:
        return None if model.fingerprint_.in_order(hashes) else _SAME_TABLE
    return None
