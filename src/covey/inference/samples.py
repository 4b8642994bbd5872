"""From a caller's data and description of its design to samples and their schemes."""

from typing import Any

import numpy as np
from narwhals.dependencies import is_into_dataframe
from scipy import sparse

from covey.data.cells import read_cells
from covey.data.containers import as_container, column_names, iter_columns, shape_of
from covey.data.parameters import BOOLEAN, NONE, integer
from covey.data.vectors import as_numbers, encode_labels, read_vector
from covey.inference.callables import Sample
from covey.resampling import schemes
from covey.resampling.schemes import Scheme

MAX_RESAMPLES = 10_000_000
N_RESAMPLES = integer(2, MAX_RESAMPLES)


def read_samples(data: Any, paired: bool | None) -> list[Sample]:
    """Return the independent samples, each as the containers that share its rows."""
    (BOOLEAN | NONE).check("paired", paired)
    is_several = isinstance(data, tuple) and any(hasattr(item, "__len__") for item in data)
    is_several = is_several and not any(isinstance(item, str) for item in data)
    containers = [_read_container(item) for item in (data if is_several else [data])]
    lengths = [len(container) for container in containers]
    if len(containers) == 1:
        if paired is False and len(shape_of(containers[0])) > 1:
            raise ValueError(
                "A table's rows always stay together. For independent samples, pass a tuple of "
                "arrays with paired=False."
            )
        return [containers]
    if paired is None and len(set(lengths)) == 1:
        raise ValueError(
            f"The {len(lengths)} arrays have the same length, so say how they relate: paired=True "
            "if their rows belong together, or paired=False if they are independent samples."
        )
    if paired and len(set(lengths)) > 1:
        raise ValueError(f"Paired arrays must have one length, but these have {lengths} rows.")
    return [containers] if paired else [[container] for container in containers]


def _read_container(item: Any) -> Any:
    if sparse.issparse(item):
        raise TypeError("The data must be dense, not a sparse matrix; call its toarray().")
    if np.isscalar(item):
        item = [item]
    container = as_container(list(item) if isinstance(item, range) else item)
    if isinstance(container, list):
        if any(hasattr(row, "__len__") and not isinstance(row, str) for row in container):
            raise ValueError("To give several samples, pass them as a tuple, not as a list.")
        container = read_vector(container, "data", len(container))
    if len(container) < 2:
        raise ValueError(
            f"The bootstrap needs at least 2 observations in a sample, but got {len(container)}."
        )
    # A table may have gaps in columns that the statistic never reads.
    if len(shape_of(container)) == 1 and (n_missing := _count_missing(container)):
        raise ValueError(
            f"The data is missing (NaN) in {n_missing} of {len(container)} rows; "
            "drop those rows or fill them in."
        )
    return container


def _count_missing(column: Any) -> int:
    if isinstance(column, np.ndarray) and not np.ma.isMaskedArray(column):
        if column.dtype.kind in "fcmM":
            return int(np.count_nonzero(np.isnan(column)))
        if column.dtype.kind != "O":
            return 0
    try:
        return int(np.count_nonzero(read_cells(column).missing()))
    except TypeError:  # Objects that only the statistic understands.
        return 0


def is_one_column(samples: list[Sample]) -> bool:
    """Tell whether the data is just one column of numbers."""
    first = samples[0][0]
    is_alone = len(samples) == len(samples[0]) == len(shape_of(first)) == 1
    return is_alone and np.asarray(first).dtype.kind in "biuf"


def number_columns(sample: Sample) -> list[np.ndarray]:
    """Return every column of a sample as finite floats."""
    columns = []
    for container in sample:
        shape = shape_of(container)
        if len(shape) > 2 or 0 in shape:
            raise ValueError(f"A named statistic needs a column or a table, not shape {shape}.")
        labels = [f"column {name!r}" for name in column_names(container) or ()]
        is_table = is_into_dataframe(container) or len(shape) == 2
        for index, column in enumerate(iter_columns(container) if is_table else [container]):
            name = labels[index] if labels else "data"
            columns.append(as_numbers(read_vector(column, name, shape[0]), name))
    return columns


def read_schemes(samples: list[Sample], block_length: int | None, **design: Any) -> list[Scheme]:
    """Return each sample's scheme. With several, each of ``design`` holds an item for each."""
    if len(samples) == 1:
        return [read_scheme(len(samples[0][0]), block_length=block_length, **design)]
    given = {name: value for name, value in design.items() if value is not None}
    for name, value in given.items():
        if not isinstance(value, tuple) or len(value) != len(samples):
            raise ValueError(
                f"With {len(samples)} independent samples, {name} must be a tuple with an item "
                "(or None) for each."
            )
    return [
        read_scheme(
            len(sample[0]),
            block_length=block_length,
            **{name: value[index] for name, value in given.items()},
        )
        for index, sample in enumerate(samples)
    ]


def read_scheme(
    n_rows: int,
    *,
    strata: Any = None,
    groups: Any = None,
    block_length: int | None = None,
    indices: Any = None,
) -> Scheme:
    """Return the scheme for one sample."""
    ways = (strata is not None or groups is not None, block_length is not None, indices is not None)
    if sum(ways) > 1:
        raise ValueError(
            "Choose one way to resample: strata or groups (or both), block_length, or indices."
        )
    if indices is not None:
        return schemes.given(n_rows, _read_indices(indices, n_rows))
    if block_length is not None:
        integer(1, n_rows - 1).check("block_length", block_length)
        return schemes.blocks(n_rows, int(block_length))
    strata = _read_codes(strata, "strata", n_rows)
    groups = _read_codes(groups, "groups", n_rows)
    if groups is None:
        return schemes.plain(n_rows) if strata is None else schemes.stratified(strata)
    if not groups.any():
        raise ValueError("All rows are in one group. Resampling groups needs at least 2 of them.")
    return schemes.grouped(groups, strata=strata)


def _read_codes(labels: Any, name: str, n_rows: int) -> np.ndarray | None:
    return None if labels is None else encode_labels(read_vector(labels, name, n_rows), name)[1]


def _read_indices(indices: Any, n_rows: int) -> np.ndarray:
    array = np.asarray(indices)
    if array.ndim != 2 or array.dtype.kind not in "iu" or len(array) < 2 or not array.size:
        raise ValueError(
            "indices must be a matrix of integers with a row for each of at least 2 resamples, "
            f"but it has shape {array.shape} and type {array.dtype}."
        )
    if array.min() < 0 or array.max() >= n_rows:
        raise ValueError(
            f"indices run from {array.min()} to {array.max()}, but the rows are numbered from 0 "
            f"to {n_rows - 1}."
        )
    return array
