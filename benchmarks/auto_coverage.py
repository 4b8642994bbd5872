"""Whether Auto's score, verdict, intervals, sets and warnings hold.

Run ``python -m benchmarks.auto_coverage``. It prints the tables of docs/benchmarks.md, and
then tries real ones. Each table is fitted once, and all the measures come from that fit.
"""

import argparse
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import special
from scipy.signal import lfilter
from sklearn.datasets import make_friedman1

import covey
from benchmarks.ensemble_coverage import interval_figures, show
from benchmarks.tables import Table, suite
from covey.checks.findings import check_table
from covey.data.training import prepare

NEW_ROWS = 20_000
ROWS_FOR_INTERVALS = 5000


class Sample(NamedTuple):
    """Training rows and then new ones, with what ``fit`` should be told of them."""

    X: pd.DataFrame
    y: np.ndarray
    structure: dict[str, np.ndarray]


def _columns(rng: np.random.Generator, n_rows: int) -> tuple[pd.DataFrame, np.ndarray]:
    X = pd.DataFrame(rng.uniform(size=(n_rows, 4)), columns=list("abcd"))
    return X, (3 * np.sin(3 * X.a) + 4 * X.a * X.b).to_numpy()


def uneven_noise(rng: np.random.Generator, n_rows: int) -> Sample:
    """The noise grows elevenfold along column c."""
    X, signal = _columns(rng, n_rows)
    return Sample(X, signal + (0.2 + 2 * X.c.to_numpy()) * rng.normal(size=n_rows), {})


def friedman(rng: np.random.Generator, n_rows: int, noise: float) -> Sample:
    """Friedman's first function. At low noise, a model of more rows is much better."""
    X, y = make_friedman1(n_rows, noise=noise, random_state=rng.integers(2**32))
    return Sample(pd.DataFrame(X), y, {})


def rare_class(rng: np.random.Generator, n_rows: int) -> Sample:
    X, signal = _columns(rng, n_rows)
    return Sample(X, rng.random(n_rows) < special.expit(1.2 * signal - 7.37), {})


def pure_noise(rng: np.random.Generator, n_rows: int, classify: bool = False) -> Sample:
    """Nothing predicts the target, but 100 levels, an ID and a text tempt the derived columns."""
    X, _ = _columns(rng, n_rows)
    X["d"] = pd.Categorical(rng.integers(100, size=n_rows))
    X["id"] = [f"u{row}" for row in range(n_rows)]
    words = ["".join(letters) for letters in rng.choice(list("aeiklmnorstu"), (300, 5))]
    X["text"] = [" ".join(some) for some in rng.choice(words, (n_rows, 6))]
    return Sample(X, rng.random(n_rows) < 0.3 if classify else rng.normal(size=n_rows), {})


def grouped(rng: np.random.Generator, n_rows: int) -> Sample:
    """Each 20 rows share an offset, and a value of column d that gives their group away."""
    (X, signal), groups = _columns(rng, n_rows), np.arange(n_rows) // 20
    X["d"] = X.d.to_numpy()[groups]
    noise = rng.normal(size=n_rows)[groups] + rng.normal(size=n_rows)
    return Sample(X, signal + noise, {"groups": groups})


def in_time(rng: np.random.Generator, n_rows: int) -> Sample:
    """Half of the noise carries over from row to row, and column d is the time."""
    X, signal = _columns(rng, n_rows)
    X["d"] = time = np.arange(n_rows)
    lasting = lfilter([np.sqrt(1 - 0.9**2)], [1, -0.9], rng.normal(size=n_rows))
    return Sample(X, signal + lasting + rng.normal(size=n_rows), {"time": time})


class Case(NamedTuple):
    name: str
    draw: Callable[[np.random.Generator, int], Sample]
    n_rows: int
    share_of_runs: float = 1
    told: bool = True


CASES = [
    Case("Friedman, noise 0.1", partial(friedman, noise=0.1), 2000),
    Case("Friedman, noise 1", partial(friedman, noise=1), 2000),
    Case("Friedman, noise 5", partial(friedman, noise=5), 2000),
    Case("Uneven noise", uneven_noise, 2000),
    Case("Uneven noise", uneven_noise, 200),
    Case("A class of 5%", rare_class, 2000),
    Case("A class of 5%", rare_class, 400),
    Case("Pure noise, a number", pure_noise, 500, 0.5),
    Case("Pure noise, two classes", partial(pure_noise, classify=True), 500, 0.5),
    Case("Groups, with `groups`", grouped, 2000),
    Case("Groups, without", grouped, 2000, 0.1, told=False),
    Case("A series, with `time`", in_time, 2000, 3),
    Case("A series, without", in_time, 2000, 0.1, told=False),
]


