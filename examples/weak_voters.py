"""Voters who are right 51% of the time make a strong majority, but only if they are independent."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from covey.theory import majority_probability

rng = np.random.default_rng(0)
sizes = 2 * np.unique(np.geomspace(1, 25_000, 40).astype(int)) - 1  # odd, so there are no ties

figure, ax = plt.subplots(layout="constrained")
for correlation in (0, 0.001, 0.01):
    ax.semilogx(sizes, majority_probability(0.51, sizes, correlation), label=f"{correlation}")
    # Correlated voters share a chance of being right, which differs from question to question.
    chance = np.full((20_000, 1), 0.51)
    if correlation:
        strength = 1 / correlation - 1
        chance = rng.beta(chance * strength, (1 - chance) * strength)
    ax.plot(sizes, (rng.binomial(sizes, chance) > sizes / 2).mean(axis=0), ".", color="0.5")
    exact = majority_probability(0.51, 10_000, correlation)
    print(f"10,000 voters with correlation {correlation}: the majority is right {exact:.1%}")
ax.set(xlabel="voters", ylabel="chance that the majority is right", title="Dots are simulated")
ax.legend(title="correlation")

folder = Path(__file__).with_name("figures")
folder.mkdir(exist_ok=True)
figure.savefig(folder / f"{Path(__file__).stem}.png")
