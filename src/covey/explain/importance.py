"""Permutation importance: how much worse a model scores without each column's information."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from covey._parallel import resolve_jobs
from covey.data.parameters import N_JOBS, NONE, integer, one_of, real
from covey.data.training import TrainingData
from covey.data.warnings import holding_out
from covey.explain.arguments import read_columns, read_labelled, read_metric
from covey.explain.probe import Probe
from covey.explain.shuffling import Shuffling
from covey.explain.text import Tabular
from covey.held_out.row_choice import ROWS, choose_rows
from covey.inference.distribution import FEW_UNITS
from covey.inference.metrics import Metric
from covey.inference.scores import figures, interval_name, number_format
from covey.resampling.seeds import RandomState, resolve_seed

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
    rows : {"held_out", "out_of_bag", "out_of_fold", "training"}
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
        numbers = {name: getattr(self, name).tolist() for name in ("estimate", "low", "high")}
        return {"column": list(self.columns), **numbers}

    def cells(self) -> list[list[str]]:
        """Return the table as rows of text, after its header."""
        shown = number_format(self.low[0], self.high[0])
        rows = zip(self.columns, self.estimate, self.low, self.high, strict=True)
        return [
            ["column", "worse by", interval_name(self.confidence_level)],
            *([name, *figures(x, a, b, shown)] for name, x, a, b in rows),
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
        Rows that the model was not fitted on; or the whole training table of a covey model.
    y : array-like of shape (n_rows,)
        Their target.
    metric : str or callable, optional
        As in `covey.evaluate`; a classifier's callable gets labels and probabilities, of the
        positive class if there are two. By default an Auto model's own; else that of a regressor's
        loss, such as "poisson_deviance"; else "rmse", "brier", or "accuracy" for a classifier with
        no probabilities.
    rows : {"auto", "held_out", "out_of_bag", "out_of_fold", "training"}, default="auto"
        How ``X`` is predicted. "auto" compares it with a covey model's record of its training
        rows. A bag or forest predicts its training table out of bag; any other model is fitted
        again, up to five times, to predict it out of fold. A part of that table gives a warning.
    columns : list or dict, optional
        The names or positions to measure; by default all but an exposure or offset. A dict names
        lists of columns that are shuffled together, such as those that stand in for each other.
    n_repeats : int, default=5
        The number of shuffles to average over.
    max_rows : int, optional
        The most rows to score, drawn at random. Out of fold, the default is as many folds as hold
        2,000 rows.
    sample_weight : array-like of shape (n_rows,), optional
        Relative weights. Rows of weight zero are dropped.
    groups : array-like of shape (n_rows,), optional
        Labels of clusters of related rows, which the intervals resample whole.
    pos_label, greater_is_better, confidence_level : optional
        As in `covey.evaluate`.
    n_jobs : int, optional
        The threads that resample, which do not change the result. The model predicts on its own.
    random_state : int, Generator or None, default=None
        Seeds the shuffles, the resamples and any folds.

    Returns
    -------
    Importances
        With ``columns`` in order of their ``estimate``, and each one's ``low`` and ``high``.
    """
    one_of("auto", *ROWS).check("rows", rows)
    integer(1).check("n_repeats", n_repeats)
    (integer(2) | NONE).check("max_rows", max_rows)
    real(0, 1, "neither").check("confidence_level", confidence_level)
    N_JOBS.check("n_jobs", n_jobs)
    probe = Probe.of(model, X)
    seed = resolve_seed(random_state)
    sets = read_columns(probe, columns)
    found = read_metric(probe, metric, pos_label, greater_is_better)
    data = read_labelled(model, probe.table, y, sample_weight=sample_weight, groups=groups)
    rows, data, predict, notes = choose_rows(model, data, rows, max_rows, seed)
    probe = probe.with_table(data.X)
    if (n_units := data.n_units) < 2:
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
    order = np.argsort(-losses[:, 0], kind="stable")
    names = list(sets)
    estimate, low, high = losses[order].T.copy()
    about = found.name, score, rows, data.n_rows, float(confidence_level), tuple(notes)
    return Importances(tuple(names[index] for index in order), estimate, low, high, *about)


def _require_fit(metric: Metric, data: TrainingData, outputs: np.ndarray) -> None:
    if metric.reads == "numbers" and outputs.shape[1] != data.y[0].size:
        raise ValueError(
            f"The model predicts {outputs.shape[1]} value(s) a row, but y has {data.y[0].size}. "
            "For several quantiles, pass a callable metric."
        )
