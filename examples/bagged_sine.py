"""One tree and a bag of trees on a noisy sine.

The tree follows the noise, and the bag averages much of it away. The bag's out-of-bag rows give
prediction intervals, and show how many trees are enough.
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import covey

rng = np.random.default_rng(0)
x = rng.uniform(0, 2 * np.pi, size=(2400, 1))
y = np.sin(x[:, 0]) + rng.normal(scale=0.05 + 0.06 * x[:, 0])
train, test = slice(400), slice(400, None)

tree = covey.DecisionTreeRegressor(min_samples_leaf=3)
bag = covey.BaggingRegressor(tree, 200, max_samples=0.3, oob_score=True, random_state=0)

figure, axes = plt.subplots(1, 3, figsize=(13, 4), layout="constrained")
axes[1].sharey(axes[0])
for ax, (name, model) in zip(axes, {"one tree": tree, "200 trees": bag}.items(), strict=False):
    model.fit(x[train], y[train])
    covey.plot.fitted_curve(model, x[train], y[train], ax=ax)
    ax.set(xlabel="x", title=f"{name}: R² {model.score(x[test], y[test]):.3f} on new rows")
covey.plot.oob_curve(bag, ax=axes[2])

low, high = bag.predict_interval(x[test], confidence_level=0.9).T
print("Out of bag:", bag.cv_score_)
print(f"The 90% intervals hold {np.mean((low <= y[test]) & (y[test] <= high)):.1%} of new rows.")

folder = Path(__file__).with_name("figures")
folder.mkdir(exist_ok=True)
figure.savefig(folder / f"{Path(__file__).stem}.png")
