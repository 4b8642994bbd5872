"""Fitting an additive model under a ridge penalty that is chosen on held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array

from covey.auto.members import Fitted, Learner
from covey.auto.splines import Design
from covey.data.training import TrainingData
from covey.resampling.folds import holdout
from covey.resampling.schemes import permutation

_PENALTIES = 1024 / 4.0 ** np.arange(11)
_DEFAULT_PENALTY = 4.0  # for a table too small to set rows aside
_MOST_ROWS = 50_000  # a few hundred coefficients gain little from more
_MOST_STEPS = 60
_USEFUL_GAIN = 0.002


@dataclass(frozen=True)
class Ridge(Learner):
    """Least squares or logistic regression, on splines with up to ``n_waves`` bends."""

    n_waves: int
    penalty: float | None = None

    def settled(self, tuned: Sequence[float]) -> Learner:
        """Return the learner with the geometric mean of the folds' penalties."""
        return replace(self, penalty=float(np.exp(np.log(tuned).mean())))

    def fit(self, data: TrainingData, seed: int, n_threads: int = 1) -> Fitted:
        """Choose the penalty on a quarter of the rows, unless it is set; then fit on them all."""
        if data.n_rows > _MOST_ROWS:
            data = data.take(np.sort(permutation(data.n_rows, seed)[:_MOST_ROWS]))
        if data.classes is None:
            centre, spread = data.y.mean(), data.y.std() or 1.0
            targets, codes = ((data.y - centre) / spread)[:, None], None
        else:
            centre, spread = 0.0, 1.0
            targets, codes = 1.0 * (data.y[:, None] == np.arange(len(data.classes))), data.y
        design = Design(data.features, targets, self.n_waves)
        weights = np.ones(data.n_rows) if data.weights is None else data.weights
        whole = _Problem(design.dense, design.one_hot, targets, weights)
        penalty, start = self.penalty or _DEFAULT_PENALTY, whole.constant()
        if self.penalty is None:
            train, test = holdout(data.n_rows, 0.25, seed=seed, classes=codes, groups=data.groups)
            if len(test):
                penalty, start = _best_penalty(whole.take(train), whole.take(test))
        # Solved twice, since the scaling of the steps is right only near the solution.
        coefficients = whole.solve(penalty, whole.solve(penalty, start))
        model = design.model(*whole.split(coefficients * spread))
        return Fitted(replace(model, intercept=model.intercept + centre), penalty)


def _best_penalty(train: "_Problem", test: "_Problem") -> tuple[float, np.ndarray]:
    """Relax the penalty until the held-out loss has twice failed to fall by a useful amount."""
    coefficients = train.constant()
    path, losses = [], []
    for penalty in _PENALTIES:
        coefficients = train.solve(penalty, coefficients)
        path.append((penalty, coefficients))
        losses.append(test.loss(coefficients)[0])
        if len(losses) > 3 and min(losses[-2:]) > (1 - _USEFUL_GAIN) * min(losses[:-2]):
            break
    return path[np.argmin(losses)]


class _Problem:
    """Rows to fit. Coefficients are (terms, outputs): the intercept, dense terms, one-hot terms."""

    def __init__(
        self, dense: np.ndarray, one_hot: csr_array, targets: np.ndarray, weights: np.ndarray
    ) -> None:
        self.dense, self.one_hot, self.targets, self.weights = dense, one_hot, targets, weights
        self.one_hot_transposed = one_hot.T
        self.is_regression = targets.shape[1] == 1
        self.term_sizes = np.concatenate(
            [[weights.sum()], weights @ np.square(dense), self.one_hot_transposed @ weights]
        )

    def take(self, rows: np.ndarray) -> "_Problem":
        return _Problem(
            self.dense[rows], self.one_hot[rows], self.targets[rows], self.weights[rows]
        )

    def split(self, coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        end = 1 + self.dense.shape[1]
        return coefficients[0], coefficients[1:end], coefficients[end:]

    def constant(self) -> np.ndarray:
        coefficients = np.zeros((len(self.term_sizes), self.targets.shape[1]))
        if not self.is_regression:
            coefficients[0] = np.log(self.weights @ self.targets + 0.5)
        return coefficients

    def loss(self, coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the weighted sum of the rows' losses, and each row's prediction."""
        intercept, dense, one_hot = self.split(coefficients)
        # Outputs by rows: sums over the few outputs then run along contiguous memory.
        raw = dense.T @ self.dense.T + (self.one_hot @ one_hot).T + intercept[:, None]
        if self.is_regression:
            return np.square(raw[0] - self.targets[:, 0]) @ self.weights / 2, raw
        raw -= raw.max(axis=0)
        odds = np.exp(raw)
        totals = odds.sum(axis=0)
        return (np.log(totals) - (raw * self.targets.T).sum(axis=0)) @ self.weights, odds / totals

    def solve(self, penalty: float, start: np.ndarray) -> np.ndarray:
        """Minimise the penalised loss by L-BFGS, with each coefficient scaled by its curvature."""
        penalties = np.full((len(start), 1), penalty)
        penalties[0] = 0
        fitted = self.loss(start)[1]
        curvature = 1.0 if self.is_regression else (fitted * (1 - fitted)).mean(axis=1) + 1e-3
        scales = 1 / np.sqrt(self.term_sizes[:, None] * curvature + penalties)

        def objective(step: np.ndarray) -> tuple[float, np.ndarray]:
            coefficients = start + scales * step.reshape(start.shape)
            loss, predictions = self.loss(coefficients)
            errors = (predictions - self.targets.T) * self.weights
            gradient = np.vstack(
                [errors.sum(axis=1), (errors @ self.dense).T, self.one_hot_transposed @ errors.T]
            )
            pull = penalties * coefficients
            return loss + np.vdot(pull, coefficients) / 2, (scales * (gradient + pull)).ravel()

        options = {"maxiter": _MOST_STEPS, "ftol": 1e-5}
        step = minimize(
            objective, np.zeros(start.size), jac=True, method="L-BFGS-B", options=options
        )
        return start + scales * step.x.reshape(start.shape)
