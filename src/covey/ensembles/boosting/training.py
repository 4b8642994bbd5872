"""One fit, from a posed problem to its trees: plan the rounds, run them, and cut at the best."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from covey._deadline import is_overdue
from covey._parallel import kernel_pool
from covey.data.training import TrainingData
from covey.ensembles.boosting.journal import Journal
from covey.ensembles.boosting.progress import Progress
from covey.ensembles.boosting.rounds import Booster, Problem, bin_problem
from covey.ensembles.boosting.settings import USUAL_ROUNDS, Settings
from covey.ensembles.boosting.stopping import Scoring, Watch, watch_rows, watch_table
from covey.ensembles.boosting.trials import choose_by_trials, suits_trials
from covey.features.target_statistics import TargetStatistics, are_equal
from covey.members.jobs import reporting
from covey.model.tree_set import TreeSet
from covey.resampling.folds import Fold
from covey.resampling.splits import holdout_for

_ROWS_IN_TRAIN_SCORE = 4096
_FEWEST_ROWS_TO_SPLIT = 10


@dataclass(frozen=True)
class Boosted:
    """What a fit leaves behind, and a warm start takes up."""

    settings: Settings
    start: np.ndarray
    trees: TreeSet
    statistics: TargetStatistics | None
    train_scores: np.ndarray
    validation_scores: np.ndarray


@dataclass(frozen=True)
class Trainer:
    """The circumstances of a fit. ``given`` has the settings that the caller chose."""

    given: dict[str, Any]
    scoring: Scoring
    validation: TrainingData | None
    earlier: Boosted | None
    n_threads: int
    verbose: int
    journal: Journal = field(default_factory=Journal)

    def train(self, problem: Problem) -> Boosted:
        """Boost for as many rounds as were given, or as held-out rows show to be best."""
        data = problem.data
        settings = problem.settings
        all_rows = Fold(data.n_rows, np.empty(0, np.intp))
        if not settings.early_stopping or self.validation is not None:
            return self._boost(problem, all_rows)
        if not suits_trials(self.given, problem):
            split = holdout_for(data, settings.validation_fraction, problem.seed)
            if data.shard.total(len(split.test)):
                return self._boost(problem, split)
        elif data.n_rows >= _FEWEST_ROWS_TO_SPLIT:
            choice = choose_by_trials(
                self.given, problem, self.scoring, self.n_threads, self.verbose
            )
            expected = partial(next, iter(choice.scores.tolist()))
            boosted = self._boost(replace(problem, settings=choice.settings), all_rows, expected)
            return replace(boosted, start=boosted.start + choice.shift)
        # No rows can be spared.
        n_rounds = self.given.get("n_estimators", USUAL_ROUNDS)
        settings = replace(settings, n_estimators=n_rounds, early_stopping=False)
        return self._boost(replace(problem, settings=settings), all_rows)

    def _boost(self, problem: Problem, split: Fold, watch: Watch | None = None) -> Boosted:
        earlier = self.earlier
        rows = split.train.astype(np.uint32)
        binning = None if earlier is None else earlier.trees.binning
        binned = bin_problem(problem, rows, self.n_threads, binning)
        with kernel_pool(self.n_threads) as pool:
            booster = Booster(problem, binned, rows, pool)
            if earlier is not None:
                _require_same_statistics(earlier.statistics, binned.statistics)
                booster.resume(earlier.start, earlier.trees, self.n_threads)
            if problem.data.shard.total(len(split.test)):
                watch = watch_rows(booster, split.test, self.scoring)
            if self.validation is not None:
                watch = watch_table(booster, self.validation, self.scoring)
            history = self._add_rounds(booster, watch)
        trees = TreeSet(binned.table.binning, booster.trees, len(booster.start))
        return Boosted(problem.settings, booster.start, trees, binned.statistics, *history)

    def _add_rounds(self, booster: Booster, watch: Watch | None) -> tuple[np.ndarray, np.ndarray]:
        """Run the rounds, and return the scores of the training and the held-out rows."""
        settings = booster.problem.settings
        first = booster.n_rounds
        data = booster.problem.data
        step = -(-data.shard.total(len(booster.rows)) // _ROWS_IN_TRAIN_SCORE)
        sample = self.scoring.thinned(data, booster.rows, step)
        watch_training = watch_rows(booster, sample, self.scoring)
        train_scores, validation_scores = self._scores_before(first)
        train_scores.append(watch_training())
        curve = self.scoring.new_curve(settings.tol, validation_scores, best=max(first, 1))
        if watch is not None:
            curve.add(watch())
        rounds = range(first, settings.n_estimators)
        label = f"Boosting, {'up to ' if settings.early_stopping else ''}{len(rounds):,} rounds"
        for _ in reporting(rounds, len(rounds), label, self.verbose):
            known = self.journal.recall(booster.n_rounds, booster.binned.table.binning)
            trees = booster.repeat_round(known) if known else booster.add_round()
            train_scores.append(watch_training())
            if watch is not None:
                curve.add(watch())
            held_out = None if watch is None else -curve.scores[-1]
            progress = Progress(booster.n_rounds, -train_scores[-1], held_out)
            if self.journal.record(trees, progress, settings.n_estimators):
                break
            if settings.early_stopping and curve.has_stalled(settings.n_iter_no_change):
                break
            if is_overdue():
                break
        if settings.early_stopping:
            del booster.trees[curve.best * len(booster.start) :]
        return np.array(train_scores), np.array([] if watch is None else curve.scores)

    def _scores_before(self, n_rounds: int) -> tuple[list[float], list[float]]:
        if self.earlier is None:
            return [], []
        held_out = self.earlier.validation_scores[:n_rounds].tolist() or [np.nan] * n_rounds
        return self.earlier.train_scores[:n_rounds].tolist(), held_out


def _require_same_statistics(old: TargetStatistics | None, new: TargetStatistics | None) -> None:
    if not are_equal(old, new):
        raise ValueError(
            "warm_start would change the target statistics that the trees so far were grown on. "
            "Fit on the same rows with the same settings, or make the first fit with "
            "categorical_method='split'."
        )
