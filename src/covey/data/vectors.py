"""What comes with each row of a table: its target, weight, group and time."""

from typing import Any

import narwhals as nw
import numpy as np
from narwhals.dependencies import is_into_dataframe, is_into_series, is_pandas_series
from scipy import sparse

from covey.data.cells import Cells, factorize, read_cells, without_categories
from covey.data.columns import parse_text, to_floats
from covey.data.containers import iter_columns, shape_of, take_rows
from covey.data.display import repr_listing
from covey.data.limits import MAX_CLASSES
from covey.data.shard import WHOLE, Shard
from covey.data.warnings import warn

# Whole-number labels in a range this short are counted, which is far quicker than sorting.
_SHORT_RANGE = 1 << 16
_WIDEST_SPREAD = 1e150


def read_vector(
    values: Any, name: str, n_rows: int, kept: np.ndarray | None = None, *, wide: bool = False
) -> np.ndarray:
    """Return one value for each of ``n_rows`` rows as an array, cut to the rows in ``kept``.

    With ``wide``, several values a row are allowed, and give a 2-D array.
    """
    if sparse.issparse(values):
        raise ValueError(f"{name} must be dense, not a sparse matrix; call its toarray().")
    if isinstance(values, str):
        raise ValueError(
            f"{name} should be a 1d array with a value a row. Give the column itself, as in "
            f"table[{values!r}], and not its name."
        )
    if not (is_into_series(values) or is_into_dataframe(values) or np.ma.isMaskedArray(values)):
        array = np.asarray(values)
        is_text_list = array.dtype.kind == "U" and isinstance(values, list | tuple)
        # NumPy would spell a NaN among texts as "nan".
        is_mixed = is_text_list and not all(isinstance(item, str) for item in values)
        values = np.array(values, dtype=object) if is_mixed else array
    shape = shape_of(values)
    if not shape or len(shape) > 2 or 0 in shape[1:] or (not wide and shape[1:] not in ((), (1,))):
        raise ValueError(f"{name} should be a 1d array with a value a row, but has shape {shape}.")
    if shape[0] != n_rows:
        raise ValueError(
            f"Found inconsistent numbers of samples: {name} has {shape[0]} for {n_rows} rows."
        )
    array = _to_numpy(values if kept is None else take_rows(values, kept))
    if shape[1:] != (1,):
        return array
    if name == "y" and not wide:
        from sklearn.exceptions import DataConversionWarning  # too slow an import for the bootstrap

        warn(
            "A column-vector y was passed when a 1d array was expected; it is read as one.",
            DataConversionWarning,
        )
    return array[:, 0]


def _to_numpy(values: Any) -> np.ndarray:
    if isinstance(values, np.ndarray):
        if np.ma.is_masked(values):
            return np.where(np.ma.getmaskarray(values), None, values.astype(object))  # type: ignore[call-overload]
        return np.asarray(values)
    if is_into_dataframe(values):
        return np.column_stack([_to_numpy(column) for column in iter_columns(values)])
    if is_pandas_series(values):
        return values.to_numpy()
    return nw.from_native(values, series_only=True).to_numpy()


def as_numbers(values: np.ndarray, name: str, if_text: str = "") -> np.ndarray:
    """Return an array as contiguous float64, or raise unless every value is a finite number.

    ``if_text`` is the remedy to offer for words.
    """
    if values.dtype.kind not in "fiub":
        cells = _ordered_cells(values.ravel(), name, "number", if_text)
        if cells.kind in ("datetime", "duration"):
            raise ValueError(f"{name} holds {cells.kind}s; convert them to numbers.")
        values = to_floats(cells.values).reshape(values.shape)
    floats = np.ascontiguousarray(values, np.float64)
    _require_present(~np.isfinite(floats), name)
    return floats


def as_quantities(y: np.ndarray) -> np.ndarray:
    """Return a regression target as float64, refusing one whose squared errors no float holds."""
    y = as_numbers(y, "y", "If these are classes, use a classifier.")
    for column in y.reshape(len(y), -1).T:
        spread = float(column.max()) - float(column.min())
        if spread and not 1 / _WIDEST_SPREAD <= spread <= _WIDEST_SPREAD:
            raise ValueError(
                f"y spans {spread:.3g}, so its squared errors cannot be computed; rescale it to "
                f"span between {1 / _WIDEST_SPREAD:g} and {_WIDEST_SPREAD:g}."
            )
    return y


def read_weights(sample_weight: Any, n_rows: int) -> np.ndarray | None:
    """Return checked weights at their own scale, or None if there are none."""
    if sample_weight is None:
        return None
    if np.isscalar(sample_weight):
        sample_weight = np.full(n_rows, sample_weight)
    weights = as_numbers(read_vector(sample_weight, "sample_weight", n_rows), "sample_weight")
    if n_negative := np.count_nonzero(weights < 0):
        raise ValueError(
            f"sample_weight is negative in {n_negative} of {n_rows} rows; it must be 0 or more."
        )
    if not weights.any():
        raise ValueError(f"All {n_rows} sample weights are zero; at least one must be positive.")
    return weights


