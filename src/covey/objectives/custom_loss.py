"""A loss that is known only by the gradients and hessians that the caller's function returns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from covey import _kernel
from covey.data.shard import WHOLE, Shard
from covey.inference.metrics import Metric
from covey.model.operations import Operation
from covey.objectives.losses import Loss

_GAUSS_POINTS = (0.5 - 12**-0.5, 0.5 + 12**-0.5)


@dataclass(frozen=True)
class Custom(Loss):
    """The caller's ``function(y, raw) -> (gradient, hessian)``, predicting as ``link`` does."""

    function: Callable[[np.ndarray, np.ndarray], Any]
    link: Loss

    @property
    def max_step(self) -> float:
        return self.link.max_step

    @property
    def n_scores(self) -> int:
        return self.link.n_scores

    def _call(self, y: np.ndarray, raw: np.ndarray) -> np.ndarray:
        if not len(y):  # A shard may have none of the rows that are scored.
            return np.empty((2, *raw.shape))
        by_row = raw[0].copy() if self.n_scores == 1 else raw.T.copy()
        result = self.function(y.copy(), by_row)
        try:
            gradient, hessian = result
            both = np.array([gradient, np.broadcast_to(hessian, by_row.shape)], np.float64)
        except (TypeError, ValueError):
            both = np.empty(0)
        if both.shape[1:] != by_row.shape:
            raise ValueError(f"loss must return (gradient, hessian), each of shape {by_row.shape}.")
        return both.reshape(2, len(y), -1).transpose(0, 2, 1)

    def start(self, y: np.ndarray, weights: np.ndarray | None, shard: Shard = WHOLE) -> np.ndarray:
        # 0 suits a loss with a link of its own. A robust loss is too flat to lead away from there.
        constant, first_slope, slope = self._descend(np.zeros(self.n_scores), y, weights, shard)
        if slope <= 1e-6 * first_slope:
            return constant
        other, _, other_slope = self._descend(self.link.start(y, weights, shard), y, weights, shard)
        return other if other_slope < slope else constant

    def start_beside(
        self, y: np.ndarray, weights: np.ndarray, offset: np.ndarray, shard: Shard = WHOLE
    ) -> np.ndarray:
        beside = Custom(lambda y, raw: self.function(y, raw + offset), self.link)
        return beside.start(y, weights, shard)

    def without(
        self, y: np.ndarray, weights: np.ndarray, offset: np.ndarray, shard: Shard = WHOLE
    ) -> tuple[np.ndarray, np.ndarray]:
        return self.link.without(y, weights, offset, shard)

    @property
    def metric(self) -> Metric:
        return self.link.metric

    def _descend(
        self, constant: np.ndarray, y: np.ndarray, weights: np.ndarray | None, shard: Shard
    ) -> tuple[np.ndarray, float, float]:
        """Return where Newton's method leads, and the size of the gradient before and after."""

        def mean_derivatives(constant: np.ndarray) -> np.ndarray:
            with np.errstate(all="ignore"):
                both = self._call(y, np.repeat(constant[:, None], len(y), axis=1))
                return np.array([[shard.mean(one, weights) for one in each] for each in both])

        # Each step is halved until it flattens the gradient.
        gradient, hessian = mean_derivatives(constant)
        first_slope = np.abs(gradient).sum()
        damping = 1.0
        for _ in range(40):
            if not (hessian > 0).all():
                break
            tried = constant - damping * gradient / hessian
            if np.array_equal(tried, constant):
                break
            found = mean_derivatives(tried)
            if np.abs(found[0]).sum() < np.abs(gradient).sum():
                constant = tried
                (gradient, hessian) = found
                damping = 1.0
            else:
                damping /= 2
        return constant, first_slope, np.abs(gradient).sum()

    def follow(self, y: np.ndarray, start: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        # The gradient is integrated along each round's short step, so losses are 0 at the start.
        last = np.broadcast_to(start, (self.n_scores, len(y))).copy()
        total = np.zeros(len(y))

        def losses(raw: np.ndarray) -> np.ndarray:
            step = raw - last
            for point in _GAUSS_POINTS:
                total[:] += (self._call(y, last + point * step)[0] * step).sum(axis=0) / 2
            last[:] = raw
            return total

        return losses

    def derive(self, y: np.ndarray, raw: np.ndarray, out: np.ndarray, pool: _kernel.Pool) -> None:
        out[:] = self._call(y, raw)

    def check(self, derivatives: np.ndarray, shard: Shard) -> None:
        hessians = derivatives[1]
        if not (np.isfinite(derivatives).all() and hessians.min() >= 0 and shard.max(hessians)):
            raise ValueError(
                "loss must return finite gradients, and finite hessians that are not negative, "
                "nor all zero. For a loss with no curvature, return a hessian of 1."
            )

    @property
    def inverse_link(self) -> Operation | None:
        return self.link.inverse_link

    @property
    def keeps_axis(self) -> bool:
        return self.link.keeps_axis
