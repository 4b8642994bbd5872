"""How much a score worsens when columns are shuffled, and how far that can be trusted."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import stats

from covey.data.training import TrainingData
from covey.explain.probe import Probe
from covey.explain.tables import differ
from covey.inference.distribution import Distribution, Request
from covey.inference.metrics import Metric
from covey.inference.statistic import OfSums, Resamples, Statistic, unit_of
from covey.resampling import schemes
from covey.resampling.seeds import derive_seed

_SHUFFLES, _PARTS, _RESAMPLES = range(3)
_N_RESAMPLES = 1999
_MOST_PARTS = 2000
_MOST_PARTS_FOR_A_CALLABLE = 40  # each costs two calls a repeat


@dataclass(frozen=True, eq=False)
class Shuffling:
    """Scores a table with some columns shuffled. Every set of columns gets the same shuffles.

    ``predict(rows, table)`` gives the outputs for a table whose rows stand for the given ones.
    """

    probe: Probe
    data: TrainingData
    predict: Callable[[np.ndarray, object], np.ndarray]
    unshuffled: np.ndarray
    metric: Metric
    n_repeats: int
    confidence_level: float
    seed: int
    n_threads: int

    @cached_property
    def baseline(self) -> Statistic:
        """The score of the rows as they are."""
        return self._statistic(self.unshuffled)

    def loss_without(self, columns: list[int]) -> tuple[float, float, float]:
        """Return by how much the score worsens, and the limits of its interval.

        A row counts twice: as the one that is predicted, and as the one that lends its values to
        another. Resampling the rows' losses alone would miss the second, and be too narrow. So the
        jackknife measures both influences, and their sums are resampled.
        """
        changes = np.zeros(self.n_repeats)
        influences = np.zeros((self.n_repeats, self._n_parts))
        for repeat, shuffled in enumerate(self._predictions(columns)):
            if np.array_equal(shuffled, self.unshuffled):
                continue
            score = self._statistic(shuffled)
            changes[repeat] = score.estimate - self.baseline.estimate
            influences[repeat] = self._influence(score, repeat) - self._baseline_influences[repeat]
        sign = -1 if self.metric.greater_is_better else 1
        estimate = sign * float(changes.mean()) + 0.0
        below, above = self._margins(sign * influences)
        return estimate, estimate + below, estimate + above

    def _predictions(self, columns: list[int]) -> np.ndarray:
        """Predict each shuffle, as (repeats, rows, outputs). Unchanged rows are not asked again."""
        changed = np.zeros(self._donors.shape, bool)
        for cells in map(self.probe.features.column, columns):
            changed |= differ(cells[self._donors], cells)
        each = np.repeat(self.unshuffled[None], self.n_repeats, axis=0)
        if changed.any():
            rows = np.nonzero(changed)[1]
            donors = self._donors[changed]
            tables = self.probe.variations(rows, donors, self.probe.turns_of(columns))
            each[changed] = np.concatenate([self.predict(*pair) for pair in tables])
        return each

    def _statistic(self, outputs: np.ndarray) -> Statistic:
        is_flat = self.data.classes is None and outputs.shape[1] == 1
        predictions = outputs[:, 0] if is_flat else outputs
        return self.metric.statistic(self.data.y, predictions, self.data.weights)

    def _influence(self, score: Statistic, repeat: int) -> np.ndarray:
        """Return each part's influence on a score: by its own rows, and by those it lends to."""
        lenders = self._parts[self._donors[repeat]]
        without = score.without_each(self._parts, 0) + score.without_each(lenders, 0)
        return (self._n_parts - 1) * (without.mean() - without)

    def _margins(self, influences: np.ndarray) -> tuple[float, float]:
        """Return the BCa interval of the influences' mean, which is zero."""
        n = self._n_parts
        influence = influences.mean(axis=0)
        if not np.isfinite(influence).all():
            return -np.inf, np.inf
        if not influence.any():
            return 0.0, 0.0
        unit = unit_of(influence)
        mean = OfSums([influence / unit], lambda sums: sums[1] / sums[0])
        seeds = [derive_seed(self.seed, _RESAMPLES)]
        draws = Resamples([schemes.plain(n)], seeds, _N_RESAMPLES, self.n_threads)
        limits = Distribution.of(mean, draws).limits(Request("bca", self.confidence_level))
        # The bootstrap of a few parts is too narrow by this much (Hesterberg, 2015).
        level = (1 + self.confidence_level) / 2
        stretch = unit * np.sqrt(n / (n - 1)) * stats.t.ppf(level, n - 1) / stats.norm.ppf(level)
        stretch *= _overlap_factor(influences / unit)
        return stretch * limits.low, stretch * limits.high

    @cached_property
    def _donors(self) -> np.ndarray:
        n_rows = self.data.n_rows
        seed = derive_seed(self.seed, _SHUFFLES)
        return np.array([schemes.permutation(n_rows, seed, k) for k in range(self.n_repeats)], int)

    @cached_property
    def _parts(self) -> np.ndarray:
        """Number what is resampled whole: rows or groups, merged at random if they are many."""
        units = np.arange(self.data.n_rows) if self.data.groups is None else self.data.groups
        most = _MOST_PARTS_FOR_A_CALLABLE if self.metric.reads == "anything" else _MOST_PARTS
        order = schemes.permutation(int(units.max()) + 1, derive_seed(self.seed, _PARTS))
        return order.astype(np.intp)[units] % most

    @cached_property
    def _n_parts(self) -> int:
        return int(self._parts.max()) + 1

    @cached_property
    def _baseline_influences(self) -> list[np.ndarray]:
        return [self._influence(self.baseline, repeat) for repeat in range(self.n_repeats)]


def _overlap_factor(influences: np.ndarray) -> float:
    """Return the factor that takes out the luck of each pairing once, as both rows carry it.

    That luck is what differs between the repeats. A single repeat cannot show it.
    """
    if (n_repeats := len(influences)) == 1:
        return 1.0
    luck = influences.var(axis=0, ddof=1).mean() / n_repeats
    return float(np.sqrt(1 - min(luck / np.square(influences.mean(axis=0)).mean(), 1) / 2))
