"""Chooses the kind of tree and the number of rounds for a small table, by cross-validation.

The best number of rounds is close to inversely proportional to the learning rate. So the trials
take large steps, and the model then goes the winner's distance in small ones, on all the rows.
"""

from collections.abc import Generator
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import Any, NamedTuple, cast

import numpy as np

from covey._parallel import kernel_pool, thread_map
from covey.ensembles.boosting.rounds import Booster, Problem, bin_problem
from covey.ensembles.boosting.settings import MOST_ROUNDS, Settings, asks_to_stop, candidates
from covey.ensembles.boosting.stopping import Curve, Scoring
from covey.ensembles.boosting.workload import Workload
from covey.members.jobs import reporting
from covey.objectives.losses import Pinball
from covey.resampling.folds import Fold
from covey.resampling.splits import folds_for, limit_folds

# A tenth of a larger table is a steady guide, and costs less accuracy than trials would cost time.
_MOST_ROWS = 50_000
_N_FOLDS = 5
_TRIAL_RATE = 0.15
_ROWS_TO_SCORE = 4000
_STRETCH = 10  # The rounds that a fold runs on its thread before the folds are scored.
_CHALLENGE = 3  # A candidate that still trails after this many times the leader's rounds is out.
_LEAST_GAIN = 1e-6  # As a share of the first score. A target with no noise would gain for ever.
_FURTHER = 1.15  # More rows and smaller steps both delay overfitting.
_LEAST_RATE = 0.015
_REFIT_COST = 2e8  # In the units of `Workload.round_cost`: about half a second.


class Choice(NamedTuple):
    """The settings for all rows, the held-out score after each round, and the start's shift."""

    settings: Settings
    scores: np.ndarray
    shift: np.ndarray


def wants_trials(given: dict[str, Any], n_rows: int) -> bool:
    """Tell whether stopping was left wholly to us, on a short table."""
    is_open = not ("n_estimators" in given or "early_stopping" in given or asks_to_stop(given))
    return is_open and n_rows <= _MOST_ROWS


def suits_trials(given: dict[str, Any], problem: Problem) -> bool:
    """Tell whether trials are wanted, on a table that folds can be cut from."""
    data = problem.data
    can_fold = data.time is None and (data.groups is None or bool(data.groups.any()))
    return can_fold and wants_trials(given, data.n_rows_in_all)


def choose_by_trials(
    given: dict[str, Any], problem: Problem, scoring: Scoring, n_threads: int, verbose: int
) -> Choice:
    """Try each kind of tree on the same folds."""
    rate = max(_TRIAL_RATE, given.get("learning_rate", 0))
    work = Workload(problem.data, problem.loss)
    kinds = candidates(given | {"learning_rate": rate}, work)
    n_scored, most_rounds = (500, 400) if work.is_costly else (_ROWS_TO_SCORE, 1000)
    folds = folds_for(_N_FOLDS, problem.data, problem.seed)
    folds = limit_folds(folds, _N_FOLDS * n_scored / scoring.n_scored(problem.data), keep="first")
    tested = np.concatenate([fold.test for fold in folds])
    winner = kinds[0]
    leader = None
    for number, settings in enumerate(kinds, 1):
        label = f"Trial {number} of {len(kinds)}"
        trial = replace(problem, settings=settings)
        score = scoring.of_rows(problem.data, tested)
        with closing(_cross_validate(trial, folds, n_threads)) as rounds:
            first = score(best_raw := next(rounds))
            curve = scoring.new_curve(max(settings.tol, _LEAST_GAIN * abs(first)), [first])
            for raw in reporting(rounds, most_rounds, label, verbose):
                curve.add(score(raw))
                if curve.best == curve.n_rounds:
                    best_raw = raw
                if curve.n_rounds == most_rounds or _is_over(curve, leader, settings):
                    break
        if leader is None or curve.best_score > leader.best_score:
            winner = settings
            leader = curve
            shift = _shift(problem, tested, best_raw)
    return Choice(*_in_small_steps(winner, cast(Curve, leader), given, work), shift)


def _shift(problem: Problem, rows: np.ndarray, held_out: np.ndarray) -> np.ndarray:
    """Return what moves each quantile's held-out predictions to its level.

    Trees fit their own rows too well, so on new rows every quantile lies too near the median.
    """
    loss = problem.loss
    if not isinstance(loss, Pinball):
        return np.zeros(loss.n_scores)
    residuals = problem.data.y[rows] - held_out
    weights = problem.data.row_weights[rows]
    shifts = [
        0.0 if level == 0.5 else Pinball((level,)).start(own, weights)[0]
        for level, own in zip(loss.levels, residuals, strict=True)
    ]
    return np.array(shifts)


def _is_over(curve: Curve, leader: Curve | None, settings: Settings) -> bool:
    patience = settings.n_iter_no_change
    if curve.has_stalled(max(patience, curve.best // 4)):
        return True
    if leader is None or curve.n_rounds < _CHALLENGE * leader.best + patience:
        return False
    return curve.best_score < leader.best_score


def _cross_validate(
    problem: Problem, folds: list[Fold], n_threads: int
) -> Generator[np.ndarray, None, None]:
    """Boost in all folds side by side. Yield the held-out raw scores at first, and each round."""

    def advance(index: int) -> list[np.ndarray]:
        held_out = []
        for _ in range(_STRETCH):
            boosters[index].add_round()
            held_out.append(boosters[index].raw.take(folds[index].test, axis=1))
        return held_out

    with ExitStack() as pools:
        boosters: list[Booster] = []
        for fold in folds:
            if not boosters or boosters[0].binned.statistics is not None:
                binned = bin_problem(problem, fold.train, n_threads)
            pool = pools.enter_context(kernel_pool(max(1, n_threads // len(folds))))
            boosters.append(Booster(problem, binned, fold.train, pool))
        yield np.hstack([b.raw[:, f.test] for b, f in zip(boosters, folds, strict=True)])
        while True:
            stretches = thread_map(advance, range(len(folds)), min(n_threads, len(folds)))
            for held_out in zip(*stretches, strict=True):
                yield np.concatenate(held_out, axis=1)


def _in_small_steps(
    trial: Settings, curve: Curve, given: dict[str, Any], work: Workload
) -> tuple[Settings, np.ndarray]:
    distance = _FURTHER * curve.best * trial.learning_rate
    affordable = np.clip(_REFIT_COST / work.round_cost, 200, 1000)
    rate = float(f"{np.clip(distance / affordable, _LEAST_RATE, _TRIAL_RATE / 2):.2g}")
    rate = given.get("learning_rate", rate)
    n_rounds = int(np.clip(round(distance / rate), 1, MOST_ROUNDS))
    settings = replace(trial, n_estimators=n_rounds, learning_rate=rate, early_stopping=False)
    in_trial = np.arange(n_rounds + 1) * (curve.best / n_rounds)
    return settings, np.interp(in_trial, np.arange(len(curve.scores)), curve.scores)
