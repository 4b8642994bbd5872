"""NDCG@10 and the time of a fit, of covey's ranker beside LightGBM's and XGBoost's.

python -m benchmarks.ranking
python -m benchmarks.ranking --rows 5000 --seeds 1    # in a few seconds
python -m benchmarks.ranking --only Rare --seeds 12   # one problem, more closely

All grow 100 leaf-wise trees of 31 leaves at a rate of 0.1, on 255 bins, with no penalty, and no
sampling but covey's thinning. A leaf needs 20 rows or, in XGBoost, its default hessian of 1.
XGBoost doubles the hessians, so at the same rate its steps are half as long; "covey, half" takes
those. NDCG is the mean over the seeds, on four times as many new rows. The time is the median; on
one thread it is CPU time.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import lightgbm
import numpy as np
import xgboost
from scipy.special import expit

import covey
from benchmarks.accuracy import print_row
from covey.inference.queries import Queries

SHARED = {"n_estimators": 100, "learning_rate": 0.1, "random_state": 0}


class Rows(NamedTuple):
    """A table whose queries are in ascending runs, as the peers need them."""

    X: np.ndarray
    y: np.ndarray
    queries: np.ndarray


def runs(sizes: np.ndarray, n_rows: int) -> np.ndarray:
    return np.repeat(np.arange(len(sizes)), sizes)[:n_rows]


def grades(merit: np.ndarray, *shares: float) -> np.ndarray:
    return np.digitize(merit, np.quantile(merit, shares))


def web_search(n_rows: int, rng: np.random.Generator) -> Rows:
    """Five grades, on many skewed signals whose level differs by query."""
    queries = runs(rng.integers(40, 200, n_rows), n_rows)
    signals = rng.normal(size=(n_rows, 8))
    level = rng.normal(size=(n_rows, 1))[queries]
    mixing = np.random.default_rng(0).normal(size=(8, 50)) / 3
    X = np.exp(signals @ mixing + level / 2 + rng.normal(size=(n_rows, 50)) / 2)
    merit = signals[:, :4].sum(axis=1) + signals[:, 4] * signals[:, 5] + level[:, 0]
    return Rows(X, grades(merit + rng.normal(size=n_rows), 0.5, 0.8, 0.95, 0.99), queries)


def one_purchase(n_rows: int, rng: np.random.Generator) -> Rows:
    """A shopper takes one of a few offers, by tastes that are columns too."""
    queries = runs(rng.integers(3, 13, n_rows), n_rows)
    tastes = rng.random((n_rows, 4))[queries]
    offers = rng.normal(size=(n_rows, 8))
    utility = 3 * ((tastes - 0.3) * offers[:, :4]).sum(axis=1) - np.abs(offers[:, 4])
    utility += rng.gumbel(size=n_rows)
    best = np.full(n_rows, -np.inf)
    np.maximum.at(best, queries, utility)
    return Rows(np.hstack([tastes, offers]), 1 * (utility == best[queries]), queries)


def rare_clicks(n_rows: int, rng: np.random.Generator) -> Rows:
    """Long lists in which a few rows in a hundred are clicked, with missing values."""
    queries = runs(rng.integers(200, 600, n_rows), n_rows)
    X = rng.normal(size=(n_rows, 20))
    odds = X[:, 0] + np.sin(2 * X[:, 1]) + (X[:, 2] > 0.5) * X[:, 3] + X[:, 4:10].sum(axis=1) / 4
    X[rng.random(X.shape) < 0.1] = np.nan
    return Rows(X, 1 * (rng.random(n_rows) < expit(odds - 5)), queries)


def ratings(n_rows: int, rng: np.random.Generator) -> Rows:
    """Each user's stars for a few items or for hundreds, with a bias that no column shows."""
    queries = runs(np.ceil(rng.lognormal(2.5, 1.2, n_rows)).astype(int).clip(1, 1000), n_rows)
    users = rng.normal(size=(n_rows, 6))[queries]
    items = rng.integers(-2, 3, size=(n_rows, 10))
    liking = (users[:, :5] * items[:, :5]).sum(axis=1) / 3 + items[:, 5] / 2 + users[:, 5]
    y = grades(liking + rng.normal(size=n_rows) / 2, 0.1, 0.3, 0.6, 0.85)
    return Rows(np.hstack([users[:, :5], items]), y, queries)


