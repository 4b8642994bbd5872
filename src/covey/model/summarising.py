"""The last step of a fit: from a sample of its rows to their `Population`."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from covey import _kernel
from covey.data.containers import iter_columns, shape_of, take_columns, take_rows
from covey.data.encode import encode_features, infer_features
from covey.data.features import Features, float_columns
from covey.data.schema import Schema
from covey.data.training import TrainingData
from covey.data.warnings import collecting, holding_out
from covey.model.description import describe, shared_schema
from covey.model.likeness import column_likeness, output_likeness, sample_of_groups
from covey.model.population import (
    FEWEST_ROWS,
    Grouping,
    Histograms,
    Moments,
    Population,
    Tally,
    count_levels,
    count_words,
)
from covey.model.record import FitRecord
from covey.resampling.schemes import sample_of

MOST_SPARSE_COLUMNS = 1000
"""A sparse matrix with more is not summarised, since that would cost more than its fit."""

_SAMPLE_SIZES = (2048, 16_384)
_ROWS_FOR_EACH_SAMPLED = 32  # between those sizes, so that the cost stays a small share of a fit's
_PREDICTED_ROWS = 512
_GROUPED_ROWS = 32_768
_GROUPED_PREDICTED_ROWS = 2048
_N_BINS = 32
_COLUMNS_AT_ONCE = 256


def summarise(model: Any, data: TrainingData) -> Population | None:
    """Summarise the rows that a model has just been fitted on, unless they are beyond that."""
    record = FitRecord.of(model)
    if record.fingerprint is None:  # its members learnt from other rows
        return None
    population = population_of(model, data.X, record.schema)
    if population is None or data.groups is None or not 1 < data.n_units < data.n_rows:
        return population
    with holding_out(), collecting():
        return replace(population, grouping=_grouping(model, data.X, data.groups))


def population_of(
    model: Any, X: Any, schema: Schema | None, stands_for: int | None = None
) -> Population | None:
    """Summarise a table of a fitted model's columns, under a schema or else under its own types.

    If it is a sample itself, it ``stands_for`` that many rows.
    """
    if sparse.issparse(X) and X.shape[1] > MOST_SPARSE_COLUMNS:
        return None
    n_rows = shape_of(X)[0]
    size = int(np.clip((stands_for or n_rows) // _ROWS_FOR_EACH_SAMPLED, *_SAMPLE_SIZES))
    rows = sample_of(n_rows, size, seed=0)
    table = X if len(rows) == n_rows else take_rows(X, rows)
    with holding_out(), collecting():  # the fit has warned of these rows
        if (features := _encoded(schema, table)) is None:
            return None
        readable = features if features.schema == shared_schema(model) else table
        outputs = _moments(model, readable)
    tallies = _tallies(features, table)
    schema = schema or _without_rare_levels(features.schema, tallies)
    return Population(schema, len(rows), _histograms(features), tallies, outputs)


def _grouping(model: Any, X: Any, groups: np.ndarray) -> Grouping | None:
    """Measure the groups on a sample of their own, since one of rows holds too few of each."""
    rows = sample_of_groups(groups, _GROUPED_ROWS)
    table = take_rows(X, rows)
    if (features := _encoded(FitRecord.of(model).schema, table)) is None:
        return None
    columns = column_likeness(features, table, _histograms(features), groups[rows])
    size = float(np.bincount(groups)[groups].mean())
    return Grouping(len(groups), size, columns, _likeness_of_outputs(model, X, groups))


def _likeness_of_outputs(model: Any, X: Any, groups: np.ndarray) -> float:
    record = FitRecord.of(model)
    if (held_out := _held_out(record)) is not None:
        rows, outputs = held_out
        return output_likeness(outputs, groups[rows])
    rows = sample_of_groups(groups, _GROUPED_PREDICTED_ROWS)
    fitted = _outputs(model, take_rows(X, rows))
    return 1.0 if fitted is None else output_likeness(fitted, groups[rows])


def _encoded(schema: Schema | None, table: Any) -> Features | None:
    """Encode a table. If there is no schema, a column of mostly rare levels is text."""
    if schema is not None:
        return encode_features(schema, table)
    try:
        features = infer_features(table)
    except (TypeError, ValueError):  # its members read cells that covey cannot
        return None
    tallies = _tallies(features, table).items()
    texts = [position for position, tally in tallies if 2 * tally.counts.sum() < tally.n_rows]
    return infer_features(table, free_text=texts) if texts else features


def _without_rare_levels(schema: Schema, tallies: dict[int, Tally]) -> Schema:
    common = {
        position: replace(column, categories=tallies[position].levels)
        for position, column in schema.typed.items()
        if column.kind == "category"
    }
    return replace(schema, typed=schema.typed | common)


def _histograms(features: Features) -> Histograms:
    least = max(FEWEST_ROWS, features.n_rows // _N_BINS)
    positions = np.arange(features.shape[1])
    pieces = []
    for start in range(0, len(positions), _COLUMNS_AT_ONCE):
        columns = positions[start : start + _COLUMNS_AT_ONCE]
        values = np.array(list(float_columns(features, columns)))
        values[features.schema.n_categories[columns] > 0] = np.nan
        values.sort()
        starts, *arrays = _kernel.histograms(values, least)
        pieces.append((np.diff(starts), *arrays))
    sizes, edges, points, counts = map(np.concatenate, zip(*pieces, strict=True))
    return Histograms(np.append(0, np.cumsum(sizes)), edges.reshape(-1, 2), points, counts)


def _tallies(features: Features, table: Any) -> dict[int, Tally]:
    tallies = {}
    for position, column in sorted(features.schema.typed.items()):
        if column.kind == "category":
            tallies[position] = Tally.of(count_levels(column, features.column(position)))
        elif column.kind == "text" and not isinstance(table, Features):
            [texts] = iter_columns(take_columns(table, [position]))
            tallies[position] = Tally.of(count_words(texts))
    return tallies


def _moments(model: Any, table: Any) -> Moments | None:
    if (held_out := _held_out(FitRecord.of(model))) is not None:
        return Moments.of(held_out[1], is_held_out=True)
    rows = sample_of(table.shape[0], _PREDICTED_ROWS, seed=1)
    outputs = _outputs(model, take_rows(table, rows))
    return None if outputs is None else Moments.of(outputs)


def _held_out(record: FitRecord) -> tuple[np.ndarray, np.ndarray] | None:
    """Return the held-out rows and outputs. In time, only later rows have any, so they are left."""
    if record.held_out is None or "time" in record.roles:
        return None
    predictions = record.held_out.predictions
    outputs = predictions.reshape(len(predictions), -1)
    rows = np.flatnonzero(np.isfinite(outputs).all(axis=1))
    return (rows, outputs[rows]) if len(rows) else None


def _outputs(model: Any, table: Any) -> np.ndarray | None:
    try:
        outputs = describe(model).output.outputs(table)
    except Exception:  # Another library's member may raise anything, and the fit is still good.
        return None
    return outputs if np.isfinite(outputs).all() else None
