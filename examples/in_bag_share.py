"""The 63% rule: n draws from n rows reach about 1 - 1/e of them. The rest are out of bag."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import covey

sizes, shares = [2, 3, 5, 10, 20, 50, 100, 300, 1000], []
for n in sizes:
    bag = covey.BaggingRegressor(n_estimators=1000, random_state=n).fit(np.ones((n, 1)), np.ones(n))
    shares.append(np.mean([len(np.unique(rows)) / n for rows in bag.estimators_samples_]))
    print(f"{n:>5} rows: {shares[-1]:.3f} drawn, {covey.theory.in_bag_fraction(n):.3f} expected")

figure, ax = plt.subplots(layout="constrained")
every = np.arange(2, 1001)
ax.semilogx(every, covey.theory.in_bag_fraction(every), label="1 − (1 − 1/n)ⁿ")
ax.plot(sizes, shares, "o", label="mean of 1,000 members")
ax.axhline(1 - 1 / np.e, color="0.5", linestyle=":", label="1 − 1/e = 0.632")
ax.set(xlabel="rows, n", ylabel="share of rows that a member draws")
ax.legend()

folder = Path(__file__).with_name("figures")
folder.mkdir(exist_ok=True)
figure.savefig(folder / f"{Path(__file__).stem}.png")
