"""What each member of a fitted Auto is worth. The scoreboard prints it for its tables."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from benchmarks.accuracy import print_row
from covey.auto.goal import SHRINKAGE
from covey.ensembles.stacking.weights import Combiner
from covey.held_out.predictions import scored_rows
from covey.model.nodes import blend
from covey.resampling.folds import make_folds


def blended_loss(held_out: np.ndarray, y: np.ndarray) -> float:
    """Return the RMSE or log loss of each row's blend, by weights that were fitted to others."""
    combiner = Combiner("squared" if held_out.ndim == 2 else "log", shrinkage=SHRINKAGE)
    blended = np.empty_like(held_out[:, 0])
    for train, test in make_folds(3, len(y), seed=1):
        weights = combiner.solve(combiner.terms(held_out[train], y[train]))
        blended[test] = blend(held_out[test], weights)
    if blended.ndim == 1:
        return float(np.sqrt(np.mean((blended - y) ** 2)))
    return float(-np.log(blended[np.arange(len(y)), y].clip(1e-15)).mean())


def member_figures(model: Any, y: np.ndarray) -> dict[str, dict[str, float]]:
    """Return each member's weight and seconds, and the loss without it over the loss with it."""
    rows = scored_rows(model.oof_predictions_)
    held_out = model.oof_predictions_[rows]
    y = np.searchsorted(model.classes_, y[rows]) if is_classifier(model) else y[rows]
    whole = blended_loss(held_out, y)
    figures = {}
    for at, (name, weight) in enumerate(zip(model.member_names_, model.weights_, strict=True)):
        counts = weight > 0 and len(model.weights_) > 1
        figures[name] = {
            "weight": float(weight),
            "seconds": model.member_seconds_[name],
            "ratio": blended_loss(np.delete(held_out, at, 1), y) / whole if counts else 1.0,
        }
    return figures


def print_members(tables: list[dict[str, dict[str, float]]]) -> None:
    """Print means over all the tables. A member that dropped out of one has 0 there."""
    rows = pd.DataFrame([{"name": name} | own for table in tables for name, own in table.items()])
    rows["rise"] = np.log(rows["ratio"])
    by_name = rows.groupby("name")
    means = by_name[["weight", "rise"]].sum() / len(tables)
    shares = by_name["seconds"].sum() / rows["seconds"].sum()
    print_row("Member", "Mean weight", "Loss without it", "At worst", "Share of the time")
    print_row("---", *["---:"] * 4)
    for name, mean in means.sort_values("rise", ascending=False).iterrows():
        print_row(
            f"`{name}`",
            f"{mean['weight']:.2f}",
            f"{np.expm1(mean['rise']):+z.2%}",
            f"{by_name['ratio'].max()[name] - 1:+z.1%}",
            f"{shares[name]:.0%}",
        )