def relative_weights(weights: np.ndarray | None, shard: Shard = WHOLE) -> np.ndarray | None:
    """Scale weights to a mean of 1. Equal weights become None."""
    if weights is None or shard.min(weights) == (largest := shard.max(weights)):
        return None
    scaled = weights / largest  # first, so that their sum cannot overflow
    return scaled / shard.mean(scaled)


def encode_labels(labels: np.ndarray, name: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct labels in order and as they were given, and each row's int32 code."""
    if labels.dtype.kind in "OUST":
        return _encode_objects(labels, name)
    if labels.dtype.kind == "c":
        raise ValueError(f"Complex data not supported in {name}.")
    if labels.dtype.kind in "fmM":
        _require_present(~np.isfinite(labels), name)
    if labels.dtype.kind in "biuf" and (counted := _encode_short_range(labels)):
        return counted
    distinct, codes = np.unique(labels, return_inverse=True)
    return distinct, codes.astype(np.int32)


def _encode_short_range(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    low = int(labels.min())
    high = int(labels.max())
    if max(-low, high) > _SHORT_RANGE:
        return None
    whole = labels.astype(np.intp, copy=False)
    if labels.dtype.kind == "f" and (whole != labels).any():
        return None
    offsets = whole - low if low else whole
    present = np.bincount(offsets) > 0
    code_of = np.cumsum(present, dtype=np.int32) - 1
    return (np.flatnonzero(present) + low).astype(labels.dtype), code_of[offsets]


def _encode_objects(labels: np.ndarray, name: str) -> tuple[np.ndarray, np.ndarray]:
    cells = factorize(labels)
    _require_present(cells.missing(), name)
    try:
        order = sorted(range(len(cells.levels)), key=cells.levels.__getitem__)
    except TypeError:
        types = sorted({type(level).__name__ for level in cells.levels})
        if len(types) == 1:
            raise ValueError(f"{name}'s {types[0]}s have no order; convert them to text.") from None
        raise ValueError(f"{name} mixes {' and '.join(types)}; use one type.") from None
    distinct = np.fromiter((cells.levels[index] for index in order), object, len(order))
    if labels.dtype != object:
        distinct = distinct.astype(labels.dtype)
    elif all(isinstance(level, int | float | np.number | np.bool_) for level in distinct):
        distinct = np.array(distinct.tolist())  # scikit-learn's metrics refuse numbers as objects
    return distinct, np.argsort(order).astype(np.int32)[cells.values]


def encode_classes(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the classes and each row's code, refusing a target that looks like a measurement."""
    classes, codes = encode_labels(y, "y")
    if classes.dtype.kind == "f" and (classes % 1).any():
        raise ValueError(
            "Unknown label type: continuous. y holds fractions, which are no classes; "
            "use a regressor, or convert the labels to text."
        )
    if len(classes) > MAX_CLASSES:
        raise ValueError(
            f"The target has {len(classes):,} classes, and the limit is {MAX_CLASSES:,}. Check "
            "that it is no identifier or quantity, or merge the rare classes."
        )
    return classes, codes


def are_plain_labels(labels: np.ndarray) -> bool:
    """Tell whether labels of one type are numbers or text, which alone other libraries take."""
    if labels.dtype == object:
        return all(isinstance(label, str) for label in labels[:1])
    return labels.dtype.kind in "biufUT"


def rank_times(time: np.ndarray) -> np.ndarray:
    """Return each row's rank among the distinct times, which are numbers, dates or ISO text."""
    cells = _ordered_cells(time, "time", "datetime")
    _require_present(cells.missing(), "time")
    return np.unique(cells.values, return_inverse=True)[1]


def _ordered_cells(values: np.ndarray, name: str, kind_of_text: Any, remedy: str = "") -> Cells:
    try:
        cells = without_categories(read_cells(values))
        return parse_text(cells, kind_of_text) if cells.kind == "category" else cells
    except ValueError as error:
        raise ValueError(f"Cannot use {name}: {error}. {remedy}".rstrip()) from None


def _require_present(missing: np.ndarray, name: str) -> None:
    if missing.any():
        count = np.count_nonzero(missing.reshape(len(missing), -1).any(axis=1))
        raise ValueError(
            f"{name} is missing (NaN) or infinite in {count} of {len(missing)} rows; "
            "drop those rows or fill them in."
        )


def class_positions(labels: Any, classes: np.ndarray) -> np.ndarray:
    """Return where each label stands in the ordered ``classes``."""
    labels = np.asarray(labels)
    found = np.searchsorted(classes, labels).clip(max=len(classes) - 1)
    if (unknown := classes[found] != labels).any():
        strays = repr_listing(np.unique(labels[unknown]).tolist())
        raise ValueError(
            f"The labels {strays} are not among the classes. Fit on a y that has every class."
        )
    return found
