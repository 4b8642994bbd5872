"""What a pasted model is scored by, as its estimator's parameters say."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from covey.dask.parts import Plan
from covey.data.training import TrainingData
from covey.inference.metrics import Metric, resolve_metric
from covey.model.record import FitRecord
from covey.objectives.losses import LogLoss, Loss, SquaredError
from covey.objectives.names import loss_for
from covey.objectives.offsets import Offsets, offset_baseline
from covey.objectives.task import positive_class


class Aim(NamedTuple):
    """The metric, and the loss and the offsets that give the baseline."""

    metric: Metric
    loss: Loss
    offsets: Offsets

    @classmethod
    def of(cls, estimator: Any, plan: Plan, tally: pd.DataFrame | None) -> Self:
        """Read an unfitted estimator. ``tally`` has the classes' weights."""
        parameters = FitRecord.of(estimator).parameters
        _refuse_what_parts_cannot_share(parameters)
        loss = _loss(parameters, plan.classes)
        own = loss.metric
        name = parameters.get("metric", "auto")
        if isinstance(name, str) and name == "auto":
            has_only_labels = plan.classes is not None and not hasattr(estimator, "predict_proba")
            name = "accuracy" if has_only_labels else own.name
        positive = None
        if plan.classes is not None and tally is not None and "pos_label" in parameters:
            weights = tally["weight"].to_numpy()
            positive = positive_class(plan.classes.tolist(), weights, parameters["pos_label"])
        metric = resolve_metric(
            name, plan.classes, positive, quantile=own.quantile, power=own.power
        )
        columns = parameters.get("exposure_column"), parameters.get("offset_column")
        return cls(metric, loss, Offsets.find(plan.schema, *columns, loss))

    def baseline(self, data: TrainingData) -> np.ndarray | None:
        """Return what the offsets alone predict of some encoded rows; None if there are none."""
        if not self.offsets.positions:
            return None
        return offset_baseline(replace(data, offset=self.offsets.values(data.features)), self.loss)


def _loss(parameters: Mapping[str, Any], classes: np.ndarray | None) -> Loss:
    if classes is not None:
        return LogLoss(len(classes))
    is_named = "tweedie_power" in parameters and isinstance(parameters["loss"], str)
    return loss_for(parameters) if is_named else SquaredError()


def _refuse_what_parts_cannot_share(parameters: Mapping[str, Any]) -> None:
    if parameters.get("threshold", "auto") != "auto" or parameters.get("miss_cost") is not None:
        raise ValueError(
            "A pasted model predicts the likeliest class, so threshold and miss_cost cannot act. "
            "Drop them, and compare its probabilities with your threshold."
        )
    if parameters.get("metric") == "ndcg":
        raise ValueError("A pasted model is scored on single rows, and so not by ndcg.")
