"""Arrays and sparse matrices of plain numbers, which are handled whole and not by column."""

from typing import Any

import numpy as np
from scipy import sparse

from covey.data.cells import as_floats, fits_float

# Up to here a dot product stays on one thread, and starts three times as fast as a minimum.
_FEW_VALUES = 4096
_BLOCK_VALUES = 1 << 18


def as_matrix(table: Any) -> Any:
    """Return a float array or canonical CSR array, or None if columns must be read one by one."""
    if sparse.issparse(table):
        return _canonical(table)
    if not isinstance(table, np.ndarray) or isinstance(table, np.ma.MaskedArray):
        return None
    if table.dtype.kind in "fb" or (table.dtype.kind in "iu" and fits_float(table)):
        return as_floats(np.asarray(table))
    return None


def _canonical(table: Any) -> Any:
    if table.dtype.kind == "c":
        raise ValueError("Complex data not supported; split it into two real columns.")
    # A new object, so that the check below neither trusts nor changes the caller's flags.
    matrix = sparse.csr_array((table.data, table.indices, table.indptr), shape=table.shape)
    matrix.check_format()
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    matrix.data = np.ascontiguousarray(as_floats(matrix.data))
    return matrix


def has_nan(floats: np.ndarray) -> bool:
    """Tell in one pass, with no temporary array, whether any value is NaN."""
    summary = np.vdot(floats, floats) if floats.size <= _FEW_VALUES else floats.min()
    return summary != summary


def count_nan(matrix: Any) -> np.ndarray:
    """Count the NaNs in each column of a float array or CSR array."""
    n_rows, n_columns = matrix.shape
    if sparse.issparse(matrix):
        return np.bincount(matrix.indices[np.isnan(matrix.data)], minlength=n_columns)
    counts = np.zeros(n_columns, np.int64)
    step = min(max(1, _BLOCK_VALUES // n_columns), np.iinfo(np.uint16).max)
    for start in range(0, n_rows, step):
        block = matrix[start : start + step]
        if has_nan(block):
            counts += np.isnan(block).view(np.uint8).sum(axis=0, dtype=np.uint16)
    return counts
