"""The look that all figures share."""

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes


def labelled_axes(ax: Axes | None, x_label: str, y_label: str) -> Axes:
    """Return ``ax``, or the axes of a new figure, with labels that are never read as formulas."""
    ax = plt.subplots(layout="constrained")[1] if ax is None else ax
    ax.set_xlabel(x_label, parse_math=False)
    ax.set_ylabel(y_label, parse_math=False)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def add_legend(ax: Axes, handles: Sequence[Any], labels: Sequence[str]) -> None:
    """Add a legend that shows each label as it is spelt."""
    legend = ax.legend(handles, ["label"] * len(labels), framealpha=0.85, edgecolor="none")
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, parse_math=False)
