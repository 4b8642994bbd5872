"""Reading the report's table, and finding out whether the model has seen its rows."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import is_classifier
from sklearn.frozen import FrozenEstimator

from covey.data.containers import as_table, take_rows
from covey.data.fingerprint import row_hashes
from covey.data.training import TrainingData, prepare
from covey.data.warnings import listing
from covey.ensembles.members import holding_out
from covey.ensembles.named import NamedEnsemble


class Acquaintance(NamedTuple):
    """What a model's fingerprints say of some rows.

    ``checked`` and ``found`` are masks: of the rows that could be looked up, and of those that
    equal a training row. ``is_known`` is False if a part of the model has no fingerprint.
    """

    is_training_table: bool
    overlaps: bool
    checked: np.ndarray
    found: np.ndarray
    is_known: bool


def read_rows(model: Any, X: Any, y: Any, **roles: Any) -> TrainingData:
    """Check a labelled table, and put it in the model's columns and classes."""
    table = model._align(as_table(X))
    own = model.held_out_.data if hasattr(model, "held_out_") else None
    is_unweighted = roles.get("sample_weight") is None
    if is_unweighted and own and own.kept is not None and own.n_given == table.shape[0]:
        # The training table, with the rows that the fit dropped for their weight of zero?
        weights = np.bincount(own.kept, minlength=own.n_given)
        with suppress(ValueError):
            data = _labelled(model, table, y, roles | {"sample_weight": weights})
            if acquaintance(model, data).is_training_table:
                return data
    return _labelled(model, table, y, roles)


def _labelled(model: Any, table: Any, y: Any, roles: dict[str, Any]) -> TrainingData:
    if table.shape[0] < 2:
        raise ValueError(f"A report needs at least 2 rows to judge on, not {table.shape[0]}.")
    data = prepare(table, y, classify=is_classifier(model), multi_output=True, **roles)
    if data.classes is None:
        with holding_out():
            n_outputs = np.size(model.predict(take_rows(table, np.arange(1))))
        if data.y.ndim > 1 or n_outputs > 1:
            raise ValueError(
                "A report is about one number a row. Fit a model for each target or quantile."
            )
        return data
    codes = {label: code for code, label in enumerate(model.classes_.tolist())}
    if unknown := [repr(label) for label in data.classes.tolist() if label not in codes]:
        raise ValueError(
            f"y holds {listing(unknown)}, but the model's classes are "
            f"{listing(list(map(repr, codes)))}. Spell the labels as in training, or leave out "
            "those rows."
        )
    recoded = np.array([codes[label] for label in data.classes.tolist()], np.int32)
    return replace(data, y=recoded[data.y], classes=model.classes_)


def acquaintance(model: Any, data: TrainingData) -> Acquaintance:
    """Look the rows up in the model's fingerprint, and in those of members fitted elsewhere."""
    checked, found = np.ones(data.n_rows, bool), np.zeros(data.n_rows, bool)
    is_own, overlaps, is_known = False, False, True
    for learner in _learners(model):
        fingerprint = getattr(learner, "fingerprint_", None)
        hashes = fingerprint and row_hashes(replace(data, X=learner._align(data.X)))
        if fingerprint is None or hashes is None:
            is_known = False
            continue
        own_checked, own_found = fingerprint.look_up(hashes)
        checked, found = checked & own_checked, found | own_found
        if learner is model and fingerprint.is_of(hashes):
            is_own = True
        else:
            overlaps |= fingerprint.is_of(hashes) or fingerprint.overlaps(hashes)
    return Acquaintance(is_own and not overlaps, overlaps, checked, found, is_known)


def _learners(model: Any) -> Iterator[Any]:
    """Yield the model if it learnt from rows, and each member that did so before it joined."""
    is_named = isinstance(model, NamedEnsemble)
    is_prefit = is_named and model._is_prefit()
    if not is_prefit or hasattr(model, "fingerprint_"):
        yield model
    for member in model.estimators_ if is_named else ():
        if isinstance(member, FrozenEstimator):
            yield None  # which no copy can make forget its rows
        elif is_prefit:
            yield from _learners(member)


def as_in_fit(model: Any, data: TrainingData) -> tuple[TrainingData, np.ndarray] | None:
    """Return the training table as the fit had it, and its held-out predictions, if it kept any."""
    kept, hashes = getattr(model, "held_out_", None), row_hashes(data)
    if kept is None or kept.hashes is None or hashes is None:
        return None
    ours, theirs = np.argsort(hashes, kind="stable"), np.argsort(kept.hashes, kind="stable")
    if not np.array_equal(hashes[ours], kept.hashes[theirs]):
        return None
    order = np.empty_like(ours)
    order[theirs] = ours
    ordered = data if np.array_equal(ours, theirs) else data.take(order)
    roles = {role: getattr(kept.data, role) for role in ("weights", "groups", "time")}
    roles = {role: values for role, values in roles.items() if getattr(ordered, role) is None}
    return replace(ordered, **roles), kept.predictions
