"""Scores and comparisons with their intervals, from clean arrays."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from covey.inference.clusters import Clusters
from covey.inference.distribution import Distribution, Request
from covey.inference.margins import Ends, around, hull, least_gap, loss_of
from covey.inference.metrics import Metric
from covey.inference.perfect import binomial_limits
from covey.inference.queries import Queries
from covey.inference.scores import Comparison, Score, Verdict
from covey.inference.statistic import Combination, Resamples, Statistic
from covey.inference.swaps import swap_p_value
from covey.resampling import schemes
from covey.resampling.schemes import Scheme

_BINOMIAL = (
    "Resamples cannot show the uncertainty of a score of exactly {:g}, so this is the binomial "
    "interval instead."
)
_SWAPS = (
    "The bootstrap's interval excluded zero, but swapping the two models' predictions at random "
    "gives as large a difference {:.1%} of the time. The interval was widened to reach zero."
)
_FEW = (
    "The score rests on {}: too few to show how much they differ. On others it may well lie "
    "outside the interval."
)
# Where swaps cannot tell, a lead must outlast the interval by row at this many times its reach.
_PLAIN_LEAD = 2
# Between closer losses, a ratio shows no more than a gap, and would only give luck a second try.
_FAR_AHEAD = 4


class _Resampled(NamedTuple):
    """The resamples' interval, which holds the one ``by_row``."""

    ends: Ends
    by_row: Ends
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Scorer:
    """Scores any predictions of one target, always on the same resamples. It never warns.

    ``y``, the predictions and ``weights`` are as `Metric` takes them. ``trivial`` has the
    baseline's predictions, if they are not the same for every row.
    """

    metric: Metric
    y: np.ndarray
    weights: np.ndarray | None
    scheme: Scheme
    seed: int
    n_threads: int = 1
    n_resamples: int = 1999
    request: Request = Request("bca", 0.95)  # noqa: RUF009
    trivial: np.ndarray | None = None

    @cached_property
    def clusters(self) -> Clusters | None:
        """The groups or blocks that are drawn whole; None if each row stands alone."""
        if self.scheme.n_parts == self.scheme.n_rows:
            return None
        return Clusters(self.scheme.parts(), self.weights)

    @property
    def cautions(self) -> tuple[str, ...]:
        """The note that the groups or blocks are too few, if they are."""
        if self.clusters is None or not self.clusters.are_few:
            return ()
        counted = self.clusters.counted("group or stretch of time", "groups or stretches of time")
        return (_FEW.format(counted),)

    def by_row(self) -> Self:
        """Return the scorer that takes every row to be independent."""
        return replace(self, scheme=schemes.plain(self.scheme.n_rows))

    def of_queries(self, queries: Queries) -> Self:
        """Return the scorer whose rows are whole queries, and whose predictions their NDCG."""
        chance = queries.by_chance()
        weights = queries.weights(self.weights)
        scheme = schemes.plain(len(queries))
        return replace(self, y=chance, weights=weights, scheme=scheme, trivial=chance)

    def baseline_predictions(self, like: np.ndarray) -> np.ndarray:
        """Return the predictions to beat, in the shape of ``like``."""
        if self.trivial is None:
            return self.metric.trivial(self.y, like, self.weights)
        return self.trivial

    def baseline(self, like: np.ndarray) -> float:
        """Return their score."""
        return self.metric.score(self.y, self.baseline_predictions(like), self.weights)

    def score(self, predictions: np.ndarray, *, with_baseline: bool = True) -> Score:
        """Return the score of some predictions."""
        metric = self.metric
        rows = self.metric.rows(self.y, predictions, self.weights)
        statistic = metric.build(rows)
        level = self.request.confidence_level
        estimate = float(statistic.estimate)
        notes: tuple[str, ...]
        if ends := binomial_limits(metric, rows, self.scheme.parts(), estimate, level):
            notes = (_BINOMIAL.format(estimate),)
        else:
            ends, _, notes = self._resample(statistic)
            if self.clusters is not None and self.clusters.need_student:
                without = self.clusters.without_each(statistic, metric.is_ordinal)
                ends = hull([ends, around(estimate, self.clusters.margin(without, level), metric)])
        return Score(
            metric.name,
            estimate,
            *ends,
            self.baseline(predictions) if with_baseline else None,
            level,
            metric.greater_is_better,
            (*self.cautions, *notes),
        )

    def compare(self, predictions_a: np.ndarray, predictions_b: np.ndarray) -> Comparison:
        """Return the score of a minus that of b. Each resample scores both on the same rows."""
        rows_a, rows_b = (
            self.metric.rows(self.y, one, self.weights) for one in (predictions_a, predictions_b)
        )
        a = self.metric.build(rows_a)
        b = self.metric.build(rows_b)
        difference = Combination([a, b], _difference)
        estimate = float(difference.estimate)
        (low, high), by_row, notes = self._resample(difference)
        if self.clusters is not None and self.clusters.need_student:
            low, high = hull([(low, high), self._student_gap(self.clusters, a, b, estimate)])
        # Swapping five clusters can never reach 5%, however large the lead in each.
        is_settled = bool(self.cautions) and _is_plain(estimate, by_row)
        if (low > 0 or high < 0) and not is_settled:
            miss = 1 - self.request.confidence_level
            p_value = swap_p_value(self.metric, rows_a, rows_b, self._draws(), miss)
            if p_value > miss:
                low = min(low, 0.0)
                high = max(high, 0.0)
                notes = (*notes, _SWAPS.format(p_value))
        return Comparison(
            self.metric.name,
            estimate,
            low,
            high,
            verdict_of(low, high, bool(self.metric.greater_is_better)),
            float(a.estimate),
            float(b.estimate),
            self.request.confidence_level,
            (*self.cautions, *notes),
        )

    def _draws(self) -> Resamples:
        return Resamples([self.scheme], [self.seed], self.n_resamples, self.n_threads)

    def _resample(self, statistic: Statistic) -> _Resampled:
        """Draw clusters, and rows too: clusters that happen to agree make no row more certain."""
        low, high, _, notes = Distribution.of(statistic, self._draws()).limits(self.request)
        if self.clusters is None:
            return _Resampled((low, high), (low, high), notes)
        rows = self.by_row()._resample(statistic)
        if self.clusters.are_few or low == high:  # Then their own notes only say that again.
            notes = rows.notes
        return _Resampled(hull([(low, high), rows.ends]), rows.ends, notes)

    def _student_gap(self, clusters: Clusters, a: Statistic, b: Statistic, gap: float) -> Ends:
        """Return Student's interval for a difference, which the losses' ratio may keep off zero."""
        level = self.request.confidence_level
        is_first_order = self.metric.is_ordinal
        without = np.column_stack([clusters.without_each(one, is_first_order) for one in (a, b)])
        margin = clusters.margin(_difference(without), level)
        least = abs(gap) - margin
        losses = loss_of(np.array([a.estimate, b.estimate]), self.metric)
        others = loss_of(without, self.metric)
        is_far_ahead = losses.max() > _FAR_AHEAD * losses.min() > 0
        if is_far_ahead and (others > 0).all() and np.isfinite(others).all():
            of_ratio = clusters.margin(np.log(others[:, 0] / others[:, 1]), level)
            of_sum = clusters.margin(np.log(others.sum(axis=1)), level)
            if (by_ratio := least_gap(losses, of_ratio, of_sum)) > 0:
                least = max(least, by_ratio)
        most = abs(gap) + margin
        return (least, most) if gap >= 0 else (-most, -least)


