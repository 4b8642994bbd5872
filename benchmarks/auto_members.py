"""What each part of the automatic recipe is worth: the held-out loss of the stack without it.

python -m benchmarks.auto_members --suite all --effort balanced
"""

import argparse
import math
import warnings
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.accuracy import print_row
from benchmarks.tables import Table, suite
from covey import DataWarning
from covey.auto.cross_validation import CrossValidation
from covey.auto.recipe import EFFORTS, combiner_for, recipe
from covey.auto.runners import FitRunner
from covey.data.encode import encode_features
from covey.data.training import prepare
from covey.features.date_parts import with_date_parts
from covey.held_out.temperature import best_power
from covey.model.description import outputs
from covey.model.nodes import blend
from covey.model.operations import Temperature
from covey.resampling.folds import make_folds
from covey.resampling.splits import folds_for


class Predictions(NamedTuple):
    """Every member's predictions, from which any subset can be stacked without a new fit."""

    y_train: np.ndarray
    y_test: np.ndarray
    held_out: dict[str, np.ndarray]
    test: dict[str, np.ndarray]

    def on_test_rows(self, without: str = "") -> np.ndarray:
        held_out, test = (side_by_side(part, without) for part in (self.held_out, self.test))
        return stacked(held_out, self.y_train, test, without)

    def on_training_rows(self, without: str = "") -> np.ndarray:
        """Blend each row's held-out predictions by weights that were fitted to other rows."""
        held_out = side_by_side(self.held_out, without)
        blended = np.empty_like(held_out[:, 0])
        for train, test in make_folds(5, len(held_out), seed=1):
            blended[test] = stacked(held_out[train], self.y_train[train], held_out[test], without)
        return blended


def side_by_side(predictions: dict[str, np.ndarray], without: str) -> np.ndarray:
    return np.stack([predictions[name] for name in sorted(predictions.keys() - {without})], axis=1)


def stacked(held_out: np.ndarray, y: np.ndarray, new: np.ndarray, without: str) -> np.ndarray:
    combiner = combiner_for("squared" if new.ndim == 2 else "log")
    if without == "shrinkage":
        combiner = replace(combiner, shrinkage=0.0)
    weights = combiner.solve(combiner.terms(held_out, y))
    if new.ndim == 2 or without == "calibration":
        return blend(new, weights)
    return Temperature(best_power(blend(held_out, weights), y, None)).apply(blend(new, weights))


def fit_members(table: Table, effort: str, n_jobs: int) -> Predictions:
    X, y, X_test, y_test = table.load()
    data = prepare(X, y, classify=not table.is_regression)
    learners = recipe(EFFORTS[effort], data)
    folds = folds_for(EFFORTS[effort].n_folds, data, 0)
    validation = CrossValidation(data, folds, True, 0, FitRunner(n_jobs), 0)
    trials = validation.run(learners)
    models = validation.final_models(learners, trials, math.inf)
    rows = with_date_parts(encode_features(data.features.schema, X_test))
    test = {name: outputs(model, rows, data.classes) for name, (model,) in models.items()}
    return Predictions(data.y, y_test, {name: t.held_out for name, t in trials.items()}, test)


def losses(table: Table, own: Predictions, without: str = "") -> np.ndarray:
    on_test = table.loss_of(own.on_test_rows(without), own.y_test)
    return np.array([on_test, table.loss_of(own.on_training_rows(without), own.y_train)])


def print_table(results: list[tuple[Table, Predictions]]) -> None:
    ratios: dict[str, list[np.ndarray]] = {}
    for table, own in results:
        whole = losses(table, own)
        for part in [*own.test, "shrinkage", *([] if table.is_regression else ["calibration"])]:
            ratios.setdefault(part, []).append(losses(table, own, part) / whole)
    print_row("Without", "Tables", "Test loss", "At worst", "Out-of-fold loss")
    print_row("---", *["---:"] * 4)
    for part, rows in sorted(ratios.items(), key=lambda item: -np.log(item[1]).mean()):
        test, out_of_fold = np.expm1(np.log(rows).mean(axis=0))
        worst = max(row[0] for row in rows) - 1
        print_row(part, str(len(rows)), f"{test:+.2%}", f"{worst:+.1%}", f"{out_of_fold:+.2%}")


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
