"""Encoded values in their column's own terms again."""

import numpy as np

from covey.data.columns import Column, is_missing


def decoded(about: Column, points: np.ndarray) -> np.ndarray:
    """Undo the encoding of values that are present."""
    if about.kind == "category":
        return np.array(about.categories, object)[points]
    if about.kind == "datetime":
        return points.astype(f"M8[{about.unit}]")
    if about.kind == "duration":
        return (points.astype(np.float64) * 1e6).round().astype(np.int64).astype("m8[us]")
    return points.astype({"boolean": bool, "number": np.float64}.get(about.kind, np.int64))


def cell_values(about: Column, values: np.ndarray) -> np.ndarray:
    """Undo the encoding of any values. The missing become NaN, NaT or None."""
    missing = is_missing(values)
    cells = decoded(about, np.where(missing, 0, values))
    if not missing.any():
        return cells
    cells = cells if cells.dtype.kind in "fmM" else cells.astype(object)
    cells[missing] = None
    return cells
