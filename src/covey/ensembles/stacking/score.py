"""A stack's weights, and a score for it that fitting those weights does not flatter.

Bootstrap bias correction (Tsamardinos et al. 2018): draw rows of the held-out predictions, fit only
the weights on them, and score the rows that were not drawn.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy.special import ndtri, stdtrit

from covey.data.containers import take_optional
from covey.data.training import TrainingData
from covey.ensembles.stacking.leaderboard import Leaderboard
from covey.ensembles.stacking.weights import Combiner
from covey.held_out.cross_fit import cross_fit_one
from covey.held_out.predictions import scored_rows, scorer_for, spread_out
from covey.inference.intervals import percentile, spread
from covey.inference.margins import around, hull, possible
from covey.inference.metrics import Metric
from covey.inference.scorer import Scorer
from covey.inference.scores import Score
from covey.resampling.folds import Fold
from covey.resampling.splits import second_folds

_MOST_DRAWS = 199
_FEWEST_DRAWS = 20
_DRAWN_VALUES = 400_000  # over all draws, which bounds their cost
_STEPS_A_DRAW = 4
# A draw leaves out 1/e of the rows, whose score so varies by this many standard errors.
_LEFT_OUT_SPREAD = math.sqrt(math.e - 1)

# Given a blend, its targets and the rows' weights, it returns a function that mends such blends.
Calibrator = Callable[[np.ndarray, np.ndarray, Any], Callable[[np.ndarray], np.ndarray]]


@dataclass(frozen=True, eq=False)
class Assessment:
    """All that follows from the members' held-out predictions.

    ``held_out`` is the stack's own prediction for each row, from weights that were fitted without
    that row; NaN where the members have none.
    """

    weights: np.ndarray
    held_out: np.ndarray
    score: Score
    leaderboard: Leaderboard


def assess_stack(
    predictions: np.ndarray,
    names: Sequence[str],
    data: TrainingData,
    metric: Metric,
    combiner: Combiner,
    seed: int,
    n_threads: int = 1,
    calibrator: Calibrator | None = None,
    trivial: np.ndarray | None = None,
    prune: Callable[[np.ndarray], np.ndarray] | None = None,
) -> Assessment:
    """Weigh and score ``predictions``, (rows, members[, classes]) with NaN in unscored rows.

    A ``calibrator`` is cross-fitted along with the weights, and the scores are of its output.
    ``trivial`` has the baseline's predictions, if they differ from row to row. ``prune`` has the
    last word on the weights.
    """
    rows = scored_rows(predictions)
    predictions = predictions[rows]
    scorer = scorer_for(metric, data, rows, seed, n_threads, trivial)
    terms = combiner.terms(predictions, scorer.y)
    weights = combiner.solve(terms, scorer.weights)
    if prune is not None:
        weights = prune(weights)

    def weigh_without(fold: Fold) -> tuple[None, np.ndarray]:
        """Return the blend of a fold's test rows, before and after calibration."""
        train, test = fold
        row_weights = take_optional(scorer.weights, train)
        unaware = combiner.solve(terms[train], row_weights)
        blended = calibrated = combiner.blend(predictions[test], unaware)
        if calibrator is not None:
            calibrate = calibrator(
                combiner.blend(predictions[train], unaware), scorer.y[train], row_weights
            )
            calibrated = calibrate(blended)
        return None, np.stack([blended, calibrated], axis=1)

    folds = second_folds(data, rows, seed)
    plain, held_out = cross_fit_one(weigh_without, folds).predictions().swapaxes(0, 1).copy()
    score = corrected_score(scorer, combiner, predictions, terms, weights)
    score_of = partial(metric.score, scorer.y, weights=scorer.weights)
    if data.time is not None and np.ptp(data.time[rows]) > 0:
        # The draws leave out short blocks, whose neighbours tell the weights who is good just then.
        score = _moved(score, metric, score.estimate, score_of(held_out))
        score = widened_by_periods(score, scorer, held_out, folds)
    elif calibrator is not None:
        score = _moved(score, metric, score_of(plain), score_of(held_out))
    each = combiner.rescaled(predictions)
    leaderboard = Leaderboard.of(scorer, score, held_out, names, each, weights)
    return Assessment(weights, spread_out(held_out, rows, data.n_rows), score, leaderboard)


def _moved(score: Score, metric: Metric, before: float, after: float) -> Score:
    """Change a score as one went from ``before`` to ``after``, but never beyond perfection."""
    values = np.array([score.estimate, score.low, score.high])
    perfect = 1.0 if metric.greater_is_better else 0.0
    if not np.isfinite(after - before):
        return score
    if metric.reads == "anything":
        values += after - before
    elif before != perfect:
        values += (values - perfect) * (after - before) / (before - perfect)
    estimate, low, high = values.tolist()
    return replace(score, estimate=estimate, low=low, high=high)


