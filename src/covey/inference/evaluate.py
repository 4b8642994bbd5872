"""An interval for any model's score, and for the difference between two models."""

from collections.abc import Callable
from typing import Any

import numpy as np

from covey._parallel import resolve_jobs
from covey.data.containers import as_container, column_names, shape_of
from covey.data.parameters import NONE, integer, real
from covey.data.vectors import read_vector, read_weights, relative_weights
from covey.data.warnings import warn
from covey.inference.by_segment import SegmentScorer, read_held
from covey.inference.distribution import Request
from covey.inference.metrics import Metric, find_metric
from covey.inference.predictions import read_predictions
from covey.inference.queries import USUAL_TOP, Queries
from covey.inference.samples import N_RESAMPLES, read_scheme
from covey.inference.scorer import Scorer
from covey.inference.scores import Comparison, Score
from covey.inference.segmenting import read_column, segments_of
from covey.resampling.seeds import RandomState, resolve_seed


def evaluate(
    y: Any,
    predictions: Any,
    metric: str | Callable[..., float],
    *,
    by: Any = None,
    intervals: Any = None,
    pos_label: Any = None,
    labels: Any = None,
    greater_is_better: bool | None = None,
    quantile: float | None = None,
    tweedie_power: float | None = None,
    k: int | None = None,
    sample_weight: Any = None,
    groups: Any = None,
    block_length: int | None = None,
    n_resamples: int = 1999,
    method: str = "auto",
    confidence_level: float = 0.95,
    n_jobs: int | None = None,
    random_state: RandomState = None,
) -> Score:
    """Score a model's predictions of rows that it has not seen, with a bootstrap interval.

    Parameters
    ----------
    y : array-like of shape (n_rows,) or (n_rows, n_outputs)
        The true labels or values.
    predictions : array-like of shape (n_rows,) or (n_rows, n_columns)
        Values for a regression metric. For classes, a column of probabilities for each; or one
        column, holding labels if the metric counts labels, and otherwise the positive class's
        probability (for a ranking metric, any real score).
    metric : str or callable
        For classes: "accuracy", "balanced_accuracy", "precision", "recall", "f1", "mcc", "roc_auc",
        "average_precision", "log_loss", "brier". For numbers: "rmse", "mae", "r2", "rmsle",
        "poisson_deviance", "gamma_deviance", "tweedie_deviance", "pinball". For either: "gini".
        For the order within each of ``groups``: "ndcg". Or a function
        ``metric(y, predictions)``, which gets ``sample_weight=`` if the weights differ.
    by : array-like of shape (n_rows,), optional
        Each row's segment, such as its region. Each segment then gets its own score and bias.
        Over 31 distinct numbers are cut into tenths, and dates into periods of the calendar.
        Missing values are a segment too.
    intervals : array-like, optional
        With ``by``, what ``predict_interval`` or ``predict_set`` gave. Each segment then gets the
        share of its rows for which they held the truth.
    pos_label : label, optional
        The positive class; of two, by default the greater. With more classes and no ``pos_label``,
        a metric that needs one is averaged over the classes, each against the rest.
    labels : array-like, optional
        The class of each column of ``predictions``. By default, the sorted labels of ``y``. A
        table whose columns are named after the classes is read by name.
    greater_is_better : bool, optional
        The direction of a callable metric. By default, its attribute of that name.
    quantile : float, optional
        For "pinball", the level that was predicted (0.5).
    tweedie_power : float, optional
        For "tweedie_deviance", the power, from 1 to 2 (1.5).
    k : int, optional
        For "ndcg", how many of each query's first rows count (10).
    sample_weight : array-like of shape (n_rows,), optional
        Relative weights. Rows of weight zero are dropped.
    groups : array-like of shape (n_rows,), optional
        Labels of clusters of related rows, which are resampled whole.
    block_length : int, optional
        For rows in order of time: resample runs of this many.
    n_resamples : int, default=1999
        The number of resamples.
    method : {"auto", "bca", "percentile", "basic", "normal"}, default="auto"
        The kind of interval. "auto" is BCa, or percentile for blocks.
    confidence_level : float, default=0.95
        The interval's nominal coverage.
    n_jobs : int, optional
        The number of threads; by default every core. The result does not depend on it.
    random_state : int, Generator or RandomState, optional
        The seed.

    Returns
    -------
    Score
        With ``estimate``, ``low``, ``high``, and for a named metric the ``baseline``. With
        ``by`` it is a `SegmentScores`, which also has the ``segments``, and prints as a table.

    Examples
    --------
    >>> y = ["no", "yes"] * 50
    >>> evaluate(y, y[:90] + ["no"] * 10, "accuracy", random_state=0).estimate
    0.95
    """
    _refuse_models("evaluate(y, model.predict(X), 'rmse')", y, predictions)
    found = _metric(metric, greater_is_better, quantile, tweedie_power, k)
    request = _request(method, confidence_level, block_length)
    if intervals is not None and by is None:
        raise ValueError("intervals are judged segment by segment; give by= too, or omit them.")
    scorer, (clean,), kept = _scorer(
        found,
        y,
        {"predictions": predictions},
        pos_label=pos_label,
        labels=labels,
        sample_weight=sample_weight,
        groups=groups,
        block_length=block_length,
        request=request,
        n_resamples=n_resamples,
        n_jobs=n_jobs,
        random_state=random_state,
    )
    whole, (scored,) = _by_query(scorer, [clean], k)
    score = whole.score(scored, with_baseline=not callable(metric))
    _report(score)
    if by is None:
        return score
    n_given = shape_of(as_container(y))[0]
    segmentation = segments_of(read_column(by, "by", n_given, kept))
    held = None if intervals is None else read_held(intervals, scorer, n_given, kept)
    name = getattr(by, "name", None)  # of any library's series
    of_segments = SegmentScorer(scorer, clean, held, k or USUAL_TOP)
    return of_segments.scores(score, segmentation, name if name and isinstance(name, str) else None)


