"""A caller's target and predictions, checked and put in the form that the metrics read."""

from dataclasses import replace
from typing import Any

import numpy as np

from covey.data.containers import are_positions
from covey.data.display import repr_listing
from covey.data.vectors import as_numbers, encode_classes, encode_labels, read_vector
from covey.inference.metrics import GINI_OF_CLASSES, METRICS, Metric

# Probabilities that were stored as float32 or printed with a few digits do not add up exactly.
_SUM_TOLERANCE = 1e-2


def read_predictions(
    metric: Metric,
    y: np.ndarray,
    given: dict[str, np.ndarray],
    headings: dict[str, tuple[str, ...] | None],
    pos_label: Any,
    labels: Any,
) -> tuple[Metric, np.ndarray, list[np.ndarray]]:
    """Return the metric with its positive class, the target, and each of the named predictions.

    ``headings`` has the column names of those predictions that came as a table.
    """
    given = {name: _without_lone_column(values) for name, values in given.items()}
    y = _without_lone_column(y)
    if metric is METRICS["gini"] and _are_classes(y, given, pos_label, labels):
        metric = GINI_OF_CLASSES
    if metric.reads in ("numbers", "anything"):
        if pos_label is not None or labels is not None:
            raise ValueError(f"pos_label and labels mean nothing to {metric.name}; omit them.")
        if metric.reads == "anything":
            return metric, _complete(y, "y"), [_complete(*item[::-1]) for item in given.items()]
        y = as_numbers(y, "y", "For classes, use a metric such as accuracy or log_loss.")
        metric.require_target(y)
        return metric, y, [_like(metric, y, *item) for item in given.items()]
    if y.ndim != 1:
        raise ValueError(f"y must hold one label a row for {metric.name}, but has shape {y.shape}.")
    classes = _Classes(metric, y, given, pos_label, labels)
    predictions = [classes.read(name, one, headings.get(name)) for name, one in given.items()]
    return replace(metric, positive=classes.positive), classes.codes, predictions


def _are_classes(y: np.ndarray, given: dict[str, np.ndarray], pos_label: Any, labels: Any) -> bool:
    has_columns = any(values.ndim > y.ndim for values in given.values())
    are_named = pos_label is not None or labels is not None
    return has_columns or are_named or isinstance(y.flat[0], str)


def _without_lone_column(values: np.ndarray) -> np.ndarray:
    return values[:, 0] if values.shape[1:] == (1,) else values


def _complete(values: np.ndarray, name: str) -> np.ndarray:
    if values.dtype.kind == "f":
        as_numbers(values, name)
    return values


def _like(metric: Metric, y: np.ndarray, name: str, values: np.ndarray) -> np.ndarray:
    if values.shape != y.shape:
        raise ValueError(f"{name} has shape {values.shape}, but y has shape {y.shape}.")
    predictions = as_numbers(values, name)
    metric.require_predictions(y, predictions, name)
    return predictions


