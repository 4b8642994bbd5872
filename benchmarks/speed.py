"""Whole public calls of covey beside its peers, with each model's held-out loss.

python -m benchmarks.speed
python -m benchmarks.speed --cases boosting predict --runs 5
"""

import argparse
import pickle
import warnings
from collections.abc import Callable
from functools import partial
from statistics import fmean
from typing import Any

from benchmarks import synthetic
from benchmarks.accuracy import print_row
from benchmarks.contenders import booster, forest, median_seconds
from benchmarks.synthetic import Data

BOOSTERS = ["covey", "LightGBM", "quantized LightGBM", "XGBoost"]
FORESTS = ["covey", "scikit-learn", "scikit-learn-intelex"]


def report(
    work: str,
    figures: dict[str, float],
    losses: dict[str, float],
    unit: str = "s",
    every: bool = False,
) -> None:
    """Print covey beside the quickest peer and the peers' least loss, or beside ``every`` one."""
    peers = sorted(figures.keys() - {"covey"}, key=figures.__getitem__)
    for peer in peers if every else peers[:1]:
        print_row(
            work,
            f"{figures['covey']:.3g} {unit}",
            peer,
            f"{figures[peer]:.3g} {unit}",
            f"**{figures[peer] / figures['covey']:.1f}×**",
            f"{losses['covey']:.4f}",
            f"{losses[peer] if every else min(losses[name] for name in peers):.4f}",
        )


def race(
    models: dict[str, Any], data: Data, n_runs: int
) -> tuple[dict[str, float], dict[str, float]]:
    """Fit the models in turn, and return their seconds and their losses."""
    fits = {name: partial(model.fit, data.X, data.y) for name, model in models.items()}
    seconds = median_seconds(fits, n_runs)
    return seconds, {name: data.loss(model) for name, model in models.items()}


def boosting_fit(
    work: str, make: Callable[[], Data], n_jobs: int, n_runs: int, **shape: int
) -> None:
    models = {name: booster(name, n_jobs, **shape) for name in BOOSTERS}
    report(f"Boosting fit, {work}", *race(models, make(), n_runs))


def small_fits(n_jobs: int, n_runs: int) -> None:
    """Take the mean of ten tables, since on one so small the losses differ by 1% by chance."""
    models = {name: booster(name, n_jobs) for name in BOOSTERS}
    races = [race(models, synthetic.dense(2_000, seed=seed), n_runs) for seed in range(10)]
    seconds, losses = (
        {name: fmean(table[name] for table in tables) for name in models}
        for tables in zip(*races, strict=True)
    )
    report("Boosting fit, 2,000 × 28, mean of ten tables", seconds, losses, every=True)


def boosting_predict(n_jobs: int, n_runs: int) -> None:
    data = synthetic.dense(100_000)
    for shape, depth in [("63 leaves", None), ("depth 6", 6)]:
        names = ["covey", "LightGBM", "XGBoost"]
        models = {name: booster(name, n_jobs, depth).fit(data.X, data.y) for name in names}
        losses = {name: data.loss(model) for name, model in models.items()}
        calls = {
            name: partial(predict, data.X_test)
            for name, predict in predictors(models, n_jobs).items()
        }
        report(f"Boosting predict, 200,000 rows, {shape}", median_seconds(calls, n_runs), losses)
        rows = [data.X_test[index : index + 1] for index in range(2000)]
        calls = {
            name: lambda predict=predict, rows=rows: [*map(predict, rows)]
            for name, predict in predictors(models, 1).items()
        }
        each = {name: 1e6 * s / len(rows) for name, s in median_seconds(calls, n_runs).items()}
        report(f"Boosting predict, one row, {shape}", each, losses, "µs")


def predictors(models: dict[str, Any], n_jobs: int) -> dict[str, Callable[[Any], Any]]:
    """Return each library's quickest call, which for the peers is not the scikit-learn one."""
    xgboost = models["XGBoost"].get_booster()
    xgboost.set_param({"nthread": n_jobs})
    return {
        "covey": models["covey"].set_params(n_jobs=n_jobs).predict_proba,
        "LightGBM": partial(models["LightGBM"].booster_.predict, num_threads=n_jobs),
        "XGBoost": partial(xgboost.inplace_predict, validate_features=False),
    }


def forests(classify: bool, n_jobs: int, n_runs: int) -> None:
    task = "classification" if classify else "regression"
    data = synthetic.dense(100_000, n_classes=2 * classify, n_test=100_000)
    models = {name: forest(name, n_jobs, classify) for name in FORESTS}
    seconds, losses = race(models, data, n_runs)
    report(f"Forest fit, 100,000 × 28, {task}", seconds, losses, every=True)
    calls = {name: partial(model.predict, data.X_test) for name, model in models.items()}
    report(
        f"Forest predict, 100,000 rows, {task}", median_seconds(calls, n_runs), losses, every=True
    )
    sizes = {name: len(pickle.dumps(models[name], 5)) / 1e6 for name in FORESTS[:2]}
    report(f"Forest, pickled, {task}", sizes, losses, "MB")
    sizes["covey"] = sum(tree.n_bytes for tree in models["covey"].trees_.trees) / 1e6
    report(f"Forest in memory, beside that pickle, {task}", sizes, losses, "MB")


def fit_case(work: str, make: Callable[[], Data], **shape: int) -> Callable[..., None]:
    return partial(boosting_fit, work, make, **shape)


CASES = {
    "boosting": fit_case("500,000 × 28", partial(synthetic.dense, 500_000)),
    "depth": fit_case("500,000 × 28, depth 6", partial(synthetic.dense, 500_000), depth=6),
    "wide": fit_case("50,000 × 500", partial(synthetic.dense, 50_000, 500, n_test=50_000)),
    "classes": fit_case(
        "100,000 × 28, 7 classes", partial(synthetic.dense, 100_000, n_classes=7), n_classes=7
    ),
    "mixed": fit_case("500,000 × 28, 20% missing, categories", partial(synthetic.mixed, 500_000)),
    "small": small_fits,
    "sparse": fit_case(
        "sparse 200,000 × 5,000 at 0.5%, 10 trees",
        partial(synthetic.mostly_zero, 200_000, 5_000, 0.005),
        n_trees=10,
    ),
    "predict": boosting_predict,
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
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "X does not have valid feature names")
    print_row("Work", "covey", "Peer", "Its figure", "Ratio", "covey's loss", "Peer's loss")
    print_row("---", "---:", "---", *["---:"] * 4)
    for case in options.cases:
        CASES[case](options.jobs, options.runs)


if __name__ == "__main__":
    main()
