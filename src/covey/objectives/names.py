"""The regression losses by name."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from covey.data.training import TrainingData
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
    if n_bad := np.count_nonzero(data.y <= 0 if power == 2 else data.y < 0):
        needed = "positive" if power == 2 else "0 or more"
        raise ValueError(
            f"loss={request.name!r} needs a target that is {needed}, but {n_bad} values are not."
        )
    return Tweedie(power, float(np.average(data.y, weights=data.weights)) or 1.0)


REGRESSION_LOSSES: dict[str, Callable[[_Request], Loss]] = {
    "squared_error": lambda _: SquaredError(),
    "absolute_error": lambda _: AbsoluteError(),
    "huber": lambda request: Huber(float(request.quantile or 0.9)),
    "quantile": _pinball,
    "poisson": lambda request: _tweedie(request, 1),
    "gamma": lambda request: _tweedie(request, 2),
    "tweedie": lambda request: _tweedie(request, request.tweedie_power or 1.5),
}


def named_loss(
    name: str, quantile: Any, tweedie_power: float | None, data: TrainingData | None
) -> Loss:
    """Return a regression loss, checked against ``data`` if it is given."""
    return REGRESSION_LOSSES[name](_Request(name, quantile, tweedie_power, data))
