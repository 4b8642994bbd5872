"""Seeded tables that reach each of the engine's ways to store a column."""

from typing import NamedTuple

import numpy as np


class Table(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    categorical: tuple[int, ...] = ()

    @property
    def settings(self):
        return {"categorical_features": list(self.categorical)}


def _with_target(X, rng, categorical=()):
    """Give every value, and the lack of one, an effect: partly a trend and partly its own."""
    y = 0.5 * rng.normal(size=len(X))
    for column in X.T:
        values, codes = np.unique(column, return_inverse=True)
        effects = rng.normal() * np.linspace(-1, 1, len(values)) + rng.normal(size=len(values)) / 3
        y += effects[codes]
    return Table(X, y + np.cos(X[:, 0] > X[:, 1]), categorical)


def _whole_numbers(rng, n_rows, n_columns, n_values):
    return rng.integers(n_values, size=(n_rows, n_columns)) - float(n_values // 3)


def _with_holes(X, rng, share=0.15):
    return np.where(rng.random(X.shape) < share, np.nan, X)


def plain(rng, n_rows=400):
    return _with_target(_whole_numbers(rng, n_rows, 4, 24), rng)


def missing(rng, n_rows=400):
    return _with_target(_with_holes(_whole_numbers(rng, n_rows, 4, 24), rng), rng)


def categories(rng, n_rows=600):
    X = _with_holes(_whole_numbers(rng, n_rows, 3, 6), rng)
    return _with_target(X, rng, categorical=(0, 2))


def long(rng, n_rows=20_000):
    """More rows than a histogram's packed sums can count."""
    return _with_target(_with_holes(_whole_numbers(rng, n_rows, 3, 6), rng), rng)


def wide_bins(rng, n_rows=1200):
    """Columns of more than 256 values, beside one of fewer."""
    X = np.hstack([_whole_numbers(rng, n_rows, 2, 350), _whole_numbers(rng, n_rows, 1, 9)])
    return _with_target(_with_holes(X, rng, 0.05), rng)


def many_columns(rng, n_rows=400):
    """More columns than one tile holds."""
    return _with_target(_whole_numbers(rng, n_rows, 45, 5), rng)


def mostly_zeros(rng, n_rows=1200):
    """Lists of entries, with negative and missing ones, beside two dense columns."""
    X = _with_holes(_whole_numbers(rng, n_rows, 40, 6), rng)
    X[:, 2:] = np.where(rng.random((n_rows, 38)) < 0.07, X[:, 2:], 0)
    return _with_target(X, rng)


def one_hot(rng, n_rows=1200):
    """Columns that exclude each other, and so can share a bundle."""
    codes = [np.eye(20)[rng.integers(20, size=n_rows)] for _ in range(2)]
    X = np.hstack([_whole_numbers(rng, n_rows, 1, 6), *codes])
    return _with_target(X * rng.choice([-1, 1, 2], size=(n_rows, 1)), rng)


NUMERIC = [plain, missing, long, wide_bins, many_columns, mostly_zeros, one_hot]
ALL = [*NUMERIC, categories]


def classes_of(y, n_classes):
    return np.searchsorted(np.quantile(y, np.arange(1, n_classes) / n_classes), y)
