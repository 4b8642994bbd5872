"""`export`: choosing the format, and refusing what it cannot express."""

import os
from pathlib import Path
from typing import Any

from covey._extras import require_package
from covey.data.files.atomic import check_writable, replacing
from covey.data.parameters import real
from covey.exporting.dump import dump_text
from covey.exporting.lowering import lower
from covey.exporting.refusals import DISTILL, foreign_parts, refuse
from covey.model.estimator import TableEstimator, require_fitted
from covey.model.record import FitRecord

FORMATS = {".onnx": "ONNX", ".sql": "SQL", ".json": "JSON"}
_USUAL_LEVEL = 0.9


def export(
    model: Any,
    path: str | os.PathLike[str],
    *,
    dialect: str = "duckdb",
    table: str = "input",
    confidence_level: float = _USUAL_LEVEL,
) -> None:
    """Write a fitted model in a form that predicts without covey: ONNX, SQL or JSON.

    The export reads the raw columns, and gives the prediction with the probabilities or the
    interval. If the format cannot express a part of the model, nothing is written.

    Parameters
    ----------
    model : estimator
        A fitted covey estimator.
    path : path
        Where to write. Its ending chooses the format: ``.onnx``, which needs the extra ``onnx``;
        ``.sql``, which needs the extra ``sql``; or ``.json``.
    dialect : {"duckdb", "postgres", "sqlite"}, default="duckdb"
        For SQL, the engine that will run the query.
    table : str, default="input"
        For SQL, the table or view that the query reads. It may follow its schema and a dot.
    confidence_level : float, default=0.9
        That of the interval, if the model has ``predict_interval`` and is calibrated.

    Raises
    ------
    ValueError
        If the format cannot express the model. The message names the parts, and the remedy.
    """
    form = FORMATS.get(Path(path).suffix.lower())
    if form is None:
        raise ValueError(f"The name {os.fspath(path)!r} must end in .onnx, .sql or .json.")
    if form != "SQL" and (dialect, table) != ("duckdb", "input"):
        raise ValueError(f"A dialect and a table are for SQL. Leave them out for {form}.")
    real(0, 1, "neither").check("confidence_level", confidence_level)
    check_writable(path)
    if not isinstance(model, TableEstimator):
        raise ValueError(f"{type(model).__name__} is not one of covey's estimators. {DISTILL}")
    require_fitted(model)
    refuse(model, form, foreign_parts(model))
    level = float(confidence_level)
    record = FitRecord.of(model)
    if level != _USUAL_LEVEL and (record.classes is not None or record.calibration is None):
        raise ValueError(f"This {type(model).__name__} has no intervals. Leave the level out.")
    if form != "JSON" and "" in record.names:
        raise ValueError(f"In {form} a column needs a name. Name the column '', and fit again.")
    if form == "ONNX":
        content = _onnx(model, level)
    elif form == "SQL":
        content = _sql(model, level, dialect, table).encode()
    else:
        content = dump_text(model, level).encode()
    with replacing(path) as file:
        file.write(content)


def _onnx(model: TableEstimator, level: float) -> bytes:
    require_package("onnx", "onnx", "Writing ONNX")
    from covey.exporting.onnx_model import onnx_bytes

    program = lower(model, level)
    refuse(model, "ONNX", program.obstacles())
    return onnx_bytes(program, type(model).__name__, level)


def _sql(model: TableEstimator, level: float, dialect: str, table: str) -> str:
    require_package("sqlglot", "sql", "Writing SQL")
    from covey.exporting.sql_dialects import DIALECTS
    from covey.exporting.sql_query import sql_text
    from covey.exporting.sql_values import sql_obstacles

    if dialect not in DIALECTS:
        raise ValueError(f"dialect must be 'duckdb', 'postgres' or 'sqlite', not {dialect!r}.")
    program = lower(model, level)
    refuse(model, "SQL", [*program.obstacles(), *sql_obstacles(program.answers)])
    return sql_text(program, DIALECTS[dialect], table)
