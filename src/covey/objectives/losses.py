"""The losses that a model can lower, each with its link and its metric.

A booster adds up raw scores, of shape (scores, rows), and a loss links them to predictions. ``y``
holds numbers, or class codes. An ``offset`` is a part of each row's raw score that is known
beforehand. A ``shard`` sums over the rows that other machines have, which a loss with
`Loss.leaf_quantiles` cannot use.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, log_expit

from covey import _kernel
from covey.data.shard import WHOLE, Shard
from covey.inference.metrics import METRICS, Metric, deviance_metric, pinball_metric
from covey.model.operations import Exp, Logistic, Operation, Softmax, SortQuantiles

# Made once, since a server's single row takes only microseconds.
_EXP = Exp()
_LOGISTIC = Logistic()
_SOFTMAX = Softmax()
_SURE = 50.0  # log odds beyond which a probability is 0 or 1 to all intents


class Loss(ABC):
    """A differentiable loss of one row's raw scores."""

    @property
    def max_step(self) -> float:
        """The cap on a Newton step: far from the optimum, curvature is a poor guide."""
        return math.inf

    @property
    def n_scores(self) -> int:
        """The number of raw scores of a row, and so of trees in a round."""
        return 1

    @property
    def leaf_quantiles(self) -> tuple[float, ...] | None:
        """If the loss lacks curvature, the quantile of the residuals that each leaf takes."""
        return None

    @property
    def quadratic_zone(self) -> float:
        """For such a loss, how far from its minimum it is squared error all the same."""
        return 0.0

    @property
    def metric(self) -> Metric:
        """The metric that measures this loss."""
        return METRICS["rmse"]

    @property
    def has_log_link(self) -> bool:
        """Whether the raw score is the logarithm of the prediction."""
        return isinstance(self.inverse_link, Exp)

    @property
    def noise_growth(self) -> float:
        """The power of the mean to which the loss takes the noise to be in proportion."""
        return 0.0

    @abstractmethod
    def start(self, y: np.ndarray, weights: np.ndarray | None, shard: Shard = WHOLE) -> np.ndarray:
        """Return the constant raw scores of least loss."""

    def start_beside(
        self, y: np.ndarray, weights: np.ndarray, offset: np.ndarray, shard: Shard = WHOLE
    ) -> np.ndarray:
        """Return the constant of least loss, when it is added to an offset."""
        return self.start(*self.without(y, weights, offset, shard), shard)

    def without(
        self, y: np.ndarray, weights: np.ndarray, offset: np.ndarray, shard: Shard = WHOLE
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return a target and weights that teach any learner the raw scores less an offset."""
        return y - offset, weights

    def shifted(self, predictions: np.ndarray, offset: np.ndarray) -> np.ndarray:
        """Return what some predictions become when an offset is added to their raw scores.

        It is linear in them, so probabilities come out only in proportion to the right ones.
        """
        return predictions + offset

    def values(self, y: np.ndarray, raw: np.ndarray) -> np.ndarray:
        """Return each row's loss, up to a term that depends on ``y`` alone."""
        raise NotImplementedError

    def follow(self, y: np.ndarray, start: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """Return a function for the rows' losses, as their raw scores move on from ``start``."""
        return partial(self.values, y)

    @abstractmethod
    def derive(self, y: np.ndarray, raw: np.ndarray, out: np.ndarray, pool: _kernel.Pool) -> None:
        """Write the gradients to ``out[0]``, and the hessians to ``out[1]``, which starts as 1."""

    def check(self, derivatives: np.ndarray, shard: Shard) -> None:  # noqa: B027
        """Raise if what `derive` wrote cannot be used, for a loss that is not covey's own."""

    @property
    def inverse_link(self) -> Operation | None:
        """What turns raw scores into predictions or probabilities; None if they already are."""
        return None

    @property
    def keeps_axis(self) -> bool:
        """Whether predictions have an axis for the classes or quantiles, even if there is one."""
        return False

    def predict(self, raw: np.ndarray) -> np.ndarray:
        """Turn raw scores of shape (rows, scores) into predictions or probabilities."""
        link = self.inverse_link
        values = raw if link is None else link.apply(raw)
        return values if self.keeps_axis else values[:, 0]

    def at_round(self, y: np.ndarray, raw: np.ndarray, rows: np.ndarray) -> "Loss":
        """Return the loss of the next round, for one that follows the training rows' residuals."""
        return self

    def on_rows(self, y: np.ndarray, groups: np.ndarray | None, rows: np.ndarray) -> "Loss":
        """Return the loss of a fit on some rows, for one that compares the rows of a group."""
        return self

    def is_like(self, other: "Loss") -> bool:
        """Tell whether the raw scores of both losses mean the same."""
        return type(self) is type(other) and self.leaf_quantiles == other.leaf_quantiles


class SquaredError(Loss):
    """Half the squared residual, which the mean minimises."""

    def start(self, y: np.ndarray, weights: np.ndarray | None, shard: Shard = WHOLE) -> np.ndarray:
        origin = np.clip(0, shard.min(y), shard.max(y))  # so that a constant comes out exactly
        return np.array([origin + shard.mean(y - origin, weights)])

    def values(self, y: np.ndarray, raw: np.ndarray) -> np.ndarray:
        return (raw[0] - y) ** 2 / 2

    def derive(self, y: np.ndarray, raw: np.ndarray, out: np.ndarray, pool: _kernel.Pool) -> None:
        np.subtract(raw, y, out=out[0])


@dataclass(frozen=True)
class Pinball(Loss):
    """The loss that a quantile minimises, with a raw score for each of ``levels``."""

    levels: tuple[float, ...]
    as_columns: bool = False

    @property
    def n_scores(self) -> int:
        return len(self.levels)

    @property
    def leaf_quantiles(self) -> tuple[float, ...]:
        return self.levels

    @property
    def metric(self) -> Metric:
        return pinball_metric(self.levels[0])

    def start(self, y: np.ndarray, weights: np.ndarray | None, shard: Shard = WHOLE) -> np.ndarray:
        return np.quantile(y, self.levels, weights=weights, method="inverted_cdf")

    def values(self, y: np.ndarray, raw: np.ndarray) -> np.ndarray:
        return ((raw - y) * self._slopes(y, raw)).sum(axis=0)

    def derive(self, y: np.ndarray, raw: np.ndarray, out: np.ndarray, pool: _kernel.Pool) -> None:
        out[0] = self._slopes(y, raw)

    def _slopes(self, y: np.ndarray, raw: np.ndarray) -> np.ndarray:
        # Zero at the kink, so that a mass of rows on the quantile hides neither side's rows.
        levels = np.array(self.levels)[:, None]
        return (raw > y) * (1 - levels) - (raw < y) * levels

    @property
    def inverse_link(self) -> Operation | None:
        return SortQuantiles(self.levels) if len(self.levels) > 1 else None

    @property
    def keeps_axis(self) -> bool:
        return self.as_columns


class AbsoluteError(Pinball):
    """Half the absolute residual, which the median minimises."""

    def __init__(self) -> None:
        super().__init__((0.5,))

    @property
    def metric(self) -> Metric:
        return METRICS["mae"]


@dataclass(frozen=True)
class Huber(Loss):
    """Squared within ``delta`` of the target, and absolute beyond.

    Each round moves ``delta`` to the quantile ``level`` of the absolute residuals. A Newton step
    would be at most ``delta``, and never reach a group of rows that lies far off. So a leaf takes
    its median residual, plus the mean of the clipped deviations from that (Friedman, 2001).
    """

    level: float
    delta: float = math.inf

    @property
    def leaf_quantiles(self) -> tuple[float, ...]:
        return (0.5,)

    @property
    def quadratic_zone(self) -> float:
        return self.delta

    @property
    def metric(self) -> Metric:
        return METRICS["mae"]

    def start(self, y: np.ndarray, weights: np.ndarray | None, shard: Shard = WHOLE) -> np.ndarray:
        return AbsoluteError().start(y, weights)

    def values(self, y: np.ndarray, raw: np.ndarray) -> np.ndarray:
        size = np.abs(raw[0] - y)
        capped = np.minimum(size, self.delta)
        return capped * (size - capped / 2)

    def derive(self, y: np.ndarray, raw: np.ndarray, out: np.ndarray, pool: _kernel.Pool) -> None:
        np.clip(raw - y, -self.delta, self.delta, out=out[0])

    def at_round(self, y: np.ndarray, raw: np.ndarray, rows: np.ndarray) -> "Huber":
        sizes = np.abs(raw[0, rows] - y[rows])
        sizes = sizes[sizes > 0]
        return replace(self, delta=float(np.quantile(sizes, self.level))) if len(sizes) else self


@dataclass(frozen=True)
class Tweedie(Loss):
    """Half the deviance where the variance is the mean to a ``power``: 1 is Poisson, 2 gamma.

    The raw score is the logarithm of the mean. The target is measured in ``unit``, its own mean,
    so that penalties on the hessian do not depend on its units.
    """

    power: float
    unit: float = 1.0

    @property
    def max_step(self) -> float:
        return 3.0

    @property
    def noise_growth(self) -> float:
        return self.power / 2

    def start(self, y: np.ndarray, weights: np.ndarray | None, shard: Shard = WHOLE) -> np.ndarray:
        return np.log([max(shard.mean(y, weights), 1e-9 * self.unit)])

    @property
    def metric(self) -> Metric:
        return deviance_metric(self.power)

    def without(
        self, y: np.ndarray, weights: np.ndarray, offset: np.ndarray, shard: Shard = WHOLE
    ) -> tuple[np.ndarray, np.ndarray]:
        # The deviance of y from e·m is e^(2 - p) times that of y/e from m.
        return y * np.exp(-offset), weights * np.exp(
            (2 - self.power) * (offset - shard.max(offset))
        )

    def shifted(self, predictions: np.ndarray, offset: np.ndarray) -> np.ndarray:
        return predictions * np.exp(offset)

    def _terms(self, y: np.ndarray, raw: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        # The gradient is the first less the second: mean^(2 - p) and y mean^(1 - p).
        log_mean = raw[0] - math.log(self.unit)
        falling = 1.0 if self.power == 1 else np.exp((1 - self.power) * log_mean)
        return np.exp((2 - self.power) * log_mean), y / self.unit * falling

    def values(self, y: np.ndarray, raw: np.ndarray) -> np.ndarray:
        log_mean = raw[0] - math.log(self.unit)
        rising, falling = self._terms(y, raw)
        return (log_mean if self.power == 2 else rising / (2 - self.power)) - (
            falling * log_mean if self.power == 1 else falling / (1 - self.power)
        )

    def derive(self, y: np.ndarray, raw: np.ndarray, out: np.ndarray, pool: _kernel.Pool) -> None:
        rising, falling = self._terms(y, raw)
        out[0] = rising - falling
        out[1] = (2 - self.power) * rising + (self.power - 1) * falling

    @property
    def inverse_link(self) -> Operation:
        return _EXP


@dataclass(frozen=True)
class LogLoss(Loss):
    """Minus the log probability of the true class: logistic for two classes, else softmax.

    All K scores of a softmax step at once, so steps that each ignore the others overshoot. Its
    hessians are therefore multiplied by K / (K - 1), which is exact for equal probabilities.
    """

    n_classes: int

    @property
    def max_step(self) -> float:
        return 10.0

    @property
    def n_scores(self) -> int:
        return 1 if self.n_classes == 2 else self.n_classes

    def start(self, y: np.ndarray, weights: np.ndarray | None, shard: Shard = WHOLE) -> np.ndarray:
        totals = shard.tally(y, weights, self.n_classes)
        # A class that these rows lack starts at half the rarest one's share.
        logs = np.log(np.maximum(totals, totals[totals > 0].min() / 2))
        return logs[1:] - logs[0] if self.n_classes == 2 else logs - logs.mean()

    @property
    def metric(self) -> Metric:
        return METRICS["log_loss"]

    def without(
        self, y: np.ndarray, weights: np.ndarray, offset: np.ndarray, shard: Shard = WHOLE
    ) -> tuple[np.ndarray, np.ndarray]:
        # Weights in the ratio exp(-offset) take it out of the odds, as in a case-control study.
        # Of all such, these give the offset's own gradients at the best constant.
        def excess(constant: float) -> float:
            return shard.sum(weights * (expit(constant + offset) - y))

        reach = _SURE + shard.max(np.abs(offset))
        has_both = shard.tally(y, None, 2).all()
        constant = brentq(excess, -reach, reach) if has_both else 0.0
        against = 1 - 2 * y
        logs = log_expit(against * (constant + offset)) - log_expit(against * constant)
        return y, weights * np.exp(np.maximum(logs, -_SURE))

    def shifted(self, predictions: np.ndarray, offset: np.ndarray) -> np.ndarray:
        return predictions * expit(np.stack([-offset, offset], axis=-1))

    def values(self, y: np.ndarray, raw: np.ndarray) -> np.ndarray:
        if self.n_classes == 2:
            against = raw[0] * (1 - 2 * y)
            return np.maximum(against, 0) + np.log1p(np.exp(-np.abs(against)))
        shifted = raw - raw.max(axis=0)
        return np.log(np.exp(shifted).sum(axis=0)) - shifted[y, np.arange(len(y))]

    def derive(self, y: np.ndarray, raw: np.ndarray, out: np.ndarray, pool: _kernel.Pool) -> None:
        _kernel.log_loss_derivatives(y, raw, out[0], out[1], pool)

    @property
    def inverse_link(self) -> Operation:
        return _LOGISTIC if self.n_classes == 2 else _SOFTMAX

    @property
    def keeps_axis(self) -> bool:
        return True


class Exponential(LogLoss):
    """AdaBoost's loss for two classes. The raw score is half the log odds."""

    def start(self, y: np.ndarray, weights: np.ndarray | None, shard: Shard = WHOLE) -> np.ndarray:
        return super().start(y, weights, shard) / 2

    def without(
        self, y: np.ndarray, weights: np.ndarray, offset: np.ndarray, shard: Shard = WHOLE
    ) -> tuple[np.ndarray, np.ndarray]:
        return y, weights * self.values(y, offset[None])

    def values(self, y: np.ndarray, raw: np.ndarray) -> np.ndarray:
        return np.exp(raw[0] * (1 - 2 * y))

    def derive(self, y: np.ndarray, raw: np.ndarray, out: np.ndarray, pool: _kernel.Pool) -> None:
        out[1] = self.values(y, raw)
        out[0] = out[1] * (1 - 2 * y)

    @property
    def inverse_link(self) -> Operation:
        return Logistic(2)
