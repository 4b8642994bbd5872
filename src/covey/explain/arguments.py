"""Checking the columns, the metric and the labels that a fitted model is to be scored with."""

from collections.abc import Mapping
from functools import partial, update_wrapper
from itertools import chain
from typing import Any

import numpy as np

from covey.data.display import repr_listing
from covey.data.labels import name_of
from covey.data.training import TrainingData, prepare
from covey.explain.probe import Probe
from covey.inference.metrics import METRICS, Metric, find_metric
from covey.model.description import classes_of, describe
from covey.objectives.judging import model_metric, ranking_top, unlearnt_columns, usual_metric


def read_columns(probe: Probe, columns: Any) -> dict[str, list[int]]:
    """Return the positions that are shuffled together, under each name."""
    names = probe.names
    if columns is None:
        unlearnt = unlearnt_columns(probe.model)
        if len(unlearnt) == len(names):
            raise ValueError("The model has only an exposure or an offset, and no column to rank.")
        return {name: [index] for index, name in enumerate(names) if index not in unlearnt}

    def listed(some: Any) -> list[Any]:
        is_label = isinstance(some, str) or (isinstance(some, tuple) and name_of(some) in names)
        keys = [some] if is_label or not np.iterable(some) else list(some)
        if not keys:
            raise ValueError("columns must name at least one column, as must each of its lists.")
        return keys

    if isinstance(columns, Mapping) and columns:
        sets = {str(name): listed(some) for name, some in columns.items()}
        positions = iter(probe.positions(chain(*sets.values()), "columns"))
        return {name: [next(positions) for _ in keys] for name, keys in sets.items()}
    return {names[index]: [index] for index in probe.positions(listed(columns), "columns")}


def read_metric(probe: Probe, metric: Any, pos_label: Any, greater_is_better: Any) -> Metric:
    """Return the metric that was asked for, or the default for the model."""
    record = probe.record
    classes = probe.classes
    is_sure = classes is not None and not describe(probe.model).has_probabilities
    if metric is None and ranking_top(probe.model):
        raise ValueError(
            "Importance is measured on single rows, and a ranker's scores are only an order within "
            "each query. Use contributions or feature_importances_."
        )
    if metric is None and (own := usual_metric(probe.model)) != "ndcg":
        metric = own
    if metric is None:
        metric = "rmse" if classes is None else "accuracy" if is_sure else "brier"
    direction = find_metric(metric, greater_is_better).greater_is_better
    if direction is None:
        raise ValueError("Importance needs the metric's direction: pass greater_is_better.")
    if callable(metric):
        metric = update_wrapper(partial(metric), metric)
        metric.greater_is_better = direction
    elif is_sure and METRICS[metric].reads in ("probabilities", "ranks"):
        raise ValueError(f"{metric} needs a model with predict_proba; use metric='accuracy'.")
    label = record.pos_label if pos_label is None else pos_label
    labels = [] if classes is None else classes.tolist()
    if label is not None and label not in labels:
        shown = repr_listing(labels) or "a regressor has none"
        raise ValueError(f"pos_label={label!r} is none of the classes: {shown}.")
    positive = None if label is None else labels.index(label)
    found = model_metric(probe.model, metric, classes, positive)
    if found.is_of_queries:
        raise ValueError("Importance is measured on single rows, and so not by ndcg.")
    if pos_label is not None and len(labels) > 2 and not (found.has_positive or callable(metric)):
        raise ValueError(f"{found.name} of {len(labels)} classes has no pos_label; omit it.")
    return found


def read_labelled(model: Any, table: Any, y: Any, **roles: Any) -> TrainingData:
    """Check a target with its weights, groups and time, and number its labels as the model does."""
    classes = classes_of(model)
    data = prepare(table, y, classify=classes is not None, multi_output=True, **roles)
    return data if classes is None else data.with_classes(classes)
