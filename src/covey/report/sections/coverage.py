"""Section 4: how often the prediction intervals or sets held the truth."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from covey.data.containers import take_optional
from covey.data.display import counted
from covey.data.training import TrainingData
from covey.data.warnings import holding_out
from covey.held_out.conformal import fit_sets
from covey.held_out.cross_fit import cross_fit_one
from covey.held_out.noise import fit_intervals
from covey.held_out.predictions import scorer_for
from covey.inference.metrics import METRICS
from covey.report.blocks import Bar, Cell, Noted, Section, Table, Text
from covey.report.evidence import Evidence
from covey.report.sections.bands import bands_of
from covey.report.sections.confusion import omitted_classes, shown_classes
from covey.report.wording import amount, short
from covey.resampling.folds import Fold
from covey.resampling.schemes import sample_of
from covey.resampling.splits import second_folds

LEVEL = 0.9
_TITLE = "How sure it is"
_MOST_ROWS = 8000
_MOST_CELLS = 100_000  # for the models of the noise
_N_BANDS = 5
_N_RESAMPLES = 399


class Coverage(NamedTuple):
    """For each row, its prediction, whether its interval or set held the truth, and its size."""

    data: TrainingData
    predictions: np.ndarray
    held: np.ndarray
    sizes: np.ndarray

    def mean(self, values: np.ndarray, rows: np.ndarray | None = None) -> float:
        """Return the weighted mean of some rows' values, or of all."""
        rows = np.arange(len(values)) if rows is None else rows
        return float(np.average(values[rows], weights=take_optional(self.data.weights, rows)))


def measure_coverage(evidence: Evidence) -> Coverage | None:
    """Try the intervals or sets, on rows that neither the model nor the calibration saw."""
    data = evidence.data
    predictions = evidence.predictions
    if evidence.record.calibration is None:
        return None
    if data.classes is not None:
        sets = _sets(evidence)
        return Coverage(data, predictions, sets[np.arange(len(sets)), data.y], sets.sum(axis=1))
    if evidence.basis != "new":
        most = int(np.clip(_MOST_CELLS // data.X.shape[1], 2000, _MOST_ROWS))
        rows = sample_of(data.n_rows, most, evidence.seed)
        data = data.take(rows)
        predictions = predictions[rows]
    with holding_out():  # the page says so itself if the intervals are infinite
        low, high = _intervals(evidence, data, predictions).T
    return Coverage(data, predictions, (low <= data.y) & (data.y <= high), high - low)


def _sets(evidence: Evidence) -> np.ndarray:
    data = evidence.data
    probabilities = evidence.predictions
    if evidence.basis == "new":
        return evidence.record.calibration.sets(probabilities, LEVEL)

    def calibrate_without(fold: Fold) -> tuple[None, np.ndarray]:
        train, test = fold
        unaware = fit_sets(data, probabilities, train)
        return None, unaware.sets(probabilities[test], LEVEL)

    folds = second_folds(data, np.arange(data.n_rows), evidence.seed, 10)
    return cross_fit_one(calibrate_without, folds).predictions() > 0


def _intervals(evidence: Evidence, data: TrainingData, predictions: np.ndarray) -> np.ndarray:
    n_threads = evidence.n_threads
    if evidence.basis == "new":
        return evidence.record.calibration.intervals(data.X, predictions, LEVEL, n_threads)

    def calibrate_without(fold: Fold) -> tuple[None, np.ndarray]:
        train, test = fold
        seen = data.take(train), predictions[train]
        growth = evidence.record.calibration.growth
        unaware = fit_intervals(*seen, evidence.seed, n_threads, growth)
        return None, unaware.intervals(data.take(test).X, predictions[test], LEVEL, n_threads)

    folds = second_folds(data, np.arange(data.n_rows), evidence.seed, 3)
    return cross_fit_one(calibrate_without, folds).predictions()


def coverage_section(evidence: Evidence, coverage: Coverage | None) -> Section:
    """Return the coverage and the size, by band of prediction or by class."""
    classes = evidence.data.classes
    if coverage is None:
        reason = (
            f"This model gives no prediction {'intervals' if classes is None else 'sets'}. "
            "Automatic models and stacks do, as do bags and forests with oob_score=True."
        )
        return Section("coverage", _TITLE, [Text(reason, "note")])
    data = coverage.data
    predictions = coverage.predictions
    if classes is None:
        promise = (
            "With each prediction comes an interval that should hold the true value "
            f"{LEVEL:.0%} of the time."
        )
        bands = bands_of(predictions, _N_BANDS)
        members = [np.flatnonzero(bands == band) for band in range(bands.max() + 1)]
        names = [_range(predictions[rows]) for rows in members]
        header = ["Predicted", "Held", "", "Mean width"]
        caption = ""
        if np.isinf(coverage.sizes).any():
            caption = " With so few rows to calibrate on, the intervals are infinite."
    else:
        promise = (
            "For each row the model can name the classes that it cannot rule out. This set should "
            f"hold the true class {LEVEL:.0%} of the time, for rare classes too. Those with "
            "under nine rows are covered only on average over them."
        )
        codes = shown_classes(data)
        members = [np.flatnonzero(data.y == code) for code in codes]
        names = [short(classes[code]) for code in codes]
        header = ["Actual class", "Held", "", "Classes in a set"]
        caption = omitted_classes(data)
    pairs = zip(["All", *names], [np.arange(data.n_rows), *members], strict=True)
    lines = [_line(coverage, name, rows, evidence.seed) for name, rows in pairs]
    caption = f"Each bar has its 95% interval, and the orange mark is the promise.{caption}"
    if evidence.basis != "new":
        caption += " Each row was tested with a calibration that was made without it."
    table = Table("", header, lines, "<>=>", caption, bold_row=0)
    return Section("coverage", _TITLE, [Text(promise), table])


def _range(values: np.ndarray) -> str:
    return " to ".join(dict.fromkeys(map(amount, (values.min(), values.max()))))


def _line(coverage: Coverage, name: str, rows: np.ndarray, seed: int) -> list[Cell]:
    always = replace(coverage.data, y=np.ones(coverage.data.n_rows, np.int32))
    scorer = replace(scorer_for(METRICS["accuracy"], always, rows, seed), n_resamples=_N_RESAMPLES)
    held = scorer.score(coverage.held[rows].astype(np.int32), with_baseline=False)
    size = coverage.mean(coverage.sizes, rows)
    return [
        Noted(name, counted(len(rows), "row")),
        Noted(f"{held.estimate:.1%}", f"{100 * held.low:.0f} to {held.high:.0%}"),
        Bar(0, held.estimate, held.low, held.high, goal=LEVEL),
        amount(size) if coverage.data.classes is None else f"{size:.2f}",
    ]