def _is_plain(lead: float, by_row: Ends) -> bool:
    low, high = (lead + _PLAIN_LEAD * (end - lead) for end in by_row)
    return low > 0 or high < 0


def _difference(pair: np.ndarray) -> np.ndarray:
    a = pair[..., 0]
    b = pair[..., 1]
    with np.errstate(invalid="ignore"):
        # Equal scores that were added up in another order must not decide a verdict.
        return np.where(np.abs(a - b) <= 8 * np.spacing(np.abs(a)), 0.0, a - b)


def verdict_of(low: float, high: float, greater_is_better: bool) -> Verdict:
    """Name the better model, from an interval for the score of a minus the score of b."""
    if not (low > 0 or high < 0):
        return "no_evidence"
    return "a" if (low > 0) == greater_is_better else "b"


def scheme_for(n_rows: int, groups: np.ndarray | None, time: np.ndarray | None = None) -> Scheme:
    """Return the scheme that suits held-out rows: by period of time, else by group, else by row."""
    if time is not None:
        moments = np.unique(time, return_inverse=True)[1]
        n_moments = int(moments.max()) + 1
        # The cube root is the rate at which the best block length grows (Hall et al. 1995).
        return schemes.blocks(n_moments, round(n_moments ** (1 / 3)), moments)
    return schemes.plain(n_rows) if groups is None else schemes.grouped(groups)
