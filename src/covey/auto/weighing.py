"""From the members' held-out predictions to their weights, and to an honest score of the whole."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from covey.auto.cross_validation import CrossValidation, Trial
from covey.auto.goal import Goal
from covey.auto.metric_weights import MetricCombiner
from covey.auto.pruning import pruned
from covey.data.containers import take_optional
from covey.data.training import TrainingData
from covey.ensembles.stacking.leaderboard import Leaderboard
from covey.ensembles.stacking.score import Assessment, assess_stack, widened_by_periods
from covey.held_out.bagging_gain import with_bagging_gain
from covey.held_out.predictions import scored_rows, scorer_for
from covey.inference.metrics import METRICS, Metric
from covey.inference.queries import Queries
from covey.inference.scorer import Scorer
from covey.inference.scores import Score
from covey.model.operations import Affine, Temperature
from covey.objectives.offsets import offset_baseline
from covey.resampling.splits import second_folds


class Outcome(NamedTuple):
    """A weighed stack.

    Attributes
    ----------
    members : ndarray of shape (rows, members[, classes])
        The members' held-out predictions.
    stack : Assessment
    correction : Affine or Temperature
        What is applied to the blend.
    threshold : float or None
        The one that was given or chosen, if any.
    narrowing : float
        The size of the shipped model's errors, as a share of the held-out ones'.
    scorer, judged : Scorer, ndarray
        What gave the score, and the stack's cross-fitted predictions as it reads them.
    """

    members: np.ndarray
    stack: Assessment
    correction: Affine | Temperature
    threshold: float | None
    narrowing: float
    scorer: Scorer
    judged: np.ndarray


@dataclass(frozen=True)
class Weighing:
    """Weighs trials on the user's own ``data``, of which the members saw no offset."""

    goal: Goal
    data: TrainingData
    validation: CrossValidation

    def run(self, trials: dict[str, Trial]) -> Outcome:
        """Return all that follows from the trials."""
        goal = self.goal
        data = self.data
        members = np.stack([self._restored(one.held_out()) for one in trials.values()], axis=1)
        rows = scored_rows(members)
        stack = self._assess(members, tuple(trials))
        own = goal.combiner.rescaled(members)
        blended = goal.combiner.blend(members[rows], stack.weights)
        known = data.y[rows], take_optional(data.weights, rows)
        threshold = goal.metric.threshold
        if goal.decision is not None:
            threshold = goal.decision.threshold(stack.held_out[rows], *known)
        scorer, view = self._judge(rows, stack)
        judged = stack.held_out[rows]
        if view is not None:
            judged = view(judged)
            each = np.stack([view(one) for one in own[rows].swapaxes(0, 1)], axis=1)
            score = self._score(scorer, judged, rows)
            board = Leaderboard.of(scorer, score, judged, tuple(trials), each, stack.weights)
            stack = replace(stack, score=score, leaderboard=board)
        narrowing = 1.0
        if gain := self._bagging_gain(trials, members, stack, goal.calibrator(blended, *known)):
            if view is None:  # Else the gain is lost in the noise of labels or of orders.
                score = gain(stack.score, replace(goal.metric, threshold=threshold))
                board = replace(stack.leaderboard, stack=score)
                stack = replace(stack, score=score, leaderboard=board)
            if data.classes is None:
                narrowing = _narrowing(gain, stack.held_out[rows], *known)
        correction = goal.correction(blended, *known)
        return Outcome(own, stack, correction, threshold, narrowing, scorer, judged)

    @cached_property
    def _trivial(self) -> np.ndarray | None:
        return offset_baseline(self.data, self.goal.loss)

    @property
    def _is_cross_fitted_twice(self) -> bool:
        """Whether the score is that of labels under a threshold which is yet to be chosen."""
        return self.goal.decision is not None and self.goal.metric.reads == "labels"

    def _restored(
        self, predictions: np.ndarray, rows: np.ndarray | slice = slice(None)
    ) -> np.ndarray:
        """Put the offset back into a member's predictions, in the form that the combiner reads."""
        if self.data.offset is None:
            return predictions
        return self.goal.loss.shifted(predictions, self.data.offset[rows])

    def _assess(self, members: np.ndarray, names: tuple[str, ...]) -> Assessment:
        goal = self.goal
        metric = goal.metric
        combiner = goal.combiner
        prune = None
        if metric.reads == "anything" or metric.name == "rmsle":  # which no loss stands for
            combiner = MetricCombiner(**vars(combiner), metric=metric)
        else:
            prune = partial(pruned, loss=self._loss_of_weights(members))
        if self._is_cross_fitted_twice or metric.is_of_queries:
            metric = goal.loss.metric.forgiving()
        seed = self.validation.seed
        n_threads = self.validation.runner.n_threads
        return assess_stack(
            members,
            names,
            self.data,
            metric,
            combiner,
            seed,
            n_threads,
            goal.calibrator,
            self._trivial,
            prune,
        )

    def _loss_of_weights(self, members: np.ndarray) -> Callable[[np.ndarray], float]:
        rows = scored_rows(members)
        metric = self.goal.loss.metric.forgiving()
        blend = partial(self.goal.combiner.blend, members[rows])
        row_weights = take_optional(self.data.weights, rows)
        return lambda weights: metric.score(self.data.y[rows], blend(weights), row_weights)

    def _judge(
        self, rows: np.ndarray, stack: Assessment
    ) -> tuple[Scorer, Callable[[np.ndarray], np.ndarray] | None]:
        """Return the metric's scorer, and what it reads of predictions if not those themselves."""
        goal = self.goal
        data = self.data
        seed = self.validation.seed
        n_threads = self.validation.runner.n_threads
        scorer = scorer_for(goal.metric, data, rows, seed, n_threads, self._trivial)
        if goal.metric.is_of_queries:
            assert data.groups is not None
            queries = Queries(data.y[rows], data.groups[rows])
            return scorer.of_queries(queries), queries.ndcg
        if goal.decision is not None and self._is_cross_fitted_twice:
            thresholds = goal.decision.cross_fitted(data, rows, stack.held_out[rows], seed)
            return scorer, partial(goal.decision.labels, thresholds=thresholds)
        return scorer, None

    def _score(self, scorer: Scorer, judged: np.ndarray, rows: np.ndarray) -> Score:
        score = scorer.score(judged)
        time = self.data.time
        if time is None or np.ptp(time[rows]) == 0 or scorer.metric.is_of_queries:
            return score
        periods = second_folds(self.data, rows, self.validation.seed)
        return widened_by_periods(score, scorer, judged, periods)

    def _bagging_gain(
        self,
        trials: dict[str, Trial],
        members: np.ndarray,
        stack: Assessment,
        calibrate: Callable[[np.ndarray], np.ndarray],
    ) -> Callable[[Score, Metric], Score] | None:
        """Return what moves a score from that of one fold's models to that of the mean of all."""
        if (echo := self.validation.echo) is None:
            return None
        first = members[echo.test]
        second = first.copy()
        for at, trial in enumerate(trials.values()):
            if (echoed := trial.echoed()) is not None:
                second[:, at] = self._restored(echoed, echo.test)
        if not len(scored := scored_rows(first)):
            return None
        blend = self.goal.combiner.blend
        pair = [calibrate(blend(each[scored], stack.weights)) for each in (first, second)]
        rows = echo.test[scored]
        n_models = self.validation.n_fits
        return partial(with_bagging_gain, data=self.data, rows=rows, pair=pair, n_models=n_models)


def _narrowing(
    gain: Callable[[Score, Metric], Score],
    held_out: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray | None,
) -> float:
    metric = METRICS["rmse"]
    before = metric.score(y, held_out, weights)
    after = gain(Score(metric.name, before, before, before), metric).estimate
    return min(1.0, after / before) if before else 1.0
