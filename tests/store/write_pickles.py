"""Pickle a model of each class and a result of each kind, as the installed release does.

Run as `python tests/store/write_pickles.py` when a release is made. Files that exist are left
alone: they stand for what users pickled with earlier releases.
"""

import gzip
import json
import pickle
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from models import ESTIMATORS, VARIANTS, answers, fitted, table

import covey

FOLDER = Path(__file__).parent / "fixtures" / f"pickles_{covey.__version__}"


def reloaded(model):
    """Return a model as it comes from a file, where a function has become its name."""
    with tempfile.TemporaryDirectory() as folder:
        covey.save(model, Path(folder) / "model")
        return covey.load(Path(folder) / "model")


def further_models():
    """Yield the models that hold what those of `fitted` lack."""
    X, y = table(90, seed=0)
    is_high = y > 0.3
    small = {"n_estimators": 4, "random_state": 0}
    booster = covey.GradientBoostingRegressor
    classifier = covey.GradientBoostingClassifier
    yield "absolute_error", booster(loss="absolute_error", **small).fit(X, y)
    yield "huber", booster(loss="huber", **small).fit(X, y)
    yield "quantiles", booster(loss="quantile", quantile=[0.9, 0.1], **small).fit(X, y)
    yield "poisson", booster(loss="poisson", **small).fit(X, np.exp(y))
    yield "custom_loss", reloaded(booster(loss=lambda y, raw: (raw - y, 1), **small).fit(X, y))
    yield "exponential", classifier(loss="exponential", **small).fit(X, is_high)
    statistics = classifier(categorical_method="target", categorical_features=["colour", "id"])
    yield "target_statistics", statistics.set_params(**small).fit(X, is_high)
    bag = covey.BaggingClassifier(classifier(n_estimators=2), max_features=3, **small)
    yield "bag_of_boosters", bag.fit(X, is_high)
    real = covey.AdaBoostClassifier(classifier(n_estimators=2), algorithm="SAMME.R", **small)
    yield "adaboost_of_boosters", real.fit(X, is_high)
    final = covey.DecisionTreeRegressor(max_depth=2, random_state=0)
    stack = covey.StackingRegressor([("booster", booster(**small))], final, passthrough=True)
    yield "final_estimator", stack.fit(X, y)
    noisy = np.exp(table(200, seed=1)[1])
    forest = covey.RandomForestRegressor(20, max_depth=2, oob_score=True, random_state=0)
    yield "uneven_noise", forest.fit(table(200, seed=1)[0], noisy)
    guest = [("guest", covey.DecisionTreeClassifier(max_depth=2))]
    auto = covey.AutoClassifier(effort="fast", extra_estimators=guest, random_state=0)
    yield "two_classes_and_a_leak", auto.fit(X, X["flag"])


def results():
    """Yield each kind of result, and the public names themselves, which are pickled by name."""
    X, y = table(90, seed=0)
    model = fitted("GradientBoostingRegressor")
    auto = dict(further_models())["two_classes_and_a_leak"]
    predictions = model.predict(X)
    yield "BootstrapResult", covey.bootstrap(y, "mean", n_resamples=99, random_state=0)
    yield "Quantile", covey.quantile(0.9)
    yield "Score", covey.evaluate(y, predictions, metric="rmse", random_state=0)
    yield "Comparison", covey.compare(y, predictions, predictions / 2, metric="mae", random_state=0)
    segments = covey.evaluate(y, predictions, metric="rmse", by=X["flag"], random_state=0)
    yield "SegmentScores", segments
    yield "Segment", segments.segments[0]
    yield "Leaderboard", auto.leaderboard_
    yield "Entry", auto.leaderboard_.entries[0]
    yield "Verdict", auto.verdict_
    yield "Finding", auto.findings_[0]
    yield "Thresholds", auto.thresholds_
    heard = []
    model.set_params(callback=heard.append).fit(X, y)
    yield "Progress", heard[0]
    yield "Fidelity", fitted("DistilledRegressor").fidelity_
    yield "Dependence", covey.partial_dependence(model, X, "colour", max_rows=5)
    yield "Importances", covey.permutation_importance(model, X, y, rows="training", random_state=0)
    yield "Contributions", covey.contributions(model, X[:1])
    yield "Reasons", covey.contributions(model, X[:2]).top(2)
    yield "Drift", covey.drift(model, X)
    yield "PredictionDrift", covey.drift(model, X).prediction


def public_names():
    modules = [covey, covey.dask, covey.plot, covey.theory]
    found = {f"{m.__name__}.{name}": getattr(m, name) for m in modules for name in m.__all__}
    return {name: value for name, value in found.items() if callable(value)}


def write(name, value, recorded):
    path = FOLDER / f"{name}.pickle.gz"
    if not path.exists():
        path.write_bytes(gzip.compress(pickle.dumps(value), mtime=0))
        (FOLDER / f"{name}.json").write_text(json.dumps(recorded) + "\n")


def main():
    FOLDER.mkdir(exist_ok=True)
    rows = pl.read_parquet(FOLDER.with_name("version_2") / "rows.parquet")
    models = {name: fitted(name) for name in ESTIMATORS + VARIANTS} | dict(further_models())
    for name, model in models.items():
        recorded = {method: found.tolist() for method, found in answers(model, rows).items()}
        write(f"model_{name}", model, recorded)
    for name, result in results():
        write(f"result_{name}", result, repr(result))
    write("public_names", public_names(), list(public_names()))


if __name__ == "__main__":
    main()
