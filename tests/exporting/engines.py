"""Every way to get a model's answers for a polars table, and the check that they agree.

An engine returns ``prediction``, and ``probabilities`` or ``lower`` and ``upper``, by name.
"""

import datetime as dt
import math
import sqlite3
import warnings
from contextlib import closing

import duckdb
import numpy as np
import onnxruntime
import polars as pl

import covey
from tests import sweeps
from tests.exporting.dump_reader import Dump

DIALECTS = ("duckdb", "sqlite", "postgres")  # Without the last, a test ends as skipped.
ENGINES = ("one_row", "onnx", "dump", *DIALECTS)
TOLERANCE = 1e-5  # of an output's spread
MOST_SINGLE_ROWS = 40 if sweeps.IS_LONG else 4
POSTGRES_TYPES = {
    pl.Boolean: "boolean",
    pl.Date: "date",
    pl.Duration: "interval",
    pl.Float32: "real",
    pl.Float64: "double precision",
    pl.Int64: "bigint",
}


class Engines:
    """Exports go to a ``folder``, and ``postgres`` returns a connection."""

    def __init__(self, folder, postgres):
        self.folder = folder
        self.postgres = postgres

    def assert_agree(self, model, X, engines=ENGINES, tolerance=TOLERANCE):
        expected = batch(model, X)
        for engine in engines:
            rows = spaced(len(X), MOST_SINGLE_ROWS) if engine == "one_row" else slice(None)
            found = self.answers(engine, model, X[rows])
            assert found.keys() == expected.keys(), engine
            for name, values in expected.items():
                message = f"{name} from {engine}"
                if name == "prediction" and hasattr(model, "classes_"):
                    assert list(found[name]) == values[rows].tolist(), message
                    continue
                own = np.reshape(found[name], values[rows].shape).astype(float)
                finite = values[np.isfinite(values)]
                allowed = tolerance * finite.std() if len(finite) else 0
                np.testing.assert_allclose(own, values[rows], 1e-14, allowed, err_msg=message)

    def answers(self, engine, model, X):
        if engine == "one_row":
            return joined([batch(model, one_row(X, at)) for at in range(len(X))], np.concatenate)
        if engine == "dump":
            dump = Dump(self.exported(model, "json"))
            return joined(list(map(dump.answers, X.to_dicts())), list)
        if engine == "onnx":
            return run_onnx(onnx_session(self.exported(model, "onnx")), X)
        names, rows = self.run_sql(engine, self.query(model, engine), X)
        assert names[: X.width] == X.columns
        columns = list(zip(*rows, strict=True))
        return by_kind(dict(zip(names[X.width :], columns[X.width :], strict=True)))

    def exported(self, model, suffix, **options):
        covey.export(model, self.folder / f"model.{suffix}", **options)
        return self.folder / f"model.{suffix}"

    def query(self, model, dialect, **options):
        return self.exported(model, "sql", dialect=dialect, **options).read_bytes().decode()

    def run_sql(self, dialect, query, X, table="input"):
        """Return the names and the rows of a query's result, with ``X`` as the table."""
        if dialect == "postgres":
            return run_postgres(self.postgres(), query, X, table)
        return {"duckdb": run_duckdb, "sqlite": run_sqlite}[dialect](query, X, table)


def spaced(n_rows, most):
    return slice(None, None, math.ceil(n_rows / most))


def one_row(X, at):
    """Return what the engine "one_row" passes to the model."""
    return X[at]


def batch(model, X):
    with warnings.catch_warnings(action="ignore", category=covey.DataWarning):
        found = {"prediction": model.predict(X)}
        if hasattr(model, "predict_proba"):
            found["probabilities"] = model.predict_proba(X)
        elif hasattr(model, "calibration_") and hasattr(model, "predict_interval"):
            found["lower"], found["upper"] = model.predict_interval(X).T
    return found


def joined(rows, join):
    return {name: join([row[name] for row in rows]) for name in rows[0]}


def by_kind(columns):
    """Join the columns of a query that one array holds elsewhere."""
    found = {
        name: columns.pop(name) for name in ("prediction", "lower", "upper") if name in columns
    }
    if columns:
        name = "probabilities" if "prediction" in found else "prediction"
        found[name] = np.array(list(columns.values()), float).T
    return found


def onnx_session(path):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def onnx_inputs(session, X):
    inputs = {}
    for wanted, column in zip(session.get_inputs(), X, strict=True):
        if wanted.type == "tensor(string)":
            values = column.cast(pl.String).fill_null("").to_numpy()
        elif wanted.type == "tensor(int64)":
            whole = column.dt.epoch("us") if column.dtype.is_temporal() else column
            values = whole.fill_null(np.iinfo(np.int64).min).to_numpy()
        elif column.dtype == pl.Duration:
            values = column.dt.total_microseconds().to_numpy() / 1e6
        else:
            values = column.cast(pl.Float64).to_numpy()
        inputs[wanted.name] = values.reshape(-1, 1)
    return inputs


def run_onnx(session, X):
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, onnx_inputs(session, X)), strict=True))


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def run_duckdb(query, X, table):
    with duckdb.connect(config={"threads": 1}) as database:
        database.from_arrow(X.to_arrow()).create("given")
        database.execute(f"ALTER TABLE given RENAME TO {quoted(table)}")
        result = database.sql(query).to_arrow_table()
    return result.column_names, list(zip(*(one.to_pylist() for one in result.columns), strict=True))


def run_sqlite(query, X, table):
    def stored(cell):
        if isinstance(cell, dt.timedelta):
            return cell.total_seconds()
        if isinstance(cell, dt.datetime) and cell.tzinfo and cell.utcoffset().seconds % 60:
            cell = cell.astimezone(dt.UTC)  # SQLite reads no seconds in an offset
        return cell.isoformat() if isinstance(cell, dt.date) else cell

    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE {quoted(table)} ({', '.join(map(quoted, X.columns))})")
        insert = f"INSERT INTO {quoted(table)} VALUES ({', '.join('?' * X.width)})"
        database.executemany(insert, [list(map(stored, row)) for row in X.rows()])
        cursor = database.execute(query)
        return [column[0] for column in cursor.description], cursor.fetchall()


def run_postgres(database, query, X, table):
    def declared(column):
        if column.dtype == pl.Datetime:
            return "timestamptz" if column.dtype.time_zone else "timestamp"
        return POSTGRES_TYPES.get(column.dtype.base_type(), "text")

    columns = ", ".join(f"{quoted(column.name)} {declared(column)}" for column in X)
    with database.transaction(force_rollback=True), database.cursor() as cursor:
        cursor.execute(f"CREATE TABLE {quoted(table)} ({columns})")
        with cursor.copy(f"COPY {quoted(table)} FROM STDIN") as copy:
            for row in X.rows():
                copy.write_row(row)
        cursor.execute(query)
        return [column.name for column in cursor.description], cursor.fetchall()
