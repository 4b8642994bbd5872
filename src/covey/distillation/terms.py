"""The terms that a student takes over: what it predicts, through which link, within what limits."""

from copy import deepcopy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from covey.data.directions import read_directions
from covey.data.schema import Schema
from covey.distillation.imitation import SoftLogLoss, SquaredGaps
from covey.model.description import classes_of, members_of
from covey.model.intervals import UNBOUNDED
from covey.model.record import FitRecord
from covey.objectives.judging import terms_of
from covey.objectives.losses import (
    AbsoluteError,
    Huber,
    LogLoss,
    Loss,
    Pinball,
    SquaredError,
    Tweedie,
)


@dataclass(frozen=True, eq=False)
class Terms:
    """A teacher's terms, as a booster spells them.

    Attributes
    ----------
    loss : Loss
        The student's loss, which gives its link and the metric to judge it by.
    columns : dict
        Its parameters that give columns a role or a constraint.
    attributes : dict
        Its fitted attributes that are the teacher's own.
    """

    loss: Loss
    columns: dict[str, Any]
    attributes: dict[str, Any]

    @classmethod
    def of(cls, model: Any, schema: Schema) -> Self:
        """Read a model's terms. One from another library has only its labels."""
        record = FitRecord.of(model)
        loss = _loss(model)
        offsets = terms_of(model).offsets
        roles = vars(offsets).items() if offsets else ()
        columns = {f"{role}_column": schema.labels[one.position] for role, one in roles if one}
        columns["monotonic_cst"] = _monotonic_cst(model)
        columns["interaction_cst"] = record.parameters.get("interaction_cst")
        attributes = {
            "classes_": record.classes,
            "pos_label_": record.pos_label,
            "threshold_": record.threshold,
            "target_bounds_": _bounds(model, loss),
            # The rows that the teacher was fitted on are not new to its student either.
            "fingerprint_": record.fingerprint,
        }
        return cls(loss, deepcopy(_present(columns)), _present(attributes))

    @property
    def loss_parameters(self) -> dict[str, Any]:
        """The parameters that name the loss."""
        match self.loss:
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

    @property
    def imitation(self) -> Loss:
        """The loss that is lowered. A teacher's quantile is a plain number to come close to."""
        if isinstance(self.loss, LogLoss):
            return SoftLogLoss(self.loss.n_classes)
        if isinstance(self.loss, Tweedie):
            return self.loss
        return SquaredError() if self.loss.n_scores == 1 else SquaredGaps(self.loss.n_scores)

    def targets(self, outputs: np.ndarray) -> np.ndarray:
        """Return a teacher's outputs as the `imitation` takes them."""
        n_scores = self.loss.n_scores
        if "classes_" not in self.attributes and outputs.shape[1] != n_scores:
            raise ValueError(
                f"The model predicts {outputs.shape[1]} targets, and a booster only one. Fit and "
                "distill a model for each."
            )
        if n_scores > 1:
            return outputs
        return np.maximum(outputs[:, -1], 0 if self.loss.has_log_link else -np.inf)


def _loss(model: Any) -> Loss:
    if (classes := classes_of(model)) is not None:
        if len(classes) < 2:
            raise ValueError("The model knows only one class, so there is nothing to distill.")
        return LogLoss(len(classes))
    own = terms_of(model).loss
    return own if isinstance(own, Pinball | Huber | Tweedie) else SquaredError()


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


def _bounds(model: Any, loss: Loss) -> tuple[float, float] | None:
    """Return the bounds of a model or of all its members, unless its link keeps them anyway."""
    members = members_of(model)
    each = [FitRecord.of(model).target_bounds]
    if each == [None] and members and all(member.weight is not None for member in members):
        each = [FitRecord.of(member.model).target_bounds for member in members]
    if None in each:
        return None
    lows, highs = zip(*filter(None, each), strict=True)
    bounds = min(lows), max(highs)
    return None if bounds == ((0, np.inf) if loss.has_log_link else UNBOUNDED) else bounds


def _present(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}
