"""Whole public calls of covey beside its peers, with each model's held-out loss.

python -m benchmarks.speed
python -m benchmarks.speed --cases boosting predict --runs 5
python -m benchmarks.speed --cases tables --tables FOLDER    # as for the scoreboard
python -m benchmarks.speed --earlier OTHER/bin/python        # beside another build of covey
"""

import argparse
import json
import pickle
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from benchmarks import synthetic
from benchmarks.accuracy import print_row
from benchmarks.contenders import booster, forest, median_seconds
from benchmarks.earlier import EARLIER, Timer, obey, timer_with
from benchmarks.engines import ENGINES
from benchmarks.synthetic import Data

BOOSTERS = ["LightGBM", "quantized LightGBM", "XGBoost"]
FORESTS = ["scikit-learn", "scikit-learn-intelex"]
LONG = 50_000


class Setup(NamedTuple):
    n_jobs: int
    n_runs: int
    has_peers: bool
    folder: Path | None
    timer: Timer

    def names(self, peers: list[str]) -> list[str]:
        return ["covey", *peers] if self.has_peers else ["covey"]

    def seconds(self, calls: dict[str, Callable[[], Any]]) -> dict[str, float]:
        return self.timer(calls, self.n_runs)


class Result(NamedTuple):
    """Each contender's figure and loss. ``every`` peer is shown, or else the best."""

    work: str
    figures: dict[str, float]
    losses: dict[str, float]
    unit: str = "s"
    every: bool = False


Case = Callable[[Setup], Iterator[Result]]


def report(result: Result) -> None:
    work, figures, losses, unit, every = result
    earlier = figures.get(EARLIER)
    peers = sorted(figures.keys() - {"covey", EARLIER}, key=figures.__getitem__)
    for peer in peers if every else peers[:1]:
        print_row(
            work,
            f"{figures['covey']:.3g} {unit}",
            "" if earlier is None else f"{earlier / figures['covey']:.1f}×",
            peer,
            f"**{figures[peer] / figures['covey']:.1f}×**",
            f"{losses['covey']:.4f}",
            f"{losses[peer]:.4f}",
            f"{min(losses[name] for name in peers):.4f}",
        )


def race(
    models: dict[str, Any], data: Data, setup: Setup
) -> tuple[dict[str, float], dict[str, float]]:
    """Fit the models in turn, and return their seconds and their losses."""
    fits = {name: partial(model.fit, data.X, data.y) for name, model in models.items()}
    seconds = setup.seconds(fits)
    return seconds, {name: data.loss(model) for name, model in models.items()}


def boosting_fit(
    work: str, make: Callable[[], Data], setup: Setup, **shape: int
) -> Iterator[Result]:
    data = make()
    names = setup.names([*BOOSTERS, "oneDAL"] if "depth" in shape else BOOSTERS)
    models = {
        name: booster(name, setup.n_jobs, n_classes=data.n_classes, **shape) for name in names
    }
    yield Result(f"Boosting fit, {work}", *race(models, data, setup))


def small_fits(setup: Setup) -> Iterator[Result]:
    """Take the mean of ten tables, since on one so small the losses differ by 1% by chance."""
    models = {name: booster(name, setup.n_jobs) for name in setup.names(BOOSTERS)}
    tables = (synthetic.dense(2_000, n_test=20_000, seed=seed) for seed in range(10))
    races = [race(models, table, setup) for table in tables]
    seconds, losses = (
        {name: fmean(table[name] for table in tables) for name in tables[0]}
        for tables in zip(*races, strict=True)
    )
    yield Result("Boosting fit, 2,000 × 28, mean of ten tables", seconds, losses)


def long_tables(setup: Setup) -> Iterator[Result]:
    if setup.folder is None:
        return
    for table in json.loads((setup.folder / "tables.json").read_text(encoding="utf-8"))["tables"]:
        if table["rows"] > LONG:
            make = partial(synthetic.from_folder, setup.folder, table)
            yield from boosting_fit(f"`{table['name']}`", make, setup)


def as_floats(X: Any) -> np.ndarray:
    """Return the prepared numbers that the engines read."""
    if isinstance(X, pd.DataFrame):
        codes = {name: X[name].cat.codes for name in X.select_dtypes("category")}
        X = X.assign(**{name: code.where(code >= 0) for name, code in codes.items()})
    return np.ascontiguousarray(X, np.float32)


def boosting_predict(
    work: str, make: Callable[[], Data], setup: Setup, **shape: int
) -> Iterator[Result]:
    data = make()
    models = {
        name: booster(name, setup.n_jobs, n_classes=data.n_classes, **shape).fit(data.X, data.y)
        for name in setup.names(["LightGBM"])
    }
    calls = {"covey": partial(models["covey"].predict_proba, data.X_test)}
    losses = {"covey": data.loss(models["covey"])}
    for name in setup.names(list(ENGINES))[1:]:
        try:
            calls[name] = ENGINES[name](
                models["LightGBM"].booster_, as_floats(data.X_test), setup.n_jobs
            )
        except ValueError as error:  # oneDAL cannot take splits on categories.
            print(f"{name} refuses the model of {work}: {error}", file=sys.stderr)
    if setup.has_peers:
        losses |= dict.fromkeys(ENGINES, data.loss(models["LightGBM"]))
    seconds = setup.seconds(calls)
    yield Result(f"Boosting predict, 200,000 rows, {work}", seconds, losses)


