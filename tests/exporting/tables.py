"""Generated tables with every kind of column, and the rows on which engines could differ."""

import datetime as dt
import json

import numpy as np
import polars as pl

from covey.exporting.dump import dump_text

CITIES = ["Lyon", "O'Hare", 'a "b"', "c:\\new\\", "--", "/* d", "Zürich", "lyon", " ", "%s ? $1"]
_SPRING = np.datetime64("2021-03-01", "us")
_MICROSECONDS_A_YEAR = 365 * 86_400 * 10**6


def mixed_table(n_rows=300, seed=0, missing=0.08):
    """Return a table, and a signal to which each of its columns adds."""
    rng = np.random.default_rng(seed)
    x, z = rng.normal(size=(2, n_rows))
    city = rng.integers(len(CITIES), size=n_rows)
    count, plan, steps, wait = rng.integers([6, 3, 40, 10**9], size=(n_rows, 4)).T
    is_new = rng.random(n_rows) < 0.4
    moments = _SPRING + rng.integers(3 * _MICROSECONDS_A_YEAR, size=n_rows).astype("m8[us]")
    days = np.datetime64("1968-01-01") + rng.integers(1500, size=n_rows).astype("m8[D]")
    X = pl.DataFrame(
        {
            "x": x,
            "tiny": z * 1e-12,
            "single": rng.random(n_rows, np.float32),
            "close": 1 + steps[::-1] * 2.0**-52,  # all one number in single precision
            "count": count,
            "serial": 2**60 + steps,  # and these in double precision
            "is new": is_new,
            "city": np.array(CITIES)[city],
            "plan": np.array(["basic", "plus", "top"])[plan],
            "moment": pl.Series(moments).dt.replace_time_zone("UTC"),
            "day": days,
            "wait": wait.astype("m8[us]"),
        }
    ).with_columns(pl.col("moment").dt.convert_time_zone("Europe/Paris"))
    signal = x + x * z + np.sin(3 * city) + (plan == 1) + count / 4 + is_new + wait / 1e9
    signal += (steps > 20) + (steps[::-1] > 10) + X["single"].to_numpy()
    signal += ((X["moment"].dt.hour() > 11) ^ (X["day"].dt.weekday() > 5)).to_numpy()
    holes = [column.scatter(np.flatnonzero(rng.random(n_rows) < missing), None) for column in X]
    return pl.DataFrame(holes), signal + rng.normal(size=n_rows) * (0.1 + is_new)


def target(signal, task):
    """Turn a signal into a target of some kind."""
    ranks = signal.argsort().argsort() / len(signal)
    match task:
        case "two":
            return np.where(ranks > 0.6, "it's", "no")
        case "three":
            return np.array([-1, 7, 30])[(ranks * 3).astype(int)]
        case "count":
            return np.floor(np.exp((signal - signal.mean()) / 2))
        case "several":
            return np.column_stack([signal, ranks])
    return signal


def hard_rows(model, X, most_edges=60, keep=()):
    """Return some of the rows, and others with a cell on a split's edge, unseen or missing.

    The columns to ``keep`` are left as they are.
    """
    rng = np.random.default_rng(0)
    edges = [edge for edge in _edges(model) if edge[0] in X.columns]
    changes = [
        (edges[at][0], cell)
        for at in rng.permutation(len(edges))[:most_edges]
        for cell in _around(edges[at][1], X[edges[at][0]].dtype)
    ]
    changes += [(column.name, cell) for column in X for cell in (None, *_unseen(column.dtype))]
    changes = [change for change in changes if change[0] not in keep]
    rows = X[rng.integers(len(X), size=20 + len(changes))].to_dicts()
    for row, (name, cell) in zip(rows, changes, strict=False):
        row[name] = cell
    rows.append({name: cell if name in keep else None for name, cell in rows[0].items()})
    return pl.DataFrame(rows, schema=X.schema)


def _edges(model):
    nodes = json.loads(dump_text(model, 0.9))["nodes"]
    splits = (split for node in nodes for tree in node.get("trees", ()) for split in tree)
    return list(dict.fromkeys((s["column"], s["threshold"]) for s in splits if "threshold" in s))


def _around(threshold, dtype):
    """Return the values of a type that are nearest to a threshold, on both of its sides."""
    if threshold in ("inf", "-inf") or dtype in (pl.Boolean, pl.String):
        return []
    if dtype.is_float():
        value = (np.float32 if dtype == pl.Float32 else np.float64)(threshold)
        return [float(np.nextafter(value, toward)) for toward in (-np.inf, value, np.inf)]
    if dtype.is_integer():
        return [int(threshold) + step for step in (-1, 0, 1)]
    is_span = dtype == pl.Duration
    value = dt.timedelta(seconds=threshold) if is_span else dt.datetime.fromisoformat(threshold)
    if dtype == pl.Date:
        return [value.date(), value.date() + dt.timedelta(days=1)]
    return [value + dt.timedelta(microseconds=step) for step in (-1, 0, 1)]


def _unseen(dtype):
    if dtype.is_float():
        return [np.nan, np.inf, -np.inf, 0.0, -0.0, 1e30, -1e-30]
    if dtype.is_integer():
        return [0, -(2**62)]
    if dtype == pl.Date:
        return [dt.date(1600, 2, 29), dt.date(2400, 12, 31)]
    if dtype == pl.Datetime:
        clocks_change = dt.datetime(2031, 10, 26, 1, tzinfo=dt.UTC)
        return [clocks_change - dt.timedelta(microseconds=1), clocks_change.replace(year=2900)]
    return ["unseen", "LYON", "Lyon ", "NULL"] if dtype == pl.String else []
