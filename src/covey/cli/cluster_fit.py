"""covey fit --scheduler: the workers read the folder, and paste a stack or share a booster."""

from collections import Counter
from typing import Any

import dask
import dask.dataframe as dd
import pandas as pd
import polars as pl
import pyarrow as pa

import covey
from covey.cli.folder import Piece, pieces_of
from covey.cli.roles import Columns, RoleOptions, estimator_for, guess_task
from covey.cli.targets import as_labels, has_value, report_absent
from covey.cli.terminal import working
from covey.dask.partitions import merged
from covey.data.files.names import quote
from covey.data.files.options import ReadOptions
from covey.data.limits import MAX_CLASSES
from covey.objectives.names import loss_name
from covey.objectives.task import Task

# Dask makes up sample values, which PyArrow 18 cannot do for polars' own dictionaries.
_LABELS = pd.ArrowDtype(pa.dictionary(pa.int32(), pa.string()))
_ENOUGH_REPEATS = 50  # of a value, for a guess at the task


def fit_folder(
    folder: str,
    reading: ReadOptions,
    roles: RoleOptions,
    task: str | None,
    positive: str | None,
    n_parts: int | None,
    exact: bool,
    parameters: dict[str, Any],
) -> tuple[Any, Task | None, dict[str, Any]]:
    """Return the model, the guess at its task if one was needed, and the notes on its fit."""
    with working("Reading the target"):
        blank, pieces = pieces_of(folder, reading)
        columns = roles.find(blank.open())
        tallies = [dask.delayed(_tally)(piece, columns) for piece in pieces]
        n_rows, n_present, counts = merged(tallies, _add).compute()
    report_absent(n_rows - n_present, n_rows, quote(columns.target), folder)
    repeated = [value for value, n in counts.items() for _ in range(min(n, _ENOUGH_REPEATS))]
    y = pl.Series(columns.target, repeated, _read(blank, columns)[columns.target].dtype)
    guess = None if task else guess_task(y, parameters["metric"], roles.objective)
    if guess and guess.name == "regression" and len(counts) > MAX_CLASSES:
        guess = guess._replace(reason="the target is a number with thousands of distinct values")
    classify = (guess.name if guess else task) == "classification"
    y = as_labels(y, y) if classify else y
    if classify and positive is None and columns.parameters["monotonic_cst"]:
        raise ValueError("With --scheduler, say which class the constraints are about: --positive.")
    parameters = parameters | columns.parameters
    estimator = estimator_for(y, classify, positive, roles.objective, parameters)
    meta = _as_frame(blank, columns, classify)
    frame = dd.from_map(_as_frame, pieces, args=[columns, classify], meta=meta)
    with working("Fitting on the cluster"):
        model = covey.dask.fit(
            _booster_like(estimator, classify) if exact else estimator,
            frame,
            columns.target,
            method="exact" if exact else "pasting",
            sample_weight=columns.extras.get("sample_weight"),
            groups=columns.extras.get("groups"),
            n_parts=n_parts or "auto",
        )
    size = {"rounds": model.n_iter_} if exact else {"parts": len(model.estimators_)}
    return model, guess, {**columns.notes(), "rows": n_present, **size}


def _booster_like(stack: Any, classify: bool) -> Any:
    """Return a default booster that has the aims of an unfitted stack."""
    given = stack.get_params()
    shared = {name: given[name] for name in ("offset_column", "monotonic_cst", "random_state")}
    shared["categorical_method"] = "split"
    if classify:
        return covey.GradientBoostingClassifier(**shared)
    shared |= {name: given[name] for name in ("tweedie_power", "quantile", "exposure_column")}
    return covey.GradientBoostingRegressor(loss=loss_name(given), **shared)


def _read(piece: Piece, columns: Columns, only_target: bool = False) -> pl.DataFrame:
    table = piece.open()
    types = {columns.target: None} if only_target else columns.types
    return table.with_labels(table.convert(table.all_rows(), types), columns.features)


def _as_frame(piece: Piece, used: Columns, classify: bool) -> pd.DataFrame:
    values = _read(piece, used)
    values = values.filter(has_value(values[used.target]))
    y = values[used.target]
    values = values.with_columns(as_labels(y, y) if classify else y.cast(pl.Float64))
    frame = values.to_pandas(use_pyarrow_extension_array=True)
    labels = values.select(pl.col(pl.Categorical)).columns
    return frame.astype(dict.fromkeys(labels, _LABELS))


def _tally(piece: Piece, columns: Columns) -> tuple[int, int, Counter[Any]]:
    """Count the rows, those that have a target, and some thousands of its values."""
    y = _read(piece, columns, only_target=True).to_series()
    present = y.filter(has_value(y)).rename("value")
    counts = present.value_counts().sort("value").head(MAX_CLASSES + 1)
    return len(y), len(present), Counter(dict(counts.iter_rows()))


def _add(tallies: list[tuple[int, int, Counter[Any]]]) -> tuple[int, int, Counter[Any]]:
    n_rows, n_present, counts = zip(*tallies, strict=True)
    total: Counter[Any] = sum(counts, Counter())
    least = sorted(total.items())[: MAX_CLASSES + 1]
    return sum(n_rows), sum(n_present), Counter(dict(least))
