"""Intervals for the mean of a small, skewed sample.

The usual recipe, the replicates' mean ± 1.96 standard deviations, is symmetric like the classical
interval. BCa and the studentized interval lean towards the long tail, where the truth is more
often missed.
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from scipy import stats

import covey

sample = np.random.default_rng(0).exponential(size=30)
result = covey.bootstrap(sample, "mean", random_state=0)

centre, spread = result.replicates.mean(), result.replicates.std(ddof=1)
intervals = {
    "classical t": stats.ttest_1samp(sample, 0).confidence_interval(),
    "replicates' mean ± 1.96 sd": (centre - 1.96 * spread, centre + 1.96 * spread),
    **{name: result.interval(name) for name in ("normal", "percentile", "BCa", "studentized")},
}

figure, (top, bottom) = plt.subplots(
    2, sharex=True, figsize=(8, 7), height_ratios=[3, 1.3], layout="constrained"
)
result.plot(ax=top)
for name, (low, high) in intervals.items():
    print(f"{name:>26}: {low:.3f} to {high:.3f}")
    bottom.plot([low, high], [name, name], "|-", color="0.3")
bottom.axvline(1, color="C3", linestyle=":", label="true mean")
bottom.set(xlabel="95% intervals")
bottom.legend()

folder = Path(__file__).with_name("figures")
folder.mkdir(exist_ok=True)
figure.savefig(folder / f"{Path(__file__).stem}.png")
