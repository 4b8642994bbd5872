"""A table with every kind of column, of which the target follows all but ``id``."""

import numpy as np
import pandas as pd

TOWNS = ["Oslo", "Lima", "東京", "Accra", "Pune", "Graz"]


def mixed_table(n_rows=300, seed=0):
    rng = np.random.default_rng(seed)
    town, day = rng.integers(6, size=n_rows), rng.integers(400, size=n_rows)
    frame = pd.DataFrame(
        {
            "size": rng.normal(size=n_rows),
            "town": np.array(TOWNS)[town],
            "member": rng.random(n_rows) < 0.4,
            "day": np.datetime64("2024-01-01", "s") + day * np.timedelta64(1, "D"),
            "id": rng.permutation(n_rows),
        }
    )
    y = 2 * frame["size"] + 2 * (town % 2) * frame["member"] + 2 * (day % 7 > 4)
    frame.loc[rng.random(n_rows) < 0.1, "size"] = np.nan
    return frame, y.to_numpy() + 0.3 * rng.normal(size=n_rows)


def labels_of(y, n_classes):
    edges = np.quantile(y, np.linspace(0, 1, n_classes + 1)[1:-1])
    return np.array(list("abcdef"))[np.searchsorted(edges, y)]


def linear_table(n_rows=200, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 3))
    return X, 2 * X[:, 0] + X[:, 1] + 0.5 * rng.normal(size=n_rows)
