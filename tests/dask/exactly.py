"""A table with a little of everything, and the comparison of an exact fit with a plain one."""

from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from threading import Barrier

import numpy as np
import pandas as pd
from sklearn.base import clone

from tests.dask.tables import of_partitions

FEATURES = ["a", "b", "gaps", "few", "town", "day", "exposure"]


def claims(n_rows, seed=0):
    """Its targets are ``amount``, ``count``, ``flag`` and ``grade``."""
    rng = np.random.default_rng(seed)
    a, b, gaps = rng.normal(size=(3, n_rows))
    town = rng.zipf(1.5, n_rows) % 300
    day = rng.integers(1500, size=n_rows)
    exposure = rng.uniform(0.1, 1, n_rows)
    signal = a * (b > 0) + np.sin(town) + (day % 7 == 0) + np.abs(gaps) / 2
    amount = signal + rng.normal(size=n_rows)
    columns = {
        "a": a,
        "b": b.astype(np.float32),
        "gaps": np.where(rng.random(n_rows) < 0.2, np.nan, gaps),
        "few": rng.integers(4, size=n_rows),
        "town": [f"town {number}" for number in town],
        "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(day, "D"),
        "exposure": exposure,
        "weight": rng.exponential(size=n_rows) * (rng.random(n_rows) < 0.9),
        "amount": amount,
        "count": rng.poisson(exposure * np.exp(signal / 2)),
        "flag": amount > 1,
        "grade": np.array(list("DCBA"))[np.digitize(amount, [0, 1, 4])],
    }
    return pd.DataFrame(columns)


def awkward(rows, shares=(0, 0.0002, 0.3, 0.3, 0.35, 0.9, 1)):
    """Cut a table into uneven partitions, of which one is empty."""
    ends = np.ceil(np.array(shares) * len(rows)).astype(int)
    return of_partitions(*(rows[first:last] for first, last in pairwise(ends)))


def on_one_machine(booster, rows, target, sample_weight=None):
    X = rows.drop(columns=[target] if sample_weight is None else [target, sample_weight])
    return clone(booster).fit(X, rows[target], sample_weight and rows[sample_weight])


def assert_same_bits(model, expected):
    assert model.params_ == expected.params_
    assert model.schema_ == expected.schema_
    arrays = model.trees_.to_arrays()
    for name, values in expected.trees_.to_arrays().items():
        np.testing.assert_array_equal(arrays[name], values, name)
    for name in ("start_", "train_score_", "validation_score_"):
        np.testing.assert_array_equal(getattr(model, name), getattr(expected, name), name)


def in_step(function, n_threads):
    """Return each thread's ``function(rank, all_reduce)``. The all-reduce is the plainest."""
    barrier = Barrier(n_threads, timeout=30)
    offered = [None] * n_threads

    def run(rank):
        def all_reduce(values, reduction):
            offered[rank] = values
            barrier.wait()
            result = getattr(np, reduction)(offered, axis=0)
            barrier.wait()
            return result

        try:
            return function(rank, all_reduce)
        except BaseException:
            barrier.abort()
            raise

    with ThreadPoolExecutor(n_threads) as threads:
        futures = [threads.submit(run, rank) for rank in range(n_threads)]
    errors = [future.exception() for future in futures]
    for error in sorted(filter(None, errors), key=lambda error: isinstance(error, RuntimeError)):
        raise error
    return [future.result() for future in futures]
