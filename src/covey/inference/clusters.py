"""What can be said from a few groups or stretches of time, of which resamples show too little.

Drawing from k clusters understates their spread, and takes it as known. The jackknife with
Student's t on k - 1 degrees of freedom does neither (MacKinnon, Nielsen and Webb 2023).
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import stdtrit

from covey.inference.distribution import FEW_UNITS
from covey.inference.intervals import spread
from covey.inference.statistic import Statistic

# From here on, Student's interval is within 7% of the resamples' own.
_MANY_UNITS = 30
# More clusters are left out in bundles, since a function is called once for each.
_MOST_DELETIONS = 199


@dataclass(frozen=True, eq=False)
class Clusters:
    """Each row's cluster, numbered from 0 without gaps, and the rows' weights."""

    labels: np.ndarray
    weights: np.ndarray | None = None

    @cached_property
    def shares(self) -> np.ndarray:
        """Each cluster's share of the weight."""
        totals = np.bincount(self.labels, self.weights)
        return totals / totals.sum()

    @property
    def worth(self) -> float:
        """The number of equal clusters that these are worth (Kish's effective sample size)."""
        return float(1 / np.sum(self.shares**2))

    @property
    def are_few(self) -> bool:
        """Whether they are too few for any interval to be relied on."""
        return round(self.worth) < FEW_UNITS

    @property
    def need_student(self) -> bool:
        """Whether they have a spread, and one that is itself uncertain."""
        return len(self.shares) > 1 and round(self.worth) < _MANY_UNITS

    def student(self, confidence_level: float | np.ndarray) -> np.ndarray:
        """Return how many of their standard errors a two-sided interval reaches."""
        return np.asarray(stdtrit(max(self.worth - 1, 1), (1 + confidence_level) / 2))

    def counted(self, one: str, several: str) -> str:
        """Return "only 3 groups", or what they are worth if their sizes hide that they are few."""
        count = len(self.shares)
        if count < FEW_UNITS:
            return f"only {count} {one if count == 1 else several}"
        return f"{count:,} {several} of such unequal sizes that they count as {round(self.worth)}"

    def without_each(self, statistic: Statistic, is_first_order: bool) -> np.ndarray:
        """Return a statistic's value without each cluster."""
        parts = self.labels % _MOST_DELETIONS
        values = statistic.without_each(parts, 0)
        if not is_first_order:
            return values
        # A derivative overlooks that the other clusters' shares grow when one goes.
        rest = 1 - np.bincount(parts, self.weights) / np.sum(np.bincount(parts, self.weights))
        with np.errstate(all="ignore"):
            return statistic.estimate + (values - statistic.estimate) / rest

    def margin(self, without_each: np.ndarray, confidence_level: float) -> float:
        """Return half the width of Student's interval; 0 if the values show no spread."""
        values = without_each[np.isfinite(without_each)]
        if len(values) < 2:
            return 0.0
        error = spread(values) * (len(values) - 1) / math.sqrt(len(values))
        return float(self.student(confidence_level)) * error

    def independent_rows(self, values: np.ndarray) -> float:
        """Return how many independent rows would fix the mean of ``values`` as well as these do."""
        weights = np.ones(len(values)) if self.weights is None else self.weights
        weights = weights / weights.sum()
        deviations = values - np.sum(weights * values)
        between = np.sum(np.bincount(self.labels, weights * deviations) ** 2)
        if len(self.shares) < 2 or between == 0 or self.worth <= 1:
            return math.inf
        of_mean = between * self.worth / (self.worth - 1)
        return max(float(np.sum(weights * deviations**2) / of_mean), self.worth)

    def shift(self, values: np.ndarray) -> float:
        """Return the root mean square of the clusters' means, less what rows' noise explains."""
        weights = np.ones(len(values)) if self.weights is None else self.weights
        totals = np.bincount(self.labels, weights)
        means = np.bincount(self.labels, weights * values) / totals
        of_rows = np.bincount(self.labels, (weights * (values - means[self.labels])) ** 2)
        return math.sqrt(max(0.0, float(np.sum(self.shares * (means**2 - of_rows / totals**2)))))