class _Classes:
    """The classes of one evaluation, numbered in the order of the predictions' columns."""

    def __init__(
        self,
        metric: Metric,
        y: np.ndarray,
        given: dict[str, np.ndarray],
        pos_label: Any,
        labels: Any,
    ) -> None:
        self._metric = metric
        distinct, codes = encode_classes(y)
        seen = distinct.tolist()
        self._guessed = {
            name: self._read_labels(name, values, seen)
            for name, values in given.items()
            if metric.reads == "labels" and values.ndim == 1
        }
        seen = sorted(set(seen).union(*(guessed for guessed, _ in self._guessed.values())))
        self._labels = _with_absent_class(seen, pos_label) if labels is None else _listed(labels)
        self.codes = self._codes_of(distinct.tolist())[codes]
        self.positive = self._find_positive(pos_label)
        if metric.reads == "ranks":
            self._require_both_sides()

    def read(self, name: str, values: np.ndarray, heading: tuple[str, ...] | None) -> np.ndarray:
        """Return predictions as class codes, or with a column for each class."""
        if name in self._guessed:
            guessed, codes = self._guessed[name]
            return self._codes_of(guessed)[codes]
        scores = as_numbers(values, name, "Give what predict_proba returns, not predicted labels.")
        n_classes = len(self._labels)
        if scores.ndim == 1 and self._metric.reads == "ranks" and self.positive is not None:
            return np.broadcast_to(scores[:, None], (len(scores), n_classes))
        if scores.ndim == 1 and n_classes == 2:
            scores = np.column_stack(
                [1 - scores, scores] if self.positive else [scores, 1 - scores]
            )
        if scores.shape[1:] != (n_classes,):
            raise ValueError(
                f"{name} has shape {values.shape}, but needs a column for each of the {n_classes} "
                f"classes ({repr_listing(self._labels)}). If y lacks some of the model's "
                "classes, pass labels=model.classes_."
            )
        if self._metric.reads == "probabilities":
            self._require_probabilities(name, scores)
        names = list(map(str, self._labels))
        if heading and not are_positions(heading) and sorted(heading) == sorted(names):
            return scores[:, list(map(heading.index, names))]
        return scores

    def _read_labels(self, name: str, values: np.ndarray, seen: list) -> tuple[list, np.ndarray]:
        distinct, codes = encode_labels(values, name)
        if distinct.dtype.kind == "f" and (distinct % 1).any():
            raise ValueError(
                f"{self._metric.name} needs predicted labels, but {name} holds fractions. Apply a "
                "threshold, or use a metric of probabilities such as roc_auc or log_loss."
            )
        guessed = distinct.tolist()
        if isinstance(guessed[0], str) != isinstance(seen[0], str):
            raise ValueError(
                f"y has the labels {repr_listing(seen)}, but {name} has {repr_listing(guessed)}; "
                "spell them alike."
            )
        return guessed, codes

    def _codes_of(self, labels: list) -> np.ndarray:
        position = {label: code for code, label in enumerate(self._labels)}
        if unknown := [label for label in labels if label not in position]:
            raise ValueError(f"The data has classes that labels lacks: {repr_listing(unknown)}.")
        return np.array([position[label] for label in labels])

    def _find_positive(self, pos_label: Any) -> int | None:
        labels = self._labels
        metric = self._metric
        if pos_label is None:
            return labels.index(max(labels)) if len(labels) <= 2 else None
        if pos_label not in labels:
            raise ValueError(
                f"pos_label={pos_label!r} is none of the classes: {repr_listing(labels)}."
            )
        if not metric.has_positive and len(labels) > 2:
            raise ValueError(f"{metric.name} of {len(labels)} classes has no pos_label; omit it.")
        return labels.index(pos_label)

    def _require_both_sides(self) -> None:
        present = np.unique(self.codes)
        if len(present) < 2 or (self.positive is not None and self.positive not in present):
            raise ValueError(
                f"{self._metric.name} needs rows of the positive class and of another, but y holds "
                f"only {repr_listing([self._labels[code] for code in present])}."
            )

    def _require_probabilities(self, name: str, scores: np.ndarray) -> None:
        outside = ((scores < 0) | (scores > 1 + 1e-6)).any(axis=1)
        if n_bad := np.count_nonzero(outside | (abs(scores.sum(axis=1) - 1) > _SUM_TOLERANCE)):
            raise ValueError(
                f"{self._metric.name} needs probabilities, from 0 to 1 and adding up to 1 over the "
                f"classes, but {n_bad} rows of {name} are not. Use predict_proba."
            )


def _with_absent_class(seen: list, pos_label: Any) -> list:
    """Complete a target that shows just one of two classes, where the other is plain."""
    if len(seen) != 1:
        return seen
    if pos_label is not None and isinstance(pos_label, str) == isinstance(seen[0], str):
        seen = sorted({*seen, pos_label})
    return [0, 1] if seen in ([0], [1]) else seen


def _listed(labels: Any) -> list:
    listed = read_vector(labels, "labels", len(labels)).tolist()
    if len(set(listed)) < len(listed):
        raise ValueError(f"labels must name each class once, not {repr_listing(listed)}.")
    return listed
