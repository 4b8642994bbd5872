"""Claims beside a GLM and LightGBM, and how well quantiles hold their levels.

python -m benchmarks.objectives claims TABLE.parquet --target nclaims --exposure expo
python -m benchmarks.objectives quantiles

The table's column `_test` marks the rows to score.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.datasets import make_friedman1
from sklearn.linear_model import PoissonRegressor
from sklearn.metrics import mean_poisson_deviance
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import OneHotEncoder, SplineTransformer, StandardScaler

import covey
from benchmarks.accuracy import print_row

Predictor = Callable[[pd.DataFrame], np.ndarray]
LEVELS = np.array([0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95])
PENALTIES = 1e-5, 1e-4, 1e-3, 1e-2


def glm(X: pd.DataFrame, y: pd.Series, exposure: str, with_splines: bool) -> Predictor:
    """Choose the penalty on a fifth of the rows, and fit on all."""
    numbers = SplineTransformer(8, knots="quantile") if with_splines else StandardScaler()
    terms = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_exclude="number")),
        remainder=numbers,
        sparse_threshold=1,
    )
    design = terms.fit_transform(X.drop(columns=exposure))
    weights = X[exposure].to_numpy()
    rates = y.to_numpy() / weights
    train, test = train_test_split(np.arange(len(y)), test_size=0.2, random_state=0)

    def fit(alpha: float, rows: np.ndarray | slice) -> PoissonRegressor:
        model = PoissonRegressor(alpha=alpha, max_iter=500)
        return model.fit(design[rows], rates[rows], weights[rows])

    alpha = max(
        PENALTIES, key=lambda a: fit(a, train).score(design[test], rates[test], weights[test])
    )
    model = fit(alpha, slice(None))
    return lambda new: new[exposure] * model.predict(terms.transform(new.drop(columns=exposure)))


def light(X: pd.DataFrame, y: pd.Series, exposure: str) -> Predictor:
    """Choose the leaves, the categories and the rounds by cross-validation, and fit on all rows."""
    rate = y.sum() / X[exposure].sum()
    large = [name for name in X.select_dtypes("category") if X[name].nunique() > 100]
    trials = []
    for n_leaves, dropped in ((4, []), (4, large), (8, large), (31, []), (31, large)):
        columns = X.columns.drop([exposure, *dropped])
        rows = lightgbm.Dataset(X[columns], y, init_score=np.log(rate * X[exposure]))
        settings = {"objective": "poisson", "num_leaves": n_leaves, "verbose": -1, "num_threads": 1}
        stop = lightgbm.early_stopping(30, verbose=False)
        found = lightgbm.cv(settings, rows, 2000, nfold=3, stratified=False, callbacks=[stop])
        losses = found["valid poisson-mean"]
        trials.append((losses[-1], len(losses), settings, rows, columns))
    _, n_rounds, settings, rows, columns = min(trials, key=lambda trial: trial[0])
    model = lightgbm.train(settings, rows, round(1.2 * n_rounds))
    return lambda new: rate * new[exposure] * np.exp(model.predict(new[columns], raw_score=True))


def claims(table: Path, target: str, exposure: str) -> None:
    X = pd.read_parquet(table)
    is_test = X.pop("_test").astype(bool)
    y = X.pop(target)
    train = X[~is_test], y[~is_test]
    terms = {"loss": "poisson", "exposure_column": exposure, "n_jobs": 1, "random_state": 0}
    contenders: dict[str, Callable[[], Predictor]] = {
        "Auto": lambda: covey.AutoRegressor(**terms).fit(*train).predict,
        "Auto, fast": lambda: covey.AutoRegressor(effort="fast", **terms).fit(*train).predict,
        "covey's booster": lambda: covey.GradientBoostingRegressor(**terms).fit(*train).predict,
        "GLM": lambda: glm(*train, exposure, with_splines=False),
        "GLM with splines": lambda: glm(*train, exposure, with_splines=True),
        "LightGBM, tuned": lambda: light(*train, exposure),
    }
    print_row("Model", "Deviance", "Less Auto's (95% interval)", "Training total", "CPU seconds")
    print_row("---", *["---:"] * 4)
    predictions = {}
    for name, fit in contenders.items():
        start = time.process_time()
        predict = fit()
        seconds = time.process_time() - start
        own = predictions[name] = predict(X[is_test])
        gap = covey.compare(
            y[is_test], own, predictions["Auto"], "poisson_deviance", random_state=0
        )
        print_row(
            name,
            f"{mean_poisson_deviance(y[is_test], own):.5f}",
            "" if name == "Auto" else f"{gap.estimate:.5f} ({gap.low:.5f} to {gap.high:.5f})",
            f"{predict(train[0]).sum() / train[1].sum():.1%}",
            f"{seconds:.0f}",
        )


def simulate(kind: str, n_rows: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    if kind == "Friedman":
        return make_friedman1(n_rows, noise=1, random_state=seed)
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 5))
    if kind == "Uneven noise":
        return X, rng.normal(2 * X[:, 0] + np.sin(2 * X[:, 1]), 0.5 + np.abs(X[:, 2]))
    return X, rng.gamma(2, np.exp(0.5 * X[:, 0] + 0.3 * X[:, 1]))


def band(X: np.ndarray, y: np.ndarray, new_X: np.ndarray, new_y: np.ndarray) -> float:
    model = covey.GradientBoostingRegressor(loss="quantile", quantile=[0.1, 0.9], random_state=0)
    low, high = model.fit(X, y).predict(new_X).T
    return np.mean((low <= new_y) & (new_y <= high))


def quantiles() -> None:
    print_row("Table", "Band, 200 rows", "Band, 3,000 rows", "Auto at 0.9", "Worst quantile")
    print_row("---", *["---:"] * 4)
    for kind in ("Friedman", "Uneven noise", "Gamma"):
        new_X, new_y = simulate(kind, 10_000, 1000)
        short = [band(*simulate(kind, 200, seed), new_X, new_y) for seed in range(10)]
        long = []
        below = []
        misses = []
        for seed in range(3):
            X, y = simulate(kind, 3000, seed)
            long.append(band(X, y, new_X, new_y))
            auto = covey.AutoRegressor(effort="fast", random_state=0)
            found = auto.fit(X, y).predict_quantiles(new_X, LEVELS)
            misses.append(np.abs((new_y[:, None] <= found).mean(axis=0) - LEVELS).max())
            below.append(np.mean(new_y <= auto.set_params(quantile=0.9).fit(X, y).predict(new_X)))
        shares = (f"{np.mean(one):.1%}" for one in (short, long, below))
        print_row(kind, *shares, f"{100 * max(misses):.1f} points")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parts = parser.add_subparsers(dest="part", required=True)
    parts.add_parser("quantiles")
    of_claims = parts.add_parser("claims")
    of_claims.add_argument("table", type=Path)
    of_claims.add_argument("--target", required=True)
    of_claims.add_argument("--exposure", required=True)
    options = parser.parse_args()
    warnings.simplefilter("ignore", covey.DataWarning)
    if options.part == "claims":
        claims(options.table, options.target, options.exposure)
    else:
        quantiles()


if __name__ == "__main__":
    main()
