"""The regression losses by name."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from covey.data.display import counted
from covey.data.training import TrainingData
from covey.inference.metrics import USUAL_POWER
from covey.objectives.losses import AbsoluteError, Huber, Loss, Pinball, SquaredError, Tweedie


class _Request(NamedTuple):
    """A loss's name, the parameters that shape it, and the rows that it must suit if known."""

    name: str
    quantile: Any
    tweedie_power: float | None
    data: TrainingData | None


def _pinball(request: _Request) -> Loss:
    levels = tuple(np.ravel(request.quantile).tolist())
    return Pinball(levels, as_columns=np.ndim(request.quantile) > 0)


def _tweedie(request: _Request, power: float) -> Loss:
    data = request.data
    if data is None:
        return Tweedie(power)
    if n_bad := data.shard.total(np.count_nonzero(data.y <= 0 if power == 2 else data.y < 0)):
        needed = "positive" if power == 2 else "0 or more"
        named = "y" if data.target_name is None else repr(data.target_name)
        raise ValueError(
            f"loss={request.name!r} needs a target that is {needed}, but {named} is not in "
            f"{counted(n_bad, 'row')}. Correct or remove those rows, or choose another loss."
        )
    return Tweedie(power, data.shard.mean(data.y, data.weights) or 1.0)


REGRESSION_LOSSES: dict[str, Callable[[_Request], Loss]] = {
    "squared_error": lambda _: SquaredError(),
    "absolute_error": lambda _: AbsoluteError(),
    "huber": lambda request: Huber(float(request.quantile or 0.9)),
    "quantile": _pinball,
    "poisson": lambda request: _tweedie(request, 1),
    "gamma": lambda request: _tweedie(request, 2),
    "tweedie": lambda request: _tweedie(request, request.tweedie_power or USUAL_POWER),
}


def named_loss(
    name: str, quantile: Any, tweedie_power: float | None, data: TrainingData | None
) -> Loss:
    """Return a regression loss, checked against ``data`` if it is given."""
    return REGRESSION_LOSSES[name](_Request(name, quantile, tweedie_power, data))


def require_fitting(loss: Any, quantile: Any, tweedie_power: float | None) -> None:
    """Raise unless a loss has the parameters that it needs, and no others."""
    if loss == "quantile" and quantile is None:
        raise ValueError("loss='quantile' needs a level, such as quantile=0.9.")
    if quantile is not None and loss != "quantile" and (np.ndim(quantile) or loss != "huber"):
        raise ValueError(f"quantile needs loss='quantile', not {loss!r}.")
    if tweedie_power is not None and loss != "tweedie":
        raise ValueError("tweedie_power needs loss='tweedie'.")


def loss_name(parameters: Mapping[str, Any]) -> str:
    """Return a regressor's ``loss`` or, for "auto", the one that its other parameters point to."""
    if parameters["loss"] != "auto":
        return parameters["loss"]
    if parameters["quantile"] is not None:
        return "quantile"
    if parameters["tweedie_power"] is not None:
        return "tweedie"
    is_exposed = parameters["exposure_column"] is not None
    for name in ("absolute_error", "quantile", "poisson", "gamma", "tweedie"):
        loss = named_loss(name, 0.5, None, None)
        if parameters["metric"] == loss.metric.name and (loss.has_log_link or not is_exposed):
            return name
    return "poisson" if is_exposed else "squared_error"


def loss_for(parameters: Mapping[str, Any], data: TrainingData | None = None) -> Loss:
    """Return the loss that a regressor's parameters name, checked against any ``data``."""
    shape = loss_name(parameters), parameters["quantile"], parameters["tweedie_power"]
    require_fitting(*shape)
    return named_loss(*shape, data)
