"""Pricing motor insurance: claims a year, times the cost of a claim. The policies are simulated.

A policy that ran for three months has had a quarter of the chances, so its length is an exposure.
The tariff must never fall as the bonus-malus level rises.
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import polars as pl

import covey

rng = np.random.default_rng(0)
n = 4000
policies = pl.DataFrame(
    {
        "age": rng.integers(18, 85, n),
        "malus": rng.poisson(3, n),
        "region": rng.choice(["city", "town", "country"], n),
        "years": rng.uniform(0.1, 1, n),
    }
)
age, malus, region, years = (column.to_numpy() for column in policies)
true_rate = (
    0.2 * (1 + 2 * np.exp((18 - age) / 8)) * 1.15**malus * np.where(region == "city", 1.4, 1)
)
claims = rng.poisson(true_rate * years)
cost = rng.gamma(2, np.where(region == "country", 1100, 700))

frequency = covey.AutoRegressor(
    loss="poisson",
    exposure_column="years",
    monotonic_cst={"malus": 1},
    effort="fast",
    random_state=0,
).fit(policies, claims)
print(frequency.cv_score_)  # the baseline is one rate for all, times the exposure
print(f"{frequency.predict(policies).sum():.0f} claims predicted, and {claims.sum()} made")

# A policy's mean cost is the surer, the more claims it rests on. With none, its weight is zero.
severity = covey.AutoRegressor(loss="gamma", effort="fast", random_state=0)
severity.fit(policies.drop("years"), cost, sample_weight=claims)
print(severity.cv_score_)

figure, ax = plt.subplots(figsize=(6, 4), layout="constrained")
for level in (1, 3, 6):
    quotes = pl.DataFrame({"age": np.arange(18, 85), "malus": level, "region": "town", "years": 1})
    premiums = frequency.predict(quotes) * severity.predict(quotes)
    ax.plot(quotes["age"], premiums, label=f"malus {level}")
ax.set(xlabel="age", ylabel="expected cost of a year", ylim=0)
ax.legend()

folder = Path(__file__).with_name("figures")
folder.mkdir(exist_ok=True)
figure.savefig(folder / f"{Path(__file__).stem}.png")
