"""A table's rows, with the columns that `covey predict` adds."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from rich.status import Status
from sklearn.base import is_classifier

from covey.cli.models import feature_types
from covey.data.display import counted
from covey.data.files.reader import TableFile
from covey.data.warnings import counts_ignored
from covey.explain.contributions import contributions, is_sum_of_trees
from covey.explain.reference import required_population
from covey.exporting.spelling import label_texts, label_values, make_room
from covey.held_out.conformal import intervals_around
from covey.model.description import describe
from covey.model.nodes import Input, Output
from covey.model.record import FitRecord

_DEFAULT_LEVEL = 0.9
_PROBABILITIES_AT_ONCE = 1 << 20


class Added(NamedTuple):
    """What to give beside the predictions: the ``level`` of intervals or sets, and more."""

    level: float | None = None
    quantiles: tuple[float, ...] = ()
    n_reasons: int | None = None


class PredictedRows:
    """Batches of a table's rows with their predictions, counted on a spinner if there is one."""

    def __init__(
        self, model: Any, table: TableFile, added: Added, status: Status | None = None
    ) -> None:
        self._model = model
        self._table = table
        self._added = added
        self._status = status
        self._types = feature_types(model, table)
        self.n_rows = 0

    def __iter__(self) -> Iterator[pl.DataFrame]:
        predict = _classes if is_classifier(self._model) else _numbers
        for rows in self._table.batches():
            if rows.cells.is_empty():
                raise ValueError(f"{self._table.name} has a header and no rows to predict.")
            X = self._table.convert(rows, self._types)
            # A narrow file has many rows in a batch, and each gets a number for every class.
            n_classes = len(self._model.classes_) if is_classifier(self._model) else 1
            step = _PROBABILITIES_AT_ONCE // n_classes
            for first in range(0, len(X), step):
                some = X.slice(first, step)
                added = pl.DataFrame(predict(self._model, some, self._added))
                if self._added.n_reasons:
                    added = added.hstack(_reasons(self._model, some, self._added.n_reasons))
                self.n_rows += len(added)
                if self._status:
                    self._status.update(f"Predicting: {counted(self.n_rows, 'row')} so far")
                given = rows.cells.slice(first, step)
                yield given.rename(make_room(given.columns, added.columns)).hstack(added)


def is_calibrated(model: Any) -> bool:
    """Tell whether a model can give intervals or sets."""
    return FitRecord.of(model).calibration is not None


def _numbers(model: Any, X: pl.DataFrame, added: Added) -> dict[str, Any]:
    predicted = np.asarray(model.predict(X))
    if predicted.ndim == 2:
        return {f"prediction_{k}": one for k, one in enumerate(predicted.T, 1)}
    if not is_calibrated(model):
        return {"prediction": predicted}
    with counts_ignored():  # Any warning about these rows has now been given.
        lower, upper = intervals_around(model, X, predicted, added.level or _DEFAULT_LEVEL).T
        columns = {"prediction": predicted, "lower": lower, "upper": upper}
        if levels := added.quantiles:
            each = zip(levels, model.predict_quantiles(X, levels).T, strict=True)
            columns |= {f"quantile_{level}": values for level, values in each}
    return columns


def _classes(model: Any, X: pl.DataFrame, added: Added) -> dict[str, Any]:
    if not describe(model).has_probabilities:
        return {"prediction": label_values(np.asarray(model.predict(X)))}
    labels = label_texts(model.classes_)
    probabilities = model.predict_proba(X)
    with counts_ignored():
        columns: dict[str, Any] = {"prediction": label_values(_labels(model, X, probabilities))}
        each = zip(labels, probabilities.T, strict=True)
        columns |= {f"probability_{label}": values for label, values in each}
        if added.level is not None:
            sets = model.predict_set(X, confidence_level=added.level)
            distinct, positions = np.unique(sets, axis=0, return_inverse=True)
            texts = pl.Series([" | ".join(np.array(labels)[members]) for members in distinct])
            columns["prediction_set"] = texts.gather(positions.ravel())
    return columns


def _labels(model: Any, X: pl.DataFrame, probabilities: np.ndarray) -> np.ndarray:
    """Predict, with no second pass over the members if the labels follow from the probabilities."""
    description = describe(model)
    match description.label, description.output:
        case Input(child=Output() as rule), Input(child=output) if rule.child is output:
            return model.classes_.take(rule.operation.apply(probabilities)[:, 0])
    return np.asarray(model.predict(X))


def _reasons(model: Any, X: pl.DataFrame, n_reasons: int) -> pl.DataFrame:
    with counts_ignored():
        if FitRecord.of(model).population is None and not is_sum_of_trees(model, X[:1]):
            required_population(model, "for --reasons")
        result = contributions(model, X)
    if result.classes is None and result.values.ndim == 3:
        raise ValueError("--reasons explains one output, and this model has several. Drop it.")
    return pl.DataFrame(result.top(n_reasons).to_dict())
