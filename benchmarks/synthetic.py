"""Tables for the speed benchmarks: of any size, with interactions, curves and noise; or real."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse


class Data(NamedTuple):
    X: Any
    y: np.ndarray
    X_test: Any
    y_test: np.ndarray
    classify: bool

    @property
    def n_classes(self) -> int:
        return int(self.y.max()) + 1 if self.classify else 0

    def loss(self, model: Any) -> float:
        """Return the held-out RMSE, or log loss with the probabilities clipped at 1e-4."""
        if not self.classify:
            return float(np.sqrt(np.mean((model.predict(self.X_test) - self.y_test) ** 2)))
        probabilities = model.predict_proba(self.X_test)[np.arange(len(self.y_test)), self.y_test]
        return float(-np.log(probabilities.clip(1e-4)).mean())


def from_folder(folder: Path, table: dict) -> Data:
    """Read a table of a scoreboard's folder, with text as categories and dates as numbers."""
    X = pd.read_parquet(folder / f"{table['name']}.parquet")
    is_test = X.pop("_test").to_numpy(bool)
    classify = table["task"] != "regression"
    target = X.pop(table["target"])
    y = pd.factorize(target, sort=True)[0] if classify else target.to_numpy(float)
    for name in X.select_dtypes(["datetime", "datetimetz"]):
        X[name] = X[name].astype("int64")
    for name in X.select_dtypes(exclude=["number", "bool"]):
        codes, levels = pd.factorize(X[name])
        X[name] = pd.Categorical.from_codes(codes, range(len(levels)))
    X.columns = [f"column_{place}" for place in range(X.shape[1])]
    return Data(X[~is_test], y[~is_test], X[is_test], y[is_test], classify)


def signal(X: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return a function of the first 20 columns, of variance 1."""
    total = np.zeros(len(X))
    for _ in range(12):
        a, b, c = (X[:, column] for column in rng.choice(20, 3, replace=False))
        total += rng.normal() * np.sin(1.5 * a) + rng.normal() * b * (c > rng.normal(0, 0.5))
    return (total - total.mean()) / total.std()


def split(
    X: Any, scores: np.ndarray, n_rows: int, n_classes: int, rng: np.random.Generator
) -> Data:
    """Add noise to the scores, turn them into a target, and hold out the rows past ``n_rows``."""
    if n_classes > 2:
        y = (2 * scores + rng.gumbel(size=scores.shape)).argmax(axis=0)
    else:
        y = 2 * scores[0] + rng.logistic(size=scores.shape[1])
        y = (y > 0).astype(int) if n_classes else y
    return Data(X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:], n_classes > 0)


def dense(
    n_rows: int, n_columns: int = 28, n_classes: int = 2, n_test: int = 200_000, seed: int = 0
) -> Data:
    """Return normal float32 columns. With ``n_classes=0`` the target is a number."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_rows + n_test, n_columns), np.float32)
    scores = np.array([signal(X, rng) for _ in range(n_classes if n_classes > 2 else 1)])
    return split(X, scores, n_rows, n_classes, rng)


def varied(n_rows: int, n_test: int = 200_000) -> Data:
    """Return 28 float32 columns, which are in turn normal, skewed, and of 12 values."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows + n_test, 28), np.float32)
    X[:, 2::3] = np.floor(2 * X[:, 2::3]).clip(-6, 5) / 2
    score = signal(X, rng)
    X[:, 1::3] = np.exp(X[:, 1::3])
    return split(X, score[None], n_rows, 2, rng)


def mixed(n_rows: int, n_test: int = 100_000) -> Data:
    """Return a frame of 20 numeric and 8 categorical columns, with a fifth of the cells missing."""
    rng = np.random.default_rng(0)
    n = n_rows + n_test
    numbers = rng.standard_normal((n, 20), np.float32)
    score = signal(numbers, rng)
    numbers[rng.random(numbers.shape) < 0.2] = np.nan
    frame = pd.DataFrame(numbers).add_prefix("number_")
    for n_levels in (3, 5, 8, 12, 20, 40, 80, 200):
        codes = rng.integers(n_levels, size=n)
        score += 0.25 * rng.normal(size=n_levels)[codes]
        codes[rng.random(n) < 0.2] = -1
        frame[f"levels_{n_levels}"] = pd.Categorical.from_codes(codes, range(n_levels))
    return split(frame, score[None], n_rows, 2, rng)


def mostly_zero(n_rows: int, n_columns: int, density: float, n_test: int = 50_000) -> Data:
    """Return a CSR matrix of positive values, in which a tenth of the columns matter."""
    rng = np.random.default_rng(0)
    shape = (n_rows + n_test, n_columns)
    X = sparse.csr_matrix(sparse.random_array(shape, density=density, dtype=np.float32, rng=rng))
    score = X @ (rng.normal(size=n_columns) * (rng.random(n_columns) < 0.1))
    return split(X, score[None] / score.std(), n_rows, 2, rng)
