"""The cost and the fidelity of reasons, and the power and false alarms of drift.

    python -m benchmarks.after_the_fit reasons FOLDER TABLE ...
    python -m benchmarks.after_the_fit seeds FOLDER TABLE ...
    python -m benchmarks.after_the_fit drift FOLDER TABLE ...
    python -m benchmarks.after_the_fit alarms

FOLDER is as for `benchmarks.scoreboard`. Times are CPU seconds.
"""

import json
import sys
import time
import warnings
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import covey
from covey.cli.app import run

N_ROWS = 10_000
N_TRIALS = 20


def load(folder: Path, name: str) -> tuple[pl.DataFrame, pl.Series, bool]:
    """Return a table's shuffled rows, its target, and whether that is a number."""
    entries = json.loads((folder / "tables.json").read_text())["tables"]
    entry = next(one for one in entries if one["name"] == name)
    table = pl.read_parquet(folder / f"{name}.parquet").drop("_test")
    table = table.sample(fraction=1, shuffle=True, seed=0)
    return table.drop(entry["target"]), table[entry["target"]], entry["task"] == "regression"


def reasons(X: pl.DataFrame, y: pl.Series, is_number: bool) -> str:
    """Time the command beside the fit, and compare its values with sampled Shapley values."""
    training = X[:N_ROWS]
    model = (covey.AutoRegressor if is_number else covey.AutoClassifier)(random_state=0, n_jobs=1)
    start = time.process_time()
    model.fit(training, y[:N_ROWS])
    fit = time.process_time() - start
    with TemporaryDirectory() as folder:
        saved, rows, output = (f"{folder}/{name}" for name in ("m.covey", "X.parquet", "out.csv"))
        covey.save(model, saved)
        X.sample(N_ROWS, with_replacement=True, seed=0).write_parquet(rows)
        start = time.process_time()
        assert run(["predict", saved, rows, "--reasons", "3", "-o", output]) == 0
        seconds = time.process_time() - start
    ours = covey.contributions(model, X[-12:])
    sampled = covey.contributions(model, X[-12:], background=training, n_samples=48)
    correlation = np.corrcoef(ours.values.ravel(), sampled.values.ravel())[0, 1]
    return f"{training.shape}: fit {fit:.1f}, reasons {seconds:.1f}, correlation {correlation:.2f}"


def seeds(X: pl.DataFrame, y: pl.Series, _: bool) -> str:
    """Count the rows whose three reasons are the same, in order, for two seeds of sampling."""
    model = covey.AdaBoostRegressor(n_estimators=20, random_state=0).fit(X[:2000], y[:2000])
    one, other = (covey.contributions(model, X[-200:], random_state=s).top(3) for s in (0, 1))
    return f"{(one.columns == other.columns).all(axis=1).mean():.1%} of rows agree"


def drift(X: pl.DataFrame, y: pl.Series, is_number: bool) -> str:
    """Split the table at random. Leave the new rows alone, or shift each number in turn."""
    tree = covey.DecisionTreeRegressor if is_number else covey.DecisionTreeClassifier
    numbers = [one.name for one in X if one.dtype.is_numeric() and one.std()]
    alarms, found = [], []
    for trial in range(N_TRIALS):
        order = np.random.default_rng(trial).permutation(len(X))
        training, rest = np.split(order, [(300, len(X) // 2)[trial % 2]])
        model = tree(max_depth=6).fit(X[training], y[training])
        for size in (10, 1000, len(rest)):
            result = covey.drift(model, X[rest[:size]])
            alarms.append(bool(result.drifted) or result.prediction.drifted)
        name = numbers[trial % len(numbers)]
        shifted = X[rest[:1000]].with_columns(pl.col(name) + X[name].std() / 2)
        found.append(name in covey.drift(model, shifted).drifted)
    return f"{sum(alarms)} false alarms in {len(alarms)}, {sum(found)} shifts found of {len(found)}"


def made_up(n_rows: int, rng: np.random.Generator, north: float = 0.1) -> pl.DataFrame:
    """Draw independent rows, with a column of each kind."""
    words = pl.Series(rng.zipf(1.5, n_rows) % 500).cast(pl.String)
    columns = {
        "age": rng.normal(40, 10, n_rows),
        "income": rng.lognormal(size=n_rows),
        "claims": rng.poisson(0.3, n_rows),
        "score": np.where(rng.random(n_rows) < 0.1, np.nan, rng.random(n_rows)),
        "region": rng.choice(["north", "south", "east"], n_rows, p=[north, 0.6 - north, 0.4]),
        "day": np.datetime64("2024-01-01") + rng.integers(365, size=n_rows).astype("m8[D]"),
        "id": "c" + pl.Series(rng.integers(10**12, size=n_rows)).cast(pl.String),
        "note": "the client wrote of w" + words + " and of w" + words.shuffle(seed=0),
    }
    return pl.DataFrame(columns)


def changed(rng: np.random.Generator) -> dict[str, tuple[str, pl.DataFrame]]:
    """Return tables of 1,000 rows that each differ in one column, with its name."""
    X = made_up(1000, rng)
    is_early = pl.int_range(1000) < 50
    shifts = {name: pl.col(name) + X[name].std() / 2 for name in ("age", "income", "claims")}
    return {f"shifted {name}": (name, X.with_columns(one)) for name, one in shifts.items()} | {
        "10% to 25%": ("region", made_up(1000, rng, north=0.25)),
        "5% missing": ("age", X.with_columns(pl.when(~is_early).then("age"))),
        "5% new": ("region", X.with_columns(region=pl.when(~is_early).then("region").otherwise(0))),
    }


def alarms(n_training: int) -> str:
    """Count alarms on made-up tables. Forests have held-out predictions, and boosters weights."""
    counts = Counter[str]()
    for trial in range(N_TRIALS):
        rng = np.random.default_rng([n_training, trial])
        X = made_up(n_training, rng)
        y = X["age"].to_numpy() / 10 + X["income"].to_numpy() + rng.normal(size=n_training)
        if trial % 2:
            model = covey.RandomForestRegressor(15, max_depth=8, oob_score=True, random_state=0)
            model.fit(X, y)
        else:
            model = covey.GradientBoostingClassifier(n_estimators=15, random_state=0)
            model.fit(X, y > 6, sample_weight=X["income"])
        for size in (10, 100, 1000, 10_000, *[200_000] * (trial < N_TRIALS // 5)):
            result = covey.drift(model, made_up(size, rng))
            counts["unchanged"] += 1
            counts["false alarms"] += bool(result.drifted) or result.prediction.drifted
        for change, (name, table) in changed(rng).items():
            counts[change] += name in covey.drift(model, table).drifted
    return ", ".join(f"{name} {count}" for name, count in counts.items())


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    if sys.argv[1] == "alarms":
        for n_rows in (100, 300, 1000, 10_000):
            print(n_rows, alarms(n_rows), flush=True)
    for table in sys.argv[3:]:
        measure = {"reasons": reasons, "seeds": seeds, "drift": drift}[sys.argv[1]]
        print(table, measure(*load(Path(sys.argv[2]), table)), flush=True)
