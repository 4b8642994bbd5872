"""What each part of the automatic recipe is worth: the held-out loss of the stack without it.

python -m benchmarks.auto_members --suite all --effort balanced
"""

import argparse
import math
import warnings
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.accuracy import print_row
from benchmarks.tables import Table, suite
from covey import DataWarning
from covey.auto.cross_validation import CrossValidation, shared_folds
from covey.auto.members import Rows, predict
from covey.auto.recipe import EFFORTS, recipe
from covey.auto.sharpening import best_power, sharpened
from covey.data.date_parts import with_date_parts
from covey.data.training import prepare
from covey.ensembles.weights import Combiner, blend


class Predictions(NamedTuple):
    """Every member's predictions, from which any subset can be stacked without a new fit."""

    y_train: np.ndarray
    y_test: np.ndarray
    held_out: dict[str, np.ndarray]
    test: dict[str, np.ndarray]

    def stacked(self, without: str = "") -> np.ndarray:
        names = [name for name in self.test if name != without]
        held_out, test = (np.stack([part[name] for name in names], axis=1) for part in self[2:])
        combiner = Combiner("squared" if test.ndim == 2 else "log")
        weights = combiner.solve(combiner.terms(held_out, self.y_train))
        if test.ndim == 2 or without == "calibration":
            return blend(test, weights)
        power = best_power(blend(held_out, weights), self.y_train, None)
        return sharpened(blend(test, weights), power)


def fit_members(table: Table, effort: str, n_jobs: int) -> Predictions:
    X, y, X_test, y_test = table.load()
    data = prepare(X, y, classify=not table.is_regression)
    learners = recipe(EFFORTS[effort], data)
    folds = shared_folds(EFFORTS[effort].n_folds, data, 0)
    validation = CrossValidation(data, folds, True, 0, n_jobs, 0)
    trials = validation.run(learners)
    models = validation.final_models(learners, trials, math.inf)
    rows = Rows(with_date_parts(data.features.schema.encode(X_test)), None)
    test = {name: predict(model, rows, data.classes) for name, (model,) in models.items()}
    return Predictions(data.y, y_test, {name: t.held_out for name, t in trials.items()}, test)


def print_table(results: list[tuple[Table, Predictions]]) -> None:
    ratios: dict[str, list[float]] = {}
    for table, own in results:
        whole = table.loss_of(own.stacked(), own.y_test)
        for part in [*own.test, *([] if table.is_regression else ["calibration"])]:
            ratios.setdefault(part, []).append(table.loss_of(own.stacked(part), own.y_test) / whole)
    print_row("Without", "Tables", "Loss, geometric mean", "At worst")
    print_row("---", "---:", "---:", "---:")
    for part, row in ratios.items():
        mean = np.exp(np.log(row).mean())
        print_row(part, str(len(row)), f"{mean - 1:+.2%}", f"{max(row) - 1:+.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite", choices=["main", "second", "all"], default="all")
    parser.add_argument("--effort", choices=list(EFFORTS), default="balanced")
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    warnings.simplefilter("ignore", DataWarning)
    with threadpool_limits(1, "blas"):
        tables = suite(options.suite)
        print_table([(table, fit_members(table, options.effort, options.jobs)) for table in tables])


if __name__ == "__main__":
    main()
