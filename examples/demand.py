"""Stocking a shop so that it runs out on one day in ten. The sales are simulated.

That is the quantile 0.9 of a day's demand. With `time`, every score is that on later days.
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import polars as pl

import covey

rng = np.random.default_rng(0)
n = 1200
days = np.datetime64("2022-01-03") + np.arange(n).astype("m8[D]")
on_offer = rng.random(n) < 0.15
usual = 20 * np.where(np.arange(n) % 7 == 5, 1.8, 1) * np.where(on_offer, 1.6, 1)
sold = rng.negative_binomial(15, 15 / (15 + usual))
calendar = pl.DataFrame({"day": days, "on_offer": on_offer})
past, future = slice(0, 1000), slice(1000, n)

stock = covey.AutoRegressor(loss="quantile", quantile=0.9, effort="fast", random_state=0)
stock.fit(calendar[past], sold[past], time=days[past])
print(stock.cv_score_)
print(f"Stock ran out on {np.mean(sold[future] > stock.predict(calendar[future])):.0%} of the days")

# One model of the mean gives any quantiles, from its held-out errors.
demand = covey.AutoRegressor(loss="poisson", effort="fast", random_state=0)
demand.fit(calendar[past], sold[past], time=days[past])
shown = slice(1000, 1056)
low, median, high = demand.predict_quantiles(calendar[shown], [0.1, 0.5, 0.9]).T

figure, ax = plt.subplots(figsize=(9, 4), layout="constrained")
ax.fill_between(days[shown], low, high, alpha=0.25, label="quantiles 0.1 to 0.9")
ax.plot(days[shown], median, label="median")
ax.plot(days[shown], sold[shown], "k.", label="sold")
ax.set(ylabel="units", ylim=0)
ax.legend()

folder = Path(__file__).with_name("figures")
folder.mkdir(exist_ok=True)
figure.savefig(folder / f"{Path(__file__).stem}.png")
