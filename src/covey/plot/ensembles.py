"""How an ensemble came to be: its error as it grew, and its members' weights."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from covey.model.record import FitRecord
from covey.plot.axes import labelled_axes
from covey.plot.lettering import plain, short


def oob_curve(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw a bag's out-of-bag error as members are added. Where it is flat, there are enough.

    Parameters
    ----------
    model : bag or forest
        Fitted with ``oob_score=True``.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    record = FitRecord.of(model)
    if record.oob_curve is None:
        raise ValueError("oob_curve needs a bag or forest that was fitted with oob_score=True.")
    error = "RMSE" if record.classes is None else "share of wrong labels"
    ax = labelled_axes(ax, "members", f"out-of-bag {error}")
    ax.plot(np.arange(1, len(record.oob_curve) + 1), record.oob_curve)
    ax.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
    return ax


def stack_weights(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw each member's weight as a bar, heaviest first, beside its held-out score.

    Parameters
    ----------
    model : fitted stack or Auto model
        One that has ``weights_``.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    leaderboard = FitRecord.of(model).leaderboard
    if leaderboard is None or leaderboard.entries[0].weight is None:
        raise ValueError("stack_weights needs a fitted stack that has no final_estimator.")
    entries = sorted(leaderboard, key=lambda entry: -entry.weight)
    ax = labelled_axes(ax, "weight", "")
    places = np.arange(len(entries))
    weights = [entry.weight for entry in entries]
    notes = [f"{e.weight:.2f}  ({e.score.metric} {e.score.estimate:#.4g})" for e in entries]
    ax.bar_label(ax.barh(places, weights, height=0.65), notes, padding=4, parse_math=False)
    names = [short(entry.name) for entry in entries]
    ax.set_yticks(places, names, **plain(names))
    ax.set(xlim=(0, 1.6 * weights[0]), ylim=(len(entries) - 0.5, -0.5))
    ax.xaxis.set_ticks([tick for tick in ax.get_xticks() if tick <= min(1.001, 1.6 * weights[0])])
    return ax
