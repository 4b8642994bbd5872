"""Permutation importance: how much worse a model scores without each column's information."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial, update_wrapper
from typing import Any

import numpy as np

from covey._parallel import resolve_jobs
from covey.data.parameters import N_JOBS, NONE, integer, one_of, real
from covey.data.training import TrainingData, prepare
from covey.data.warnings import listing, warn
from covey.ensembles.members import holding_out, positions
from covey.explain.out_of_bag import OutOfBag, left_out_by
from covey.explain.probe import Probe, sample_of
from covey.explain.provenance import share_seen, why_not_out_of_bag
from covey.explain.shuffling import Shuffling
from covey.explain.text import Tabular
from covey.inference.distribution import FEW_UNITS
from covey.inference.metrics import METRICS, Metric, find_metric, resolve_metric
from covey.inference.scores import number_format
from covey.resampling.seeds import RandomState, resolve_seed

_SEEN = (
    "The model was fitted on {}, so a column that it only memorised looks important too. Pass "
    "held-out rows{}; or rows='training', to ask what it relies on in training."
)
_UNCHECKED = "The rows are taken to be held out: this model keeps no record to check that against."
_FEW = f"With fewer than {FEW_UNITS} rows or groups, the intervals are rough."
_UNBOUNDED = "The score hangs on a single row or group, so some intervals have no limits."


@dataclass(frozen=True, eq=False, repr=False)
class Importances(Tabular):
    """How much a score worsens as each column is shuffled. It prints as a table.

    Attributes
    ----------
    columns : tuple of str
        The columns, the most important first.
    estimate : ndarray
        For each of them, the loss in the metric's units. Near zero, the model can do without it.
    low, high : ndarray
        The interval for that loss on the population that the rows came from, for this fitted model.
    metric : str
        The metric's name.
    score : float
        Its value with nothing shuffled.
    rows : {"held_out", "out_of_bag", "training"}
        What the scored rows were to the model.
    n_rows : int
        Their number.
    confidence_level : float
        The intervals' nominal coverage.
    notes : tuple of str
        Any reasons for doubt.
    """

    columns: tuple[str, ...]
    estimate: np.ndarray
    low: np.ndarray
    high: np.ndarray
    metric: str
    score: float
    rows: str
    n_rows: int
    confidence_level: float
    notes: tuple[str, ...]

    def to_dict(self) -> dict[str, list[Any]]:
        """Return the table by column, ready for a data frame."""
        figures = {name: getattr(self, name).tolist() for name in ("estimate", "low", "high")}
        return {"column": list(self.columns), **figures}

    def cells(self) -> list[list[str]]:
        """Return the table as rows of text, after its header."""
        shown = number_format(self.low[0], self.high[0])
        rows = zip(self.columns, self.estimate, self.low, self.high, strict=True)
        return [
            ["column", "worse by", f"{100 * self.confidence_level:g}% interval"],
            *([name, f"{x:{shown}}", f"{a:{shown}} to {b:{shown}}"] for name, x, a, b in rows),
        ]

    def _title(self) -> str:
        rows = f"{self.n_rows:,} {self.rows.replace('_', '-')} rows"
        return f"{self.metric} is {self.score:.4g} on {rows}. With one column shuffled:"

    def _footnotes(self) -> tuple[str, ...]:
        return self.notes


def permutation_importance(
    model: Any,
    X: Any,
    y: Any,
    *,
    metric: str | Callable[..., float] | None = None,
    rows: str = "auto",
    columns: Any = None,
    n_repeats: int = 5,
    max_rows: int | None = None,
    sample_weight: Any = None,
    groups: Any = None,
    pos_label: Any = None,
    greater_is_better: bool | None = None,
    confidence_level: float = 0.95,
    n_jobs: int | None = None,
    random_state: RandomState = None,
) -> Importances:
    """Measure how much worse a model scores when each column is shuffled, with intervals.

    Parameters
    ----------
    model : fitted estimator
        Of covey or any other library.
    X : table
        Rows that the model was not fitted on; or the training table of a bag or forest.
    y : array-like of shape (n_rows,)
        Their target.
    metric : str or callable, optional
        As in `covey.evaluate`; a classifier's callable gets labels and probabilities, of the
        positive class if there are two. By default an Auto model's own, else "rmse", "brier", or
        "accuracy" for a classifier with no probabilities.
    rows : {"auto", "held_out", "out_of_bag", "training"}, default="auto"
        What ``X`` is. "auto" compares it with a covey model's record of its training rows. A bag
        or forest then predicts each from the members that left it out; any other model warns.
    columns : list or dict, optional
        The names or positions to measure; by default all. A dict names lists of columns that are
        shuffled together, such as those that stand in for each other.
    n_repeats : int, default=5
        The number of shuffles to average over.
    max_rows : int, optional
        The most rows to score, drawn at random.
    sample_weight : array-like of shape (n_rows,), optional
        Relative weights. Rows of weight zero are dropped.
    groups : array-like of shape (n_rows,), optional
        Labels of clusters of related rows, which the intervals resample whole.
    pos_label, greater_is_better, confidence_level : optional
        As in `covey.evaluate`.
    n_jobs : int, optional
        The threads that resample, which do not change the result. The model predicts on its own.
    random_state : int, Generator or None, default=None
        Seeds the shuffles and the resamples.

    Returns
    -------
    Importances
        With ``columns`` in order of their ``estimate``, and each one's ``low`` and ``high``.
    """
    one_of("auto", "held_out", "out_of_bag", "training").check("rows", rows)
    integer(1).check("n_repeats", n_repeats)
    (integer(2) | NONE).check("max_rows", max_rows)
    real(0, 1, "neither").check("confidence_level", confidence_level)
    N_JOBS.check("n_jobs", n_jobs)
    probe, seed = Probe.of(model, X), resolve_seed(random_state)
    sets = _read_columns(probe, columns)
    found = _read_metric(probe, metric, pos_label, greater_is_better)
    data = _read_rows(probe, y, sample_weight, groups)
    rows, notes = _identify(model, data, rows)
    used, predict = _scored_rows(probe, data, rows == "out_of_bag", max_rows, seed)
    probe, data = probe.take(used if data.kept is None else data.kept[used]), data.take(used)
    n_units = data.n_rows if data.groups is None else int(data.groups.max()) + 1
    if n_units < 2:
        raise ValueError(f"An interval needs at least 2 rows or groups to score, not {n_units}.")
    with holding_out():
        unshuffled = predict(np.arange(data.n_rows), probe.table)
        _require_fit(found, data, unshuffled)
        settings = n_repeats, float(confidence_level), seed, resolve_jobs(n_jobs)
        shuffling = Shuffling(probe, data, predict, unshuffled, found, *settings)
        if not np.isfinite(score := float(shuffling.baseline.estimate)):
            raise ValueError(f"{found.name} is {score} on these rows; choose other rows or metric.")
        losses = np.array([shuffling.loss_without(indices) for indices in sets.values()])
    notes += [_FEW] * (n_units < FEW_UNITS) + [_UNBOUNDED] * (not np.isfinite(losses).all())
    order, names = np.argsort(-losses[:, 0], kind="stable"), list(sets)
    estimate, low, high = losses[order].T.copy()
    about = found.name, score, rows, data.n_rows, float(confidence_level), tuple(notes)
    return Importances(tuple(names[index] for index in order), estimate, low, high, *about)


def _read_columns(probe: Probe, columns: Any) -> dict[str, list[int]]:
    """Return the positions that are shuffled together, under each name."""
    names = probe.names
    if columns is None:
        return {name: [index] for index, name in enumerate(names)}

    def find(some: Any) -> list[int]:
        listed = list(some) if np.iterable(some) and not isinstance(some, str) else [some]
        if not listed:
            raise ValueError("columns must name at least one column, as must each of its lists.")
        return list(map(probe.position, listed))

    if isinstance(columns, Mapping) and columns:
        return {str(name): find(some) for name, some in columns.items()}
    return {names[index]: [index] for index in find(columns)}


def _read_metric(probe: Probe, metric: Any, pos_label: Any, greater_is_better: Any) -> Metric:
    model, classes = probe.model, probe.classes
    is_sure = classes is not None and not hasattr(model, "predict_proba")
    if metric is None and hasattr(model, "verdict_") and isinstance(model.metric, str):
        metric = model.metric
    elif metric is None:
        metric = "rmse" if classes is None else "accuracy" if is_sure else "brier"
    direction = find_metric(metric, greater_is_better).greater_is_better
    if direction is None:
        raise ValueError("Importance needs the metric's direction: pass greater_is_better.")
    if callable(metric):
        metric = update_wrapper(partial(metric), metric)
        metric.greater_is_better = direction
    elif is_sure and METRICS[metric].reads in ("probabilities", "ranks"):
        raise ValueError(f"{metric} needs a model with predict_proba; use metric='accuracy'.")
    label = getattr(model, "pos_label_", None) if pos_label is None else pos_label
    labels = [] if classes is None else classes.tolist()
    if label is not None and label not in labels:
        shown = listing(list(map(repr, labels))) or "a regressor has none"
        raise ValueError(f"pos_label={label!r} is none of the classes: {shown}.")
    found = resolve_metric(metric, classes, None if label is None else labels.index(label))
    if pos_label is not None and len(labels) > 2 and not (found.has_positive or callable(metric)):
        raise ValueError(f"{found.name} of {len(labels)} classes has no pos_label; omit it.")
    return found


def _read_rows(probe: Probe, y: Any, sample_weight: Any, groups: Any) -> TrainingData:
    """Check the target, weights and groups, and number the labels as the model does."""
    classes = probe.classes
    classify = classes is not None
    data = prepare(probe.table, y, sample_weight, groups, classify=classify, multi_output=True)
    if classes is None or data.classes is None:
        return data
    if unknown := [label for label in data.classes.tolist() if label not in classes.tolist()]:
        raise ValueError(
            f"y has classes that the model was not fitted on: {listing(list(map(repr, unknown)))}."
        )
    codes = positions(data.classes, classes).astype(np.int32)
    return replace(data, y=codes[data.y], classes=classes)


def _identify(model: Any, data: TrainingData, claim: str) -> tuple[str, list[str]]:
    """Settle what the rows are to the model, and return it with any notes."""
    if claim in ("held_out", "training"):
        return claim, []
    obstacle = why_not_out_of_bag(model, data)
    if claim == "out_of_bag" and obstacle:
        raise ValueError(obstacle)
    seen = 1.0 if claim == "out_of_bag" else share_seen(model, data)
    if seen == 1 and not obstacle:
        return "out_of_bag", []
    if not seen:
        return "held_out", [_UNCHECKED] * (seen is None)
    whole = ", or the whole training table with its sample_weight and groups"
    draws = getattr(model, "draws_", None)
    more = " or more" if getattr(model, "prefit", False) else ""  # that share is one member's
    note = _SEEN.format(
        "these rows" if seen == 1 else f"about {seen:.0%} of these rows{more}",
        whole if draws is not None and not draws.takes_all else "",
    )
    warn(note)
    return "training", [note]


def _scored_rows(
    probe: Probe, data: TrainingData, out_of_bag: bool, most: int | None, seed: int
) -> tuple[np.ndarray, Callable[[np.ndarray, Any], np.ndarray]]:
    """Choose the rows to score, and return them with what predicts their variations."""
    used = sample_of(data.n_rows, most, seed)
    if not out_of_bag:
        return used, lambda _, table: probe.outputs(table)
    left_out = left_out_by(probe.model, used if data.groups is None else data.groups[used])
    is_scored = left_out.any(axis=1)
    return used[is_scored], OutOfBag(probe.model, left_out[is_scored]).outputs


def _require_fit(metric: Metric, data: TrainingData, outputs: np.ndarray) -> None:
    if metric.reads == "numbers" and outputs.shape[1] != data.y[0].size:
        raise ValueError(
            f"The model predicts {outputs.shape[1]} value(s) a row, but y has {data.y[0].size}. "
            "For several quantiles, pass a callable metric."
        )
