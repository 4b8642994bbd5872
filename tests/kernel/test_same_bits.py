"""Neither the number of threads nor the processor's instructions may change a model."""

from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_equal
from scipy import sparse

from covey import (
    ExtraTreesRegressor,
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    RandomForestClassifier,
    _kernel,
)
from tests import sweeps
from tests.trees import tables


@cache
def dense():
    """Long enough for threads to share rows, with a wide column, levels, holes and an outlier."""
    rng = np.random.default_rng(0)
    X = np.round(rng.normal(size=(40_000, 5)) * [200, 20, 20, 5, 1])
    y = np.sin(X / [100, 10, 20, 1, 1]).sum(axis=1) + rng.normal(size=len(X))
    X[rng.random(X.shape) < 0.05] = np.nan
    y[123] = 1e7
    return tables.Table(X, y, categorical=(3,))


@cache
def wide():
    """Several tiles of each kind: dense, bundled and listed."""
    rng = np.random.default_rng(0)
    parts = [make(rng, 9000) for make in (tables.many_columns, tables.one_hot, tables.mostly_zeros)]
    X = np.hstack([part.X for part in parts])
    return tables.Table(sparse.csr_array(X), sum(part.y for part in parts))


def boosters(kind=GradientBoostingRegressor, **settings):
    return lambda: kind(n_estimators=3, max_bins=400, **settings)


# Each model, and its number of classes.
MODELS = {
    "leafwise": (boosters(), None),
    "depthwise": (boosters(grow_policy="depthwise", l1_regularization=1.0, subsample=0.7), None),
    "symmetric": (boosters(grow_policy="symmetric", splitter="random", max_features=0.5), None),
    "quantile": (boosters(loss="quantile", quantile=0.8, max_features_per_tree=0.6), None),
    "monotonic": (boosters(loss="absolute_error", monotonic_cst={1: 1}), None),
    "goss": (boosters(GradientBoostingClassifier, sampling="goss"), 2),
    "softmax": (boosters(GradientBoostingClassifier, max_leaf_nodes=8), 3),
    "many classes": (boosters(GradientBoostingClassifier, max_leaf_nodes=4), 8),
    "forest": (lambda: RandomForestClassifier(n_estimators=3, min_samples_leaf=30), 3),
    "screened": (lambda: RandomForestClassifier(2, max_features=5, max_samples=2000), 2),
    "extra_trees": (lambda: ExtraTreesRegressor(n_estimators=3, max_features=2, max_depth=9), None),
}


def outcome(name, make_table, n_jobs):
    make_model, n_classes = MODELS[name]
    table = make_table()
    y = table.y if n_classes is None else tables.classes_of(table.y, n_classes)
    model = make_model().set_params(n_jobs=n_jobs, random_state=0, **table.settings).fit(table.X, y)
    predictions = getattr(model, "predict_proba", model.predict)(table.X)
    return model.trees_.to_arrays(), predictions


@cache
def on_one_thread(name, make_table):
    return outcome(name, make_table, n_jobs=1)


@pytest.mark.parametrize("n_jobs", [sweeps.long(2), 3, sweeps.long(8)])
@pytest.mark.parametrize("table", [dense, wide])
@pytest.mark.parametrize("name", MODELS)
def test_any_number_of_threads(name, table, n_jobs):
    assert_equal(outcome(name, table, n_jobs), on_one_thread(name, table))


@pytest.mark.parametrize("table", [dense, wide])
@pytest.mark.parametrize("name", MODELS)
def test_with_and_without_avx2(name, table):
    if not _kernel.use_avx2(True):
        pytest.skip("This processor has only the portable path.")
    expected = on_one_thread(name, table)
    try:
        assert not _kernel.use_avx2(False)
        assert_equal(outcome(name, table, n_jobs=1), expected)
    finally:
        _kernel.use_avx2(True)


@pytest.mark.parametrize("make_table", [dense, wide])
@pytest.mark.parametrize("name", ["leafwise", "depthwise", "softmax"])
def test_a_table_that_keeps_only_its_tiles(name, make_table, monkeypatch):
    expected = on_one_thread(name, make_table)
    monkeypatch.setattr("covey.ensembles.boosting.rounds._MOST_CELLS_KEPT_TWICE", 0)
    assert_equal(outcome(name, make_table, 2), expected)
