"""Deciding on loans, where a default costs as much as six good loans earn. The loans are simulated.

More income must never count against an applicant, nor more debt in their favour.
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import polars as pl
from scipy.special import expit

import covey

rng = np.random.default_rng(0)
n = 6000
income = rng.lognormal(10.5, 0.5, n)
debt = rng.lognormal(9, 0.8, n)
late = rng.poisson(0.4, n)
risk = expit(-1.6 + np.log(debt / income) + 0.9 * late)
outcome = np.where(rng.random(n) < risk, "default", "repaid")
loans = pl.DataFrame({"income": income, "debt": debt, "late_payments": late})

# The directions are those of the second class in order, which is "repaid".
model = covey.AutoClassifier(
    miss_cost=6,
    monotonic_cst={"income": 1, "debt": -1, "late_payments": -1},
    effort="fast",
    random_state=0,
).fit(loans[:2000], outcome[:2000])
print(model.thresholds_)

chances = model.predict_proba(loans[2000:])[:, 0]
defaulted = outcome[2000:] == "default"


def cost(refused: np.ndarray) -> float:
    return np.mean(6 * (defaulted & ~refused) + (refused & ~defaulted))


decided = cost(model.predict(loans[2000:]) == "default")
print(f"Cost a loan: {decided:.3f} at its threshold, and {cost(chances >= 0.5):.3f} at 0.5")

thresholds = np.linspace(0.02, 0.7, 69)
figure, ax = plt.subplots(figsize=(6, 4), layout="constrained")
ax.plot(thresholds, [cost(chances >= one) for one in thresholds])
ax.plot(model.threshold_, decided, "o", label="chosen in the fit")
ax.set(xlabel="refuse from this chance of default", ylabel="cost a loan, on new loans")
ax.legend()

folder = Path(__file__).with_name("figures")
folder.mkdir(exist_ok=True)
figure.savefig(folder / f"{Path(__file__).stem}.png")