def corrected_score(
    scorer: Scorer,
    combiner: Combiner,
    predictions: np.ndarray,
    terms: np.ndarray,
    weights: np.ndarray,
) -> Score:
    """Return the score of the blend, less the optimism of having fitted its ``weights``.

    The interval holds the central scores of the rows left out. On many rows the optimism is tiny
    and those scores are normal, so a few draws and the blend's own interval give the same.
    """
    blended = combiner.blend(predictions, weights)
    apparent = scorer.score(blended)
    if scorer.clusters is None:
        return _less_optimism(apparent, scorer, combiner, predictions, terms, blended)
    rows = scorer.by_row()
    by_row = _less_optimism(rows.score(blended), rows, combiner, predictions, terms, blended)
    score = by_row  # A single period is never left out.
    if scorer.scheme.n_parts > 1:
        score = _less_optimism(apparent, scorer, combiner, predictions, terms, blended)
    # The scores of a few clusters that were left out can agree by chance, or by symmetry.
    low, high = hull((one.low, one.high) for one in (score, apparent, by_row))
    return replace(apparent, estimate=score.estimate, low=low, high=high)


def _less_optimism(
    apparent: Score,
    scorer: Scorer,
    combiner: Combiner,
    predictions: np.ndarray,
    terms: np.ndarray,
    blended: np.ndarray,
) -> Score:
    """Correct the ``apparent`` score by the rows that the scorer's draws leave out."""
    n_draws = int(np.clip(_DRAWN_VALUES // blended.size, _FEWEST_DRAWS, _MOST_DRAWS))
    pairs = np.array(
        [_left_out(scorer, combiner, predictions, terms, blended, i) for i in range(n_draws)]
    )
    refitted, flattered = pairs[np.isfinite(pairs).all(axis=1)].T
    if len(refitted) < 2:
        return apparent
    estimate = apparent.estimate + float(np.mean(refitted - flattered))
    if n_draws == _MOST_DRAWS:
        low, high = percentile(refitted, scorer.request.levels)
    else:
        of_rows = _LEFT_OUT_SPREAD * (np.array([apparent.low, apparent.high]) - apparent.estimate)
        of_weights = ndtri(scorer.request.levels) * spread(refitted - flattered)
        low, high = possible(estimate + np.hypot(of_rows, of_weights) * [-1, 1], scorer.metric)
    if low == high:  # Every draw was perfect, which does not make the score certain.
        low = apparent.low
        high = apparent.high
    low = float(min(low, estimate))
    high = float(max(high, estimate))
    return replace(apparent, estimate=estimate, low=low, high=high)


def widened_by_periods(
    score: Score, scorer: Scorer, held_out: np.ndarray, periods: list[Fold]
) -> Score:
    """Return the score with an interval that also allows for the differences between periods.

    A whole period is predicted by one model, so its errors share that model's luck, which short
    blocks of rows cannot show. The final model has its own luck too. So Student's interval from
    leaving out each period also takes in what one period varies by, beyond the noise of its rows.
    """
    without = [
        scorer.metric.score(scorer.y[rest], held_out[rest], take_optional(scorer.weights, rest))
        for rest, _ in periods
    ]
    if len(without) < 3 or not np.isfinite(without).all():
        return score
    n_free = len(without) - 1
    levels = scorer.request.levels
    of_periods = (spread(np.array(without)) * n_free) ** 2 / len(without)
    width = (score.high - score.low) / _LEFT_OUT_SPREAD
    if scorer.cautions:  # A few blocks are the periods themselves, so their spread is not noise.
        by_row = scorer.by_row().score(held_out, with_baseline=False)
        width = by_row.high - by_row.low
    of_rows = (width / np.ptp(ndtri(levels))) ** 2
    of_luck = (1 + len(without)) * max(0.0, of_periods - of_rows)
    margin = stdtrit(n_free, levels[1]) * math.sqrt(of_rows + of_luck)
    low, high = hull([(score.low, score.high), around(score.estimate, margin, scorer.metric)])
    return replace(score, low=low, high=high)


def _left_out(
    scorer: Scorer,
    combiner: Combiner,
    predictions: np.ndarray,
    terms: np.ndarray,
    blended: np.ndarray,
    index: int,
) -> tuple[float, float]:
    """Score the rows that one draw leaves out, with the draw's weights and with the stack's."""
    counts = scorer.scheme.counts(scorer.seed, index)
    out = np.flatnonzero(counts == 0)
    if len(out) == 0:
        return math.nan, math.nan
    drawn = counts if scorer.weights is None else counts * scorer.weights
    refitted = combiner.blend(predictions[out], combiner.solve(terms, drawn, _STEPS_A_DRAW))
    y = scorer.y[out]
    weights = take_optional(scorer.weights, out)
    return scorer.metric.score(y, refitted, weights), scorer.metric.score(y, blended[out], weights)