def compare(
    y: Any,
    predictions_a: Any,
    predictions_b: Any,
    metric: str | Callable[..., float],
    *,
    pos_label: Any = None,
    labels: Any = None,
    greater_is_better: bool | None = None,
    quantile: float | None = None,
    tweedie_power: float | None = None,
    k: int | None = None,
    sample_weight: Any = None,
    groups: Any = None,
    block_length: int | None = None,
    n_resamples: int = 1999,
    method: str = "auto",
    confidence_level: float = 0.95,
    n_jobs: int | None = None,
    random_state: RandomState = None,
) -> Comparison:
    """Tell whether one model predicts the same rows better than another.

    Each resample scores both models on the same rows, so what is merely an easy or a hard row
    cancels out. That finds differences which two overlapping intervals would hide. A winner must
    also pass a paired permutation test, which holds however few rows tell the models apart.

    Parameters
    ----------
    y : array-like of shape (n_rows,) or (n_rows, n_outputs)
        The true labels or values.
    predictions_a, predictions_b : array-like
        The two models' predictions, each as in `evaluate`.
    metric : str or callable
        As in `evaluate`. A callable needs ``greater_is_better``.
    pos_label, labels, greater_is_better, sample_weight, groups, block_length : optional
        As in `evaluate`.
    quantile, tweedie_power, k : optional
        As in `evaluate`.
    n_resamples, method, confidence_level, n_jobs, random_state : optional
        As in `evaluate`.

    Returns
    -------
    Comparison
        With ``estimate``, ``low`` and ``high`` for the score of a minus that of b, and the
        ``verdict``: "a", "b" or "no_evidence". ``str()`` puts it in words.

    Examples
    --------
    >>> y = np.arange(100.0)
    >>> compare(y, y + np.sin(y), y + 2 * np.cos(y), "rmse", random_state=0).verdict
    'a'
    """
    _refuse_models(
        "compare(y, a.predict(X), b.predict(X), 'rmse')", y, predictions_a, predictions_b
    )
    found = _metric(metric, greater_is_better, quantile, tweedie_power, k)
    if found.greater_is_better is None:
        raise ValueError(
            "A verdict needs the metric's direction: pass greater_is_better=True or False."
        )
    request = _request(method, confidence_level, block_length)
    scorer, clean, _ = _scorer(
        found,
        y,
        {"predictions_a": predictions_a, "predictions_b": predictions_b},
        pos_label=pos_label,
        labels=labels,
        sample_weight=sample_weight,
        groups=groups,
        block_length=block_length,
        request=request,
        n_resamples=n_resamples,
        n_jobs=n_jobs,
        random_state=random_state,
    )
    scorer, clean = _by_query(scorer, clean, k)
    comparison = scorer.compare(*clean)
    _report(comparison)
    return comparison


