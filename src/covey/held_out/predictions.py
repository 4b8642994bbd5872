"""Held-out predictions, with NaN in the rows that have none: scoring them and handing them out."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from covey.data.containers import take_optional, take_rows
from covey.data.fingerprint import row_hashes
from covey.data.training import TrainingData
from covey.data.warnings import warn
from covey.inference.clusters import Clusters
from covey.inference.metrics import Metric
from covey.inference.scorer import Scorer, scheme_for
from covey.resampling.schemes import sample_of

_N_EXAMPLES = 256
_N_PERIODS = 50
_DRAWN_ROWS = 3_000_000  # over all resamples of one score


@dataclass(frozen=True, eq=False, repr=False)
class HeldOut:
    """A model's own held-out predictions, with the rows' hashes and the fit's data less ``X``.

    ``examples`` are a few rows of ``X``, to compare new rows with. They are never written out.
    """

    predictions: np.ndarray
    hashes: np.ndarray | None
    data: TrainingData
    examples: Any

    @classmethod
    def of(cls, data: TrainingData, predictions: np.ndarray) -> Self:
        """Keep the predictions for the rows of ``data``, and let go of the table."""
        rows = sample_of(data.n_rows, _N_EXAMPLES, 0)
        return cls(predictions, row_hashes(data), replace(data, X=None), take_rows(data.X, rows))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"examples": None}


def scored_rows(predictions: np.ndarray) -> np.ndarray:
    """Return the numbers of the rows that have a held-out prediction."""
    return np.flatnonzero(~np.isnan(predictions.reshape(len(predictions), -1)).any(axis=1))


def spread_out(values: np.ndarray, rows: np.ndarray | None, n_rows: int) -> np.ndarray:
    """Return ``n_rows`` rows, which hold ``values`` at ``rows`` (None for all) and else NaN."""
    if rows is None or len(rows) == n_rows:
        return values
    spread = np.full((n_rows, *values.shape[1:]), np.nan)
    spread[rows] = values
    return spread


def units_of(data: TrainingData, rows: np.ndarray) -> np.ndarray | None:
    """Number the periods or groups, whose rows' errors are too alike to vouch for each other."""
    units = take_optional(data.groups, rows)
    if data.time is not None:
        units = data.time[rows] * _N_PERIODS // (data.time.max() + 1)
    return None if units is None else np.unique(units, return_inverse=True)[1]


def warn_of_few_units(data: TrainingData) -> None:
    """Say so if a fit has too few groups or times for its score and intervals to be relied on."""
    for labels, noun in ((data.groups, "group"), (data.time, "period")):
        if labels is None:
            continue
        clusters = Clusters(np.unique(labels, return_inverse=True)[1], data.weights)
        if len(clusters.shares) < data.n_rows and clusters.are_few:
            warn(
                f"The rows come from {clusters.counted(noun, f'{noun}s')}: too few to show how "
                f"much {noun}s differ. On a new {noun}, the score and the intervals may not hold."
            )


def scorer_for(
    metric: Metric,
    data: TrainingData,
    rows: np.ndarray,
    seed: int,
    n_threads: int = 1,
    trivial: np.ndarray | None = None,
) -> Scorer:
    """Return a scorer of some training rows, which resamples by period, group or row.

    ``trivial`` has the baseline's predictions for all the rows, if they are not one constant.
    """
    scheme = scheme_for(len(rows), take_optional(data.groups, rows), take_optional(data.time, rows))
    n_resamples = int(np.clip(_DRAWN_ROWS // len(rows), 199, 1999))
    if metric.reads == "anything":  # a Python call for each resample
        n_resamples = 199
    weights = take_optional(data.weights, rows)
    scorer = Scorer(metric, data.y[rows], weights, scheme, seed, n_threads, n_resamples)
    return replace(scorer, trivial=take_optional(trivial, rows))
