"""Hard and soft votes of three classifiers on the sepals of Fisher's irises.

A soft vote lets a sure member outweigh two hesitant ones. On 150 rows, a paired comparison tells
whether that is a gain or only luck.
"""

from pathlib import Path

import matplotlib.pyplot as plt
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import KNeighborsClassifier

import covey

iris = load_iris()
X, y = iris.data[:, :2], iris.target_names[iris.target]
members = [
    ("linear", LogisticRegression()),
    ("neighbours", KNeighborsClassifier(9)),
    ("tree", covey.DecisionTreeClassifier(max_depth=3, random_state=0)),
]

held_out = {}
figure, axes = plt.subplots(1, 2, figsize=(10, 4.5), layout="constrained")
for ax, voting in zip(axes, ("hard", "soft"), strict=True):
    vote = covey.VotingClassifier(members, voting=voting)
    held_out[voting] = cross_val_predict(vote, X, y)
    covey.plot.decision_boundary(vote.fit(X, y), X, y, ax=ax)
    title = f"{voting} vote: accuracy {(held_out[voting] == y).mean():.3f} on held-out rows"
    ax.set(xlabel=iris.feature_names[0], ylabel=iris.feature_names[1], title=title)

comparison = covey.compare(y, held_out["soft"], held_out["hard"], "accuracy", random_state=0)
print(comparison.describe("soft", "hard"))

folder = Path(__file__).with_name("figures")
folder.mkdir(exist_ok=True)
figure.savefig(folder / f"{Path(__file__).stem}.png")