def _refuse_models(example: str, *arguments: Any) -> None:
    if any(callable(getattr(one, "predict", None)) for one in arguments):
        raise ValueError(f"Give the true values and predictions, not a model, as in {example}.")


def _metric(
    metric: Any,
    greater_is_better: bool | None,
    quantile: float | None,
    tweedie_power: float | None,
    k: int | None,
) -> Metric:
    for name, value, rule, owner in (
        ("quantile", quantile, real(0, 1, "neither"), "pinball"),
        ("tweedie_power", tweedie_power, real(1, 2), "tweedie_deviance"),
        ("k", k, integer(1), "ndcg"),
    ):
        (rule | NONE).check(name, value)
        if value is not None and metric != owner:
            raise ValueError(f"{name} is for metric={owner!r}; omit it.")
    return find_metric(metric, greater_is_better).shaped(quantile, tweedie_power)


def _request(method: str, confidence_level: float, block_length: int | None) -> Request:
    request = Request.checked(
        method, confidence_level, "two-sided", in_blocks=block_length is not None
    )
    if request.method == "studentized":
        raise ValueError("A score has no studentized interval; use method='bca' or 'percentile'.")
    return request


def _scorer(
    metric: Metric,
    y: Any,
    given: dict[str, Any],
    *,
    pos_label: Any,
    labels: Any,
    sample_weight: Any,
    groups: Any,
    block_length: int | None,
    request: Request,
    n_resamples: int,
    n_jobs: int | None,
    random_state: RandomState,
) -> tuple[Scorer, list[np.ndarray], np.ndarray | None]:
    """Check the arguments, and return their scorer, the clean predictions and the kept rows."""
    N_RESAMPLES.check("n_resamples", n_resamples)
    n_given = shape_of(as_container(y))[0]
    weights = read_weights(sample_weight, n_given)
    kept = None if weights is None else np.flatnonzero(weights)
    n_rows = n_given if kept is None else len(kept)
    if n_rows < 2:
        raise ValueError(f"An interval needs at least 2 rows that count, but got {n_rows}.")
    y = read_vector(y, "y", n_given, kept, wide=True)
    headings = {name: column_names(one) for name, one in given.items()}
    given = {name: read_vector(one, name, n_given, kept, wide=True) for name, one in given.items()}
    metric, y, predictions = read_predictions(metric, y, given, headings, pos_label, labels)
    groups = None if groups is None else read_vector(groups, "groups", n_given, kept)
    scorer = Scorer(
        metric,
        y,
        None if weights is None else relative_weights(weights[kept]),
        read_scheme(n_rows, groups=groups, block_length=block_length),
        resolve_seed(random_state),
        resolve_jobs(n_jobs),
        int(n_resamples),
        request,
    )
    if metric.is_of_queries and (groups is None or y.ndim > 1):
        raise ValueError("ndcg needs one relevance a row, and each row's query in groups=.")
    return scorer, predictions, kept


def _by_query(
    scorer: Scorer, predictions: list[np.ndarray], k: int | None
) -> tuple[Scorer, list[np.ndarray]]:
    """Make whole queries the rows, if the metric is of those."""
    if not scorer.metric.is_of_queries:
        return scorer, predictions
    queries = Queries(scorer.y, scorer.scheme.parts(), k or USUAL_TOP)
    return scorer.of_queries(queries), list(map(queries.ndcg, predictions))


def _report(result: Score | Comparison) -> None:
    if not np.isfinite(result.estimate):
        raise ValueError(
            f"{result.metric} is {result.estimate} on these rows, so it has no interval."
        )
    for note in result.notes:
        warn(f"For {result.metric}: {note}")
