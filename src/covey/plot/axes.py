"""The look that all figures share."""

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from covey.plot.lettering import plain


def labelled_axes(ax: Axes | None, x_label: str, y_label: str) -> Axes:
    """Return ``ax``, or the axes of a new figure, with labels that are never read as formulas."""
    ax = plt.subplots(layout="constrained")[1] if ax is None else ax
    ax.set_xlabel(x_label, **plain([x_label]))
    ax.set_ylabel(y_label, **plain([y_label]))
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def date_ticks(ax: Axes) -> None:
    """Label the horizontal axis with a few dates."""
    ax.xaxis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=7))
    ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))


def add_legend(
    ax: Axes, handles: Sequence[Any], labels: Sequence[str], *, above: bool = False
) -> None:
    """Add a legend that shows each label as it is spelt; ``above`` the axes, it hides no data."""
    look: dict[str, Any] = {"framealpha": 0.85, "edgecolor": "none"}
    if above:
        n_across = max(1, 56 // (max(map(len, labels)) + 5))
        look |= {"loc": "lower right", "bbox_to_anchor": (1, 1), "ncols": n_across}
        look |= {"borderaxespad": 0.1, "columnspacing": 1, "handletextpad": 0.4}
    legend = ax.legend(handles, ["label"] * len(labels), **look)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, **plain([label]))
