"""What happened and what was predicted, in a form whose means over any rows can be compared."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from covey.inference.bias import Bias
from covey.inference.by_segment import Figure, excess_of, mean_of, narrowed
from covey.inference.scorer import Scorer
from covey.report.evidence import Evidence
from covey.report.wording import amount, percent, quoted

N_RESAMPLES = 399
_NOTABLE_BIAS = 0.1  # of the mean absolute error


class Mean(NamedTuple):
    """A mean with its 95% interval, whose ends are NaN if the rows show no spread."""

    estimate: float
    low: float
    high: float

    @classmethod
    def of(cls, figure: Figure) -> Self:
        """Read a segment's figure."""
        return cls(*(math.nan if value is None else value for value in figure))


def exposures_of(evidence: Evidence) -> np.ndarray:
    """Return the exposure of all the given rows; 1 if the model has none."""
    if (exposure := evidence.offsets.exposure) is None:
        return np.ones(evidence.table.n_rows)
    return evidence.column(exposure.position).values.astype(np.float64)


def per(values: np.ndarray, exposures: np.ndarray) -> np.ndarray:
    """Return rates, which are 0 where there is no exposure."""
    return np.divide(values, exposures, out=np.zeros(len(values)), where=exposures > 0)


def _rounded(rates: np.ndarray) -> np.ndarray:
    """Drop the last bits, in which equal rates differ after their trip through the exposure."""
    fractions, exponents = np.frexp(rates)
    return np.ldexp(fractions.round(10), exponents)


@dataclass(frozen=True, eq=False)
class Outcomes:
    """A value for each judged row, and its prediction.

    Under an exposure both are rates, and ``weights`` include it, so that a weighted mean is a
    total over the total exposure. For classes ``actual`` is True or False, and ``predicted`` is
    its probability. ``label`` says what a mean is, and ``unit`` is for a sentence's end.
    """

    actual: np.ndarray
    predicted: np.ndarray
    weights: np.ndarray
    scorer: Scorer
    label: str
    unit: str = ""
    predicted_name: str = "Predicted"

    @classmethod
    def of(cls, evidence: Evidence) -> Self:
        """Read numbers, the positive class, or of more classes whether the likeliest is right."""
        data = evidence.data
        predictions = evidence.predictions
        exposures = exposures_of(evidence)[evidence.rows]
        weights = data.row_weights * exposures
        scorer = replace(evidence.scorer(evidence.loss), weights=weights, n_resamples=N_RESAMPLES)
        if data.classes is None:
            if exposure := evidence.offsets.exposure:
                rates = per(data.y, exposures), _rounded(per(predictions, exposures))
                return cls(*rates, weights, scorer, "rate", f" per unit of {quoted(exposure.name)}")
            return cls(data.y, predictions, weights, scorer, "mean")
        if (code := evidence.positive) is not None:
            return cls(data.y == code, predictions[:, code], weights, scorer, "share of the class")
        is_right = predictions.argmax(axis=1) == data.y
        return cls(is_right, predictions.max(axis=1), weights, scorer, "share named right")

    def below(self, level: float) -> Self:
        """Return whether each value is at or below its prediction, which is of a quantile."""
        is_below = self.actual <= self.predicted
        aim = np.full(len(is_below), level)
        label = "share at or below"
        return replace(
            self, actual=is_below, predicted=aim, label=label, unit="", predicted_name="Aim"
        )

    @property
    def is_share(self) -> bool:
        """Whether the means are shares of the rows."""
        return self.actual.dtype == bool

    @property
    def has_total(self) -> bool:
        """Whether the actual values add up to a whole, of which some rows can hold a share."""
        return bool(self.actual.min() >= 0 and self.actual.any())

    @property
    def exposed(self) -> np.ndarray:
        """The numbers of the rows that count."""
        return np.flatnonzero(self.weights)

    def average(self, values: np.ndarray, rows: np.ndarray | slice = slice(None)) -> float:
        """Return the mean of some rows' values, or of all."""
        return float(np.average(values[rows], weights=self.weights[rows]))

    def actual_of(self, rows: np.ndarray) -> Mean:
        """Return some rows' actual mean. For its interval, groups and periods stay whole."""
        return Mean.of(mean_of(narrowed(self.scorer, rows), self.actual[rows]))

    def bias_of(self, rows: np.ndarray) -> Mean:
        """Return by how much their predictions are too high."""
        bias = Bias(self.predicted, self.actual)
        return Mean.of(excess_of(narrowed(self.scorer, rows), bias, rows))

    def is_notable(self, bias: float) -> bool:
        """Tell whether a bias is large enough to matter, beside the rows' own errors."""
        return abs(bias) >= _NOTABLE_BIAS * self.average(np.abs(self.predicted - self.actual))

    def spelt(self, value: float) -> str:
        """Return a mean as text."""
        return percent(value) if self.is_share else amount(value)
