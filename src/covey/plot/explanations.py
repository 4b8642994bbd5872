"""What the figures of explanations share."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

from covey.data.display import repr_listing
from covey.data.parameters import instance_of
from covey.plot.axes import labelled_axes
from covey.plot.lettering import plain, short


def named_rows(
    ax: Axes | None, names: list[str], x_label: str, endings: list[str] | None = None
) -> tuple[Axes, np.ndarray]:
    """Return axes with a line for each name from the top down, and those lines' places."""
    if ax is None:
        ax = plt.subplots(figsize=(7, max(2.4, 1 + 0.3 * len(names))), layout="constrained")[1]
    places = np.arange(len(names))
    texts = [short(a) + b for a, b in zip(names, endings or [""] * len(names), strict=True)]
    labelled_axes(ax, x_label, "").set_yticks(places, texts, **plain(texts))
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    return ax, places


def find_output(keys: list[Any], label: Any) -> int:
    """Return the position of the class or output that was asked for."""
    if label not in keys:
        raise ValueError(f"label={label!r} is not among {repr_listing(keys, 10)}.")
    return keys.index(label)


def require_result(result: Any, kind: type, function: str) -> None:
    """Raise unless it is what the named function returns."""
    instance_of(f"what covey.{function} returns", kind).check("result", result)