def measure(case: Case, effort: str, seed: int) -> dict[str, float]:
    """Fit one simulated table, and check all that the model claims against new rows."""
    warnings.simplefilter("ignore", covey.DataWarning)
    n = case.n_rows
    X, y, structure = case.draw(np.random.default_rng([seed, n]), n + NEW_ROWS)
    told = {name: values[:n] for name, values in structure.items() if case.told}
    estimator = covey.AutoClassifier if y.dtype == bool else covey.AutoRegressor
    model = estimator(effort=effort, random_state=seed, n_jobs=1).fit(X[:n], y[:n], **told)
    new, truth, score = X[n:], y[n:], model.cv_score_
    if y.dtype == bool:
        loss = -np.log(model.predict_proba(new)[np.arange(NEW_ROWS), truth.astype(int)]).mean()
        sets = model.predict_set(new, 0.9)
        figures = {"rare": sets[truth, 1].mean(), "common": sets[~truth, 0].mean()}
    else:
        loss = np.sqrt(np.mean((model.predict(new) - truth) ** 2))
        new, truth = new[:ROWS_FOR_INTERVALS], truth[:ROWS_FOR_INTERVALS]
        hits, width = interval_figures(model, new, truth)
        figures = {"covered": hits.mean(), "width": width}
        if case.draw is uneven_noise:
            figures["noisiest"] = hits[new.c > 0.8].mean()
    return figures | {
        "holds": score.low <= loss <= score.high,
        "too_good": score.high < loss,
        "ratio": score.estimate / loss,
        "gain": 1 - score.estimate / score.baseline,
        "beats": model.verdict_.against_baseline.verdict == "a",
    }


def real_intervals(table: Table, effort: str) -> tuple[float, float]:
    warnings.simplefilter("ignore", covey.DataWarning)
    X, y, new, truth = table.load()
    model = covey.AutoRegressor(effort=effort, random_state=0, n_jobs=1).fit(X, y)
    hits, width = interval_figures(model, new, truth)
    return hits.mean(), width


def real_findings() -> Iterator[list[str]]:
    found: dict[str, list[str]] = {kind: [] for kind in ("leak", "id", "constant", "repeated_rows")}
    for table in suite("all"):
        X, y, _, _ = table.load()
        for finding in check_table(prepare(X, y, classify=not table.is_regression)):
            found.setdefault(finding.kind, []).append(table.item)
    return ([f"`{kind}`", ", ".join(names) or "none"] for kind, names in found.items())


def show_means(runs: list[tuple[Case, pd.DataFrame]], **titles: str) -> None:
    """Print the mean of the named measures, for the cases that have the first of them."""

    def cells(case: Case, results: pd.DataFrame) -> list[str]:
        means = (f"{results[key].mean():z.1%}" if key in results else "" for key in titles)
        return [case.name, f"{case.n_rows:,}", str(len(results)), *means]

    rows = [cells(case, results) for case, results in runs if next(iter(titles)) in results]
    if rows:
        show(["Table", "Rows", "Runs", *titles.values()], rows)


def show_simulations(parallel: Any, cases: list[Case], n_runs: int, effort: str) -> None:
    runs = []
    for case in cases:
        seeds = range(max(1, round(case.share_of_runs * n_runs)))
        runs.append(
            (case, pd.DataFrame(parallel(delayed(measure)(case, effort, s) for s in seeds)))
        )
    show_means(runs, holds="Interval holds", too_good="Missed, too good", ratio="Score / true loss")
    noise = [run for run in runs if run[0].name.startswith("Pure noise")]
    show_means(noise, gain="Gain on the baseline", beats='Verdict is "beats"')
    others = [run for run in runs if not run[0].name.startswith("Pure noise")]
    show_means(others, covered="Covered", noisiest="Noisiest fifth", width="Width")
    show_means(others, rare="Rare class", common="Common class")


def show_real_tables(parallel: Any, effort: str) -> None:
    tables = [table for table in suite("all") if table.is_regression]
    figures = np.array(parallel(delayed(real_intervals)(table, effort) for table in tables))
    rows = [
        [title, f"{column.mean():.1%}"]
        + [f"{column[at]:.1%} ({tables[at].item})" for at in (column.argmin(), column.argmax())]
        for title, column in zip(("Covered", "Width"), figures.T, strict=True)
    ]
    show([f"{len(tables)} real tables", "Mean", "Least", "Most"], rows)
    show(["Warning", f"Real tables that get it, of {len(suite('all'))}"], real_findings())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=16, help="simulated tables for most lines")
    parser.add_argument("--effort", default="fast", choices=["fast", "balanced", "best"])
    parser.add_argument("--jobs", type=int, default=-1, help="processes; by default all cores")
    parser.add_argument("--only", nargs="+", help="just the simulations whose names start so")
    options = parser.parse_args()
    cases = [case for case in CASES if case.name.startswith(tuple(options.only or [""]))]
    with Parallel(options.jobs) as parallel:
        show_simulations(parallel, cases, options.runs, options.effort)
        if not options.only:
            show_real_tables(parallel, options.effort)


if __name__ == "__main__":
    main()
