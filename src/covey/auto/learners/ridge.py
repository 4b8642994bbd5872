"""Fitting a linear model of some terms under a ridge penalty that is chosen on held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array

from covey._deadline import is_overdue
from covey._parallel import raise_if_stopped
from covey.auto.learners.base import Directions, Fitted, Learner
from covey.auto.learners.monotone import made_monotone
from covey.auto.learners.selection import chosen_terms
from covey.auto.learners.smooth import SmoothModel
from covey.auto.learners.splines import Bends, Design, affordable_sample
from covey.data.training import TrainingData
from covey.objectives.links import Link
from covey.resampling.splits import holdout_for

_PENALTIES = 1024 / 4.0 ** np.arange(11)
_DEFAULT_PENALTY = 4.0  # for a table too small to set rows aside, or with no time to choose
_MOST_ROWS = 50_000  # a few hundred coefficients gain little from more
_FEWEST_STEPS = 4
_MOST_STEPS = 60
_USEFUL_GAIN = 0.002
_OPPOSITES = np.array([[-1.0], [1.0]]) / np.sqrt(2)


@dataclass(frozen=True, kw_only=True)
class Penalised(Learner):
    """A learner that tunes a ridge penalty, unless it is given one."""

    penalty: float | None = None

    def settled(self, tuned: Sequence[float]) -> Learner:
        """Return the learner with the geometric mean of the folds' penalties."""
        return replace(self, penalty=float(np.exp(np.log(tuned).mean())))

    def solve(
        self, data: TrainingData, link: Link, dense: np.ndarray, one_hot: csr_array, seed: int
    ) -> tuple[np.ndarray, np.ndarray, float]:
        """Return the intercept, the coefficients of all the terms, and the penalty.

        The centred ``dense`` terms are rotated to their principal axes. That changes neither the
        penalty nor the model, and lets a first-order solver converge however correlated they are.
        """
        axes = np.linalg.eigh((dense.T @ dense).astype(float))[1]
        dense = dense @ axes.astype(dense.dtype)
        whole = _Problem(link, dense, one_hot, link.targets(data), data.row_weights)
        penalty = self.penalty or _DEFAULT_PENALTY
        start = whole.constant()
        if self.penalty is None:
            train, test = holdout_for(data, 0.25, seed)
            if len(test):
                penalty, start = _best_penalty(whole.take(train), whole.take(test))
        # Solved twice, since the scaling of the steps is right only near the solution.
        solved = whole.solve(penalty, whole.solve(penalty, start))
        intercept, rotated, levels = whole.split(solved @ whole.contrasts.T)
        return intercept, np.vstack([axes @ rotated, levels]), penalty


@dataclass(frozen=True)
class Ridge(Penalised):
    """Least squares, Tweedie or logistic regression, on splines with up to ``n_waves`` bends.

    A ``selective`` one uses only those terms of the ordered columns that clearly matter.
    """

    n_waves: int
    power: float | None = None
    selective: bool = False
    directions: Directions = None

    @property
    def gains_by_bagging(self) -> bool:
        """False: the mean of linear fits is much like one fit of all rows, and slower to ask."""
        return False

    def constrained(self, directions: np.ndarray) -> Learner:
        """Return the learner that evens out any curve which goes the wrong way."""
        return replace(self, directions=directions)

    def fit(self, data: TrainingData, seed: int, n_threads: int = 1) -> Fitted:
        """Choose the penalty on a quarter of the rows, unless it is set; then fit on them all."""
        data = affordable_sample(data, _MOST_ROWS, self.n_waves, seed)
        link = Link.of(data, self.power)
        targets = link.targets(data)
        design = Design(data.features, targets, Bends(self.n_waves))
        dense = design.dense
        (n_dense, n_levels) = (design.dense.shape[1], design.one_hot.shape[1])
        used = np.arange(n_dense)
        if self.selective:
            used = chosen_terms(dense, targets, data.row_weights, data.features.shape[1])
            dense = dense[:, used]
        intercept, fitted, penalty = self.solve(data, link, dense, design.one_hot, seed)
        coefficients = np.zeros((n_dense + n_levels, targets.shape[1]))
        coefficients[np.append(used, n_dense + np.arange(n_levels))] = fitted
        curves = design.model(intercept, coefficients)
        if self.directions is not None:
            curves = made_monotone(curves, self.directions, data)
        return Fitted(SmoothModel(curves, None, link), penalty)


