"""Where Auto stands among the published results of TabArena, on a folder of tables.

python -m benchmarks.scoreboard FOLDER --effort balanced --results results

FOLDER holds NAME.parquet for each table, whose column `_test` marks the rows to score; tables.json,
with the `name`, `task` and `target` of each of its `tables`; and published.csv, with the columns
table, method, error and fit_seconds. Each table's result is a file of its own in the results
folder, so a run resumes where it stopped, and runs on different tables may share the folder.
"""

import argparse
import json
import time
import warnings
from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error

import covey
from benchmarks.accuracy import print_row
from benchmarks.auto_members import member_figures, print_members

OURS = "covey"
RIVAL = "AutoGluon 1.4 (best, 4h)"
ANCHOR = "RF (default)"
ANCHOR_ELO = 1000


def error_of(model: Any, task: str, X: pd.DataFrame, y: pd.Series) -> float:
    if task == "regression":
        return root_mean_squared_error(y, model.predict(X))
    probabilities = model.predict_proba(X)
    if task == "binary":
        return 1 - roc_auc_score(y == model.classes_[1], probabilities[:, 1])
    was_seen = y.isin(model.classes_).to_numpy()
    return log_loss(y[was_seen], probabilities[was_seen], labels=model.classes_)


def fit_and_score(folder: Path, table: dict, effort: str, seed: int) -> dict:
    X = pd.read_parquet(folder / f"{table['name']}.parquet")
    is_test = X.pop("_test").astype(bool)
    y = X.pop(table["target"])
    model = covey.AutoRegressor()
    if table["task"] != "regression":
        y = y.astype(str)
        model = covey.AutoClassifier(metric="roc_auc" if table["task"] == "binary" else "log_loss")
    model.set_params(effort=effort, n_jobs=1, random_state=seed)
    start = time.process_time()
    model.fit(X[~is_test], y[~is_test])
    seconds = time.process_time() - start
    return {
        "error": float(error_of(model, table["task"], X[is_test], y[is_test])),
        "fit_seconds": seconds,
        "members": member_figures(model, y[~is_test].to_numpy()),
    }


def elo_ratings(errors: pd.DataFrame) -> pd.Series:
    """Fit a Bradley-Terry model to (tables, methods) of errors. A tie is half a win for each."""
    values = errors.to_numpy()
    pairs = np.array(list(permutations(range(values.shape[1]), 2)))
    first = values[:, pairs[:, 0]]
    second = values[:, pairs[:, 1]]
    wins = (first < second).sum(axis=0) + (first == second).sum(axis=0) / 2
    players = np.eye(values.shape[1])
    games = players[pairs[:, 0]] - players[pairs[:, 1]]
    # The regression needs both outcomes, so half of the games are told from the loser's side.
    is_told_by_winner = pairs[:, 0] < pairs[:, 1]
    games[~is_told_by_winner] *= -1
    fit = LogisticRegression(C=5000, fit_intercept=False, solver="newton-cholesky")
    strengths = pd.Series(fit.fit(games, is_told_by_winner, wins).coef_[0], errors.columns)
    return ANCHOR_ELO + (strengths - strengths[ANCHOR]) * 400 / np.log(10)


def print_standing(ours: pd.DataFrame, published: pd.DataFrame, methods: list[str] | None) -> None:
    shared = set(ours["table"]) & set(published["table"])
    rows = pd.concat([published, ours.assign(method=OURS)])
    rows = rows[rows["table"].isin(shared)]
    errors = rows.pivot(index="table", columns="method", values="error").dropna(axis=1)
    ratings = elo_ratings(errors).sort_values(ascending=False)
    seconds = rows.groupby("method")["fit_seconds"].sum()
    print_row(
        f"{len(shared)} tables", "Rank", "Elo", f"Error / {RIVAL}", "Median", "Wins", "Seconds"
    )
    print_row("---", *["---:"] * 6)
    for rank, (method, rating) in enumerate(ratings.items(), 1):
        if methods is None or method in (OURS, RIVAL, *methods):
            ratios = errors[method] / errors[RIVAL]
            averages = (f"{one:.3f}" for one in (np.exp(np.log(ratios).mean()), ratios.median()))
            counts = (f"{one:,.0f}" for one in ((ratios < 1).sum(), seconds[method]))
            print_row(str(method), str(rank), f"{rating:.0f}", *averages, *counts)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--results", type=Path, required=True, help="a folder to keep them in")
    parser.add_argument("--effort", default="balanced", choices=["fast", "balanced", "best"])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--tables", nargs="+", help="by default, those with published results")
    parser.add_argument("--methods", nargs="*", help="the published ones to show; by default all")
    options = parser.parse_args()
    warnings.simplefilter("ignore", covey.DataWarning)
    listed = json.loads((options.folder / "tables.json").read_text(encoding="utf-8"))["tables"]
    tables = {table["name"]: table for table in listed}
    published = pd.read_csv(options.folder / "published.csv")
    names = options.tables or sorted(set(published["table"]))
    if unknown := [name for name in names if name not in tables]:
        parser.error(f"tables.json has no table {unknown[0]!r}")
    options.results.mkdir(parents=True, exist_ok=True)
    results = []
    print_row("Table", "Error", "CPU seconds")
    print_row("---", "---:", "---:")
    for name in names:
        path = options.results / f"{name}.{options.effort}.{options.seed}.json"
        if not path.exists():
            result = fit_and_score(options.folder, tables[name], options.effort, options.seed)
            path.write_text(json.dumps(result), encoding="utf-8")
        results.append(json.loads(path.read_text(encoding="utf-8")) | {"table": name})
        print_row(name, f"{results[-1]['error']:.5g}", f"{results[-1]['fit_seconds']:.1f}")
    print()
    print_members([result["members"] for result in results])
    if set(names) & set(published["table"]):
        print()
        print_standing(pd.DataFrame(results), published, options.methods)


if __name__ == "__main__":
    main()
