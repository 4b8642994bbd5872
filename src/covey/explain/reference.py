"""Made-up rows that stand for the training population: each column's values, paired at random."""

from typing import Any

import narwhals as nw
import numpy as np
from narwhals.dependencies import is_pandas_dataframe
from scipy import sparse

from covey.data.cells import MISSING
from covey.data.columns import FLOAT_KINDS, is_missing
from covey.data.features import Features
from covey.data.warnings import holding_out
from covey.explain.decoding import cell_values
from covey.explain.probe import Probe
from covey.model.population import Population, Tally
from covey.model.record import FitRecord
from covey.model.summarising import MOST_SPARSE_COLUMNS
from covey.resampling.schemes import permutation

_SEED = 0
_LONGEST_TEXT = 10_000


def reference_rows(probe: Probe, population: Population, n_rows: int) -> Probe:
    """Return so many rows in the form of the probe's. They depend on nothing but the population."""
    schema = population.schema
    columns = [
        _spread(population, position, n_rows)[permutation(n_rows, _SEED, position)]
        for position in range(schema.n_columns)
    ]
    if probe.table is probe.features:
        if not probe.features.is_sparse:
            return probe.with_table(Features(probe.features.schema, tuple(columns)))
        matrix = sparse.csr_array(np.column_stack(columns))
        return probe.with_table(Features(probe.features.schema, matrix))
    cells = [
        _texts(values, population.tallies.get(at), at)
        if column.kind == "text"
        else cell_values(column, values)
        for at, (column, values) in enumerate(zip(schema.columns, columns, strict=True))
    ]
    return probe.with_table(_like(probe.table, cells))


def are_accepted(reference: Probe) -> bool:
    """Tell whether the model predicts made-up rows. A strict encoder refuses made-up texts."""
    try:
        with holding_out():
            reference.outputs(reference.table)
    except ValueError:
        return False
    return True


def required_population(model: Any, purpose: str) -> Population:
    """Return a model's summary of its training rows, or say why it has none."""
    if (population := FitRecord.of(model).population) is not None:
        return population
    raise ValueError(
        f"This {type(model).__name__} keeps no summary of its training rows, so it must be "
        f"refitted {purpose}. covey's models have kept one since release 0.2, except with prefit "
        f"members or over {MOST_SPARSE_COLUMNS:,} sparse columns."
    )


def _spread(population: Population, position: int, n_rows: int) -> np.ndarray:
    """Return encoded values at even steps through a column's distribution, the missing last."""
    column = population.schema.column(position)
    n_present = population.n_present(position)
    if column.kind == "category":
        tally = population.tallies[position]
        code_of = {level: code for code, level in enumerate(column.categories)}
        points = np.array([code_of[level] for level in tally.levels] or [0], np.int64)
        counts = tally.counts if tally.levels else np.ones(1)
    else:
        _, points, counts = population.histograms.bins(position)
    # The common levels stand in for the rare.
    ends = np.cumsum(counts) * n_present / (counts.sum() or 1)
    places = np.searchsorted(ends, (np.arange(n_rows) + 0.5) * population.n_rows / n_rows)
    if column.kind in FLOAT_KINDS:
        return np.append(points, np.nan)[places]
    largest = np.nextafter(2.0**63, 0)
    return np.append(points.clip(-largest, largest).astype(np.int64), MISSING)[places]


def _texts(lengths: np.ndarray, words: Tally | None, position: int) -> np.ndarray:
    """Make up texts of the given lengths, from words that are drawn as often as they were seen."""
    sizes = np.nan_to_num(lengths).clip(1, _LONGEST_TEXT).astype(int).tolist()
    pool = np.repeat(words.levels, words.counts) if words and words.levels else np.array([" "])
    stream = " ".join(pool[permutation(len(pool), _SEED, position)].tolist()) + " "
    stream *= 2 + _LONGEST_TEXT // len(stream)
    starts = np.cumsum([0, *sizes[:-1]]) % (len(stream) - _LONGEST_TEXT)
    texts = np.array(
        [stream[at : at + size] for at, size in zip(starts, sizes, strict=True)], object
    )
    texts[is_missing(lengths)] = None
    return texts


def _like(table: Any, columns: list[np.ndarray]) -> Any:
    """Return the columns in a table's kind of container, and in its types where those matter."""
    if sparse.issparse(table):
        return sparse.csr_array(np.column_stack(columns).astype(np.float64))
    if isinstance(table, np.ndarray):
        if table.dtype.kind in "biuf":
            return np.column_stack(columns).astype(np.float64)
        return np.column_stack([column.astype(object) for column in columns])
    is_pandas = is_pandas_dataframe(table)
    numbered = table.set_axis(list(map(str, range(len(columns)))), axis=1) if is_pandas else table
    frame = nw.from_native(numbered, eager_only=True)
    pairs = zip(frame.iter_columns(), columns, strict=True)
    series = {given.name: _series(given, values) for given, values in pairs}
    made = nw.from_dict(series, backend=frame.implementation).to_native()
    return made.set_axis(table.columns, axis=1) if is_pandas else made


def _series(given: nw.Series[Any], values: np.ndarray) -> nw.Series[Any]:
    if values.dtype.kind == "f" and given.dtype.is_integer() and (values % 1 == 0).all():
        values = values.astype(np.int64)
    cells = values.tolist() if values.dtype == object else values
    series = nw.new_series(given.name, cells, backend=given.implementation)
    if values.dtype.kind == "f":
        return series.fill_nan(None)
    if values.dtype.kind == "M" and isinstance(given.dtype, nw.Datetime) and given.dtype.time_zone:
        return series.dt.replace_time_zone("UTC").dt.convert_time_zone(given.dtype.time_zone)
    is_date = values.dtype.kind == "M" and given.dtype in (nw.Date, nw.String)
    is_category = series.dtype == nw.String and given.dtype == nw.Categorical
    return series.cast(given.dtype) if is_date or is_category else series