def forests(classify: bool, setup: Setup) -> Iterator[Result]:
    task = "classification" if classify else "regression"
    data = synthetic.dense(100_000, n_classes=2 * classify, n_test=100_000)
    models = {name: forest(name, setup.n_jobs, classify) for name in setup.names(FORESTS)}
    seconds, losses = race(models, data, setup)
    yield Result(f"Forest fit, 100,000 × 28, {task}", seconds, losses, every=True)
    calls = {name: partial(model.predict, data.X_test) for name, model in models.items()}
    seconds = setup.seconds(calls)
    yield Result(f"Forest predict, 100,000 rows, {task}", seconds, losses, every=True)
    sizes = {name: len(pickle.dumps(models[name], 5)) / 1e6 for name in setup.names(FORESTS[:1])}
    yield Result(f"Forest, pickled, {task}", sizes, losses, "MB")
    held = sum(tree.n_bytes for tree in models["covey"].trees_.trees) / 1e6
    yield Result(
        f"Forest in memory, beside that pickle, {task}", sizes | {"covey": held}, losses, "MB"
    )


def fit_case(work: str, make: Callable[[], Data], **shape: int) -> Case:
    return partial(boosting_fit, work, make, **shape)


def predict_case(work: str, make: Callable[[], Data], **shape: int) -> Case:
    return partial(boosting_predict, work, make, **shape)


NORMAL = partial(synthetic.dense, 500_000)
VARIED = partial(synthetic.varied, 500_000)
SHORTER = partial(synthetic.dense, 100_000)
CASES: dict[str, Case] = {
    "boosting": fit_case("500,000 × 28", NORMAL),
    "depth": fit_case("500,000 × 28, depth 6", NORMAL, depth=6),
    "varied": fit_case("500,000 × 28, varied columns", VARIED),
    "varied-depth": fit_case("500,000 × 28, varied columns, depth 6", VARIED, depth=6),
    "mixed": fit_case("500,000 × 28, 20% missing, categories", partial(synthetic.mixed, 500_000)),
    "wide": fit_case("50,000 × 500", partial(synthetic.dense, 50_000, 500, n_test=50_000)),
    "classes": fit_case(
        "50,000 × 28, 26 classes, 30 rounds",
        partial(synthetic.dense, 50_000, n_classes=26, n_test=50_000),
        n_trees=30,
    ),
    "many-classes": fit_case(
        "50,000 × 28, 100 classes, 10 rounds",
        partial(synthetic.dense, 50_000, n_classes=100, n_test=50_000),
        n_trees=10,
    ),
    "small": small_fits,
    "sparse": fit_case(
        "sparse 200,000 × 5,000 at 0.5%, 10 trees",
        partial(synthetic.mostly_zero, 200_000, 5_000, 0.005),
        n_trees=10,
    ),
    "tables": long_tables,
    "predict": predict_case("63 leaves", SHORTER),
    "predict-depth": predict_case("depth 6", SHORTER, depth=6),
    "predict-deep": predict_case("20 trees of depth 12", SHORTER, depth=12, n_trees=20),
    "predict-mixed": predict_case("categories", partial(synthetic.mixed, 100_000, 200_000)),
    "predict-classes": predict_case(
        "26 classes, 5 rounds", partial(synthetic.dense, 50_000, n_classes=26), n_trees=5
    ),
    "forest-classifier": partial(forests, True),
    "forest-regressor": partial(forests, False),
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--cases", nargs="+", choices=list(CASES), default=list(CASES))
    parser.add_argument("--jobs", type=int, default=2, help="threads")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--tables", type=Path, help=f"those of over {LONG:,} rows are fitted")
    parser.add_argument("--earlier", metavar="PYTHON", help="one that has another covey")
    parser.add_argument("--obey", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "X does not have valid feature names")
    if options.obey:
        for case in options.cases:
            list(CASES[case](Setup(options.jobs, options.runs, False, options.tables, obey)))
        return
    losses = "covey's loss", "Its loss", "Any peer's least"
    print_row("Work", "covey", "Over the earlier", "Peer", "Over it", *losses)
    print_row("---", "---:", "---:", "---", *["---:"] * 4)
    command = [options.earlier, "-m", "benchmarks.speed", "--obey", *sys.argv[1:]]
    with timer_with(command) if options.earlier else nullcontext(median_seconds) as timer:
        for case in options.cases:
            for result in CASES[case](
                Setup(options.jobs, options.runs, True, options.tables, timer)
            ):
                report(result)


if __name__ == "__main__":
    main()