def clean_grades(n_rows: int, rng: np.random.Generator) -> Rows:
    """Friedman's first function with little noise, cut into four grades."""
    X = rng.random((n_rows, 10))
    merit = 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2
    merit += 10 * X[:, 3] + 5 * X[:, 4] + rng.normal(size=n_rows)
    return Rows(X, grades(merit, 0.6, 0.85, 0.95), np.arange(n_rows) // 25)


PROBLEMS: dict[str, Callable[[int, np.random.Generator], Rows]] = {
    "Web search: 5 grades, 40 to 200 rows": web_search,
    "One purchase: binary, 3 to 12 rows": one_purchase,
    "Rare clicks: binary, 200 to 600 rows": rare_clicks,
    "Ratings: 5 grades, 1 to 1,000 rows": ratings,
    "Little noise: 4 grades, 25 rows": clean_grades,
}


def fit_covey(rows: Rows, n_jobs: int, **changes: Any) -> Any:
    model = covey.GradientBoostingRanker(
        max_leaf_nodes=31, min_samples_leaf=20, n_jobs=n_jobs, **SHARED | changes
    )
    return model.fit(rows.X, rows.y, groups=rows.queries)


def fit_lightgbm(rows: Rows, n_jobs: int) -> Any:
    model = lightgbm.LGBMRanker(
        num_leaves=31, min_child_samples=20, verbose=-1, n_jobs=n_jobs, **SHARED
    )
    return model.fit(rows.X, rows.y, group=np.bincount(rows.queries)).booster_


def fit_xgboost(rows: Rows, n_jobs: int) -> Any:
    shape = {"grow_policy": "lossguide", "max_leaves": 31, "max_depth": 0, "max_bin": 255}
    model = xgboost.XGBRanker(reg_lambda=0, min_child_weight=1, n_jobs=n_jobs, **shape, **SHARED)
    return model.fit(rows.X, rows.y, qid=rows.queries)


FITS: dict[str, Callable[[Rows, int], Any]] = {
    "covey": fit_covey,
    "LightGBM": fit_lightgbm,
    "XGBoost": fit_xgboost,
    "covey, half": partial(fit_covey, learning_rate=0.05),
}


def measure(fit: Callable[..., Any], train: Rows, test: Rows, n_jobs: int) -> tuple[float, float]:
    """Return the NDCG on new queries, and the fit's seconds."""
    clock = time.process_time if n_jobs == 1 else time.perf_counter
    start = clock()
    model = fit(train, n_jobs)
    seconds = clock() - start
    return Queries(test.y, test.queries).ndcg(model.predict(test.X)).mean(), seconds


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--rows", type=int, default=30_000)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--only", default="", help="the start of a problem's name")
    options = parser.parse_args()
    print_row("Problem", *(f"{name}: NDCG" for name in FITS), *(f"{name}: s" for name in FITS))
    print_row("---", *["---:"] * (2 * len(FITS)))
    for name, make in PROBLEMS.items():
        if not name.startswith(options.only):
            continue
        results = []
        for rng in map(np.random.default_rng, range(1, options.seeds + 1)):
            train, test = make(options.rows, rng), make(4 * options.rows, rng)
            results.append([measure(fit, train, test, options.threads) for fit in FITS.values()])
        scores, seconds = np.transpose(results)
        cells = [f"{score:.4f}" for score in scores.mean(axis=1)]
        print_row(name, *cells, *(f"{one:.2f}" for one in np.median(seconds, axis=1)))


if __name__ == "__main__":
    main()
