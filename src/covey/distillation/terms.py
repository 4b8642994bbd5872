"""The terms that a student takes over: what it predicts, through which link, within what limits."""

from copy import deepcopy
from typing import Any

import numpy as np

from covey.data.directions import read_directions
from covey.data.schema import Schema
from covey.distillation.students import AnyStudent, DistilledClassifier, DistilledRegressor
from covey.model.description import members_of
from covey.model.intervals import UNBOUNDED
from covey.model.record import FitRecord
from covey.objectives.judging import ranking_top, terms_of
from covey.objectives.losses import AbsoluteError, Huber, Loss, Pinball, Tweedie
from covey.objectives.offsets import Offsets


def student_for(model: Any, schema: Schema, **parameters: Any) -> AnyStudent:
    """Return a booster with no trees yet, on a model's terms. Another library's has only labels."""
    record = FitRecord.of(model)
    terms = terms_of(model)
    if ranking_top(model):
        raise ValueError(
            "A ranker's scores mean only an order, which distill does not aim to keep. For a "
            "smaller ranker, fit one with fewer n_estimators."
        )
    offsets = terms.offsets or Offsets()
    for column in filter(None, (offsets.exposure, offsets.offset)):
        parameters[f"{column.role}_column"] = schema.labels[column.position]
    parameters["monotonic_cst"] = deepcopy(_monotonic_cst(model))
    parameters["interaction_cst"] = deepcopy(record.parameters.get("interaction_cst"))
    student: AnyStudent
    if record.classes is None:
        student = DistilledRegressor(**parameters, **_loss_parameters(terms.loss))
        student.target_bounds_ = _bounds(model, isinstance(terms.loss, Tweedie))
    elif len(record.classes) < 2:
        raise ValueError("The model knows only one class, so there is nothing to distill.")
    else:
        student = DistilledClassifier(**parameters)
        student.classes_ = record.classes.copy()
        student.pos_label_ = record.pos_label
        student.threshold_ = record.threshold
    if record.fingerprint is not None:  # A teacher's training rows are not new to its student.
        student.fingerprint_ = record.fingerprint
    return student


def _loss_parameters(loss: Loss | None) -> dict[str, Any]:
    """Name the loss, which gives the student its link and the metric to judge it by."""
    match loss:
        case AbsoluteError():
            return {"loss": "absolute_error"}
        case Pinball(levels, as_columns):
            return {"loss": "quantile", "quantile": list(levels) if as_columns else levels[0]}
        case Huber(level):
            return {"loss": "huber", "quantile": level}
        case Tweedie(power) if power in (1, 2):
            return {"loss": "poisson" if power == 1 else "gamma"}
        case Tweedie(power):
            return {"loss": "tweedie", "tweedie_power": power}
    return {}


def _monotonic_cst(model: Any) -> Any:
    """Return the model's constraints or, of a weighted mean, those that all its members have."""
    record = FitRecord.of(model)
    if "monotonic_cst" in record.parameters:
        return record.parameters["monotonic_cst"]
    each = []
    for member in members_of(model):
        own = FitRecord.of(member.model)
        is_on_all_columns = (own.names, own.n_features_in) == (record.names, record.n_features_in)
        if member.weight is None or member.weight < 0 or not is_on_all_columns or not own.schema:
            return None
        if (directions := read_directions(_monotonic_cst(member.model), own.schema)) is None:
            return None
        each.append(directions)
    return np.where(np.ptp(each, axis=0), 0, each[0]).tolist() if each else None


def _bounds(model: Any, has_log_link: bool) -> tuple[float, float] | None:
    """Return the bounds of a model or of all its members, unless its link keeps them anyway."""
    members = members_of(model)
    each = [FitRecord.of(model).target_bounds]
    if each == [None] and members and all(member.weight is not None for member in members):
        each = [FitRecord.of(member.model).target_bounds for member in members]
    if None in each:
        return None
    lows, highs = zip(*filter(None, each), strict=True)
    bounds = min(lows), max(highs)
    return None if bounds == ((0, np.inf) if has_log_link else UNBOUNDED) else bounds
