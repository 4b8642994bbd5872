"""Four overlapping clouds that no single cut can separate; the best possible accuracy is 0.956.

Bagging steadies a full tree. It also rescues short trees, whose first cut is a matter of luck, and
does so better by averaging their probabilities than by counting their votes.
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import covey

rng = np.random.default_rng(0)
corners = rng.integers(2, size=(5500, 2))
X, y = 4 * corners - 2 + rng.normal(size=(5500, 2)), corners[:, 0] ^ corners[:, 1]
train, test = slice(500), slice(500, None)

short = covey.DecisionTreeClassifier(max_depth=2)
models = {
    "one full tree": covey.DecisionTreeClassifier(),
    "200 full trees": covey.BaggingClassifier(n_estimators=200),
    "200 of depth 2, hard vote": covey.BaggingClassifier(short, 200, voting="hard"),
    "200 of depth 2, soft vote": covey.BaggingClassifier(short, 200, voting="soft"),
}

figure, axes = plt.subplots(2, 2, figsize=(9, 8), layout="constrained")
for ax, (name, model) in zip(axes.flat, models.items(), strict=True):
    model.set_params(random_state=0).fit(X[train], y[train])
    covey.plot.decision_boundary(model, X[train], y[train], ax=ax)
    ax.set_title(f"{name}: {model.score(X[test], y[test]):.3f} on new rows")
    print(ax.get_title())

folder = Path(__file__).with_name("figures")
folder.mkdir(exist_ok=True)
figure.savefig(folder / f"{Path(__file__).stem}.png")
