"""Stacking polynomials and a forest, with weights from leave-one-out predictions.

On its own training rows the polynomial of highest degree always looks best. Held-out predictions
put the weight on the members that generalise.
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

import covey

rng = np.random.default_rng(0)
x = rng.uniform(-1, 1, size=(120, 1))
y = np.sin(3 * x[:, 0]) + 0.6 * (x[:, 0] > 0.3) + rng.normal(scale=0.25, size=120)

members = [
    (f"degree {degree}", make_pipeline(PolynomialFeatures(degree), LinearRegression()))
    for degree in (1, 3, 5, 14)
]
members.append(("forest", covey.RandomForestRegressor(30, min_samples_leaf=4, random_state=0)))
stack = covey.StackingRegressor(members, cv="loo").fit(x, y)
print(stack.leaderboard_)

figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4), layout="constrained")
covey.plot.stack_weights(stack, ax=left)
covey.plot.fitted_curve(stack, x, y, ax=right).set_xlabel("x")

folder = Path(__file__).with_name("figures")
folder.mkdir(exist_ok=True)
figure.savefig(folder / f"{Path(__file__).stem}.png")
