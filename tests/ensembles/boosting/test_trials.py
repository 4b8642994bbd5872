"""The defaults."""

import numpy as np
import pytest
from scipy import sparse

from covey import GradientBoostingClassifier, GradientBoostingRegressor
from covey.ensembles.boosting import trials
from tests import sweeps

rng = np.random.default_rng(0)
X, NEW = rng.normal(size=(2, 400, 3))
Y, NEW_Y = (table @ [2, 1, 0] + rng.normal(size=400) for table in (X, NEW))


@pytest.fixture(scope="module")
def default():
    return GradientBoostingRegressor(random_state=0, n_jobs=1).fit(X, Y)


@pytest.mark.parametrize("seed", sweeps.seeds(4))
def test_thirty_rows_are_enough(seed):
    rows = slice(30 * seed, 30 * seed + 30)
    model = GradientBoostingRegressor(random_state=seed).fit(X[rows], X[rows] @ [2, 1, 0])
    assert model.score(NEW, NEW @ [2, 1, 0]) > 0.6


def test_the_defaults_beat_the_usual_settings_and_know_their_score(default):
    usual = GradientBoostingRegressor(n_estimators=100).fit(X, Y)
    assert default.score(NEW, NEW_Y) > usual.score(NEW, NEW_Y)
    assert len(default.validation_score_) == len(default.train_score_) == default.n_iter_ + 1
    error = np.mean((default.predict(NEW) - NEW_Y) ** 2)
    assert -2 * default.validation_score_[-1] == pytest.approx(error, rel=0.25)


def test_the_chosen_parameters_give_the_same_model(default):
    again = GradientBoostingRegressor(**default.params_, random_state=0).fit(X, Y)
    np.testing.assert_array_equal(again.predict(NEW), default.predict(NEW))


def test_threads_containers_and_units_do_not_change_the_choice(default):
    threaded = GradientBoostingRegressor(random_state=0, n_jobs=2).fit(X, Y)
    np.testing.assert_array_equal(threaded.predict(NEW), default.predict(NEW))
    from_sparse = GradientBoostingRegressor(random_state=0).fit(sparse.csr_array(X), Y)
    np.testing.assert_array_equal(from_sparse.predict(NEW), default.predict(NEW))
    tiny = GradientBoostingRegressor(random_state=0).fit(X * 2.0**-130, Y * 2.0**-40)
    np.testing.assert_allclose(tiny.predict(NEW * 2.0**-130) * 2.0**40, default.predict(NEW))


def test_noise_gets_small_trees_and_interactions_get_large_ones(default):
    assert max(tree.n_leaves for tree in default.trees_.trees) <= 6
    bits = np.random.default_rng(1).integers(2, size=(1000, 7))
    y = np.random.default_rng(2).normal(size=128)[bits @ 2 ** np.arange(7)]
    model = GradientBoostingRegressor(learning_rate=0.5, random_state=0).fit(bits, y)
    assert max(tree.n_leaves for tree in model.trees_.trees) > 20
    assert model.score(bits, y) > 0.95


@pytest.mark.parametrize(
    "given",
    [
        {"learning_rate": 0.3, "max_leaf_nodes": 3, "subsample": 0.5},
        {"learning_rate": 0.05, "max_depth": 2, "splitter": "best", "l2_regularization": 0},
        {"grow_policy": "depthwise", "min_samples_leaf": 40, "max_features": 1.0},
    ],
)
def test_a_given_setting_is_taken_as_given(given):
    model = GradientBoostingRegressor(**given, random_state=0).fit(X, Y)
    assert given.items() <= model.params_.items()
    assert model.score(NEW, NEW_Y) > 0.75


def test_a_large_table_is_split_once_and_cut_at_its_best_round(monkeypatch):
    monkeypatch.setattr(trials, "_MOST_ROWS", 399)
    model = GradientBoostingRegressor(random_state=0).fit(X, Y)
    assert model.n_iter_ == model.validation_score_.argmax() < len(model.validation_score_) - 1


def test_separable_classes_stop_long_before_the_limit():
    labels = np.arange(400) % 2
    model = GradientBoostingClassifier(learning_rate=0.15, random_state=0)
    model.fit(X + 20 * labels[:, None], labels)
    assert model.n_iter_ < 800
    assert model.predict_proba(NEW)[:, 0].min() > 0.99


def test_a_class_of_one_row_keeps_its_column():
    labels = np.r_[2, Y[1:100] > 0]
    model = GradientBoostingClassifier(random_state=0).fit(X[:100], labels)
    assert model.predict_proba(NEW).shape == (400, 3)
    assert model.score(NEW, NEW_Y > 0) > 0.75


def test_progress_shows_the_trials_on_standard_error(capsys):
    GradientBoostingRegressor(verbose=1, random_state=0).fit(X[:50], Y[:50])
    out, err = capsys.readouterr()
    assert not out
    assert "Trial 3 of 3" in err
    assert "Boosting" in err
