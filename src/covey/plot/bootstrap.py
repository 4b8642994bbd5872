"""The histogram of bootstrap replicates, with intervals drawn above it."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

_MAX_BARS = 60


def draw_replicates(
    replicates: np.ndarray,
    estimate: float,
    intervals: dict[str, tuple[float, float]],
    name: str,
    ax: Axes | None = None,
) -> Axes:
    """Draw the replicates, the estimate, and each labelled interval as a bar of its own."""
    ax = plt.subplots(layout="constrained")[1] if ax is None else ax
    replicates = replicates[np.isfinite(replicates)]
    limits = [end for interval in intervals.values() for end in interval if np.isfinite(end)]
    edges = _bar_edges(replicates, [estimate, *limits])
    heights = np.histogram(replicates, edges)[0]
    ax.stairs(heights, edges, fill=True, color="0.8")
    top = heights.max()
    peak = top * (1.04 + 0.07 * len(intervals))
    ax.vlines(estimate, 0, peak, color="0.15", label="estimate")
    for place, (label, interval) in enumerate(intervals.items()):
        ends = np.clip(interval, edges[0], edges[-1])
        height = top * (1 + 0.07 * (len(intervals) - place))
        ax.plot(ends, [height, height], color=f"C{place}", linewidth=2.5, label=label)
        for end, limit, arrow in zip(ends, interval, "<>", strict=True):
            marker = "|" if np.isfinite(limit) else arrow
            ax.plot(end, height, marker, color=f"C{place}", markersize=9, markeredgewidth=2)
    n_beyond = len(replicates) - heights.sum()
    beyond = f" ({n_beyond:,} beyond the axis)" if n_beyond else ""
    ax.set_xlabel(f"{name} of each resample{beyond}", parse_math=False)
    ax.spines[["top", "right"]].set_visible(False)
    legend = ax.legend(loc="upper right", frameon=False)
    # The legend has a fixed size, so it needs a larger share of small axes.
    share = min(legend.get_window_extent().height / ax.bbox.height + 0.05, 0.6)
    ax.set(ylabel="resamples", ylim=(0, peak / (1 - share)))
    return ax


def _bar_edges(replicates: np.ndarray, must_show: list[float]) -> np.ndarray:
    """Return bars that leave out far outliers, and that do not alias values on a lattice."""
    low, high = np.quantile(replicates, [0.005, 0.995])
    low = min(low, *must_show)
    high = max(high, *must_show)
    reach = (high - low) / 2
    shown = np.unique(replicates[(replicates >= low - reach) & (replicates <= high + reach)])
    low = min(shown[0], *must_show)
    high = max(shown[-1], *must_show)
    gaps = np.diff(shown)
    gaps = gaps[gaps > 1e-9 * (high - low) + 8 * np.spacing(abs(shown[0]))]
    if not len(gaps):
        return shown[0] + max(abs(shown[0]) / 100 or 1, high - low) * np.array([-5, -0.5, 0.5, 5])
    n_bars = min(_MAX_BARS, np.sqrt(len(replicates)))
    step = gaps.min()
    width = step * np.ceil((high - low) / n_bars / step)
    start = shown[0] - step / 2 - width * np.ceil((shown[0] - low) / width)
    return start + width * np.arange((high - start) // width + 2)