def _best_penalty(train: "_Problem", test: "_Problem") -> tuple[float, np.ndarray]:
    """Relax the penalty until the held-out loss has twice failed to fall by a useful amount."""
    coefficients = train.constant()
    least_gain = test.link.least_gain(test.loss(coefficients)[0])
    path = []
    losses = []
    for penalty in _PENALTIES:
        coefficients = train.solve(penalty, coefficients)
        path.append((penalty, coefficients))
        losses.append(test.loss(coefficients)[0])
        before = min(losses[:-2], default=np.inf)
        is_level = min(losses[-2:]) > min((1 - _USEFUL_GAIN) * before, before - least_gain)
        if len(losses) > 3 and is_level:
            break
        if is_overdue():
            return min(path[np.argmin(losses)][0], _DEFAULT_PENALTY), coefficients
    return path[np.argmin(losses)]


class _Problem:
    """Rows to fit. Coefficients are (terms, scores): the intercept, dense terms, one-hot terms.

    The orthonormal ``contrasts``, as (outputs, scores), give the outputs. Those of two classes are
    opposites, so one score serves both at half the cost.
    """

    def __init__(
        self,
        link: Link,
        dense: np.ndarray,
        one_hot: csr_array,
        targets: np.ndarray,
        weights: np.ndarray,
    ) -> None:
        self.link = link
        self.dense = dense
        self.one_hot = one_hot
        self.weights = weights
        self.targets = np.ascontiguousarray(targets.T)
        self.contrasts = _OPPOSITES if len(self.targets) == 2 else np.eye(len(self.targets))
        self.one_hot_transposed = one_hot.T
        self.term_sizes = np.concatenate(
            [[weights.sum()], weights @ np.square(dense), self.one_hot_transposed @ weights]
        )

    def take(self, rows: np.ndarray) -> "_Problem":
        terms = self.dense[rows], self.one_hot[rows]
        return _Problem(self.link, *terms, self.targets.T[rows], self.weights[rows])

    def split(self, coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        end = 1 + self.dense.shape[1]
        return coefficients[0], coefficients[1:end], coefficients[end:]

    def constant(self) -> np.ndarray:
        coefficients = np.zeros((len(self.term_sizes), len(self.targets)))
        coefficients[0] = self.link.constant(self.targets.T, self.weights)
        return coefficients @ self.contrasts

    def loss(self, coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the weighted sum of the rows' losses, and each row's expected targets."""
        intercept, dense, one_hot = self.split(coefficients)
        of_dense = dense.T.astype(self.dense.dtype) @ self.dense.T
        raw = of_dense + (self.one_hot @ one_hot).T + intercept[:, None]
        losses, means = self.link.losses(np.dot(self.contrasts, raw), self.targets)
        return losses @ self.weights, means

    def solve(self, penalty: float, start: np.ndarray) -> np.ndarray:
        """Minimise the penalised loss by L-BFGS, with each coefficient scaled by its curvature."""
        penalties = np.full((len(start), 1), penalty)
        penalties[0] = 0
        curvature = 1.0
        if self.link.name == "softmax":
            fitted = self.loss(start)[1]
            curvature = (fitted * (1 - fitted)).mean(axis=1) @ self.contrasts**2 + 1e-3
        scales = 1 / np.sqrt(self.term_sizes[:, None] * curvature + penalties)

        def objective(step: np.ndarray) -> tuple[float, np.ndarray]:
            raise_if_stopped()
            coefficients = start + scales * step.reshape(start.shape)
            loss, means = self.loss(coefficients)
            errors = np.dot(self.contrasts.T, self.link.slopes(means, self.targets)) * self.weights
            of_dense = errors.astype(self.dense.dtype) @ self.dense
            of_levels = self.one_hot_transposed @ errors.T
            gradient = np.vstack([errors.sum(axis=1), of_dense.T, of_levels])
            pull = penalties * coefficients
            return loss + np.vdot(pull, coefficients) / 2, (scales * (gradient + pull)).ravel()

        def stop_if_overdue(_: np.ndarray) -> None:
            if next(n_steps) >= _FEWEST_STEPS and is_overdue():
                raise StopIteration

        n_steps = count(1)
        step = minimize(
            objective,
            np.zeros(start.size),
            jac=True,
            method="L-BFGS-B",
            callback=stop_if_overdue,
            options={"maxiter": _MOST_STEPS, "ftol": 1e-5},
        )
        return start + scales * step.x.reshape(start.shape)
