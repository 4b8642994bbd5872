"""Prints a hash of each of many results, by which `make check-platforms` compares two builds.

The arguments are words that the kernel's path must hold, lest a build be compared with itself.
The data take only arithmetic that NumPy rounds alike everywhere: no sine, and no normal draws.
"""

import hashlib
import sys
from functools import partial

import numpy as np
from scipy import sparse

import covey
from covey import _kernel

regressor = partial(covey.GradientBoostingRegressor, n_estimators=3, max_bins=400)
classifier = partial(covey.GradientBoostingClassifier, n_estimators=3, max_bins=400)

# Each model, and its number of classes.
MODELS = {
    "leafwise": (regressor(), None),
    "depthwise": (regressor(grow_policy="depthwise", l1_regularization=1.0, subsample=0.7), None),
    "symmetric": (regressor(grow_policy="symmetric", splitter="random", max_features=0.5), None),
    "quantile": (regressor(loss="quantile", quantile=0.8, max_features_per_tree=0.6), None),
    "monotonic": (regressor(loss="absolute_error", monotonic_cst={1: 1}), None),
    "goss": (classifier(sampling="goss"), 2),
    "softmax": (classifier(max_leaf_nodes=8), 3),
    "forest": (covey.RandomForestRegressor(2), None),
    "gini": (covey.RandomForestClassifier(2, min_samples_leaf=30), 3),
    "entropy": (covey.RandomForestClassifier(2, criterion="entropy", min_samples_leaf=30), 3),
    "extra trees": (covey.ExtraTreesRegressor(2, max_features=2, max_depth=9), None),
}


def target(X, rng):
    y = rng.random(len(X))
    for column in np.nan_to_num(X).T:
        y = y + rng.random() * (column % 7)
    return y


def dense(rng):
    """Long enough for threads to share rows, with a wide column, levels, holes and an outlier."""
    X = rng.integers([600, 50, 50, 20, 5, 5, 5, 5, 5], size=(20_000, 9)).astype(float)
    X[rng.random(X.shape) < 0.05] = np.nan
    y = target(X, rng)
    y[123] = 1e7
    return X, y, [3]


def wide(rng, n_rows=2000):
    """Tiles of each kind: dense, bundled and listed."""
    full = rng.integers(5, size=(n_rows, 20))
    one_hot = np.eye(20)[rng.integers(20, size=n_rows)]
    rare = rng.integers(-2, 4, size=(n_rows, 40)) * (rng.random((n_rows, 40)) < 0.07)
    X = np.hstack([full, one_hot, rare])
    return sparse.csr_array(X), target(X, rng), []


def results_of_models(make_table):
    X, y, categorical = make_table(np.random.default_rng(0))
    ranks = y.argsort().argsort()
    for name, (model, n_classes) in MODELS.items():
        model.set_params(categorical_features=categorical, n_jobs=2, random_state=0)
        model.fit(X, y if n_classes is None else ranks * n_classes // len(y))
        predict = getattr(model, "predict_proba", model.predict)
        if name == "softmax":  # Its probabilities come from NumPy's exp, which differs by platform.
            predict = model.decision_function
        name = f"{name}, {make_table.__name__}"
        yield f"{name}: trees", model.trees_.to_arrays().values()
        yield f"{name}: predictions", [predict(X)]
        yield f"{name}: contributions", [covey.contributions(model, X[:10]).values]


def results():
    yield from results_of_models(dense)
    yield from results_of_models(wide)
    # A word of the generator gives four, three or two draws, by the number of rows.
    for n_rows in (100, 20_000, 300_000):
        values = np.random.default_rng(0).random(n_rows)
        for statistic in ("mean", "median"):
            found = covey.bootstrap(
                values, statistic, n_resamples=50, method="percentile", n_jobs=2, random_state=0
            )
            yield f"bootstrap of {n_rows}: {statistic}", [found.replicates]


if __name__ == "__main__":
    assert all(word in _kernel.__file__ for word in sys.argv[1:]), _kernel.__file__
    for name, arrays in results():
        content = b"".join(array.tobytes() for array in arrays)
        print(hashlib.sha256(content).hexdigest()[:16], name)
