"""Predictions for a Dask DataFrame, a partition at a time."""

from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from covey.dask.partitions import require_frame
from covey.data.parameters import one_of, real
from covey.held_out.conformal import require_calibration
from covey.model.record import FitRecord
from covey.model.steps import Align

_WITH_LEVEL = ("predict_interval", "predict_set")


def predict(
    model: Any,
    frame: dd.DataFrame,
    *,
    method: str = "predict",
    confidence_level: float | None = None,
) -> dd.Series | dd.DataFrame:
    """Predict lazily for each row of a Dask DataFrame.

    Parameters
    ----------
    model : fitted estimator
        Any covey model, wherever it was fitted. Each worker gets it once.
    frame : dask.dataframe.DataFrame
        The new rows. Columns are matched by name, and others are not read.
    method : {"predict", "predict_proba", "predict_interval", "predict_set"}, default="predict"
        The model's method to call.
    confidence_level : float, optional
        For intervals and sets; by default 0.9.

    Returns
    -------
    dask.dataframe.Series or DataFrame
        With the frame's index and partitions. Predictions are a series named "prediction", or
        for several outputs the columns "prediction_1" and so on. Intervals have the columns
        "lower" and "upper", and probabilities and sets have one named by each class.
    """
    require_frame(frame, "the model's own predict")
    check_is_fitted(model)
    one_of("predict", "predict_proba", *_WITH_LEVEL).check("method", method)
    if not hasattr(model, method):
        raise ValueError(f"This {type(model).__name__} has no {method}; use method='predict'.")
    if method in _WITH_LEVEL:
        require_calibration(model)
    options = {}
    if confidence_level is not None:
        if method not in _WITH_LEVEL:
            raise ValueError(f"confidence_level is for {' and '.join(_WITH_LEVEL)}, not {method}.")
        real(0, 1, "neither").check("confidence_level", confidence_level)
        options["confidence_level"] = confidence_level
    frame = frame[list(Align.of(model).apply(frame._meta).columns)]
    meta = _empty_answer(model, method, frame._meta)
    # A name of its own spares Dask hashing a large model.
    shared = dask.delayed(model, traverse=False, pure=False)
    return frame.map_partitions(_answer, shared, method, options, _Shape(meta), meta=meta)


class _Shape:
    """Puts a model's output in the columns and types that were declared for it."""

    def __init__(self, meta: pd.Series | pd.DataFrame) -> None:
        self.meta = meta

    def of(self, values: np.ndarray, index: pd.Index) -> pd.Series | pd.DataFrame:
        if isinstance(self.meta, pd.Series):
            return pd.Series(values, index, self.meta.dtype, self.meta.name)
        return pd.DataFrame(values, index, self.meta.columns, self.meta.dtypes.iloc[0])


def _answer(
    rows: pd.DataFrame, model: Any, method: str, options: dict[str, Any], shape: _Shape
) -> pd.Series | pd.DataFrame:
    if not len(rows):
        return shape.meta
    return shape.of(getattr(model, method)(rows, **options), rows.index)


def _empty_answer(model: Any, method: str, no_rows: pd.DataFrame) -> pd.Series | pd.DataFrame:
    classes = FitRecord.of(model).classes
    if method == "predict_interval":
        columns = ["lower", "upper"]
    elif method != "predict":
        columns = model.classes_.tolist()
    elif classes is None and (width := _several_outputs(model, no_rows)):
        columns = [f"prediction_{number}" for number in range(1, width + 1)]
    else:
        dtype = float if classes is None else pd.Series(classes).dtype
        return pd.Series(index=no_rows.index, dtype=dtype, name="prediction")
    dtype = bool if method == "predict_set" else float
    return pd.DataFrame(index=no_rows.index, columns=columns, dtype=dtype)


def _several_outputs(model: Any, no_rows: pd.DataFrame) -> int:
    try:
        shape = np.shape(model.predict(no_rows))
    except ValueError:  # Other libraries' members refuse a table with no rows.
        return 0
    return shape[1] if len(shape) == 2 else 0
