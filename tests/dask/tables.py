"""Tables that are awkward to learn from a partition at a time."""

import dask.dataframe as dd
import numpy as np
import pandas as pd

import covey


def table(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=(2, n_rows))
    colour = rng.choice(["red", "green", "blue"], n_rows)
    y = 2 * a + b + (colour == "red") + rng.normal(0, 0.5, n_rows)
    return pd.DataFrame({"a": a, "b": b, "colour": colour, "y": y})


def labelled(rows):
    return rows.assign(y=np.array(["low", "mid", "top"])[np.digitize(rows["y"], [-1, 1.5])])


def in_partitions(rows, n_partitions):
    return dd.from_pandas(rows, n_partitions, sort=False)


def paste(estimator, rows, n_parts=3, n_partitions=2, **options):
    frame = in_partitions(rows, n_partitions)
    return covey.dask.fit(estimator, frame, target="y", n_parts=n_parts, **options)


def of_partitions(*partitions):
    """Return a frame whose partitions keep their own types."""
    return dd.from_map(
        lambda rows: rows, partitions, meta=partitions[0][:0], enforce_metadata=False
    )
