"""The summary that a model keeps of its training rows."""

from typing import Any

import numpy as np

from covey.data.schema import Schema
from covey.model.population import Grouping, Histograms, Moments, Population, Tally
from covey.store.kind import Fields, is_array, record, require, typed


def restore_population(model: Any, fields: Fields) -> None:
    """Give a model whose columns are restored its summary, if the file has one."""
    if "population" in fields:
        model.population_ = population = typed(fields, "population", Population | None)
        fits = population is None or population.schema.n_columns == model.n_features_in_
        require(fits, "the summary of the training rows has other columns than the model")


def _are_histograms(own: Histograms) -> bool:
    n_bins = own.counts.size
    return (
        is_array(own.starts, "i", None)
        and is_array(own.edges, "f", n_bins, 2)
        and is_array(own.points, "f", n_bins)
        and is_array(own.counts, "i", n_bins)
        and own.starts[[0, -1]].tolist() == [0, n_bins]
        and bool((np.diff(own.starts) >= 0).all() and (own.counts > 0).all())
    )


def _is_tally(own: Tally) -> bool:
    return (
        is_array(own.counts, "i", len(own.levels))
        and all(isinstance(level, str | int | float) for level in own.levels)
        and bool((own.counts > 0).all() and own.counts.sum() <= own.n_rows)
        and own.n_distinct >= len(own.levels)
    )


def _is_population(own: Population) -> bool:
    schema = own.schema
    return (
        len(own.histograms.starts) == schema.n_columns + 1
        and all(isinstance(tally, Tally) for tally in own.tallies.values())
        and {*np.flatnonzero(schema.n_categories).tolist()} <= own.tallies.keys()
        and own.tallies.keys() <= schema.typed.keys()
        and max(1, *map(own.n_present, range(schema.n_columns))) <= own.n_rows
        and (own.grouping is None or len(own.grouping.columns) == schema.n_columns)
    )


def _is_grouping(own: Grouping) -> bool:
    return (
        is_array(own.columns, "f", None, 2)
        and 1 < own.size <= own.n_rows
        and all(0 <= likeness <= 1 for likeness in (own.outputs, *own.columns.flat))
    )


def _are_moments(own: Moments) -> bool:
    return own.n_rows > 0 and all(
        is_array(array, "f", own.mean.size) for array in (own.mean, own.deviation)
    )


KINDS = [
    record(
        "Histograms",
        Histograms,
        dict.fromkeys(("starts", "edges", "points", "counts"), np.ndarray),
        _are_histograms,
    ),
    record(
        "Tally",
        Tally,
        {"levels": tuple, "counts": np.ndarray, "n_rows": int, "n_distinct": int},
        _is_tally,
    ),
    record(
        "Moments",
        Moments,
        {"mean": np.ndarray, "deviation": np.ndarray, "n_rows": int, "is_held_out": bool},
        _are_moments,
    ),
    record(
        "Grouping",
        Grouping,
        {"n_rows": int, "size": float, "columns": np.ndarray, "outputs": float},
        _is_grouping,
    ),
    record(
        "Population",
        Population,
        {
            "schema": Schema,
            "n_rows": int,
            "histograms": Histograms,
            "tallies": dict,
            "outputs": Moments | None,
            "grouping": Grouping | None,
        },
        _is_population,
        later=["grouping"],
    ),
]
